"""Weighted (model, g) pairs that stand for a weighted list of models with g integrated out."""

from dataclasses import dataclass

import numpy as np

from gprior._inference import shrinkage
from gprior.search.models import Models
from gprior.search.posterior import DRAWS

# (least weight, values of g, points of the grid in r): a model gets the accuracy that its weight deserves.
_ORDERS = ((3e-3, 24, 400), (3e-4, 8, 96), (0.0, 3, 48))
_LIGHT = 3e-5  # in a sampler's long list, a model this light gets one random value of g


@dataclass(frozen=True)
class Components:
    """Sorted by model."""

    model: np.ndarray
    weights: np.ndarray
    shrinkage: np.ndarray
    residual: np.ndarray  # (1 - s R^2) / nu

    @classmethod
    def of(cls, models: Models) -> "Components":
        log_g = shrinkage.known_log_g(models)
        model, shares = np.arange(len(models)), np.ones(len(models))
        if log_g is None:
            model, log_g, shares = _nodes(models)
        s, residual = shrinkage.shrinkage_and_residual(log_g, models.r[model])
        return cls(model, models.weights[model] * shares, s, residual / models.problem.setting.nu)

    def __len__(self) -> int:
        return len(self.model)

    def thinned(self, count: int) -> tuple[np.ndarray, "Components"]:
        """A systematic sample of equally weighted components, and the models that it refers to."""
        random = np.random.default_rng(count)
        order = random.permutation(self.model[-1] + 1)[self.model].argsort(kind="stable")
        cumulative = np.cumsum(self.weights[order])
        points = (np.arange(count) + random.random(count)) / count * cumulative[-1]
        chosen = np.sort(order[np.searchsorted(cumulative, points)])
        used, model = np.unique(self.model[chosen], return_inverse=True)
        return used, Components(model, np.full(count, 1 / count), self.shrinkage[chosen], self.residual[chosen])

    def by_model(self, values: np.ndarray) -> np.ndarray:
        """Values by row and component, as means by model and row."""
        starts = np.flatnonzero(np.diff(self.model, prepend=-1))
        weights = np.maximum(self.weights, 1e-300)
        return (np.add.reduceat(values * weights, starts, axis=1) / np.add.reduceat(weights, starts)).T


def _nodes(models: Models) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each component's model, log g, and share of that model."""
    # Nothing that is mixed depends on g in the model with no columns.
    waiting = models.k > 0
    null = np.flatnonzero(~waiting)
    parts = [(null, np.zeros(null.size), np.ones(null.size))]
    random = np.random.default_rng(0)
    for least, order, grid in _ORDERS:
        rows = np.flatnonzero(waiting & (models.weights >= least))
        waiting[rows] = False
        for group in shrinkage.by_size(models, rows, grid):
            log_g, shares = group.gauss(order)
            light = (models.weights[group.rows] < _LIGHT) & (len(models) > DRAWS)
            levels = random.random((light.sum(), 1))
            chosen = (shares[light, :-1].cumsum(axis=1) < levels).sum(axis=1)
            parts.append((group.rows[light], log_g[light, chosen], np.ones(chosen.size)))
            parts.append((np.repeat(group.rows[~light], order), log_g[~light].ravel(), shares[~light].ravel()))
    model, log_g, shares = map(np.concatenate, zip(*parts, strict=True))
    by_model = np.argsort(model, kind="stable")
    return model[by_model], log_g[by_model], shares[by_model]
