"""The posterior of g in each of many models.

It depends on a model only through (k, r), so for each k it is found on a grid of r and interpolated.
"""

from collections.abc import Iterator
from functools import cache, cached_property

import numpy as np
from numpy.polynomial import legendre

from gprior.priors import EBLocal, Mixture, PointPrior
from gprior.search import scoring
from gprior.search.models import Models

_GRID = 96
_STEPS = 64  # within a panel of the quadrature rule, for distribution functions
_NEGLIGIBLE = 1e-13


def known_log_g(models: Models) -> np.ndarray | None:
    """Each model's log g where it has just one, which is infinite for a criterion; None under a density."""
    prior, setting = models.problem.prior, models.problem.setting
    if isinstance(prior, Mixture):
        return None
    if isinstance(prior, EBLocal):
        with np.errstate(divide="ignore"):
            return np.log(scoring.local_g(models.k, models.r, setting.nu))
    return np.full(len(models), np.log(prior.value(setting)) if isinstance(prior, PointPrior) else np.inf)


def shrinkage_and_residual(log_g: np.ndarray, r: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """s, and 1 - s R^2."""
    shrinkage = np.exp(-np.logaddexp(0, -log_g))
    return shrinkage, np.exp(-np.logaddexp(0, log_g)) + shrinkage * r


@cache
def _partial_sums(nodes: int) -> np.ndarray:
    """By node and step: the share of a Gauss-Legendre node's mass that counts up to that step of its panel."""
    inverse = np.linalg.inv(legendre.legvander(legendre.leggauss(nodes)[0], nodes - 1))
    integrals = legendre.legval(np.linspace(-1, 1, _STEPS + 1)[1:], legendre.legint(inverse, lbnd=-1))
    return integrals / integrals[:, -1:]


class SameSize:
    """The posterior of g in some models of k columns. `rows` are their places in the whole list."""

    def __init__(self, models: Models, rows: np.ndarray, k: int, r: np.ndarray, grid: int) -> None:
        prior, setting = models.problem.prior, models.problem.setting
        assert isinstance(prior, Mixture)
        self.rows = rows
        # The posterior of log g moves evenly with log(1 + F).
        ratio = max((setting.nu - k) / max(k, 1), 1)
        place = np.log1p(ratio * (1 - r) / r)
        knots = np.unique(place) if r.size <= grid else np.unique(np.linspace(place.min(), place.max(), grid))
        position = np.interp(place, knots, np.arange(knots.size))
        self._below, self._above = np.floor(position).astype(int), np.ceil(position).astype(int)
        self._share = position - self._below
        self._r = 1 / (1 + np.expm1(knots) / ratio)

        rule = scoring.rule_for(prior, setting, k, r.min())
        log_terms = rule.log_terms(np.full(knots.size, k), self._r)
        masses = np.exp(np.maximum(log_terms - log_terms.max(axis=(1, 2), keepdims=True), -200))
        panels = masses.max(axis=(0, 2)) > _NEGLIGIBLE
        self._rule = rule.over(rule.left[panels], rule.right[panels])
        self._masses = masses[:, panels] / masses[:, panels].sum(axis=(1, 2), keepdims=True)

    def _log_g(self, fractions: np.ndarray) -> np.ndarray:
        """At these fractions of each panel."""
        rule = self._rule
        return rule.density(rule.left[:, None] + (rule.right - rule.left)[:, None] * fractions)[0].ravel()

    def _nodes(self) -> np.ndarray:
        return self._log_g((1 + _abscissas(self._masses.shape[2])) / 2)

    def _by_model(self, by_knot: np.ndarray) -> np.ndarray:
        return ((1 - self._share) * by_knot[self._below].T + self._share * by_knot[self._above].T).T

    def mean(self) -> np.ndarray:
        """E[log g] in each model."""
        return self._by_model(self._masses.reshape(len(self._r), -1) @ self._nodes())

    def gauss(self, order: int) -> tuple[np.ndarray, np.ndarray]:
        """By model: `order` values of log g, and their weights.

        The rule is Gauss's in the angle arctan (g r)^(-1/2), which is bounded, and in which a coefficient's
        centre and scale are smooth at both ends.
        """
        log_r = np.log(self._r)[:, None]
        angles = np.arctan(np.exp(np.clip(-(self._nodes() + log_r) / 2, -60, 30)))
        nodes, weights = _gauss_rule(angles, self._masses.reshape(angles.shape), order)
        return self._by_model(-2 * np.log(np.tan(nodes)) - log_r), self._by_model(weights)

    @cached_property
    def steps(self) -> np.ndarray:
        """The values of log g at which distribution functions are given."""
        return self._log_g(np.linspace(0, 1, _STEPS + 1))

    def _distribution(self, masses: np.ndarray) -> np.ndarray:
        within = np.insert(masses @ _partial_sums(masses.shape[-1]), 0, 0.0, axis=-1)
        before = np.cumsum(within[..., -1:], axis=-2) - within[..., -1:]
        return np.maximum.accumulate((before + within).reshape(*masses.shape[:-2], -1), axis=-1)

    def mixed(self, weights: np.ndarray) -> np.ndarray:
        """The weighted sum of the models' distribution functions, at `steps`."""
        places = np.append(self._below, self._above)
        by_knot = np.bincount(places, np.append(weights * (1 - self._share), weights * self._share), len(self._r))
        return self._distribution(np.tensordot(by_knot, self._masses, 1))

    def below(self, log_g: np.ndarray) -> np.ndarray:
        """P(log g is below each of these values), by model."""
        rows = self._distribution(self._masses)
        return self._by_model(np.array([np.interp(log_g, self.steps, row) for row in rows]))

    def draw(self, random: np.random.Generator) -> np.ndarray:
        """One log g for each model."""
        share, level = random.random((2, self.rows.size))
        knot = np.where(share < self._share, self._above, self._below)
        # Laid end to end, the knots' distribution functions invert in one call.
        joined = self._distribution(self._masses) + 2 * np.arange(len(self._r))[:, None]
        return np.interp(2 * knot + level * (1 - 1e-12), joined.ravel(), np.tile(self.steps, len(self._r)))


def by_size(models: Models, rows: np.ndarray | None = None, grid: int = _GRID) -> Iterator[SameSize]:
    """These models, or all, in groups of equal k. A group of at most `grid` needs no interpolation."""
    rows = np.arange(len(models)) if rows is None else rows
    k, r = models.k[rows], models.r[rows]
    for size in np.unique(k).tolist():
        yield SameSize(models, rows[k == size], size, r[k == size], grid)


@cache
def _abscissas(nodes: int) -> np.ndarray:
    return legendre.leggauss(nodes)[0]


def _gauss_rule(points: np.ndarray, masses: np.ndarray, order: int) -> tuple[np.ndarray, np.ndarray]:
    """Gauss's nodes and weights for each row's discrete distribution, by Lanczos and Golub-Welsch."""
    jacobi = np.zeros((len(points), order + 1, order + 1))
    centre = (points * masses).sum(axis=1, keepdims=True)
    centred, current, previous = points - centre, np.sqrt(masses), np.zeros_like(masses)
    for i in range(order):
        following = centred * current - jacobi[:, i, i - 1, None] * previous
        jacobi[:, i, i] = np.einsum("ij,ij->i", following, current)
        following -= jacobi[:, i, i, None] * current
        jacobi[:, i + 1, i] = np.sqrt(np.einsum("ij,ij->i", following, following))
        previous, current = current, following / np.maximum(jacobi[:, i + 1, i, None], 1e-300)
    nodes, vectors = np.linalg.eigh(jacobi[:, :order, :order])
    ends = points.min(axis=1, keepdims=True), points.max(axis=1, keepdims=True)
    return np.clip(nodes + centre, *ends), vectors[:, 0] ** 2
