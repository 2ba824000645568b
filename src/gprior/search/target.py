"""A posterior in the form that the sampling kernels take, and one chain's step on it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gprior._kernels import gibbs, mc3
from gprior._kernels.lanes import aligned, padded
from gprior._kernels.layout import Regression
from gprior._kernels.scores import IMPOSSIBLE, Scores
from gprior._kernels.tableau import WORK
from gprior._kernels.walker import MORE_COLUMNS, OUTGROWN, SMALLER_R, Record, Rules, walker_space
from gprior.priors import Mixture
from gprior.search import scoring
from gprior.search.problem import Problem

RANDOM_WORDS = 32


class State(NamedTuple):
    """All that a chain needs in order to go on."""

    words: np.ndarray  # the model
    random: np.ndarray
    g: np.ndarray  # mc3 only: log g and the log of its step


class Step(NamedTuple):
    iterations: int
    done: int = 0
    batch: int = 2**62
    thin: int = 2**62
    adapting: bool = False
    greedy_after: int = 2**62


class Outcome(NamedTuple):
    state: State
    record: Record
    visited: np.ndarray  # mc3 only: hashes of the models moved to
    work: float
    outgrown: int


class Jumps(NamedTuple):
    sets: tuple[tuple[int, ...], ...] = ()
    menu: tuple[int, ...] = ()  # sets' numbers, repeated in proportion to how often each is tried
    rate: float = 0.0  # an iteration


class Reach(NamedTuple):
    """How much of the table of Bayes factors is built. Large problems start small and grow it on demand."""

    columns: int
    r: float

    @classmethod
    def first(cls, problem: Problem) -> "Reach":
        sizes = problem.space.sizes
        columns = sizes[-1] if len(sizes) <= 130 else min(sizes.start + 48 + int(problem.space.width.max()), sizes[-1])
        return cls(columns, max(problem.smallest_r, 1e-3))

    def grown(self, problem: Problem, flags: int) -> "Reach":
        columns = min(2 * self.columns, problem.space.sizes[-1]) if flags & MORE_COLUMNS else self.columns
        return Reach(columns, max(problem.smallest_r, self.r**2) if flags & SMALLER_R else self.r)


@dataclass(frozen=True, eq=False)
class Target:
    """It holds arrays only, so it travels to other machines."""

    data: Regression
    scores: Scores
    rules: Rules
    density: mc3.Density | None  # None for Gibbs
    jumps: Jumps

    @classmethod
    def of(
        cls, problem: Problem, reach: Reach, jumps: Jumps, with_g: bool, frozen: np.ndarray | None = None
    ) -> "Target":
        sizes = range(problem.space.sizes.start, reach.columns + 1)
        scores, _ = scoring.tabulate([problem.prior], problem.setting, sizes, reach.r)
        if scores.closed_form:
            scores = scores._replace(smallest_r=float(problem.rank_floor[0]))
        least_r = 0.0 if scores.closed_form or reach.r <= problem.smallest_r else reach.r
        movable = np.ones(len(problem.space), bool) if frozen is None else ~frozen
        usable = [bool(movable[list(terms)].all()) for terms in jumps.sets]
        jumps = jumps._replace(menu=tuple(jump for jump in jumps.menu if usable[jump]))
        rules = _rules(problem, movable, reach.columns, least_r, jumps)
        return cls(problem.data, scores, rules, _density(problem, reach) if with_g else None, jumps)

    @property
    def proposals(self) -> int:
        """For mc3: proposals between two looks at the chain."""
        return min(self.data.first.size, 64)

    @property
    def swap_rate(self) -> float:
        """The more candidates there are, the less likely one is to get in beside the term that it could replace."""
        return float(np.clip(self.data.first.size / 2000, 0.02, 0.7))

    def grow(self, wishes: np.ndarray, words: np.ndarray) -> np.ndarray:
        """Allowed models made by adding each row's terms, as far as they can be, to `words`."""
        states = np.tile(words, (len(wishes), 1))
        walker = walker_space(self.data, self.rules.most_columns, np.ones(RANDOM_WORDS, np.uint64))
        gibbs.grow_models(self.data, self.rules, walker, wishes, states)
        return states

    def step(self, state: State, step: Step) -> Outcome:
        """Advance a chain. For Gibbs, `state.words` may hold several models, which are run in turn."""
        data, count = self.data, len(self.data.columns)
        walker = walker_space(data, self.rules.most_columns, state.random)
        end = step.done + step.iterations
        rows, draws = (
            (end - 1) // step.batch - step.done // step.batch + 1,
            end // step.thin - step.done // step.thin,
        )
        record = Record(
            step.done, step.batch, step.thin, aligned(rows, padded(count)), aligned(rows, padded(count)),
            np.zeros((draws, walker.words.size), np.int64), np.zeros(draws), np.zeros((4, 2)),
            np.zeros((len(self.jumps.sets), 2)),
        )  # fmt: skip
        words, g, menu = state.words.copy(), state.g.copy(), np.array(self.jumps.menu, np.int64)
        visited = np.zeros(1 if self.density is None else step.iterations * self.proposals + 2, np.uint64)
        if self.density is None:
            scratch = aligned(padded(count))
            plan = gibbs.Schedule(
                step.iterations, step.greedy_after, self.swap_rate, float(self.jumps.rate), menu, scratch
            )
            gibbs.run_gibbs(data, self.scores, self.rules, walker, plan, record, np.atleast_2d(words))
        else:
            moves = mc3.Schedule(step.iterations, self.proposals, step.adapting, menu, np.zeros(2, np.int64), visited)
            mc3.run_mc3(data, self.scores, self.density, self.rules, walker, moves, record, words, g)
        record = record._replace(inclusion=record.inclusion[:, data.first], drift=record.drift[:, data.first])
        reached = State(words, walker.random.view(np.uint64).copy(), g)
        hashes = np.unique(visited[1 : 1 + int(visited[0])])
        return Outcome(reached, record, hashes, walker.table.tally[WORK], int(walker.counts[OUTGROWN]))


