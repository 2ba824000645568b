"""Bayes factors and shrinkage under a prior on g: directly for some models, or as tables for the kernels."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from gprior._kernels.emit import LANES
from gprior._kernels.lanes import aligned, padded
from gprior._kernels.quadrature import integrate
from gprior._kernels.scores import PLACE, ROWS, Scores, look_up_all
from gprior.errors import InputError
from gprior.priors import Criterion, EBLocal, GPrior, Mixture, PointPrior, Setting
from gprior.priors.rule import Rule, make_rule

# Chebyshev points of a piece, and then its left end, where the error of interpolation peaks.
_POINTS = np.append(np.cos(np.pi * (np.arange(8) + 0.5) / 8) / 2, -0.5)
_POWERS = np.vander(_POINTS, 12, increasing=True)
_FIT = {degree: np.linalg.pinv(_POWERS[:-1, : degree + 1]).T for degree in (5, 7)}
_FINEST = 10
_WORTH_A_TABLE = 1500  # models of one size


class Flat(Criterion):
    """A Bayes factor of 1 for every model, so that a search finds the prior."""

    def penalty(self, setting: Setting) -> float:
        return 0.0


@dataclass(frozen=True)
class Blend(GPrior):
    """A mixture of priors, under which one search covers the posteriors of them all."""

    priors: tuple[GPrior, ...]
    log_shares: tuple[float, ...]  # the shares sum to 1

    def __str__(self) -> str:
        return f"a blend of {', '.join(map(str, self.priors))}"

    def mix(self, parts: Sequence[np.ndarray]) -> np.ndarray:
        """Its rows of `evaluate`, from those of its priors."""
        stacked = np.array(parts)
        log_terms = stacked[:, 0] + np.array(self.log_shares)[:, None]
        peak = log_terms.max(axis=0)
        terms = np.exp(np.maximum(log_terms - peak, -600))
        mixed = (terms[:, None] * stacked).sum(axis=0) / terms.sum(axis=0)
        mixed[0] = peak + np.log(terms.sum(axis=0))
        return mixed


def _identity(prior: GPrior) -> tuple[GPrior, str]:
    """A cache key that tells apart users' subclasses whose parameters are not dataclass fields."""
    return prior, repr(vars(prior))


def _round_down(r: float) -> float:
    return 4.0 ** math.floor(math.log(max(r, 1e-30) * 0.99, 4))


@lru_cache(maxsize=2048)
def _rule(key: tuple[Mixture, str], setting: Setting, fewest: int, most: int, smallest_r: float) -> Rule:
    return make_rule(key[0], setting, fewest, most, smallest_r)


def rule_for(prior: Mixture, setting: Setting, k: int, smallest_r: float) -> Rule:
    """A rule for k columns. A prior that does not depend on k shares each rule among a range of sizes."""
    fewest = most = k
    if k and not prior.model_specific:
        most = 8 * 4 ** math.ceil(math.log2(max(k, 8) / 8) / 2)
        fewest, most = 1 if most == 8 else most // 4, min(most, setting.nu - 1)
    return _rule(_identity(prior), setting, fewest, most, _round_down(smallest_r))


def _closed_form(prior: GPrior, setting: Setting) -> tuple[float, float, float] | None:
    """(power, 1 - s, penalty), where log BF = -power log(1 - s + s r) - penalty k."""
    if isinstance(prior, PointPrior):
        g = prior.value(setting)
        return setting.nu / 2, 1 / (1 + g), math.log1p(g) / 2
    if isinstance(prior, Criterion):
        return 0.0 if isinstance(prior, Flat) else setting.n / 2, 0.0, prior.penalty(setting)
    return None


def local_g(k: Any, r: np.ndarray, nu: int) -> np.ndarray:
    return np.maximum((1 - r) * (nu - k) / (r * np.maximum(k, 1)) - 1, 0)


