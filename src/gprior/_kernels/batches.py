"""Eight cubes of one shape, laid out in lanes for the walk in `tree`, and their sums taken out again."""

from typing import NamedTuple

import numpy as np

from gprior._kernels import block, curves, leaves, single
from gprior._kernels.block import DEPTH, LEAVES
from gprior._kernels.emit import LANES
from gprior._kernels.jit import routine
from gprior._kernels.lanes import (
    aligned,
    at,
    broadcast,
    get_lane,
    set_lane,
)
from gprior._kernels.layout import Regression
from gprior._kernels.leaves import Picks
from gprior._kernels.nodes import (
    rotate_in,
    row,
    sums_row,
)
from gprior._kernels.scores import IMPOSSIBLE


class Batches(NamedTuple):
    cubes: np.ndarray  # eight cubes a batch; -1 marks a lane that only repeats the first
    included: np.ndarray  # by cube and term
    free: np.ndarray
    spare: np.ndarray  # by cube: barred terms of one column that it must carry, to have its batch's shape
    order: np.ndarray  # terms, widest first
    log_prior: np.ndarray  # by cube: the part of the log prior that is fixed for it
    size_prior: np.ndarray  # by kind of cube, prior and number of terms; riders' are relative to the first's
    kind: np.ndarray  # by cube
    light: float  # the log of the mean weight below which a subtree is light, as `light` has it; or impossible
    faint: float  # the same for a faint one


class Totals(NamedTuple):
    """Weighted sums by column. Only a lower or an upper entry is filled for each pair."""

    second: np.ndarray
    joint: np.ndarray
    pairs: np.ndarray  # by column: (m, inclusion) for each prior
    sizes: np.ndarray


class Workspace(NamedTuple):
    nodes: np.ndarray  # by level
    sums: np.ndarray  # by level
    extra: np.ndarray  # by level: the log prior that differs between lanes
    joint: np.ndarray
    sizes: np.ndarray
    size_prior: np.ndarray
    odds: np.ndarray  # by free term
    floor: np.ndarray  # by local column
    values: np.ndarray
    slopes: np.ndarray
    leaves: np.ndarray
    block_odds: np.ndarray
    single: np.ndarray
    spare: np.ndarray
    columns: np.ndarray  # by lane and local column
    terms: np.ndarray  # by lane and free term
    bounds: np.ndarray  # the triangle's size before each free term is decided
    stack: np.ndarray  # by level: the next free term, the columns in the model, and the node's first size


def workspace(size: int, levels: int, terms: int, priors: int) -> Workspace:
    """Room for cubes of up to `size` local columns, y included, with paths of up to `levels` nodes."""
    size = max(size, DEPTH + 1)
    triangle = size * (size + 1) // 2
    return Workspace(
        nodes=aligned(levels, triangle, LANES),
        sums=aligned(levels, 1 + triangle + 2 * priors * size, LANES),
        extra=aligned(levels, LANES),
        joint=aligned(triangle, LANES),
        sizes=aligned(terms + DEPTH + 1, LANES),
        size_prior=np.zeros((priors, terms + DEPTH + 1)),
        odds=aligned(size, LANES),
        floor=aligned(size, LANES),
        values=aligned(size, LANES),
        slopes=aligned(block.slopes_below(DEPTH), LANES),
        leaves=aligned(leaves.SCRATCH, LANES),
        block_odds=aligned(LEAVES, LANES),
        single=aligned(single.SCRATCH, LANES),
        spare=aligned(curves.SPARE, LANES),
        columns=np.zeros((LANES, size), np.int64),
        terms=np.zeros((LANES, size), np.int64),
        bounds=np.zeros(size + 1, np.int64),
        stack=np.zeros((levels, 3), np.int64),
    )


@routine
def list_columns(data: Regression, plan: Batches, batch: int, work: Workspace, picks: Picks) -> tuple[int, int, int]:
    """Number a batch's columns: y, the free ones (last decided first), then the included ones.

    Returns the numbers of free terms, of included terms and of local columns.
    """
    n_free = n_included = size = 0
    for lane in range(LANES):
        cube = plan.cubes[batch, lane]
        extra = plan.log_prior[cube] if cube >= 0 else IMPOSSIBLE
        cube = cube if cube >= 0 else plan.cubes[batch, 0]
        for word in range(picks.path.shape[2]):
            picks.path[0, lane, word] = 0
        n_free = n_included = 0
        size, spare = 1, plan.spare[cube]
        work.bounds[0] = 1
        for taken in (False, True):
            for position in range(plan.order.size - 1, -1, -1):
                term = plan.order[position]
                barred = spare > 0 and not plan.included[cube, term] and not plan.free[cube, term]
                if not (plan.included[cube, term] if taken else plan.free[cube, term] or barred):
                    continue
                spare -= barred
                for column in range(data.first[term], data.first[term] + data.width[term]):
                    work.columns[lane, size] = column
                    size += 1
                if taken:
                    picks.path[0, lane, term >> 6] |= 1 << (term & 63)
                    extra += data.odds[term]
                    n_included += 1
                else:
                    if n_free < DEPTH:
                        picks.last_terms[lane, n_free] = term
                    work.terms[lane, n_free] = term
                    work.odds[n_free, lane] = IMPOSSIBLE if barred else data.odds[term]
                    n_free += 1
                    work.bounds[n_free] = size
        for i in range(data.forced.size):
            work.columns[lane, size] = data.forced[i]
            size += 1
        for a in range(size):
            work.floor[a, lane] = data.floor[work.columns[lane, a]]
        work.extra[0, lane] = extra
    return n_free, n_included, size


@routine
def load(data: Regression, work: Workspace, size: int, safe: bool) -> None:
    """Fill the root's triangle from the data."""
    root, values = at(work.nodes, 0), at(work.values, 0)
    if safe:
        for i in range(row(size)):
            root[i] = 0.0
        for observation in range(data.columns.shape[1]):
            for lane in range(LANES):
                for a in range(size):
                    set_lane(values, a, lane, data.columns[work.columns[lane, a], observation])
            rotate_in(root, size, values, broadcast(1.0))
    else:
        for lane in range(LANES):
            for a in range(size):
                column = work.columns[lane, a]
                for b in range(a + 1):
                    set_lane(root, row(a) + b, lane, data.gram[column, work.columns[lane, b]])


@routine
def unload(work: Workspace, size: int, totals: Totals) -> None:
    """Add the root's sums to the totals."""
    sums, joint, priors = at(work.sums, 0), at(work.joint, 0), work.size_prior.shape[0]
    for lane in range(LANES):
        for a in range(size):
            column, start = work.columns[lane, a], sums_row(a, priors)
            for b in range(a + 1):
                totals.second[column, work.columns[lane, b]] += get_lane(sums, start + b, lane)
                totals.joint[column, work.columns[lane, b]] += get_lane(joint, row(a) + b, lane)
            for i in range(2 * priors):
                totals.pairs[column, i] += get_lane(sums, start + a + 1 + i, lane)
        for terms in range(totals.sizes.size):
            totals.sizes[terms] += work.sizes[terms, lane]
