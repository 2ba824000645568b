"""Turning the r of a run of leaves into weights, and picking out the best models and the drawn ones."""

from typing import NamedTuple

import numpy as np

from gprior._kernels.block import DEPTH, LEAVES
from gprior._kernels.emit import GROUP, LANES
from gprior._kernels.jit import inline, routine
from gprior._kernels.lanes import (
    Lanes,
    Pointer,
    at,
    broadcast,
    by_count,
    exp,
    get_lane,
    lanes_above,
    narrow_at,
    rough_exp,
    total,
)
from gprior._kernels.scores import PLACE, Scores, closed_log_bf, locate, look_up, quintics

# The leaves' scratch space, in vectors. The first four parts are in the order that `block.ascend` reads.
WEIGHT, MEAN, SECOND, VARIANCE, R, LOG_PRIOR, LOG_WEIGHT, PLACES = range(0, 8 * LEAVES, LEAVES)
RIDERS = PLACES + 3 * PLACE
SCRATCH = RIDERS + 4 * LEAVES
COUNT = np.array([leaf.bit_count() for leaf in range(LEAVES)])


class Picks(NamedTuple):
    """Models singled out during a pass. A model is a row of 64-bit words with a bit for each term."""

    best_weight: np.ndarray  # a min-heap of log weights
    best: np.ndarray
    targets: np.ndarray  # ascending points on the cumulated weight at which to draw, then infinity
    drawn: np.ndarray
    state: np.ndarray  # weight, draws and branches so far
    grain: int  # a *branch* is what lies below a node with this many terms to decide
    branches: np.ndarray  # their weights, while there is room: summing writes them, and drawing skips by them
    path: np.ndarray  # by lane: the cube's included terms, and then the current node's
    last_terms: np.ndarray  # the block's terms in each lane


@inline
def weigh(
    scores: Scores,
    leaves: Pointer,
    count: int,
    k: int,
    prior: np.ndarray,
    terms: int,
    extra: Lanes,
    unit: float,
    bar: float,
) -> bool:
    """Fill in the weights and moments of `count` leaves below a node of k columns. Says if any passes the bar.

    `leaves` is wide for a block, and narrow for one leaf. `prior` is by number of terms, and
    `unit` is 1 / (nu - 2). The loops are short so that the processor can overlap their iterations.
    """
    weights, means, seconds, variances = at(leaves, WEIGHT), at(leaves, MEAN), at(leaves, SECOND), at(leaves, VARIANCE)
    r, log_prior, log_weights = at(leaves, R), at(leaves, LOG_PRIOR), at(leaves, LOG_WEIGHT)
    groups, passed = (count + GROUP - 1) // GROUP, 0
    if scores.closed_form:
        slope, intercept = scores.slope[0], scores.intercept[0]
        for i in range(groups):
            offset = by_count(leaves, prior, terms + COUNT[i]) + by_count(leaves, scores.offset, k + COUNT[i])
            log_weights[i] = closed_log_bf(scores, r[i], offset + (log_prior[i] + extra), slope, intercept)
        shrinkage = 1.0 - scores.complement
        constant, multiple = unit * shrinkage * scores.complement, unit * shrinkage * shrinkage
        for i in range(groups):
            passed |= lanes_above(log_weights[i], bar)
            weight = exp(log_weights[i])
            weights[i], means[i], seconds[i] = weight, weight * shrinkage, weight * (shrinkage * shrinkage)
            variances[i] = weight * (constant + multiple * r[i])
        return passed != 0
    for i in range(groups):
        size = k + COUNT[i]
        offset, slopes = by_count(leaves, scores.offset, size), by_count(leaves, scores.slope, size)
        locate(scores, r[i], offset, slopes, by_count(leaves, scores.intercept, size), at(leaves, PLACES + GROUP * i))
    for i in range(count):
        leaf = narrow_at(leaves, i)
        leaf[LOG_WEIGHT], leaf[MEAN], leaf[SECOND] = look_up(scores, at(leaf, PLACES))
    for i in range(groups):
        log_weight = log_weights[i] + (by_count(leaves, prior, terms + COUNT[i]) + (log_prior[i] + extra))
        log_weights[i] = log_weight
        passed |= lanes_above(log_weight, bar)
        weight, first, spread = exp(log_weight), 1.0 - means[i], seconds[i]
        second = first - spread
        weights[i], means[i], seconds[i] = weight, weight * first, weight * second
        variances[i] = weight * ((spread + second * r[i]) * unit)
    return passed != 0


