"""A chain's current model: its terms, their prior, and the general move that flips any set of them."""

from typing import NamedTuple

import numpy as np

from gprior._kernels.emit import LANES
from gprior._kernels.fit import Factor, factor_space
from gprior._kernels.jit import inline, routine
from gprior._kernels.lanes import aligned, at, padded, uniforms
from gprior._kernels.layout import Regression
from gprior._kernels.scores import IMPOSSIBLE, PLACE
from gprior._kernels.tableau import LOG_DET, K, Tableau, fit_after, rebuild, sweep, tableau_space, worn

# Entries of `Walker.counts`. BROKEN counts the rules that the current set of terms breaks.
TERMS, ELIGIBLE, COLUMNS, BROKEN, OUTGROWN = range(5)
# Flags in counts[OUTGROWN]: a move needed a Bayes factor beyond the table, so the run must be redone.
MORE_COLUMNS, SMALLER_R = 1, 2


class Rules(NamedTuple):
    """The prior over models, as in `LogPrior`, and who depends on whom."""

    by_size: np.ndarray  # rows: by included, excluded and eligible terms
    eligible: np.ndarray
    needs: np.ndarray
    links: np.ndarray  # term t's children are linked[links[2 t]:links[2 t + 1]], and its rivals follow
    linked: np.ndarray
    plain: np.ndarray  # terms of one column, with no child or rival, that may move
    others: np.ndarray  # the numbers of the other terms that may move
    term_of: np.ndarray  # by column
    most_columns: int  # that the table of Bayes factors covers
    least_r: float  # that it covers; 0 if no model can do better
    jumps: np.ndarray  # jump i flips the terms jump_terms[jumps[i]:jumps[i + 1]]
    jump_terms: np.ndarray


class Walker(NamedTuple):
    table: Tableau
    factor: Factor
    included: np.ndarray
    words: np.ndarray  # the same, as bits
    parents_in: np.ndarray
    gate: np.ndarray  # by column: the prior odds of a plain, eligible term; else impossible
    counts: np.ndarray
    log_odds: np.ndarray  # one number: the part of the log prior that is summed over terms
    flips: np.ndarray
    random: np.ndarray
    place: np.ndarray


