"""The predictive distribution at given rows, as a mixture of Student t over models and g.

Everything here is in standardised units and leaves out the rows' offsets. `base` is the variance, over
sigma^2, that does not come from the slopes.

A few rows get every component. Many rows get a stratified sample of them, which is made larger for any row
whose error is too high.
"""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gprior._inference.average import Average, LeastSquares
from gprior._inference.components import Components
from gprior._inference.mixture import Mixture, student
from gprior.search.models import blocks

_WORK = 2**23  # rows times components, before thinning starts
_FEWEST = 32
_TOLERANCE = 0.01  # of thinning: in standard deviations for a quantile, and absolute for a log density
_CELLS_IN_CACHE = 2**15


class _Level(NamedTuple):
    components: Components
    least_squares: LeastSquares
    thinned: bool


# Given a level, some rows' mixtures and their numbers: values, errors, and thinning's error over its scale.
_Summary = Callable[[_Level, Mixture, np.ndarray], tuple[np.ndarray, np.ndarray, np.ndarray]]


class Predictive:
    def __init__(self, average: Average) -> None:
        self.average, self._nu = average, average.problem.setting.nu
        self._thinned: dict[int, _Level] = {}

    @cached_property
    def components(self) -> Components:
        return Components.of(self.average.models)

    def mixture(self, z: np.ndarray, base: np.ndarray) -> Mixture:
        """With every component."""
        return _mixture(self.components, *self.average.least_squares.apply(z), base)

    def quantiles(
        self,
        z: np.ndarray,
        base: np.ndarray,
        sd: np.ndarray,
        probabilities: np.ndarray,
        demand: int,
        errors: bool = True,
    ) -> np.ndarray:
        """Values and errors, by row and probability. `demand` is the number of rows that share the work."""
        shape, mean = student(self._nu), z @ self.average.moments.mean

        def summarise(level: _Level, mixture: Mixture, rows: np.ndarray) -> tuple[np.ndarray, ...]:
            found = [mixture.quantile(shape, probability) for probability in probabilities]
            values = np.array([quantile.value for quantile in found])
            # How far each component moves the quantile.
            pulls = np.array([-quantile.below / quantile.density[:, None] for quantile in found])
            if not level.thinned:
                return values.T, np.array([self._error(pull, errors) for pull in pulls]).T, np.zeros(rows.size)
            values, thinning, pulls = self._match_moments(mixture, values, pulls, mean[rows], sd[rows])
            error = np.sqrt(thinning**2 + self.average.noise * pulls.var(axis=2)) if errors else thinning
            return values.T, error.T, thinning.max(axis=0) / sd[rows]

        return self._refine(z, base, summarise, probabilities.size, demand)  # type: ignore[arg-type]

    def log_density(
        self, z: np.ndarray, base: np.ndarray, y: np.ndarray, demand: int, errors: bool
    ) -> tuple[np.ndarray, np.ndarray, Callable[[], float]]:
        """By row, the log density and its error; and a function that gives the error of their sum."""
        # The rows share their draws, so their errors do not average out.
        totals: dict[int, np.ndarray] = {}

        def summarise(level: _Level, mixture: Mixture, rows: np.ndarray) -> tuple[np.ndarray, ...]:
            values, ratios = mixture.log_density(self._nu, y[rows])
            count = len(level.components)
            spread = ratios.std(axis=1) if level.thinned else np.zeros(rows.size)
            thinning = spread / np.sqrt(count)
            totals[count] = totals.get(count, 0) + ratios[thinning <= _TOLERANCE].sum(axis=0)
            error = spread * np.sqrt(self._noise(count)) if level.thinned else self._error(ratios, errors)
            return values[:, None], error[:, None], thinning

        def error_of_sum() -> float:
            whole = len(self.components)
            return float(
                sum(
                    self._error(total[None], True)[0] if n == whole else total.std() * np.sqrt(self._noise(n))
                    for n, total in totals.items()
                )
            )

        values, error = self._refine(z, base, summarise, 1, demand)[:, :, 0]  # type: ignore[arg-type]
        return values, error, error_of_sum

    def _noise(self, count: int) -> float:
        return 1 / count + self.average.noise

    def _error(self, values: np.ndarray, wanted: bool) -> np.ndarray:
        """The Monte Carlo error of each row's mean over all the components."""
        if not wanted or not self.average.noise:
            return np.zeros(len(values))
        return self.average.standard_error(self.components.by_model(values))

    def _match_moments(
        self, mixture: Mixture, values: np.ndarray, pulls: np.ndarray, mean: np.ndarray, sd: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """A thinned mixture's quantiles, moved and stretched to the known mean and standard deviation.

        Returns them, thinning's error, and the pulls that make up the error of the sample of models itself.
        """
        count, own_mean = mixture.weights.size, mixture.centres @ mixture.weights
        deviations = mixture.centres - own_mean[:, None]
        squares = deviations**2 + mixture.scales**2 * (self._nu / (self._nu - 2))
        variance = squares @ mixture.weights
        reach, stretch, stretches = values - own_mean, sd / np.sqrt(variance), squares / (2 * variance[:, None])
        left = pulls - deviations - reach[:, :, None] * stretches
        # A stretch beyond what these components explain comes from rare models that they missed.
        missed = np.maximum(np.abs(stretch - 1) - 2 * stretches.std(axis=1) / np.sqrt(count), 0)
        thinning = np.sqrt(left.var(axis=2) / count + (reach * missed) ** 2)
        return mean + reach * stretch, thinning, left if self.average.is_exact else pulls

    def _level(self, count: int) -> _Level:
        if count >= len(self.components):
            return _Level(self.components, self.average.least_squares, False)
        if count not in self._thinned:
            used, components = self.components.thinned(count)
            self._thinned[count] = _Level(components, LeastSquares(self.average.models[used]), True)
        return self._thinned[count]

    def _refine(self, z: np.ndarray, base: np.ndarray, summarise: _Summary, width: int, demand: int) -> np.ndarray:
        out, waiting = np.empty((2, len(z), width)), np.arange(len(z))
        affordable = max(_WORK // max(demand, 1), _FEWEST)
        count = affordable if affordable >= len(self.components) else 2 ** int(np.log2(affordable))
        while waiting.size:
            level, rough = self._level(count), []
            size = len(level.components)
            step = max(1, _CELLS_IN_CACHE // size)
            for block in blocks(waiting.size, 16 * size if level.thinned else size):
                fitted, leverage = level.least_squares.apply(z[waiting[block]])
                for start in range(0, fitted.shape[1], step):
                    part = slice(start, start + step)
                    rows = waiting[block][part]
                    mixture = _mixture(level.components, fitted[:, part], leverage[:, part], base[rows])
                    out[0, rows], out[1, rows], thinning = summarise(level, mixture, rows)
                    rough.append(rows[thinning > _TOLERANCE])
            waiting, count = np.concatenate(rough), 4 * count
        return out


def _mixture(components: Components, fitted: np.ndarray, leverage: np.ndarray, base: np.ndarray) -> Mixture:
    centres, squares = (part.T.take(components.model, axis=1) * components.shrinkage for part in (fitted, leverage))
    return Mixture(components.weights, centres, np.sqrt((squares + base[:, None]) * components.residual))