@inline
def weigh_riders(table: Pointer, leaves: Pointer, count: int, priors: np.ndarray, first: int, terms: int) -> None:
    """Weights and weighted shrinkages under two further priors, from their log ratios to the leading one."""
    for i in range(count):
        out = narrow_at(leaves, RIDERS + i)
        out[0], out[LEAVES], out[2 * LEAVES], out[3 * LEAVES] = quintics(table, narrow_at(leaves, PLACES + i))
    for half in range(min(2, priors.shape[0] - first)):
        weights, means = at(leaves, RIDERS + 2 * half * LEAVES), at(leaves, RIDERS + (2 * half + 1) * LEAVES)
        start = (first + half) * priors.shape[1] + terms
        for i in range((count + GROUP - 1) // GROUP):
            weight = rough_exp(weights[i] + (at(leaves, LOG_WEIGHT)[i] + by_count(leaves, priors, start + COUNT[i])))
            weights[i], means[i] = weight, weight - weight * means[i]


@inline
def _write_model(picks: Picks, lane: int, leaf: int, out: np.ndarray, slot: int) -> None:
    for word in range(out.shape[1]):
        out[slot, word] = picks.path[1, lane, word]
    for bit in range(DEPTH):
        if leaf >> bit & 1:
            term = picks.last_terms[lane, bit]
            out[slot, term >> 6] |= 1 << (term & 63)


@routine
def keep_best(picks: Picks, leaves: Pointer, count: int) -> None:
    heap, models = picks.best_weight, picks.best
    for leaf in range(count):
        if not lanes_above(leaves[LOG_WEIGHT + leaf], heap[0]):
            continue
        for lane in range(LANES):
            weight = get_lane(leaves, LOG_WEIGHT + leaf, lane)
            if weight > heap[0]:
                slot = 0
                while 2 * slot + 1 < heap.size:
                    child = 2 * slot + 1
                    if child + 1 < heap.size and heap[child + 1] < heap[child]:
                        child += 1
                    if heap[child] >= weight:
                        break
                    heap[slot] = heap[child]
                    for word in range(models.shape[1]):
                        models[slot, word] = models[child, word]
                    slot = child
                heap[slot] = weight
                _write_model(picks, lane, leaf, models, slot)


@inline
def next_branch(picks: Picks) -> int:
    """The number of the branch now entered, or -1 if there is no room for it."""
    picks.state[2] += 1
    return int(picks.state[2]) - 1 if picks.state[2] <= picks.branches.size else -1


@inline
def passes_over(picks: Picks, weight: float) -> bool:
    """Whether the next target lies beyond this much more weight, which is then counted."""
    if picks.targets[int(picks.state[1])] < picks.state[0] + weight:
        return False
    picks.state[0] += weight
    return True


@inline
def reaches_target(picks: Picks, leaves: Pointer, count: int) -> bool:
    """Whether the next target falls among these leaves. If not, their weight is passed over."""
    mass = broadcast(0.0)
    for leaf in range(count):
        mass += leaves[WEIGHT + leaf]
    return not passes_over(picks, total(mass))


@routine
def draw(picks: Picks, leaves: Pointer, count: int) -> None:
    """Record the models on which targets fall, as the cumulated weight passes them."""
    reached, done = picks.state[0], int(picks.state[1])
    for leaf in range(count):
        for lane in range(LANES):
            reached += get_lane(leaves, WEIGHT + leaf, lane)
            while picks.targets[done] < reached:
                _write_model(picks, lane, leaf, picks.drawn, done)
                done += 1
    picks.state[0], picks.state[1] = reached, done
