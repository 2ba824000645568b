"""Ley & Steel's sampler over the model and g.

The model moves by adding, dropping or swapping random terms given g, and g by a log-normal random walk whose
step adapts during burn-in. Every other step on g is instead a fresh draw from its prior, since no walk can
cross a tail that reaches 1e500. The state is u, as in `priors.rule`, which is log g unless g is truncated.
"""

from typing import NamedTuple

import numpy as np

from gprior._kernels.jit import inline, kernel, routine
from gprior._kernels.lanes import at, broadcast
from gprior._kernels.layout import Regression
from gprior._kernels.scores import IMPOSSIBLE, Scores, log_bf_at
from gprior._kernels.tableau import WORK
from gprior._kernels.walker import (
    COLUMNS,
    FLIP,
    G_STEP,
    JUMP,
    OUTGROWN,
    SWAP,
    Record,
    Rules,
    Walker,
    batch_row,
    commit,
    log_prior,
    propose,
    start,
    store,
    stores,
    uniform,
)

U, LOG_STEP = range(2)


class Density(NamedTuple):
    """The prior of u, linear in logs between knots. It has no knots where g is not random."""

    knots: np.ndarray
    log_density: np.ndarray  # by row and knot
    log_g: np.ndarray
    cumulative: np.ndarray  # the proposal's probability below each knot
    row: np.ndarray  # by k


class Schedule(NamedTuple):
    iterations: int
    proposals: int  # an iteration
    adapting: bool
    jump_menu: np.ndarray
    pair: np.ndarray  # scratch
    visited: np.ndarray  # a count, then the hash of each model moved to


@inline
def _interval(ascending: np.ndarray, value: float) -> int:
    low, high = 0, ascending.size - 1
    while high - low > 1:
        middle = (low + high) >> 1
        low, high = (middle, high) if ascending[middle] <= value else (low, middle)
    return low


@routine
def _log_likelihood(
    scores: Scores, density: Density, place: np.ndarray, nu: int, k: int, r: float, u: float, i: int
) -> float:
    """log p(u | k) + log BF given g, with u in interval i; or log BF itself where g is not random."""
    if not density.knots.size:
        return log_bf_at(scores, k, broadcast(r), at(place, 0))[0]
    row, share = density.row[k], (u - density.knots[i]) / (density.knots[i + 1] - density.knots[i])
    if not 0 <= share <= 1:
        return IMPOSSIBLE
    prior = (1 - share) * density.log_density[row, i] + share * density.log_density[row, i + 1]
    if k == 0:
        return prior
    log_g = (1 - share) * density.log_g[row, i] + share * density.log_g[row, i + 1]
    small = np.exp(-abs(log_g))
    shrinkage, complement = (1.0, small) if log_g > 0 else (small, 1.0)
    fit = (complement + shrinkage * max(r, scores.smallest_r)) / (1 + small)
    return prior - 0.5 * k * (max(log_g, 0.0) + np.log1p(small)) - 0.5 * nu * np.log(fit)


@inline
def _log_proposal(density: Density, row: int, i: int) -> float:
    mass = density.cumulative[row, i + 1] - density.cumulative[row, i]
    return np.log(max(mass, 1e-300) / (density.knots[i + 1] - density.knots[i]))


@inline
def _choose(data: Regression, rules: Rules, walker: Walker, plan: Schedule) -> tuple[int, int, int]:
    """A kind of move, and where its terms are: in the list of jumps, or else in `plan.pair`."""
    choice = uniform(walker)
    if choice < 0.03 and plan.jump_menu.size:
        jump = plan.jump_menu[int(uniform(walker) * plan.jump_menu.size)]
        return JUMP, rules.jumps[jump], rules.jumps[jump + 1]
    plan.pair[0] = int(uniform(walker) * data.first.size)
    if choice < 0.7:
        return FLIP, 0, 1
    k = walker.counts[COLUMNS]
    plan.pair[1] = rules.term_of[walker.table.columns[int(uniform(walker) * k)]] if k else -1
    # Between terms of equal width a swap is as likely to be proposed as its reverse.
    valid = plan.pair[1] >= 0 and not walker.included[plan.pair[0]]
    return SWAP, 0, 2 if valid and data.width[plan.pair[0]] == data.width[plan.pair[1]] else 0


