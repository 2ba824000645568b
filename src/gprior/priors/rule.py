"""Quadrature rules for a density on g: Gauss-Legendre panels, split until the integrals stop moving.

The variable is u, with g = lower + 1 / (exp(-u) + 1 / (upper - lower)). That is log g for most priors, and
stretches any truncated support over the whole line, so that a posterior pressed against an end is smooth.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gprior.errors import InputError
from gprior.priors.base import Mixture, Setting

_ABSCISSAS, _WEIGHTS = np.polynomial.legendre.leggauss(12)
_TOLERANCE = 2e-11
_MOST_PANELS = 20_000


@dataclass(frozen=True)
class Rule:
    prior: Mixture
    k: int  # the size at which the density is taken
    setting: Setting
    left: np.ndarray
    right: np.ndarray

    def density(self, u: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """log g, and the log of the prior density of u."""
        lower, upper = self.prior.support(self.k, self.setting)
        log_excess = u if upper == math.inf else -np.logaddexp(-u, -math.log(upper - lower))
        log_g = np.logaddexp(math.log(lower), log_excess) if lower > 0 else log_excess
        return log_g, self.prior.log_density(log_excess, self.k, self.setting) + 2 * log_excess - u

    @cached_property
    def nodes(self) -> np.ndarray:
        """The log weight, log(1 + g), 1 - s and s, each by panel and node."""
        half = (self.right - self.left)[:, None] / 2
        log_g, log_density = self.density(self.left[:, None] + half * (1 + _ABSCISSAS))
        log_weight = np.maximum(log_density + np.log(half * _WEIGHTS), -1e300)
        softplus = np.logaddexp(0, log_g)
        # exp underflows to zero here, or nearly; the floor keeps slow denormals out of the kernel.
        return np.stack([log_weight, softplus, *np.exp(np.maximum([-softplus, log_g - softplus], -300))])

    def log_terms(self, k: np.ndarray, r: np.ndarray) -> np.ndarray:
        """The log of each node's share of the Bayes factor, by (k, r), panel and node."""
        log_weight, softplus, complement, shrinkage = self.nodes
        fit = np.log(complement + shrinkage * r[:, None, None])
        return log_weight - k[:, None, None] / 2 * softplus - self.setting.nu / 2 * fit

    def over(self, left: np.ndarray, right: np.ndarray) -> "Rule":
        return Rule(self.prior, self.k, self.setting, left, right)


def make_rule(prior: Mixture, setting: Setting, fewest: int, most: int, smallest_r: float) -> Rule:
    """A rule that serves models of `fewest` to `most` columns with r down to `smallest_r`."""
    low = -math.log(setting.n) - 2
    high = max(math.log(setting.nu / smallest_r), math.log(setting.benchmark) + 2) + 3
    # No panel in the core is wider than a few standard deviations of the likelihood of log g.
    width = min(2.0, 4 * math.sqrt(2 / max(most, 1)))
    core = np.arange(low, high + width, width)
    # Only the null model leaves the prior's own far tail undamped.
    doublings = 2.0 ** np.arange(1, 48 if fewest == 0 else 11)
    edges = np.concatenate([core[0] - 2.0 ** np.arange(40, 0, -1), core, core[-1] + doublings])
    rule = Rule(prior, fewest, setting, edges[:-1], edges[1:])

    r = np.geomspace(1, smallest_r, 3 + int(-math.log(smallest_r) / 3))
    probes = [(k, x) for k in {fewest, most} for x in (r if k else r[:1])]
    return _refine(rule, *np.array(probes).T)


def _refine(rule: Rule, k: np.ndarray, r: np.ndarray) -> Rule:
    settled: list[np.ndarray] = []
    settled_mass = np.full(k.size, -np.inf)
    # Rounding in nu log(1 - s + s r) bounds what agreement can be had.
    tolerance = _TOLERANCE + 2e-15 * rule.setting.nu * (1 - np.log(r))[:, None]
    while rule.left.size:
        middle = (rule.left + rule.right) / 2
        halves = rule.over(np.concatenate([rule.left, middle]), np.concatenate([middle, rule.right]))
        coarse, fine = rule.log_terms(k, r), halves.log_terms(k, r)
        peak = np.maximum(np.maximum(coarse.max(axis=(1, 2)), fine.max(axis=(1, 2))), settled_mass)
        if not (peak > -1e299).all() or sum(map(len, settled)) + middle.size > _MOST_PANELS:
            raise InputError(
                f"The prior {rule.prior} cannot be integrated over g. If it lives on a narrow range, "
                "give its lower and upper ends."
            )
        whole = np.exp(coarse - peak[:, None, None]).sum(axis=2)
        parts = np.exp(fine - peak[:, None, None]).sum(axis=2).reshape(k.size, 2, -1).sum(axis=1)
        scale = parts.sum(axis=1, keepdims=True) + np.exp(settled_mass - peak)[:, None]
        split = (np.abs(whole - parts) > tolerance * scale).any(axis=0) & (rule.right - rule.left > 1e-12)
        # Far to the left the likelihood is flat, so a panel that no probe feels matters to no model.
        idle = (rule.right < -math.log(rule.setting.n) - 2) & (parts < 1e-18 * scale).all(axis=0)
        settled.append(np.column_stack([rule.left, rule.right])[~split & ~idle])
        with np.errstate(divide="ignore"):
            settled_mass = np.logaddexp(settled_mass, peak + np.log(parts[:, ~split].sum(axis=1)))
        rule = halves.over(halves.left[np.tile(split, 2)], halves.right[np.tile(split, 2)])
    panels = np.concatenate(settled)
    return rule.over(*panels[np.argsort(panels[:, 0])].T)
