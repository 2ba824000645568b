"""The posterior from a pass over every allowed model."""

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from gprior._files import PathLike
from gprior._kernels.scores import IMPOSSIBLE
from gprior.errors import InputError
from gprior.search import cubes, scoring
from gprior.search.checkpoint import Checkpoint
from gprior.search.models import Models, Moments
from gprior.search.pilot import Pilot, pilot_for
from gprior.search.planning import chunk_size, guided, make_pass
from gprior.search.posterior import DRAWS, Posterior
from gprior.search.problem import Problem
from gprior.search.running import Progress, Workers
from gprior.search.tally import Pass, Tally

MOST_COLUMNS = 512
# The best model's log weight must be this near the shift for sums of weights to fit in a double.
_BELOW, _ABOVE = -350.0, 500.0
_MOST_BRANCHES = 2**21  # whose weights are kept


def _sum_chunks(
    problem: Problem,
    job: Pass,
    workers: Workers,
    checkpoint: Checkpoint | None,
    tally: Tally | None,
    masses: list[float],
) -> tuple[Tally, dict[int, np.ndarray]]:
    count, volumes, kept = problem.model_count(), [], 0
    heaviest: list[tuple[float, int, np.ndarray]] = []

    def jobs() -> Iterator[tuple[cubes.Cubes]]:
        for chunk in cubes.chunks(job.space, chunk_size(problem, job)):
            volumes.append(cubes.volume(problem.space, chunk).sum())
            yield (chunk,)

    remaining = jobs()
    before = sum(volumes[-1] for _ in islice(remaining, len(masses)))
    done = before
    with Progress(workers.progress) as progress:
        for part, weights in workers.map(job.tally, remaining):
            heapq.heappush(heaviest, (part.mass, len(masses), weights))
            kept += weights.size
            while kept > _MOST_BRANCHES:
                kept -= heapq.heappop(heaviest)[2].size
            tally = tally.merge(part) if tally else part
            done += volumes[len(masses)]
            masses.append(part.mass)
            progress.show(
                f"{min(done / count, 1):.1%} of {count:,.0f} models", (done - before) / max(count - before, 1)
            )
            if checkpoint:
                checkpoint.write(tally, masses, job.shifts)
    assert tally is not None
    if checkpoint:
        checkpoint.write(tally, masses, job.shifts, now=True)
    return tally, {chunk: weights for _, chunk, weights in heaviest}


def enumerate_models(
    problem: Problem,
    workers: Workers,
    seed: int = 0,
    checkpoint: PathLike | None = None,
    keep: int | None = None,
    riders: Sequence[Problem] = (),
) -> "ExactPosterior":
    job = make_pass([problem, *riders], keep or (100 if problem.model_count() < 2**26 else 1000))
    pilot = None if riders else pilot_for(problem, job)
    job = guided(job, pilot)
    saved = Checkpoint(checkpoint, problem, job, chunk_size(problem, job)) if checkpoint else None
    tally, masses, shifts = (saved and saved.read()) or (None, [], job.shifts)
    while True:
        tally, branches = _sum_chunks(problem, replace(job, shifts=shifts), workers, saved, tally, masses)
        best = tally.best_weight.max()
        if best <= IMPOSSIBLE / 2:
            raise InputError("No model has positive prior probability and full rank.")
        if _BELOW < best < _ABOVE:
            if job.limits[1] > -np.inf:
                tally = tally.with_whole_moments(1 - job.scores.complement)
            weights = Weights(np.array(masses), branches, pilot)
            return ExactPosterior(problem, workers.local(), seed, tally, shifts, weights)
        tally, masses, shifts = None, [], np.append(shifts[0] + best, shifts[1:])


class Weights(NamedTuple):
    """Where the posterior's weight lies, which spares draws most of a pass."""

    chunks: np.ndarray
    branches: dict[int, np.ndarray]  # by chunk, but for the lightest and those that came from a checkpoint
    pilot: Pilot | None  # which decides how the chunks are cut


