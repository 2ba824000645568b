"""Each coefficient's marginal posterior: a mass at zero, and a mixture of Student t given inclusion."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gprior._design import Design
from gprior._design.plan import find_term
from gprior._inference import coefficients
from gprior._inference.components import Components
from gprior._inference.mixture import Mixture, student
from gprior._inference.options import tails
from gprior._inference.predictive import Predictive
from gprior.errors import InputError
from gprior.priors import EBLocal
from gprior.search.models import Models, blocks, pack
from gprior.search.posterior import Posterior

_COLUMNS = ["lower", "upper", "prob_positive", "lower_se", "upper_se", "prob_positive_se"]
_RARE = 1e-3  # a column in a smaller share of the draws gets models of its own
_ADDED_MODELS, _FEWEST_ADDED, _MOST_ADDED = 2**15, 8, 512
_CURVE_POINTS = 256


class _Marginal(NamedTuple):
    """A coefficient given inclusion. It is `offset + unit * x`, where x follows the mixture."""

    mixture: Mixture
    model: np.ndarray  # of each component
    continuous: float  # the share with g > 0, which is 1 but for eb-local
    offset: float
    unit: float


class _Entries:
    """Where each column is in a list of models."""

    def __init__(self, models: Models, components: Components) -> None:
        self.models, self.components = models, components
        columns = models.layout.columns
        self._order = np.argsort(columns.astype(np.min_scalar_type(models.problem.setting.p)), kind="stable")
        self._starts = np.append(0, np.cumsum(np.bincount(columns, minlength=models.problem.setting.p + 1)))
        self._counts = np.bincount(components.model)
        self._first = np.cumsum(self._counts) - self._counts

    def marginal(self, column: int, unit: float) -> _Marginal | None:
        entries = self._order[self._starts[column] : self._starts[column + 1]]
        model = self.models.layout.model[entries]
        counts = self._counts[model]
        parts = np.repeat(self._first[model] - np.cumsum(counts) + counts, counts) + np.arange(counts.sum())
        weights, shrinkage = self.components.weights[parts], self.components.shrinkage[parts]
        moving = weights * (shrinkage > 0)
        if not moving.any():
            return None
        slopes, diagonal = (np.repeat(row[entries], counts) for row in self.models.least_squares)
        scales = np.sqrt(np.where(shrinkage > 0, shrinkage, 1) * self.components.residual[parts] * diagonal)
        mixture = Mixture(moving / moving.sum(), (shrinkage * slopes)[None], scales[None])
        return _Marginal(mixture, np.repeat(model, counts), moving.sum() / weights.sum(), 0.0, unit)


class Marginals:
    def __init__(self, design: Design, posterior: Posterior, predictive: Predictive) -> None:
        self._design, self._posterior, self._predictive = design, posterior, predictive
        self._shape = student(posterior.problem.setting.nu)

    def intervals(self, level: float) -> pd.DataFrame:
        probabilities, design, posterior = tails(level), self._design, self._posterior
        pip = coefficients.by_column(design, posterior.pip, 1.0)
        pip_se = coefficients.by_column(design, posterior.pip_se, 0.0).to_numpy()
        out = np.tile([0.0, 0.0, np.nan, 0.0, 0.0, np.nan], (len(pip), 1))
        # A column that is rarely drawn has an interval of zero width, unless the level is very high.
        rare = self._rare[pip[list(design.columns)].to_numpy()[self._rare] < probabilities[0]]
        places = pip.index.get_indexer(design.columns)
        out[places[rare], 2::3] = self._rare_signs(rare).T
        others = np.append(pip.index.get_indexer(design.flat_columns), np.delete(places, rare))
        count = len(posterior.sample)
        for block in blocks(others.size, 3 * count):
            pulls: list[np.ndarray] = []
            cells: list[tuple[int, int]] = []
            for place in others[block]:
                if marginal := self._marginal(pip.index[place]):
                    row = self._summarise(marginal, probabilities, pip.iloc[place], pip_se[place])
                    out[place] = row[0]
                    for cell, pull in row[1].items() if self._predictive.average.noise else ():
                        pulls.append(np.bincount(marginal.model, pull * marginal.mixture.weights, count))
                        cells.append((place, cell))
                elif isinstance(posterior.problem.prior, EBLocal) and pip.iloc[place]:
                    out[place, 2::3] = 0.5, 0.0  # g is zero in every model that holds it
            if cells:
                by_model = np.array(pulls) / np.maximum(posterior.sample.weights, 1e-300)
                where = tuple(np.transpose(cells))
                out[where] = np.hypot(out[where], posterior.standard_error(by_model.T))
        return pd.DataFrame(out, pip.index, _COLUMNS)

    def density(self, column: str, points: Any) -> pd.Series:
        design = self._design
        name = find_term(str(column), list(coefficients.index(design)), " among the coefficients")
        number = self._numbers.get(name)
        if number is not None and number in self._rare:
            models, _ = self._with_added(np.array([number]), _MOST_ADDED)
            marginal = self._slope(_Entries(models, Components.of(models)), number) if len(models) else None
        else:
            marginal = self._marginal(name)
        if marginal is None:
            raise InputError(f"The coefficient of {name!r} is zero in every model found, so it has no density.")
        mixture, _, continuous, offset, unit = marginal
        if points is None:
            ends = [mixture.quantile(self._shape, p).value[0] for p in (1e-4, 1 - 1e-4)]
            points = offset + unit * np.linspace(ends[0], ends[1], _CURVE_POINTS)
        x, nu = (as_points(points) - offset) / unit, self._posterior.problem.setting.nu
        logs = [mixture.log_density(nu, x[part])[0] for part in blocks(x.size, 64 * mixture.weights.size)]
        values = continuous * np.exp(np.concatenate(logs)) / unit
        return pd.Series(values, pd.Index(as_points(points), name=name), name="density")

    def _summarise(
        self, marginal: _Marginal, probabilities: np.ndarray, pip: float, pip_se: float
    ) -> tuple[np.ndarray, dict[int, np.ndarray]]:
        """A row of the table, whose errors hold only pip's part; and each component's pull on its values."""
        mixture, _, continuous, offset, unit = marginal
        # Given g = 0 the coefficient is zero, and its sign is taken as even.
        above = self._shape((mixture.centres[0] + offset / unit) / mixture.scales[0])[0]
        positive, mass = float(np.clip(above @ mixture.weights, 0, 1)), pip * continuous
        row = np.array([0.0, 0.0, 0.5 + continuous * (positive - 0.5), 0.0, 0.0, 0.0])
        pulls = {5: continuous * (above - positive)}
        for end, probability in enumerate(probabilities):
            negative = probability < mass * (1 - positive)
            if negative or 1 - probability <= mass * positive:
                tail = (probability if negative else 1 - probability) / mass
                value, density, below = mixture.quantile(self._shape, tail if negative else 1 - tail)
                row[end], row[3 + end] = offset + unit * value[0], unit * tail * pip_se / pip / density[0]
                pulls[3 + end] = unit * (below[0] - below[0] @ mixture.weights) / density[0]
        return row, pulls

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(self._design.columns)}

    @cached_property
    def _entries(self) -> _Entries:
        return _Entries(self._posterior.sample, self._predictive.components)

    def _slope(self, entries: _Entries, number: int) -> _Marginal | None:
        return entries.marginal(number + 1, self._design.scale[0] / self._design.scale[number + 1])

    def _marginal(self, name: str) -> _Marginal | None:
        design = self._design
        if name in self._numbers:
            return self._slope(self._entries, self._numbers[name])
        if name not in design.flat_columns:
            return None
        flat, row = coefficients.flat_rows(design), [design.flat_columns.index(name)]
        mixture = self._predictive.mixture(flat.z[row], flat.leverage[row])
        return _Marginal(mixture, self._predictive.components.model, 1.0, flat.offset[row[0]], design.scale[0])

    @cached_property
    def _rare(self) -> np.ndarray:
        """The columns, numbered from 0, of which the draws say too little."""
        sample, p = self._posterior.sample, len(self._design.columns)
        if self._posterior.is_exact and not self._predictive.average.noise:
            return np.zeros(0, int)
        shares = np.bincount(sample.layout.columns, sample.weights[sample.layout.model], p + 1)
        return np.flatnonzero(shares[1:] < _RARE)

    def _with_added(self, columns: np.ndarray, count: int) -> tuple[Models, np.ndarray]:
        """For each column, an importance sample of the models that hold it: draws with its term added.

        Also gives the place in `columns` that each model serves.
        """
        problem, drawn = self._posterior.problem, self._posterior.draws()
        space, start = problem.space, drawn[np.arange(count) * len(drawn) // count]
        terms = np.searchsorted(space.first, columns + 1, side="right") - 1
        added = np.concatenate(
            [pack(terms[part, None] == np.arange(len(space))) for part in blocks(terms.size, len(space))]
        )
        models = Models.equal(problem, (added[:, None] | start.words).reshape(-1, added.shape[1]))
        log_ratio = models.log_weight.reshape(-1, count) - start.log_weight
        log_ratio[(added[:, None] & start.words).any(axis=2)] = -np.inf
        weights = np.exp(log_ratio - np.maximum(log_ratio.max(axis=1, keepdims=True), -1e300)).ravel()
        kept = np.flatnonzero(weights > 0)
        return Models(problem, models.words[kept], weights[kept] / max(weights.sum(), 1)), kept // count

    def _rare_signs(self, columns: np.ndarray) -> np.ndarray:
        """P(b > 0 | included) and its error, for columns that the draws hardly hold."""
        if not columns.size:
            return np.zeros((2, 0))
        count = int(np.clip(_ADDED_MODELS // columns.size, _FEWEST_ADDED, _MOST_ADDED))
        models, owner = self._with_added(columns, count)
        if not len(models):
            return np.full((2, columns.size), np.nan)
        components, layout = Components.of(models), models.layout
        slopes, diagonal = models.least_squares[:, layout.columns == columns[owner[layout.model]] + 1]
        t = (slopes / np.sqrt(diagonal))[components.model] * np.sqrt(components.shrinkage / components.residual)
        positive = components.by_model(self._shape(t[None])[0])[:, 0]
        total = np.bincount(owner, models.weights, columns.size)
        weights = models.weights / total[owner]
        mean = np.bincount(owner, weights * positive, columns.size)
        error = np.sqrt(np.bincount(owner, (weights * (positive - mean[owner])) ** 2, columns.size))
        return np.where(total > 0, [np.clip(mean, 0, 1), error], np.nan)


def as_points(points: Any) -> np.ndarray:
    try:
        values = np.atleast_1d(np.asarray(points, dtype=float))
    except (TypeError, ValueError):
        values = np.zeros(0)
    if values.ndim != 1 or not values.size or not np.isfinite(values).all():
        raise InputError("points must be a list of finite numbers.")
    return values
