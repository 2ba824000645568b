"""Subtrees that need less than double precision: trying one, and adding it to its node's sums.

A *light* subtree has so little weight that the rounding of single precision is lost in the total. A *faint* one has so
little that it cannot move the coefficients' moments either: its models count in every probability, but not in those.
"""

import math

from gprior._kernels import curves, single
from gprior._kernels.batches import Batches, Workspace
from gprior._kernels.emit import LANES
from gprior._kernels.jit import inline, routine
from gprior._kernels.lanes import Lanes, Pointer, at, broadcast, exp, if_above, lanes_above, larger, smaller
from gprior._kernels.nodes import row, sums_row
from gprior._kernels.scores import IMPOSSIBLE, Scores
from gprior._kernels.single import CURVED, FIXED_G, LEVELS, WEIGHTS_ONLY

ROUNDING = 2.0**-24  # of a single. With no cancellation, a weight's relative error is about 2 power times this
_WORST_FIT = 1e-3
_LIMIT = 2.0**80  # in single precision, the mean weight that a light subtree stays under
_ALL = (1 << LANES) - 1
_HEADROOM = math.log(_LIMIT / single.NUMERATOR)


@inline
def _factor(log_weight: Lanes, scores: Scores) -> Lanes:
    """What q is multiplied by to give its model this much more weight. Impossible is infinite as a single."""
    return exp(smaller(log_weight * (-1.0 / scores.power), 100.0))


@routine
def prepare(work: Workspace, scores: Scores, plan: Batches, n_free: int, unit: float) -> bool:
    """Say whether a batch has subtrees to try, and work out what they share."""
    if plan.light <= IMPOSSIBLE or n_free < LEVELS or work.bounds[LEVELS] != LEVELS + 1:
        return False
    given, odds, models = at(work.single, 0), at(work.odds, 0), broadcast(1.0)
    given[single.RIDGE] = scores.intercept[0] / scores.slope[0] if scores.closed_form else 0.0
    given[single.TWICE_POWER] = 2 * scores.power
    given[single.UNIT], given[single.LEAF_ODDS] = unit, 1.0
    for c in range(LEVELS):
        given[single.ODDS + c] = _factor(odds[c], scores)
        models *= if_above(odds[c], IMPOSSIBLE / 2, 2.0, 1.0)
        for leaf in range(1 << c if c < single.DEPTH else 0):
            given[single.LEAF_ODDS + leaf + (1 << c)] = given[single.LEAF_ODDS + leaf] * given[single.ODDS + c]
    given[single.LIGHT] = models * _LIMIT
    given[single.FAINT] = given[single.LIGHT] * exp(plan.faint - plan.light)
    return True


@inline
def _is_faint(scratch: Pointer, margin: float) -> bool:
    """Whether the subtree last walked was, by this factor."""
    return bool(lanes_above(scratch[single.FAINT], scratch[single.SUMS + 3] * margin) == _ALL)


@inline
def _is_light(node: Pointer, scratch: Pointer, found: Pointer, fitting: Lanes) -> bool:
    """Whether in every lane the weight, times what cancellation does to its error, is within the limit.

    Each q is what remains of terms as large as the node's own q and its slopes' b^2 x'x. The ratio of their weighted
    sums, at least 1, is how much faster rounding grows than it would with no cancellation. `fitting` is a
    further error, in the same units.
    """
    weight, before = found[3], (node[0] + scratch[single.RIDGE]) * found[3]
    for a in range(1, LEVELS + 1):
        before += node[row(a) + a] * found[sums_row(a, 1) + a]
    growth = larger(before * scratch[single.UNIT] / (found[0] + 1e-100), 1.0) + fitting
    # Overflow leaves infinity or NaN in one of these, and neither passes.
    finite = lanes_above(math.inf, before) & lanes_above(math.inf, found[0])
    return bool(finite & lanes_above(scratch[single.LIGHT], weight * growth) == _ALL)


@routine
def add_subtree(
    work: Workspace, scores: Scores, node: Pointer, sums: Pointer, k: int, terms: int, extra: Lanes, light_below: float
) -> bool:
    """Add the models below a node of k columns to its sums and say so; or, if they are not light, change nothing."""
    scratch, closed, error = at(work.single, 0), scores.closed_form, broadcast(0.0)
    if not closed:
        error = curves.fit(scores, node, k, scratch, at(work.spare, 0))
        if lanes_above(_WORST_FIT, error) != _ALL:
            return False
    shrinkage = scores.slope[0] if closed else 1.0
    for size in range(LEVELS + 1):
        by_size = (
            work.size_prior[0, terms + size] + (scores.offset[k + size] if closed else 0.0) - light_below + _HEADROOM
        )
        scratch[single.BY_SIZE + size] = _factor(extra + by_size, scores) * shrinkage
    # Neighbours are alike, so after a clearly faint subtree the next is tried without moments.
    kind = CURVED if not closed else WEIGHTS_ONLY if _is_faint(scratch, 5.0) else FIXED_G
    while True:
        single.walk(node, scratch, kind)
        if kind != WEIGHTS_ONLY or _is_faint(scratch, 1.0):
            break
        kind = FIXED_G
    found = at(scratch, single.SUMS)
    if kind != WEIGHTS_ONLY and not _is_light(node, scratch, found, error / (2 * scores.power * ROUNDING)):
        return False

    plain = exp(smaller(light_below, 700.0)) * (1 / _LIMIT)
    first, second = plain * shrinkage, plain * (shrinkage * shrinkage)
    sums[0] += found[0] * second
    for a in range(LEVELS + 1):
        source, target = at(found, sums_row(a, 1)), at(sums, sums_row(a, 1))
        for b in range(a + 1):
            target[b] += source[b] * second
            at(work.joint, row(a))[b] += scratch[single.JOINT + row(a) + b] * plain
        target[a + 1] += source[0 if closed else a + 1] * first
        target[a + 2] += source[a + 2] * plain
        at(work.sizes, terms)[a] += scratch[single.SIZES + a] * plain
    return True