def _at_size(prior: GPrior, setting: Setting, k: int, r: np.ndarray, smallest_r: float) -> np.ndarray:
    if isinstance(prior, Blend):
        return prior.mix([_at_size(part, setting, k, r, smallest_r) for part in prior.priors])
    closed = _closed_form(prior, setting)
    if isinstance(prior, EBLocal):
        g = local_g(k, r, setting.nu)
        closed = setting.nu / 2, 1 / (1 + g), np.log1p(g) / 2
    if closed:
        power, complement, penalty = closed
        log_bf = -power * np.log(complement + (1 - complement) * r) - penalty * k
        return np.array(np.broadcast_arrays(log_bf * (k > 0), complement, complement * (1 - complement)))
    if not isinstance(prior, Mixture):
        raise InputError(f"The prior {prior} gives neither a value of g nor a density.")
    nodes = rule_for(prior, setting, k, smallest_r if k else 1.0).nodes
    out = np.empty((3, padded(r.size)))
    integrate(nodes, k, setting.nu, np.resize(r, out.shape[1]), np.empty(nodes.shape[1] * LANES), out)
    out[0] *= k > 0
    return out[:, : r.size]


def evaluate(prior: GPrior, setting: Setting, k: np.ndarray, r: np.ndarray) -> np.ndarray:
    """Three rows: log BF, E[1 - s] and E[s (1 - s)] of the models with k columns and r = 1 - R^2."""
    out = np.empty((3, r.size))
    # Neighbours in r share the panels that matter, so sorting makes the quadrature cheaper.
    order = np.lexsort((r, k))
    smallest_r = r.min(initial=1.0)
    for rows in np.split(order, np.flatnonzero(np.diff(k[order])) + 1) if r.size else []:
        size = int(k[rows[0]])
        many = isinstance(prior, Mixture) and size and rows.size > _WORTH_A_TABLE and smallest_r > 1e-4
        out[:, rows] = (_from_table if many else _at_size)(prior, setting, size, r[rows], smallest_r)
    return out


def _from_table(prior: GPrior, setting: Setting, k: int, r: np.ndarray, smallest_r: float) -> np.ndarray:
    scores, _ = tabulate([prior], setting, range(k, k + 1), smallest_r)
    out = np.empty((3, padded(r.size)))
    look_up_all(scores, k, np.resize(r, out.shape[1]), aligned(3 * PLACE, LANES), out)
    return out[:, : r.size]


def tabulate(priors: Sequence[GPrior], setting: Setting, sizes: range, smallest_r: float) -> tuple[Scores, np.ndarray]:
    """The kernels' form of the first prior, and the table of any others that ride along with it."""
    return _tabulate(tuple(map(_identity, priors)), setting, sizes, _round_down(smallest_r))


@lru_cache(maxsize=8)
def _tabulate(
    keys: tuple[tuple[GPrior, str], ...], setting: Setting, sizes: range, smallest_r: float
) -> tuple[Scores, np.ndarray]:
    priors = [key[0] for key in keys]
    # A block may look a few sizes past the last, at models that the prior on size then forbids.
    k = np.clip(np.arange(sizes.stop + LANES), sizes.start, sizes.stop - 1)
    closed = _closed_form(priors[0], setting)
    if closed and len(priors) == 1:
        power, complement, penalty = closed
        line = np.full(k.size, 1 - complement), np.full(k.size, complement)
        empty = np.zeros((0, 0, ROWS, LANES))
        return Scores(True, power, complement, smallest_r, 0, -penalty * k, *line, empty.ravel()), empty

    # x is proportional to 1 + F for small models. F = 1, where eb-local has a kink, falls on a power of two.
    ratio = (setting.nu - k) / np.maximum(k, 1)
    stretch = np.maximum(ratio, 1)
    kink = 1 + stretch / ratio
    unit = 2 ** np.ceil(np.log2(kink)) / kink
    slope, intercept = unit * stretch, unit * (1 - stretch)
    for bits in range(3, _FINEST + 1):
        ends = np.array([(slope + intercept) * (1 - 1e-6), (slope / smallest_r + intercept) * (1 + 1e-6)])
        first, last = ends.view(np.int64) >> 52 - bits
        tables = []
        for size in reversed(sizes):
            edges = (np.arange(first[size], last[size] + 2) << 52 - bits).view(np.float64)
            x = edges[:-1, None] + np.diff(edges)[:, None] * (_POINTS + 0.5)
            table = _pieces(priors, setting, size, slope[size] / (x - intercept[size]), smallest_r)
            if table is None:
                break
            tables.append(table)
        else:
            starts = np.cumsum([0, *map(len, reversed(tables))])
            pieces = aligned(tables[0].shape[1], starts[-1], ROWS, LANES)
            pieces[:] = np.concatenate(tables[::-1]).swapaxes(0, 1)
            offset = (starts[k - sizes.start] - first).astype(float)
            scores = Scores(False, setting.nu / 2, 0.0, smallest_r, bits, offset, slope, intercept, pieces[0].ravel())
            return scores, pieces[1:]
    raise InputError(f"The Bayes factor under {priors[0]} is too irregular to tabulate to 1e-8.")


