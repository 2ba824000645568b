"""The default sampler, with g integrated out. An iteration has three kinds of move:

- A scan of Metropolised Gibbs flips, eight columns at a time, which adds up each term's conditional probability.
- Swaps: one included term is taken out, and its successor drawn from among all the columns by exact weight.
- Jumps: a set of terms from a fixed list is flipped at once. Every jump is its own reverse.
"""

from typing import NamedTuple

import numpy as np

from gprior._kernels.emit import LANES
from gprior._kernels.fit import line
from gprior._kernels.jit import inline, kernel, routine
from gprior._kernels.lanes import (
    Lanes,
    Pointer,
    at,
    broadcast,
    exp,
    get_lane,
    if_above,
    lane_numbers,
    lanes_above,
    larger,
    log,
    magnitude,
    smaller,
    total,
    trailing_zeros,
    uniforms,
)
from gprior._kernels.layout import Regression
from gprior._kernels.scores import IMPOSSIBLE, Scores, log_bf, log_bf_at
from gprior._kernels.tableau import SMALL_R, WORK, rebuild, sweep, worn
from gprior._kernels.walker import (
    COLUMNS,
    ELIGIBLE,
    FLIP,
    JUMP,
    OUTGROWN,
    SMALLER_R,
    SWAP,
    TERMS,
    Record,
    Rules,
    Walker,
    batch_row,
    commit,
    fits,
    log_prior,
    mark,
    propose,
    size_prior,
    start,
    store,
    stores,
    uniform,
)


class Schedule(NamedTuple):
    iterations: int
    greedy_after: int  # from this iteration on, only moves uphill: for finding modes
    swap_rate: float  # swaps an iteration for each included term
    jump_rate: float  # jumps an iteration
    jump_menu: np.ndarray  # jumps, each repeated in proportion to how often it should be tried
    scratch: np.ndarray


# With Metropolis's own chance to flip, min(1, ratio), a fixed scan can cycle for ever.
_EAGERNESS = 0.97


@inline
def _chances(change: Lanes) -> tuple[Lanes, Lanes]:
    """From a flip's change in log weight: the other state's conditional probability, and the chance to flip."""
    small = exp(smaller(change, 0.0 - change))
    top = if_above(change, 0.0, 1.0, small)
    return top / (1.0 + small), _EAGERNESS * top


@inline
def _hurdles(walker: Walker, temperature: float) -> Lanes:
    """A flip is accepted when its change in log weight, or 0 if that is less, clears its hurdle."""
    return temperature * log((1.0 - uniforms(at(walker.random, 0))) * (1 / _EAGERNESS))


@inline
def _log_weight(data: Regression, scores: Scores, rules: Rules, walker: Walker) -> float:
    r = broadcast(walker.table.response[0])
    return log_prior(data, rules, walker) + log_bf_at(scores, walker.counts[COLUMNS], r, at(walker.place, 0))[0]


@routine
def _try_terms(
    data: Regression,
    scores: Scores,
    rules: Rules,
    walker: Walker,
    terms: np.ndarray,
    drift: np.ndarray,
    temperature: float,
) -> tuple[float, float, bool]:
    """Perhaps flip these terms. Returns the other state's conditional probability, the chance, and the outcome."""
    prior, k, r = propose(data, rules, walker, terms)
    if prior <= IMPOSSIBLE / 2:
        return 0.0, 0.0, False
    change = prior + log_bf_at(scores, k, broadcast(r), at(walker.place, 0)) - _log_weight(data, scores, rules, walker)
    other, chance = _chances(change)
    for i in range(terms.size):
        drift[data.first[terms[i]]] += -chance[0] if walker.included[terms[i]] else chance[0]
    accepted = min(change[0], 0.0) > _hurdles(walker, temperature)[0]
    return other[0], chance[0], accepted and commit(data, rules, walker, terms)


@inline
def _update_term(
    data: Regression,
    scores: Scores,
    rules: Rules,
    walker: Walker,
    term: np.ndarray,
    record: Record,
    row: int,
    temperature: float,
) -> None:
    was_in = walker.included[term[0]]
    other, _, accepted = _try_terms(data, scores, rules, walker, term, record.drift[row], temperature)
    record.inclusion[row, data.first[term[0]]] += 1.0 - other if was_in else other
    record.moves[FLIP, 1] += accepted


@inline
def _flip_plain(data: Regression, rules: Rules, walker: Walker, column: int) -> bool:
    """A quick `commit` for a term that nothing depends on. Returns whether the flip stood."""
    sweep(data, walker.table, column)
    mark(data, walker, rules.term_of[column])
    if not worn(data, walker.table) or rebuild(data, walker.table, walker.factor):
        return True
    commit(data, rules, walker, rules.term_of[column : column + 1])
    return False


