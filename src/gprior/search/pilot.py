"""A quick look at a large space, to set the limits for the light and faint subtrees of `_kernels/light`.

The models that it finds bound the total weight from below. Subtrees whose mean weight is under some share of that
bound, over the number of models, hold together under that share of the posterior. So a poor look costs only time.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from gprior._kernels.light import ROUNDING
from gprior._kernels.single import LEVELS
from gprior.search.cubes import Cubes
from gprior.search.models import Models, pack
from gprior.search.nearby import flips, look_around, ranked
from gprior.search.problem import Problem
from gprior.search.tally import Pass

FEWEST_MODELS = 2**28  # with fewer, the look would cost much of what it saves
MOST_ERROR = 1e-7  # the faint models' share of the posterior; and the light models', times their rounding error
_OF_ANY_TERM = 1e-6  # the faint models' share of a term's probability, for the moments given that it is in
_WORST_ROUNDING = 0.01  # of a single in the full model, past which an estimate of rounding is itself unsafe


@dataclass(frozen=True, eq=False)
class Pilot:
    log_weights: np.ndarray  # of distinct models, best first
    leaning: np.ndarray  # by term: about its log posterior odds
    light: float  # the mean log weight below which a subtree is light
    faint: float

    def limits(self, keep: int) -> tuple[float, float]:
        """`light` and `faint`, low enough that no such subtree holds one of the `keep` best models."""
        last = self.log_weights[keep - 1] if keep <= self.log_weights.size else -np.inf
        light = min(self.light, float(last) - (LEVELS + 1) * math.log(2))
        return light, min(self.faint, light)


def pilot_for(problem: Problem, job: Pass) -> Pilot | None:
    """None where single precision is not worth trying, or cannot be trusted."""
    space, scores = problem.space, job.scores
    if problem.model_count() < FEWEST_MODELS or problem.dilution or space.max_terms < 2 * LEVELS:
        return None
    if not scores.power or scores.complement > 0.99 or problem.ill_conditioned:
        return None
    if ROUNDING * max(problem.rounding_growth) > _WORST_ROUNDING:
        return None
    fits = int(np.clip(problem.model_count() / 2**17, 15_000, 10**6))
    kept, at_once = max(fits // 30, 1000), fits // (8 * len(space))
    found = look_around(ranked(problem, _nested(problem), kept), np.arange(len(space)), kept, fits, at_once)
    if not len(found):
        return None
    leaning = _leaning(found[:at_once])
    log_mass = max(float(np.logaddexp.reduce(found.log_weight)), _log_mass_around(found[:1], leaning, job))
    rarest = replace(found, weights=np.exp(found.log_weight - log_mass)).pip().min()
    each = log_mass + math.log(MOST_ERROR / problem.model_count())
    light = each - math.log(ROUNDING * problem.setting.nu)
    faint = each + math.log(min(rarest * _OF_ANY_TERM / MOST_ERROR, 1)) if scores.closed_form and rarest else -math.inf
    return Pilot(found.log_weight, leaning, light, faint)


def _log_mass_around(best: Models, leaning: np.ndarray, job: Pass) -> float:
    """Of the models that differ from this one only in the least certain terms. It suits a diffuse posterior."""
    space, included, shift = job.space, best.included(), best.log_weight
    free = space.eligible(included)
    free[:, space.deciding] = False
    count = min(int(math.log2(best.problem.model_count())) - 9, 26)
    free[:, np.argsort(np.where(free[0], np.abs(leaning), np.inf), kind="stable")[count:]] = False
    tally, _ = replace(job, shifts=shift, keep=1).tally(Cubes(included & ~free, free))
    # Far above the shift, the sum may have overflowed, and the best model alone will do.
    return float(shift[0] + (tally.best_weight[0] if tally.best_weight[0] > 100 else math.log(tally.mass)))


def _nested(problem: Problem) -> np.ndarray:
    """Models of every size, with the terms that the full model misses most."""
    alone = np.eye(len(problem.space), dtype=bool)
    rank = np.argsort(np.argsort(-Models.equal(problem, pack(~alone)).r, kind="stable"))
    return pack(rank < np.arange(rank.size + 1)[:, None])


def _leaning(best: Models) -> np.ndarray:
    """From each term's chance of being in, given the others, averaged over these models."""
    problem, own = best.problem, best.log_weight[:, None]
    changed = best.words[:, None] ^ flips(problem, np.arange(len(problem.space)))
    other = Models.equal(problem, changed.reshape(-1, changed.shape[2])).log_weight.reshape(len(best), -1)
    stay, leave = (own + side - np.logaddexp(own, other) for side in (own, other))
    inside, outside = np.where(best.included(), stay, leave), np.where(best.included(), leave, stay)
    return np.clip(np.logaddexp.reduce(inside) - np.logaddexp.reduce(outside), -100, 100)