@lru_cache(maxsize=2048)
def _on_grid(key: tuple[GPrior, str], setting: Setting, k: int, r: bytes, smallest_r: float) -> np.ndarray:
    """Simulations and validation ask for the same values again and again, in ever new blends."""
    return _at_size(key[0], setting, k, np.frombuffer(r), smallest_r / 2)


def _pieces(priors: list[GPrior], setting: Setting, k: int, r: np.ndarray, smallest_r: float) -> np.ndarray | None:
    """Polynomials by piece and table, or None if any misses the quadrature at the end of its piece."""
    lead = priors[0]
    parts = lead.priors if isinstance(lead, Blend) else priors
    values = np.array([_on_grid(_identity(prior), setting, k, r.tobytes(), smallest_r) for prior in parts])
    values = lead.mix(list(values)) if isinstance(lead, Blend) else values
    values = values.reshape(len(priors), 3, *r.shape)
    rounding = 1e-14 * setting.nu * (1 + np.abs(np.log(r[:, -1])))
    if isinstance(lead, Blend):
        # Only draws are taken under a blend, and their weights can bear this.
        rounding = rounding + 1e-4
    # Rows: the first prior's log BF and moments; then each rider's log ratio to it and E[1 - s].
    values[1:, 0] -= values[0, 0]
    rest = np.concatenate([values[0, 1:], *values[1:, :2]])
    tolerance = np.full(rest.shape[:2], 1e-7) + rounding
    tolerance[:2] = np.minimum(2e-9, 1e-6 * (rest[:2, :, -1] + r[:, -1])) + rounding * rest[0, :, -1]
    log_bf, quintics = _interpolate(values[0, 0], 7, 2e-9 + rounding), _interpolate(rest, 5, tolerance)
    if log_bf is None or quintics is None:
        return None
    halves = np.pad(log_bf, [(0, 0), (0, 4)]).reshape(-1, 2, 6).swapaxes(0, 1)
    # A last rider without a partner gets a blank one.
    # From (table, quintic, piece, half, row) to the kernel's (piece, table, row, quintic, half).
    stacked = np.concatenate([halves, quintics, *[0 * halves] * (1 - len(priors) % 2)]).reshape(-1, 4, len(r), 2, ROWS)
    return stacked.transpose(2, 0, 4, 1, 3).reshape(len(r), -1, ROWS, LANES)


def _interpolate(values: np.ndarray, degree: int, tolerance: np.ndarray) -> np.ndarray | None:
    end = values[..., -1:]
    coefficients = (values[..., :-1] - end) @ _FIT[degree]
    if not (np.abs(coefficients @ _POWERS[-1, : degree + 1]) <= tolerance).all():
        return None
    coefficients[..., :1] += end
    return coefficients


def forget() -> None:
    """Empty the caches of rules and tables."""
    for cached in (_rule, _tabulate, _on_grid):
        cached.cache_clear()