def walker_space(data: Regression, most: int, random: np.ndarray) -> Walker:
    terms, width = data.first.size, padded(len(data.columns))
    state = aligned(random.size)
    state.view(np.uint64)[:] = random
    return Walker(
        table=tableau_space(data, most),
        factor=factor_space(data, most + 1),
        included=np.zeros(terms, bool),
        words=np.zeros(terms // 64 + 1, np.int64),
        parents_in=np.zeros(terms, np.int64),
        gate=aligned(width),
        counts=np.zeros(5, np.int64),
        log_odds=np.zeros(1),
        flips=np.zeros(width, np.int64),
        random=state,
        place=aligned(3 * PLACE, LANES),
    )


@inline
def uniform(walker: Walker) -> float:
    return uniforms(at(walker.random, 0))[0]


@inline
def mark(data: Regression, walker: Walker, term: int) -> int:
    """Flip a term in the books, but not its effect on others. Returns 1 if it entered and -1 if it left."""
    step = -1 if walker.included[term] else 1
    walker.included[term] = step > 0
    walker.words[term >> 6] ^= 1 << (term & 63)
    walker.counts[TERMS] += step
    walker.counts[COLUMNS] += step * data.width[term]
    walker.log_odds[0] += step * data.odds[term]
    return step


@inline
def _toggle(data: Regression, rules: Rules, walker: Walker, term: int) -> None:
    step, counts = mark(data, walker, term), walker.counts
    counts[BROKEN] += step * (walker.parents_in[term] < rules.needs[term])
    for link in range(rules.links[2 * term], rules.links[2 * term + 1]):
        child = rules.linked[link]
        walker.parents_in[child] += step
        if walker.parents_in[child] == rules.needs[child] - (step < 0):
            counts[ELIGIBLE] += step
            counts[BROKEN] -= step * walker.included[child]
            walker.log_odds[0] += step * rules.eligible[child]
            if rules.plain[child]:
                walker.gate[data.first[child]] = data.odds[child] if step > 0 else IMPOSSIBLE
    for link in range(rules.links[2 * term + 1], rules.links[2 * term + 2]):
        counts[BROKEN] += step * walker.included[rules.linked[link]]


@inline
def size_prior(rules: Rules, terms: int, eligible: int) -> float:
    return rules.by_size[0, terms] + rules.by_size[1, eligible - terms] + rules.by_size[2, eligible]


@inline
def log_prior(data: Regression, rules: Rules, walker: Walker) -> float:
    by_size = size_prior(rules, walker.counts[TERMS], walker.counts[ELIGIBLE])
    return by_size + walker.log_odds[0] + data.dilution * walker.table.tally[LOG_DET]


@inline
def fits(data: Regression, rules: Rules, walker: Walker, terms: int, columns: int) -> bool:
    """Whether a model of this size is allowed and within the table."""
    if terms > data.max_terms or columns > data.max_columns:
        return False
    if columns > rules.most_columns:
        walker.counts[OUTGROWN] |= MORE_COLUMNS
    return columns <= rules.most_columns


@inline
def _list_flips(data: Regression, walker: Walker, terms: np.ndarray) -> int:
    count = 0
    for leaving in (True, False):
        for i in range(terms.size):
            if walker.included[terms[i]] == leaving:
                for column in range(data.first[terms[i]], data.first[terms[i]] + data.width[terms[i]]):
                    walker.flips[count] = column
                    count += 1
    return count


@routine
def propose(data: Regression, rules: Rules, walker: Walker, terms: np.ndarray) -> tuple[float, int, float]:
    """The log prior, k and r of the model with these terms flipped. The log prior is impossible if forbidden."""
    counts, saved = walker.counts, walker.log_odds[0]
    allowed, prior, k = False, 0.0, 0
    for trying in (True, False):
        for i in range(terms.size):
            _toggle(data, rules, walker, terms[i])
        if trying and counts[BROKEN] == 0 and fits(data, rules, walker, counts[TERMS], counts[COLUMNS]):
            allowed, k = True, counts[COLUMNS]
            prior = size_prior(rules, counts[TERMS], counts[ELIGIBLE]) + walker.log_odds[0]
    walker.log_odds[0] = saved
    if allowed:
        r, log_det = fit_after(data, walker.table, walker.factor, walker.flips, _list_flips(data, walker, terms))
        if r >= 0:
            if r < rules.least_r:
                counts[OUTGROWN] |= SMALLER_R
            return prior + data.dilution * log_det, k, r
    return IMPOSSIBLE, counts[COLUMNS], 1.0


@routine
def commit(data: Regression, rules: Rules, walker: Walker, terms: np.ndarray) -> bool:
    """Flip terms that `propose` allowed. Returns false, with them flipped back, if rounding had hidden a dependence."""
    for stands in (True, False):
        for i in range(_list_flips(data, walker, terms)):
            sweep(data, walker.table, walker.flips[i])
        for i in range(terms.size):
            _toggle(data, rules, walker, terms[i])
        if not worn(data, walker.table) or rebuild(data, walker.table, walker.factor):
            return stands
    return False


@routine
def start(data: Regression, rules: Rules, walker: Walker, words: np.ndarray) -> bool:
    """Put the walker at an allowed set of terms. Returns whether they have full rank."""
    table, counts = walker.table, walker.counts
    walker.gate[:] = IMPOSSIBLE
    walker.words[:] = 0
    counts[TERMS] = counts[ELIGIBLE] = counts[BROKEN] = 0
    counts[COLUMNS], walker.log_odds[0] = data.forced.size, 0.0
    for term in range(data.first.size):
        walker.included[term], walker.parents_in[term] = False, 0
        if rules.needs[term] == 0:
            counts[ELIGIBLE] += 1
            walker.log_odds[0] += rules.eligible[term]
            if rules.plain[term]:
                walker.gate[data.first[term]] = data.odds[term]
    for i in range(data.forced.size):
        table.columns[i] = data.forced[i]
    for term in range(data.first.size):
        if words[term >> 6] >> (term & 63) & 1:
            for i in range(data.width[term]):
                table.columns[counts[COLUMNS] + i] = data.first[term] + i
            _toggle(data, rules, walker, term)
    table.tally[K] = counts[COLUMNS]
    return rebuild(data, table, walker.factor)


class Record(NamedTuple):
    """What a run of iterations writes. Sums are by batch and by each term's first column."""

    done: int  # iterations before this run
    batch: int  # iterations a batch
    thin: int  # iterations a stored draw
    inclusion: np.ndarray
    drift: np.ndarray  # each move's expected change of the indicators: a control variate with mean zero
    draws: np.ndarray
    log_weights: np.ndarray
    moves: np.ndarray  # by kind of move: tried and accepted
    jump_chances: np.ndarray  # by jump: times tried, and summed chance of acceptance


FLIP, SWAP, JUMP, G_STEP = range(4)


@inline
def stores(record: Record, iteration: int) -> bool:
    return (record.done + iteration + 1) % record.thin == 0


@inline
def store(record: Record, walker: Walker, iteration: int, log_weight: float) -> None:
    row = (record.done + iteration) // record.thin - record.done // record.thin
    record.log_weights[row] = log_weight
    for word in range(walker.words.size):
        record.draws[row, word] = walker.words[word]


@inline
def batch_row(record: Record, iteration: int) -> int:
    return (record.done + iteration) // record.batch - record.done // record.batch