def _ragged(lists: list[tuple[int, ...]] | tuple[tuple[int, ...], ...]) -> tuple[np.ndarray, np.ndarray]:
    return np.cumsum([0, *map(len, lists)]), np.array([item for items in lists for item in items], np.int64)


def _rules(problem: Problem, movable: np.ndarray, most_columns: int, least_r: float, jumps: Jumps) -> Rules:
    space, prior = problem.space, problem.log_prior
    links: list[tuple[int, ...]] = [()] * (2 * len(space))
    needs = np.zeros(len(space), np.int64)
    for child, parents in space.parents.items():
        needs[child] = space.needs(child)
        for parent in parents:
            links[2 * parent] += (child,)
    for term, rivals in space.rivals.items():
        links[2 * term + 1] = rivals
    plain = movable & (space.width == 1)
    plain[space.deciding] = False
    term_of = np.full(len(problem.data.columns), -1)
    for offset in range(int(space.width.max(initial=0))):
        wide = np.flatnonzero(space.width > offset)
        term_of[space.first[wide] + offset] = wide
    by_size = np.maximum([prior.by_included, prior.by_excluded, prior.by_eligible], IMPOSSIBLE)
    others = np.flatnonzero(movable & ~plain)
    return Rules(
        by_size, prior.eligible, needs, *_ragged(links), plain, others, term_of, most_columns, least_r,
        *_ragged(jumps.sets),
    )  # fmt: skip


def _density(problem: Problem, reach: Reach) -> mc3.Density:
    prior, setting = problem.prior, problem.setting
    if not isinstance(prior, Mixture):
        unused = np.zeros((1, 1))
        return mc3.Density(np.zeros(0), unused, unused, unused, np.zeros(1, np.int64))
    sizes = np.arange(1, reach.columns + 1) if prior.model_specific else np.array([1])
    rules = [scoring.rule_for(prior, setting, int(k), reach.r) for k in sizes]
    edges = np.append(rules[0].left, rules[0].right[-1])
    knots = np.interp(np.arange(0, edges.size - 0.999, 1 / 128), np.arange(edges.size), edges)
    log_g, log_density = np.array([rule.density(knots) for rule in rules]).swapaxes(0, 1)
    # g plays no part in the null model, so any proper density may stand in there. One that is damped as in
    # a small model keeps g where the chain can leave the null model again.
    stand_in = log_density[0] - 0.5 * np.logaddexp(0, log_g[0])
    log_g, log_density = np.vstack([log_g[:1], log_g]), np.maximum(np.vstack([stand_in, log_density]), -1e20)
    step = np.maximum(np.abs(np.diff(log_density)), 1e-9)
    masses = np.exp(np.maximum(log_density[:, 1:], log_density[:, :-1])) * -np.expm1(-step) / step * np.diff(knots)
    cumulative = np.pad(np.cumsum(masses, axis=1), [(0, 0), (1, 0)])
    log_density[0] -= np.log(cumulative[0, -1])
    row = np.minimum(np.arange(reach.columns + 1), len(sizes))
    return mc3.Density(knots, log_density, log_g, cumulative / cumulative[:, -1:], row)
