"""Several chains run in step, and what they have recorded, in bounded memory."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from gprior.search.problem import Problem
from gprior.search.running import Workers
from gprior.search.target import RANDOM_WORDS, Jumps, Outcome, Reach, State, Step, Target

_WORK_A_CALL = 6e8  # a fraction of a second, so that Ctrl-C and time limits are prompt
_MOST_HASHES = 2**21


def fresh_states(words: np.ndarray, random: np.random.Generator, log_g: float = 0.0) -> list[State]:
    streams = random.integers(1, 2**64, (len(words), RANDOM_WORDS), np.uint64)
    return [State(model, stream, np.array([log_g, 0.0])) for model, stream in zip(words, streams, strict=True)]


@dataclass(eq=False)
class Stepper:
    """Steps chains on one posterior. Nothing it decides depends on the clock or on the number of threads."""

    problem: Problem
    reach: Reach
    jumps: Jumps = field(default_factory=Jumps)
    with_g: bool = False
    frozen: np.ndarray | None = None
    work: float = 0.0  # an iteration, as last seen
    _target: Target | None = field(default=None, init=False)

    @property
    def target(self) -> Target:
        if self._target is None:
            self._target = Target.of(self.problem, self.reach, self.jumps, self.with_g, self.frozen)
        return self._target

    @property
    def stride(self) -> int:
        """The iterations to ask for in one call."""
        rows, columns = self.problem.factor.shape
        return int(max(1, _WORK_A_CALL // (self.work or 5000 + 4 * rows * columns)))

    def step(self, states: list[State], step: Step, workers: Workers) -> list[Outcome]:
        while True:
            outcomes = list(workers.map(self.target.step, [(state, step) for state in states]))
            flags = int(np.bitwise_or.reduce([outcome.outgrown for outcome in outcomes]))
            if not flags:
                runs = len(np.atleast_2d(states[0].words)) * step.iterations
                self.work = max(outcome.work for outcome in outcomes) / runs
                return outcomes
            self.reach, self._target = self.reach.grown(self.problem, flags), None


@dataclass(frozen=True, eq=False)
class History:
    """Arrays by chain. When one grows too long, neighbouring batches merge or every other draw goes."""

    done: int
    batch: int
    thin: int
    inclusion: np.ndarray  # sums by chain, batch and term; the last batch may be incomplete
    drift: np.ndarray
    draws: np.ndarray
    log_weights: np.ndarray
    moves: np.ndarray
    visited: np.ndarray  # the hashes whose top `visited_bits` bits are zero
    visited_bits: int

    @classmethod
    def empty(cls, states: list[State], terms: int) -> "History":
        chains, sums = len(states), np.zeros((len(states), 0, terms))
        draws = np.zeros((chains, 0, states[0].words.size), np.int64)
        return cls(0, 1, 1, sums, sums, draws, np.zeros((chains, 0)), np.zeros((4, 2)), np.zeros(0, np.uint64), 0)

    def with_room(self, total: int, most_draws: int) -> "History":
        """Coarse enough to hold `total` iterations."""
        chains, _, terms = self.inclusion.shape
        most_batches = np.clip(2**21 // (chains * max(terms, 1)), 32, 1024)
        most_draws = max(min(most_draws, 2**23 // self.draws.shape[2]) // chains, 64)
        group, every = (
            _doublings(total / size / most) for size, most in ((self.batch, most_batches), (self.thin, most_draws))
        )
        starts = np.arange(0, self.inclusion.shape[1], group)
        sums = [np.add.reduceat(part, starts, axis=1) if self.done else part for part in (self.inclusion, self.drift)]
        kept = np.s_[:, every - 1 :: every]
        batched = replace(self, batch=self.batch * group, inclusion=sums[0], drift=sums[1])
        return replace(batched, thin=self.thin * every, draws=self.draws[kept], log_weights=self.log_weights[kept])

    def next_step(self, iterations: int) -> Step:
        return Step(iterations, self.done, self.batch, self.thin)

    def extended(self, outcomes: list[Outcome], iterations: int) -> "History":
        def joined(name: str, overlaps: bool) -> np.ndarray:
            old, new = getattr(self, name), np.array([getattr(outcome.record, name) for outcome in outcomes])
            if overlaps:
                new[:, 0] += old[:, -1]
            return np.concatenate([old[:, : old.shape[1] - overlaps], new], axis=1)

        bits = self.visited_bits
        visited = np.concatenate([self.visited, *(outcome.visited for outcome in outcomes)])
        visited = np.unique(visited[visited <= np.uint64(2 ** (64 - bits) - 1)])
        while visited.size > _MOST_HASHES:
            bits += 1
            visited = visited[visited < np.uint64(2 ** (64 - bits))]
        partial = self.done % self.batch > 0
        return History(
            self.done + iterations, self.batch, self.thin, joined("inclusion", partial), joined("drift", partial),
            joined("draws", False), joined("log_weights", False),
            self.moves + sum(outcome.record.moves for outcome in outcomes), visited, bits,
        )  # fmt: skip

    def batch_means(self, skipped: float) -> tuple[np.ndarray, np.ndarray]:
        """Inclusion and drift in the complete batches, less a first share of them."""
        complete = self.done // self.batch
        kept = np.s_[:, int(complete * skipped) : complete]
        return self.inclusion[kept] / self.batch, self.drift[kept] / self.batch

    def to_state(self) -> dict[str, Any]:
        return {name: np.asarray(value) for name, value in vars(self).items()}

    @classmethod
    def from_state(cls, arrays: dict[str, np.ndarray]) -> "History":
        stored = (arrays[name] for name in cls.__dataclass_fields__)
        values: list[Any] = [value if value.ndim else int(value) for value in stored]
        return cls(*values)


def _doublings(ratio: float) -> int:
    return 2 ** int(np.ceil(np.log2(max(ratio, 1))))