@routine
def _scan(
    data: Regression,
    scores: Scores,
    rules: Rules,
    walker: Walker,
    plan: Schedule,
    record: Record,
    row: int,
    temperature: float,
) -> None:
    """Update every plain term in turn."""
    table, counts, place = walker.table, walker.counts, at(walker.place, 0)
    inclusion, drift = line(record.inclusion, row), line(record.drift, row)
    current = log_bf_at(scores, counts[COLUMNS], broadcast(table.response[0]), place)[0]
    column, lowest, hurdles = 0, broadcast(1.0), at(plan.scratch, 0)
    for v in range(table.diagonal.size // LANES):
        hurdles[v] = _hurdles(walker, temperature)
    while column < data.columns.shape[0]:
        k, terms, eligible = counts[COLUMNS], counts[TERMS], counts[ELIGIBLE]
        here = size_prior(rules, terms, eligible) + current
        grows = terms < eligible and fits(data, rules, walker, terms + 1, k + 1)
        entering = size_prior(rules, terms + 1, eligible) - here if grows else IMPOSSIBLE
        leaving = size_prior(rules, terms - 1, eligible) - here if terms else IMPOSSIBLE
        up, down = k + grows, max(k - 1, 0)
        # Lanes up to the first flip are final. Those after it are judged again, on the new model.
        while column < data.columns.shape[0]:
            v = column // LANES
            numbers = lane_numbers(float(v * LANES))
            pivot, cross = at(table.diagonal, 0)[v], at(table.response, 0)[v]
            gate = if_above(numbers, column - 0.5, at(walker.gate, 0)[v], IMPOSSIBLE)
            # An excluded column's pivot is at least 0 but for rounding; an included one's is at most -1.
            r = table.response[0] - cross * cross / pivot
            offset = if_above(pivot, -0.5, scores.offset[up], scores.offset[down])
            slope = if_above(pivot, -0.5, scores.slope[up], scores.slope[down])
            intercept = if_above(pivot, -0.5, scores.intercept[up], scores.intercept[down])
            flipped = log_bf(scores, r, offset, slope, intercept, place)
            change = flipped + if_above(pivot, -0.5, entering + gate, leaving - gate)
            size = magnitude(pivot)
            if data.dilution:
                change += data.dilution * log(larger(size, 1e-300))
            open_ = if_above(gate, IMPOSSIBLE / 2, 1.0, 0.0)
            change = if_above(open_, 0.0, change, IMPOSSIBLE)
            other, chance = _chances(change)
            trusted = if_above(size, at(table.caution, 0)[v], if_above(r, SMALL_R * data.nu, 1.0, 0.0), 0.0)
            doubtful = lanes_above(open_, trusted)
            stops = doubtful | lanes_above(smaller(change, 0.0), hurdles[v])
            lane = trailing_zeros(stops | 1 << LANES)
            final = if_above(numbers, v * LANES + lane + 0.5, 0.0, open_ * trusted)
            inclusion[v] += final * if_above(pivot, -0.5, other, 1.0 - other)
            drift[v] += final * if_above(pivot, -0.5, chance, 0.0 - chance)
            if grows:
                lowest = smaller(if_above(final, 0.0, r, 1.0), lowest)
            if not stops:
                column = (v + 1) * LANES
                continue
            column = v * LANES + lane + 1
            if doubtful >> lane & 1:
                _update_term(data, scores, rules, walker, rules.term_of[column - 1 : column], record, row, temperature)
            elif _flip_plain(data, rules, walker, column - 1):
                current = flipped[lane]
                record.moves[FLIP, 1] += 1
                break
            current = log_bf_at(scores, counts[COLUMNS], broadcast(table.response[0]), place)[0]
            break
    if lanes_above(rules.least_r, lowest):
        counts[OUTGROWN] |= SMALLER_R
    table.tally[WORK] += 15 * data.columns.shape[0]


@routine
def _swap(
    data: Regression,
    scores: Scores,
    rules: Rules,
    walker: Walker,
    plan: Schedule,
    out: int,
    drift: Pointer,
    temperature: float,
) -> bool:
    """Draw the successor of column `out`, which may be itself. Returns whether the model changed."""
    table, weights, place = walker.table, at(plan.scratch, 0), at(walker.place, 0)
    vectors, k, own = table.diagonal.size // LANES, walker.counts[COLUMNS], table.diagonal[out]
    slopes, inverse, slope = line(table.rows, table.slots[out]), -1.0 / own, table.response[out]
    without = table.response[0] + slope * slope * inverse
    if inverse <= table.caution[out] or table.response[0] <= SMALL_R * data.nu:
        return False
    staying = log_bf_at(scores, k, broadcast(table.response[0]), place)[0] + walker.gate[out]
    if data.dilution:
        staying += data.dilution * np.log(inverse)
    lowest = broadcast(1.0)
    for v in range(vectors):
        pivot = at(table.diagonal, 0)[v]
        pivot = if_above(pivot, -0.5, pivot + slopes[v] * slopes[v] * inverse, 0.0)
        cross = at(table.response, 0)[v] + slopes[v] * (slope * inverse)
        r = without - cross * cross / pivot
        gate = if_above(r, SMALL_R * data.nu, at(walker.gate, 0)[v], IMPOSSIBLE)
        gate = if_above(pivot, at(table.caution, 0)[v], gate, IMPOSSIBLE)
        lowest = smaller(if_above(gate, IMPOSSIBLE / 2, r, 1.0), lowest)
        weights[v] = log_bf_at(scores, k, r, place) + (gate - staying)
        if data.dilution:
            weights[v] += data.dilution * log(larger(pivot, 1e-300))
    if lanes_above(rules.least_r, lowest):
        walker.counts[OUTGROWN] |= SMALLER_R
    summed = broadcast(0.0)
    for v in range(vectors):
        weights[v] = exp(smaller(weights[v] * (1 / temperature), 500.0))
        summed += weights[v]
    table.tally[WORK] += 60 + 60 * vectors

    share = 1.0 / (1.0 + total(summed))
    for v in range(vectors):
        numbers = lane_numbers(float(v * LANES - out))
        drift[v] += if_above(numbers * numbers, 0.5, weights[v] * share, share - 1.0)
    remaining = uniform(walker) / share - 1.0
    if remaining < 0:
        return False
    for lane in range(LANES):
        if remaining < summed[lane]:
            for v in range(vectors):
                remaining -= get_lane(weights, v, lane)
                if remaining < 0:
                    for column in (out, v * LANES + lane):
                        commit(data, rules, walker, rules.term_of[column : column + 1])
                    return True
            break
        remaining -= summed[lane]
    return False


@kernel
def run_gibbs(
    data: Regression,
    scores: Scores,
    rules: Rules,
    walker: Walker,
    plan: Schedule,
    record: Record,
    states: np.ndarray,
) -> None:
    """Run from each row of `states`, and leave there the model reached. Only the last run's draws are kept."""
    table = walker.table
    for run in range(states.shape[0]):
        start(data, rules, walker, states[run])
        for iteration in range(plan.iterations):
            row, temperature = batch_row(record, iteration), 1.0 if iteration < plan.greedy_after else 1e-3
            _scan(data, scores, rules, walker, plan, record, row, temperature)
            for i in range(rules.others.size):
                _update_term(data, scores, rules, walker, rules.others[i : i + 1], record, row, temperature)
            record.moves[FLIP, 0] += data.first.size

            # Swaps keep k, so their number may depend on it.
            k = walker.counts[COLUMNS]
            for _ in range(int(plan.swap_rate * k + uniform(walker))):
                out = table.columns[int(uniform(walker) * k)]
                if walker.gate[out] > IMPOSSIBLE / 2:
                    record.moves[SWAP, 0] += 1
                    record.moves[SWAP, 1] += _swap(
                        data, scores, rules, walker, plan, out, line(record.drift, row), temperature
                    )

            for _ in range(int(plan.jump_rate + uniform(walker)) if plan.jump_menu.size else 0):
                jump = plan.jump_menu[int(uniform(walker) * plan.jump_menu.size)]
                terms = rules.jump_terms[rules.jumps[jump] : rules.jumps[jump + 1]]
                _, chance, accepted = _try_terms(data, scores, rules, walker, terms, record.drift[row], temperature)
                record.jump_chances[jump, 0] += 1
                record.jump_chances[jump, 1] += chance
                record.moves[JUMP, 0] += 1
                record.moves[JUMP, 1] += accepted
            if walker.counts[OUTGROWN]:
                return
            if stores(record, iteration):
                store(record, walker, iteration, _log_weight(data, scores, rules, walker))
        for word in range(walker.words.size):
            states[run, word] = walker.words[word]


@kernel
def grow_models(data: Regression, rules: Rules, walker: Walker, wishes: np.ndarray, states: np.ndarray) -> None:
    """For each row of wished-for terms, ended by -1, add in turn those that keep the model allowed."""
    for run in range(states.shape[0]):
        start(data, rules, walker, states[run])
        for i in range(wishes.shape[1]):
            term = wishes[run, i : i + 1]
            if term[0] < 0:
                break
            if not walker.included[term[0]] and propose(data, rules, walker, term)[0] > IMPOSSIBLE / 2:
                commit(data, rules, walker, term)
        for word in range(walker.words.size):
            states[run, word] = walker.words[word]
