"""Turning the r of a run of leaves into weights, and picking out the best models and the drawn ones."""

from typing import NamedTuple

import numpy as np

from gprior._kernels.block import DEPTH, LEAVES
from gprior._kernels.emit import LANES
from gprior._kernels.jit import inline, routine
from gprior._kernels.lanes import Lanes, Pointer, at, broadcast, exp, get_lane, lanes_above, larger, total
from gprior._kernels.scores import PLACE, ROWS, Scores, clamp, closed_log_bf, locate, look_up, quintics

# The leaves' scratch space, in vectors. The first four parts are in the order that `block.ascend` reads.
WEIGHT, MEAN, SECOND, VARIANCE, R, LOG_PRIOR, LOG_WEIGHT, PLACES = range(0, 8 * LEAVES, LEAVES)
RIDERS = PLACES + PLACE * LEAVES
SCRATCH = RIDERS + 4 * LEAVES
COUNT = np.array([leaf.bit_count() for leaf in range(LEAVES)])


class Picks(NamedTuple):
    """Models singled out during a pass. A model is a row of 64-bit words with a bit for each term."""

    best_weight: np.ndarray  # a min-heap of log weights
    best: np.ndarray
    targets: np.ndarray  # ascending points on the cumulated weight at which to draw, then infinity
    drawn: np.ndarray
    state: np.ndarray  # weight so far, draws so far
    path: np.ndarray  # by lane: the cube's included terms, and then the current node's
    last_terms: np.ndarray  # the block's terms in each lane


@inline
def weigh(
    scores: Scores, leaves: Pointer, count: int, k: int, prior: Pointer, extra: Lanes, unit: float
) -> Lanes:
    """Fill in the weights and moments of `count` leaves below a node of k columns. Returns the top log weight.

    `prior` starts at the node's number of terms, and `unit` is 1 / (nu - 2). Each step is a short loop of its
    own, since the processor overlaps iterations only while their chains of dependence are short.
    """
    top = broadcast(-1e300)
    if scores.closed_form:
        for i in range(count):
            size = k + COUNT[i]
            r = clamp(scores, leaves[R + i])
            offset = prior[COUNT[i]] + leaves[LOG_PRIOR + i] + (extra + scores.offset[size])
            weight = closed_log_bf(scores, r, offset, scores.slope[size], scores.intercept[size])
            leaves[LOG_WEIGHT + i] = weight
            top = larger(weight, top)
        shrinkage = 1.0 - scores.complement
        constant, slope = unit * shrinkage * scores.complement, unit * shrinkage * shrinkage
        for i in range(count):
            weight = exp(leaves[LOG_WEIGHT + i])
            leaves[WEIGHT + i] = weight
            leaves[MEAN + i] = weight * shrinkage
            leaves[SECOND + i] = weight * (shrinkage * shrinkage)
            leaves[VARIANCE + i] = weight * (constant + slope * leaves[R + i])
        return top
    for i in range(count):
        size = k + COUNT[i]
        place = at(leaves, PLACES + PLACE * i)
        r = clamp(scores, leaves[R + i])
        locate(scores, r, scores.offset[size], scores.slope[size], scores.intercept[size], place)
    for i in range(count):
        log_bf, leaves[MEAN + i], leaves[SECOND + i] = look_up(scores, at(leaves, PLACES + PLACE * i))
        weight = log_bf + (prior[COUNT[i]] + leaves[LOG_PRIOR + i] + extra)
        leaves[LOG_WEIGHT + i] = weight
        top = larger(weight, top)
    for i in range(count):
        weight, first, spread = exp(leaves[LOG_WEIGHT + i]), 1.0 - leaves[MEAN + i], leaves[SECOND + i]
        second = first - spread
        leaves[WEIGHT + i] = weight
        leaves[MEAN + i] = weight * first
        leaves[SECOND + i] = weight * second
        leaves[VARIANCE + i] = weight * ((spread + second * leaves[R + i]) * unit)
    return top


@inline
def weigh_riders(table: Pointer, leaves: Pointer, count: int, first: Pointer, second: Pointer) -> None:
    """Weights and weighted shrinkages under two further priors, from their log ratios to the leading one."""
    out = at(leaves, RIDERS)
    for i in range(count):
        ratio, out[LEAVES + i], other, out[3 * LEAVES + i] = quintics(
            table, ROWS, at(leaves, PLACES + PLACE * i)
        )
        out[i] = ratio + (leaves[LOG_WEIGHT + i] + first[COUNT[i]])
        out[2 * LEAVES + i] = other + (leaves[LOG_WEIGHT + i] + second[COUNT[i]])
    for start in (0, 2 * LEAVES):
        for i in range(start, start + count):
            weight = exp(out[i])
            out[i] = weight
            out[LEAVES + i] = weight - weight * out[LEAVES + i]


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
def reaches_target(picks: Picks, leaves: Pointer, count: int) -> bool:
    """Whether the next target falls among these leaves. If not, their weight is passed over."""
    mass = broadcast(0.0)
    for leaf in range(count):
        mass += leaves[WEIGHT + leaf]
    reached = picks.state[0] + total(mass)
    if picks.targets[int(picks.state[1])] < reached:
        return True
    picks.state[0] = reached
    return False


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
