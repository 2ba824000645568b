"""A user's density on g as a table, so that a saved fit holds no code.

The log density is a Chebyshev series on each of many panels in the quadrature's variable u (see
`priors.rule`). The panels start from the quadrature's own, which already close in on any kink or jump.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.polynomial import chebyshev

from gprior.errors import InputError
from gprior.priors import Mixture, Setting
from gprior.saving._archive import Arrays
from gprior.saving._checks import checked, require
from gprior.search import scoring
from gprior.search.problem import Problem

_TERMS = 16
_POINTS = chebyshev.chebpts1(_TERMS)
_TO_SERIES = np.linalg.inv(chebyshev.chebvander(_POINTS, _TERMS - 1)).T
_DOUBLINGS = 2.0 ** np.arange(49)
_HALVINGS = 4
_NOTHING = -1e290  # stands for the log of zero
_TOLERANCE = 1e-6  # in the log Bayes factor


@dataclass(frozen=True, eq=False, repr=False)
class DensityTable:
    """One density, or one for each number of columns. Density i has the panels starts[i]:starts[i + 1]."""

    supports: np.ndarray
    starts: np.ndarray
    panels: np.ndarray  # the two ends of each
    series: np.ndarray
    ceilings: np.ndarray  # by panel: they hold down the ripples beside a jump

    @classmethod
    def from_state(cls, arrays: Arrays) -> "DensityTable":
        lower, upper = checked(arrays, "supports", (None, 2), 0, np.inf).T
        left, right = checked(arrays, "panels", (None, 2)).T
        starts = checked(arrays, "starts", (lower.size + 1,), 0, left.size, np.int64)
        require(lower.size and (lower < upper).all() and (left < right).all(), "panels")
        require((np.diff(starts) > 0).all(), "starts")
        checked(arrays, "series", (left.size, _TERMS))
        checked(arrays, "ceilings", (left.size,))
        return cls(**arrays)


@dataclass(frozen=True)
class Tabulated(Mixture):
    """A user's density, as a saved fit holds it."""

    table: DensityTable
    label: str

    @classmethod
    def of(cls, prior: Mixture, problem: Problem) -> "Tabulated":
        if isinstance(prior, cls):
            return prior
        setting, sizes = problem.setting, range(problem.space.max_columns + 1)
        served = [[k] for k in sizes] if prior.model_specific else [list(sizes)]
        panels, series, ceilings = zip(*(_interpolate(prior, problem, own) for own in served), strict=True)
        table = DensityTable(
            np.array([prior.support(own[0], setting) for own in served], float),
            np.cumsum([0, *map(len, panels)]),
            *map(np.concatenate, (panels, series, ceilings)),
        )
        copy = cls(table, str(prior))
        object.__setattr__(copy, "model_specific", prior.model_specific)
        k, r = np.meshgrid(np.linspace(1, sizes[-1], 4).astype(int), np.geomspace(1, problem.smallest_r, 9))
        ours, theirs = (scoring.evaluate(each, setting, k.ravel(), r.ravel())[0] for each in (copy, prior))
        if not np.allclose(ours, theirs, rtol=1e-12, atol=_TOLERANCE):
            raise InputError(f"The density {str(prior)!r} is too irregular to be saved as a table.")
        return copy

    def __str__(self) -> str:
        return self.label

    def _row(self, k: int) -> int:
        return min(k, len(self.table.supports) - 1)

    def support(self, k: int, setting: Setting) -> tuple[float, float]:
        lower, upper = self.table.supports[self._row(k)].tolist()
        return lower, upper

    def log_density(self, log_excess: np.ndarray, k: int, setting: Setting) -> np.ndarray:
        table, row = self.table, self._row(k)
        own = slice(table.starts[row], table.starts[row + 1])
        (left, right), (lower, upper) = table.panels[own].T, self.support(k, setting)
        below_top = np.minimum(log_excess - math.log(upper - lower), -1e-300)
        u = np.clip(log_excess - np.log(-np.expm1(below_top)), left[0], right[-1])
        panel = np.maximum(np.searchsorted(left, u, side="right") - 1, 0)
        place = 2 * (u - left[panel]) / (right - left)[panel] - 1
        values = chebyshev.chebval(place, np.moveaxis(table.series[own][panel], -1, 0), tensor=False)
        return np.where(values > _NOTHING / 1e20, np.minimum(values, table.ceilings[own][panel]), -np.inf)


def _interpolate(prior: Mixture, problem: Problem, sizes: list[int]) -> tuple[np.ndarray, ...]:
    """The panels, series and ceilings of the one density that serves these sizes."""
    rules = {
        id(rule): rule for rule in (scoring.rule_for(prior, problem.setting, k, problem.smallest_r) for k in sizes)
    }
    ends = [end for rule in rules.values() for end in (rule.left, rule.right)]
    edges = np.unique(np.concatenate([-_DOUBLINGS, _DOUBLINGS, *ends]))
    lower, upper = prior.support(sizes[0], problem.setting)
    for _ in range(_HALVINGS + 1):
        left, right = edges[:-1], edges[1:]
        u = left[:, None] + (right - left)[:, None] * (1 + _POINTS) / 2
        log_excess = -np.logaddexp(-u, -math.log(upper - lower))
        with np.errstate(all="ignore"):
            values = np.fmax(prior.log_density(log_excess, sizes[0], problem.setting), _NOTHING)
        values = np.minimum(values, -_NOTHING)
        series = values @ _TO_SERIES
        rough = np.abs(series[:, -2:]).sum(axis=1) > 1e-13 * (1 + np.abs(values).min(axis=1))
        edges = np.union1d(edges, (left + right)[rough] / 2)
    highest, spread = values.max(axis=1), np.ptp(values, axis=1)
    # A series that has settled may be trusted out to its panel's ends, which lie beyond the outer points.
    return np.column_stack([left, right]), series, highest + np.where(rough, 1.0, 1.0 + spread)
