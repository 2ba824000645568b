"""One pass over every model of some cubes.

A *cube* is a set of included terms and a set of free ones, any of which may join, up to the caps on size.
Constraints between terms are settled before the cubes get here. Eight cubes of one shape make a batch and
share a depth-first walk, one in each lane. `nodes` has the algebra.
"""

import numpy as np

from gprior._kernels import block, leaves, light, single
from gprior._kernels.batches import Batches, Totals, Workspace, list_columns, load, unload
from gprior._kernels.block import DEPTH, LEAVES
from gprior._kernels.emit import GROUP, LANES
from gprior._kernels.jit import kernel, routine
from gprior._kernels.lanes import (
    Lanes,
    Pointer,
    at,
    broadcast,
    if_above,
    lanes_above,
    larger,
    log,
    narrow_at,
    total,
    wide_at,
)
from gprior._kernels.layout import Regression
from gprior._kernels.leaves import Picks
from gprior._kernels.nodes import (
    add_joint,
    add_sums,
    copy_node,
    gain_row,
    residual_without,
    rotate_in,
    rotate_in_rows,
    row,
    sums_row,
    take,
)
from gprior._kernels.scores import IMPOSSIBLE, ROWS, Scores


@routine
def _copy_child(
    node: Pointer,
    child: Pointer,
    sums: Pointer,
    values: Pointer,
    low: int,
    size: int,
    gap: int,
    top: int,
    priors: int,
    safe: bool,
) -> None:
    """Start the child that will take the columns from `low` up to `size`, with empty sums."""
    copy_node(node, child, size, gap, safe)
    rotate_in_rows(node, child, size, gap, top, values)
    for i in range(sums_row(low - gap, priors)):
        sums[i] = 0.0


@routine
def _leave_all(node: Pointer, low: int, high: int) -> None:
    for c in range(high - 1, low - 1, -1):
        rotate_in(node, c, at(node, row(c)), node[row(c) + c])


@routine
def _take_all(node: Pointer, floor: Pointer, low: int, high: int, dilution: float, safe: bool) -> Lanes:
    """Take the columns from low up to high, and return what that adds to the log prior."""
    extra = broadcast(0.0)
    for c in range(high - 1, low - 1, -1):
        pivot = take(node, c, floor[c], safe)
        if dilution:
            extra += dilution * log(larger(pivot, floor[c]))
        extra = if_above(pivot, floor[c], extra, IMPOSSIBLE)
    return extra


@routine
def _gain_all(node: Pointer, sums: Pointer, joint: Pointer, low: int, high: int, gap: int, priors: int) -> None:
    for c in range(low, high):
        gain_row(node, sums, c, priors)
        add_joint(sums, joint, c, gap, priors)


@routine
def _ride(
    riders: np.ndarray, priors: np.ndarray, scratch: Pointer, slopes: Pointer, sums: Pointer, count: int, terms: int
) -> None:
    """Add the leaves just weighed to the sums of the further priors, two at a time."""
    for pair in range(riders.shape[0]):
        leaves.weigh_riders(at(riders, pair * riders.shape[1] * ROWS), scratch, count, priors, 2 * pair + 1, terms)
        for half in range(min(2, priors.shape[0] - 1 - 2 * pair)):
            found, target = narrow_at(scratch, leaves.RIDERS + 2 * half * LEAVES), at(sums, 4 * pair + 2 * half + 2)
            if count == LEAVES:
                block.ascend_rider(slopes, found, target, priors.shape[0])
            else:
                target[2] += found[LEAVES]
                target[3] += found[0]


@routine
def _prepare_block(work: Workspace, n_free: int) -> bool:
    """Say whether the last terms can be walked as one block, and sum their prior odds for each leaf."""
    if n_free < DEPTH or work.bounds[DEPTH] != DEPTH + 1:
        return False
    odds, summed = at(work.odds, 0), at(work.block_odds, 0)
    for bit in range(DEPTH):
        for leaf in range(1 << bit):
            summed[leaf + (1 << bit)] = summed[leaf] + odds[bit]
    return True