@dataclass(eq=False)
class ExactPosterior(Posterior):
    problem: Problem
    workers: Workers
    seed: int
    tally: Tally
    shifts: np.ndarray
    weights: Weights | None  # files leave them out, so that releases are free to cut chunks anew
    method = "exact"

    @property
    def pip(self) -> np.ndarray:
        return np.minimum(self.tally.pairs[self.problem.space.first, 1] / self.tally.mass, 1)

    @property
    def pip_se(self) -> np.ndarray:
        return np.zeros(len(self.problem.space))

    def _symmetric(self, halves: np.ndarray) -> np.ndarray:
        return (halves + halves.T - np.diag(np.diag(halves))) / self.tally.mass

    @property
    def mean(self) -> np.ndarray:
        return 0.0 - self.tally.pairs[1:, 0] / self.tally.mass

    @cached_property
    def covariance(self) -> np.ndarray:
        covariance = self._symmetric(self.tally.second)[1:, 1:] - np.outer(self.mean, self.mean)
        # A slope a million standard deviations from zero leaves no digits in E[b^2] - E[b]^2.
        lost = np.diag(covariance) < 1e-12 * self.mean**2
        if lost.any():
            return np.where(lost | lost[:, None], self.sample.covariance(), covariance)
        return covariance

    @cached_property
    def moments(self) -> Moments:
        residual = 1 - self.mean @ self.problem.data.gram[1:, 0]
        lost = residual < 1e-10 * (1 + np.abs(self.mean).sum())
        sigma2 = self.sample.moments().sigma2 if lost else residual / (self.problem.setting.nu - 2)
        return Moments(self.mean, np.maximum(np.diag(self.covariance), 0), float(sigma2))

    @property
    def sizes(self) -> np.ndarray:
        return self.tally.sizes / self.tally.mass

    @property
    def log_mass(self) -> tuple[float, float]:
        return float(np.log(self.tally.mass) + self.shifts[0]), 0.0

    def joint(self, terms: np.ndarray) -> np.ndarray:
        columns = self.problem.space.first[terms]
        return np.minimum(self._symmetric(self.tally.joint)[np.ix_(columns, columns)], 1)

    def best(self, count: int) -> Models:
        weights, words = self.tally.best_weight, self.tally.best
        if count > weights.size and weights.min() > IMPOSSIBLE / 2:
            count = int(min(count, self.problem.model_count()))
            longer = enumerate_models(self.problem, self.workers, keep=count).tally
            weights, words = longer.best_weight, longer.best
            self.tally = self.tally._replace(best_weight=weights, best=words)
        # Ties, as between duplicate columns, go to the earlier terms.
        order = np.lexsort((*words.view(np.uint64).T, -weights.round(9)))[:count]
        return Models.equal(self.problem, words[order[weights[order] > IMPOSSIBLE / 2]])

    def draws(self, count: int = DRAWS, seed: int | None = None) -> Models:
        if seed is not None or count > DRAWS:
            return self._draw(count, seed)
        return self._default_draws if count == DRAWS else self._default_draws[:count]

    @cached_property
    def _default_draws(self) -> Models:
        return self._draw(DRAWS, None)

    @cached_property
    def _again(self) -> "ExactPosterior":
        return enumerate_models(self.problem, self.workers, self.seed, keep=1)

    def _draw(self, count: int, seed: int | None) -> Models:
        if self.weights is None:
            return self._again._draw(count, seed)
        random = np.random.default_rng(self.seed if seed is None else seed)
        parts: list[np.ndarray] = []
        # The second pass rounds differently, so once in a long while a target lies past its chunk's end.
        while missing := count - sum(map(len, parts)):
            parts += self._second_pass(self.weights, missing, random)
        return Models.equal(self.problem, random.permutation(np.concatenate(parts)))

    def _second_pass(self, weights: Weights, count: int, random: np.random.Generator) -> list[np.ndarray]:
        """Draws by chunk, from a pass over only the branches on which they fall."""
        masses, branches, pilot = weights
        job = replace(guided(make_pass([self.problem], 1), pilot), shifts=self.shifts[:1])
        shares = random.multinomial(count, masses / masses.sum())
        chunks = cubes.chunks(job.space, chunk_size(self.problem, job))
        jobs = (
            (chunk, np.sort(random.random(share)) * mass, branches.get(i, np.zeros(0)))
            for i, (chunk, share, mass) in enumerate(zip(chunks, shares, masses, strict=True))
            if share
        )
        parts = []
        with Progress(self.workers.progress) as progress:
            for part in self.workers.map(job.draw, jobs):
                parts.append(part)
                progress.show("Drawing models", len(parts) / np.count_nonzero(shares))
        return parts

    @cached_property
    def sample(self) -> Models:
        if self.problem.model_count() > DRAWS:
            return self.draws().distinct
        every = self.best(DRAWS)
        weights = self.probability(every)
        return Models(self.problem, every.words[weights > 0], weights[weights > 0] / weights.sum())

    def standard_error(self, values: np.ndarray) -> np.ndarray:
        weights = self.sample.weights
        variance = weights @ (values - weights @ values) ** 2
        return np.sqrt(variance / DRAWS) * (self.problem.model_count() > DRAWS)

    def search_prior(self) -> Posterior:
        return enumerate_models(self.problem.under(scoring.Flat()), self.workers, keep=1)

    def to_state(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        arrays = {**self.tally._asdict(), "shifts": self.shifts}
        return {"method": self.method, "seed": self.seed}, arrays | {"draws": self.draws().words}

    @classmethod
    def from_state(cls, problem: Problem, header: dict[str, Any], arrays: dict[str, np.ndarray]) -> "ExactPosterior":
        tally = Tally(*(arrays[name] for name in Tally._fields))
        posterior = cls(problem, Workers(), header["seed"], tally, arrays["shifts"], None)
        vars(posterior)["_default_draws"] = Models.equal(problem, arrays["draws"])
        return posterior