@inline
def _note_visit(walker: Walker, visited: np.ndarray) -> None:
    mixed = np.uint64(0)
    for word in range(walker.words.size):
        mixed = (mixed ^ np.uint64(walker.words[word])) * np.uint64(0x9E3779B97F4A7C15)
        mixed = (mixed ^ mixed >> np.uint64(32)) * np.uint64(0xD6E8FEB86659FD93)
    visited[0] += np.uint64(1)
    visited[visited[0]] = mixed


@kernel
def run_mc3(
    data: Regression,
    scores: Scores,
    density: Density,
    rules: Rules,
    walker: Walker,
    plan: Schedule,
    record: Record,
    words: np.ndarray,
    g_state: np.ndarray,
) -> None:
    table, place, nu = walker.table, walker.place, data.nu
    start(data, rules, walker, words)
    _note_visit(walker, plan.visited)
    u = g_state[U]
    i = _interval(density.knots, u)
    for iteration in range(plan.iterations):
        prior = log_prior(data, rules, walker)
        likelihood = _log_likelihood(scores, density, place, nu, walker.counts[COLUMNS], table.response[0], u, i)
        for step in range(plan.proposals):
            kind, low, high = _choose(data, rules, walker, plan)
            if high > low:
                terms = rules.jump_terms[low:high] if kind == JUMP else plan.pair[low:high]
                new_prior, k, r = propose(data, rules, walker, terms)
                record.moves[kind, 0] += 1
                if new_prior > IMPOSSIBLE / 2:
                    new = _log_likelihood(scores, density, place, nu, k, r, u, i)
                    accepted = np.log(uniform(walker)) < new + new_prior - likelihood - prior
                    if accepted and commit(data, rules, walker, terms):
                        prior, likelihood = new_prior, new
                        record.moves[kind, 1] += 1
                        _note_visit(walker, plan.visited)
            if not density.knots.size:
                continue
            k, walking = walker.counts[COLUMNS], (step + iteration + record.done) & 1
            if walking:
                normal = np.sqrt(-2 * np.log(1 - uniform(walker))) * np.cos(2 * np.pi * uniform(walker))
                new_u = u + np.exp(g_state[LOG_STEP]) * normal
                new_i, correction = _interval(density.knots, new_u), 0.0
            else:
                row = density.row[k]
                new_i = _interval(density.cumulative[row], uniform(walker))
                new_u = density.knots[new_i] + uniform(walker) * (density.knots[new_i + 1] - density.knots[new_i])
                correction = _log_proposal(density, row, i) - _log_proposal(density, row, new_i)
            new = _log_likelihood(scores, density, place, nu, k, table.response[0], new_u, new_i)
            accepted = np.log(uniform(walker)) < new - likelihood + correction
            if accepted:
                u, i, likelihood = new_u, new_i, new
            if walking:
                record.moves[G_STEP, 0] += 1
                record.moves[G_STEP, 1] += accepted
                if plan.adapting:
                    g_state[LOG_STEP] += (accepted - 0.44) / np.sqrt(10.0 + record.moves[G_STEP, 0])
        if walker.counts[OUTGROWN]:
            return
        row, k = batch_row(record, iteration), walker.counts[COLUMNS]
        for slot in range(k):
            record.inclusion[row, table.columns[slot]] += 1.0
        if stores(record, iteration):
            log_bf = log_bf_at(scores, k, broadcast(table.response[0]), at(place, 0))[0]
            store(record, walker, iteration, prior + log_bf)
        table.tally[WORK] += 400 * plan.proposals
    g_state[U] = u
    for word in range(words.size):
        words[word] = walker.words[word]