@routine
def _walk(
    data: Regression,
    scores: Scores,
    riders: np.ndarray,
    plan: Batches,
    work: Workspace,
    picks: Picks,
    n_free: int,
    n_included: int,
    safe: bool,
) -> None:
    """Visit every model below the root. Free term t spans the local columns from bounds[t - 1] to bounds[t]."""
    priors, drawing, unit = work.size_prior.shape[0], picks.targets.size > 1, 1.0 / (data.nu - 2)
    node_span, sums_span = work.nodes.shape[1], work.sums.shape[1]
    bounds, stack, values, floor = work.bounds, work.stack, at(work.values, 0), at(work.floor, 0)
    joint, extra, scratch, slopes = (
        at(work.joint, 0),
        at(work.extra, 0),
        at(work.leaves, 0),
        at(work.slopes, 0),
    )
    wide, blocked = wide_at(work.leaves, 0), not safe and _prepare_block(work, n_free)
    for leaf in range(LEAVES):
        scratch[leaves.LOG_PRIOR + leaf] = at(work.block_odds, 0)[leaf]
    # Trying a subtree in single precision costs a fifth of summing it in double, so a run of failures ends that.
    tries = 0 if drawing or not light.prepare(work, scores, plan, n_free, unit) else 3
    level, returning, stepping = 0, False, priors == 1 and not safe
    grain, branch, branch_level = min(picks.grain, n_free), 0, -1
    stack[0, 0], stack[0, 2] = n_free, bounds[n_free]
    while level >= 0:
        t, k, terms = stack[level, 0], stack[level, 1], n_included + level
        node, sums = at(work.nodes, level * node_span), at(work.sums, level * sums_span)
        whole_block = blocked and t == DEPTH and data.max_terms - terms > 2
        # Where every child is a leaf, it is cheaper to leave columns out of each child than out of the node.
        deferred = safe and terms + 1 == data.max_terms

        if t == grain and not returning:
            branch = leaves.next_branch(picks)
            if branch >= 0 and not drawing:
                picks.branches[branch], branch_level = -total(sums[3]), level
            elif branch >= 0 and leaves.passes_over(picks, picks.branches[branch]):
                level, returning = level - 1, True
                continue

        summed = False
        if t == single.LEVELS and tries > 0 and not returning and terms + t <= data.max_terms:
            summed = light.add_subtree(work, scores, node, sums, k, terms, extra[level], plan.light)
            tries += 4 if summed else -1

        if t > 0 and not whole_block and not summed:
            low, size = bounds[t - 1], bounds[t]
            room = data.max_columns - k - (size - low)
            # A child that can take nothing more needs only y and this term's columns.
            gap = low - 1 if terms + 1 == data.max_terms or room == 0 else 0
            child, child_sums = at(node, node_span), at(sums, sums_span)
            unrolled = stepping and gap == 0 and DEPTH < low == size - 1 <= block.LAST_STEP
            if returning:
                if unrolled:
                    block.step_up(child, child_sums, sums, joint, low)
                elif not drawing:
                    _gain_all(child, child_sums, joint, low - gap, size - gap, gap, priors)
                    add_sums(child_sums, sums, size, gap, priors)
            elif room >= 0:
                extra[level + 1] = extra[level] + at(work.odds, 0)[t - 1]
                if unrolled:
                    block.step_down(node, child, child_sums, low)
                    if data.dilution:
                        extra[level + 1] += data.dilution * log(node[row(low) + low])
                else:
                    top = stack[level, 2] if deferred else size
                    _copy_child(node, child, child_sums, values, low, size, gap, top, priors, safe)
                    extra[level + 1] += _take_all(child, at(floor, gap), low - gap, size - gap, data.dilution, safe)
                if lanes_above(extra[level + 1], IMPOSSIBLE / 2):
                    level += 1
                    stack[level, 0], stack[level, 1] = 0 if gap else t - 1, k + size - low
                    stack[level, 2] = low - gap
                    continue
            if safe and not deferred:
                _leave_all(node, low, size)
            stack[level, 0], returning = t - 1, False
            continue

        bar, sizes = picks.best_weight[0], at(work.sizes, terms)
        if summed:
            notable = False
        elif whole_block:
            block.descend(node, slopes, at(scratch, leaves.R))
            if data.dilution:
                block.inverse_determinants(slopes, at(scratch, leaves.LOG_PRIOR))
                log_prior = at(wide, leaves.LOG_PRIOR)
                for i in range(LEAVES // GROUP):
                    log_prior[i] = wide_at(work.block_odds, 0)[i] - data.dilution * log(log_prior[i])
            notable = leaves.weigh(scores, wide, LEAVES, k, work.size_prior, terms, extra[level], unit, bar)
            if not drawing:
                block.ascend(slopes, scratch, sums, priors, joint, sizes)
            if priors > 1:
                _ride(riders, work.size_prior, wide, slopes, sums, LEAVES, terms)
        else:
            scratch[leaves.R] = residual_without(node, stack[level, 2]) if deferred else node[0]
            notable = leaves.weigh(scores, scratch, 1, k, work.size_prior, terms, extra[level], unit, bar)
            sums[0] += scratch[leaves.VARIANCE]
            sums[1] += scratch[leaves.SECOND]
            sums[2] += scratch[leaves.MEAN]
            sums[3] += scratch[leaves.WEIGHT]
            sizes[0] += scratch[leaves.WEIGHT]
            if priors > 1:
                _ride(riders, work.size_prior, scratch, slopes, sums, 1, terms)
        count = LEAVES if whole_block else 1
        if leaves.reaches_target(picks, scratch, count) if drawing else notable:
            _pick(work, picks, count, level, drawing)
        if level == branch_level:
            picks.branches[branch] += total(sums[3])
            branch_level = -1
        level, returning = level - 1, True


@routine
def _pick(work: Workspace, picks: Picks, count: int, level: int, drawing: bool) -> None:
    scratch = at(work.leaves, 0)
    for lane in range(LANES):
        for word in range(picks.path.shape[2]):
            picks.path[1, lane, word] = picks.path[0, lane, word]
        for above in range(level):
            term = work.terms[lane, work.stack[above, 0] - 1]
            picks.path[1, lane, term >> 6] |= 1 << (term & 63)
    if drawing:
        leaves.draw(picks, scratch, count)
    else:
        leaves.keep_best(picks, scratch, count)


@kernel
def enumerate_cubes(
    data: Regression,
    scores: Scores,
    riders: np.ndarray,
    plan: Batches,
    safe: bool,
    work: Workspace,
    picks: Picks,
    totals: Totals,
) -> None:
    """Add every model of the batches to the totals; or, given targets, only draw from them."""
    priors, span = work.size_prior.shape[0], work.size_prior.shape[1]
    root, sums, joint, extra = at(work.nodes, 0), at(work.sums, 0), at(work.joint, 0), at(work.extra, 0)
    for batch in range(plan.cubes.shape[0]):
        n_free, n_included, size = list_columns(data, plan, batch, work, picks)
        low = work.bounds[n_free]
        kind = plan.kind[plan.cubes[batch, 0]]
        for terms in range(span):
            at(work.sizes, 0)[terms] = 0.0
            for prior in range(priors):
                work.size_prior[prior, terms] = plan.size_prior[kind, prior, terms]
        for i in range(row(size)):
            joint[i] = 0.0
        for i in range(sums_row(low, priors)):
            sums[i] = 0.0
        load(data, work, size, safe)
        extra[0] += _take_all(root, at(work.floor, 0), low, size, data.dilution, safe)
        work.stack[0, 1] = size - low
        _walk(data, scores, riders, plan, work, picks, n_free, n_included, safe)
        _gain_all(root, sums, joint, low, size, np.int64(0), priors)
        unload(work, size, totals)
