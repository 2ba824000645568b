"""The mean and variance of linear combinations z'b of the slopes, in standardised units."""

from functools import cached_property

import numpy as np

from gprior._design.linear import triangle
from gprior.search.models import Models, Moments, blocks
from gprior.search.posterior import Posterior
from gprior.search.problem import MOST_GRAM_COLUMNS

_MOST_CACHED_CELLS = 2**24
_MOST_ROOT_COLUMNS = 200
_FEW_ROWS = 8
_CANCELLATION = 1e9  # z'Cz is trusted while its parts are at most this many times the result


class LeastSquares:
    """Many models' least-squares fits, applied to rows."""

    def __init__(self, models: Models) -> None:
        self._models = models
        self._blocks = list(models.by_size()) if models.k @ models.k <= _MOST_CACHED_CELLS else None

    def apply(self, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """z'bhat and z'(X'X)^-1 z, by model and row."""
        fitted, leverage = np.zeros((2, len(self._models), len(z)))
        by_column = np.ascontiguousarray(z.T)
        for rows, columns, slopes, roots in self._blocks or self._models.by_size():
            # Pieces that stay in the cache.
            step = max(1, 2**16 // max(columns.shape[1] * len(z), 1))
            for start in range(0, rows.size, step):
                part = slice(start, start + step)
                values = by_column[columns[part] - 1]
                whitened = roots[part] @ values
                fitted[rows[part]] = (slopes[part, None] @ values)[:, 0]
                leverage[rows[part]] = np.einsum("mkr,mkr->mr", whitened, whitened)
        return fitted, leverage


class Average:
    """What is averaged over: a whole posterior, or a list of models taken as given."""

    def __init__(self, source: Posterior | Models) -> None:
        self._source = source
        self.problem = source.problem
        self.is_exact = isinstance(source, Models) or source.is_exact

    @property
    def models(self) -> Models:
        return self._source if isinstance(self._source, Models) else self._source.sample

    @cached_property
    def moments(self) -> Moments:
        return self._source.moments() if isinstance(self._source, Models) else self._source.moments

    @cached_property
    def least_squares(self) -> LeastSquares:
        return LeastSquares(self.models)

    def standard_error(self, values: np.ndarray) -> np.ndarray:
        """The Monte Carlo error of `models.weights @ values`."""
        if isinstance(self._source, Models):
            return np.zeros(values.shape[1:])
        return self._source.standard_error(values)

    @cached_property
    def noise(self) -> float:
        """About 1 over the number of independent draws that `models` is worth; 0 if it is the whole posterior."""
        models = self.models
        values = np.column_stack([np.log(models.r), models.size])
        variance = models.weights @ (values - models.weights @ values) ** 2
        return float((self.standard_error(values) ** 2 / np.maximum(variance, 1e-20)).max())

    def variance(self, z: np.ndarray, floor: np.ndarray) -> np.ndarray:
        """Var[z'b] for each row. Digits that are lost beside `floor` do not matter."""
        p = self.problem.setting.p
        if isinstance(self._source, Models) or p > MOST_GRAM_COLUMNS:
            return self._from_roots(z)
        if not self.is_exact and len(z) <= _FEW_ROWS:
            return self._model_by_model(z)
        variance = np.einsum("ij,ij->i", z @ self._source.covariance, z)
        # The covariance is a difference of second moments, so those set the size of its rounding.
        parts = (np.abs(z) @ np.sqrt(self.moments.variance + self.moments.mean**2)) ** 2
        lost = parts > _CANCELLATION * (variance + floor)
        if lost.any():
            variance[lost] = self._from_roots(z[lost])
        return np.maximum(variance, 0)

    def _from_roots(self, z: np.ndarray) -> np.ndarray:
        if len(self.models) == 1 or len(z) <= _FEW_ROWS or z.shape[1] > _MOST_ROOT_COLUMNS:
            return self._model_by_model(z)
        whitened = z @ self._root.T
        return np.einsum("ij,ij->i", whitened, whitened)

    def by_model(self, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean and variance of z'b, by model and row."""
        shrinkage, spread, scale = (part[:, None] for part in self.models.shrinkage())
        fitted, leverage = self.least_squares.apply(z)
        return shrinkage * fitted, scale * leverage + spread * fitted**2

    def _model_by_model(self, z: np.ndarray) -> np.ndarray:
        weights, variance = self.models.weights, np.empty(len(z))
        for rows in blocks(len(z), len(weights)):
            means, within = self.by_model(z[rows])
            variance[rows] = weights @ (within + (means - weights @ means) ** 2)
        return variance

    @cached_property
    def _root(self) -> np.ndarray:
        """R with R'R the covariance over `models`, by QR, so that nothing is squared."""
        models, p = self.models, self.problem.setting.p
        mean, (shrinkage, spread, scale) = models.moments().mean, models.shrinkage()
        root: np.ndarray = np.zeros((0, p))
        for same, columns, slopes, roots in models.by_size():
            for part in blocks(same.size, (columns.shape[1] + 2) * p):
                rows, fit = same[part, None, None], slopes[part, None]
                own = [shrinkage[rows] * fit, np.sqrt(spread[rows]) * fit, np.sqrt(scale[rows]) * roots[part]]
                stack = np.zeros((len(rows), columns.shape[1] + 2, p))
                np.put_along_axis(stack, columns[part, None] - 1, np.concatenate(own, axis=1), axis=2)
                stack[:, 0] -= mean
                stack *= np.sqrt(models.weights[rows])
                root = triangle(np.vstack([root, stack.reshape(-1, p)]))
        return root
