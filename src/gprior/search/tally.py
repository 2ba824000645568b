"""One chunk of the enumeration: the job that runs it, and the sums that it returns."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gprior._kernels import tree
from gprior._kernels.batches import Batches, Totals, workspace
from gprior._kernels.block import DEPTH
from gprior._kernels.emit import LANES
from gprior._kernels.layout import Regression
from gprior._kernels.leaves import Picks
from gprior._kernels.scores import IMPOSSIBLE, Scores
from gprior.priors.on_models import LogPrior
from gprior.search import cubes
from gprior.search.models import word_count
from gprior.search.running import stop_if_abandoned
from gprior.search.space import ModelSpace

_AT_ONCE = 2**25  # models between looks for Ctrl-C


class Tally(NamedTuple):
    second: np.ndarray
    joint: np.ndarray
    pairs: np.ndarray
    sizes: np.ndarray
    best_weight: np.ndarray  # a fixed number of slots, of which the unused are impossible
    best: np.ndarray

    @property
    def mass(self) -> float:
        return float(self.pairs[0, 1])

    def with_whole_moments(self, shrinkage: float) -> "Tally":
        """Under a fixed g: with the moments, which leave faint models out, scaled up to the whole mass."""
        scale = self.mass * shrinkage / self.pairs[0, 0]
        return self._replace(second=self.second * scale, pairs=self.pairs * [scale, 1])

    def merge(self, other: "Tally") -> "Tally":
        weights = np.concatenate([self.best_weight, other.best_weight])
        top = np.argsort(-weights, kind="stable")[: self.best_weight.size]
        # Overflow is looked for afterwards, from the best log weight.
        with np.errstate(over="ignore", invalid="ignore"):
            second, joint, pairs, sizes = (mine + theirs for mine, theirs in zip(self[:4], other[:4], strict=True))
        return Tally(second, joint, pairs, sizes, weights[top], np.concatenate([self.best, other.best])[top])


@dataclass(frozen=True, eq=False)
class Pass:
    """All that a worker needs to run any chunk. It holds arrays only, so it travels to other machines."""

    space: ModelSpace
    data: Regression
    scores: Scores
    riders: np.ndarray
    log_priors: tuple[LogPrior, ...]
    shifts: np.ndarray  # by prior: weights are relative to exp(shift)
    safe: bool
    keep: int  # best models
    grain: int  # as in `Picks`
    limits: tuple[float, float] = (-np.inf, -np.inf)  # `Batches.light` and `faint`, before the shift

    def tally(self, chunk: cubes.Cubes) -> tuple[Tally, np.ndarray]:
        """The chunk's sums, and the weights of its branches."""
        room = cubes.volume(self.space, chunk).sum() / 2**self.grain
        totals, picks = self._run(chunk, self.keep, np.zeros(0), np.zeros(int(room)))
        return Tally(*totals, picks.best_weight, picks.best), picks.branches[: int(picks.state[2])].copy()

    def draw(self, chunk: cubes.Cubes, targets: np.ndarray, branches: np.ndarray) -> np.ndarray:
        """The models at these ascending points on the chunk's cumulated weight, but for any past its end."""
        picks = self._run(chunk, 1, targets, branches)[1]
        return picks.drawn[: int(picks.state[1])]

    def _size_priors(self, eligible: np.ndarray) -> np.ndarray:
        sizes = np.arange(self.space.max_terms + 1)
        table = np.full((eligible.size, len(self.log_priors), sizes.size + DEPTH), IMPOSSIBLE)
        for i, prior in enumerate(self.log_priors):
            table[:, i, sizes] = np.maximum(prior.by_size(sizes, eligible[:, None]) - self.shifts[i], IMPOSSIBLE)
        table[:, 1:] -= table[:, :1]
        return table

    def _run(self, chunk: cubes.Cubes, keep: int, targets: np.ndarray, branches: np.ndarray) -> tuple[Totals, Picks]:
        space, models = self.space, cubes.volume(self.space, chunk).sum()
        # Enough cubes to fill the lanes, but each large enough to repay its set-up.
        pieces = np.clip(models / 2**15, 2**7, 2**11)
        chunk = cubes.split(space, chunk, max(models / pieces, cubes.smallest_cube(space)))
        eligible = space.eligible(chunk.included)
        counts, kind = np.unique(eligible.sum(axis=1), return_inverse=True)
        fixed = (eligible * self.log_priors[0].eligible).sum(axis=1)
        (batches, spare), order = cubes.batch(space, chunk, kind), cubes.widest_first(space)
        limits = (max(limit - float(self.shifts[0]), IMPOSSIBLE) for limit in self.limits)
        plan = Batches(
            batches, chunk.included, chunk.free, spare, order, fixed, self._size_priors(counts), kind, *limits
        )

        size = 1 + space.forced.size + int(((chunk.included | chunk.free) @ space.width + spare).max())
        depth = np.minimum(chunk.free.sum(axis=1) + spare, space.max_terms - chunk.included.sum(axis=1)).max()
        priors, words, columns = len(self.log_priors), word_count(len(space)), len(self.data.columns)
        work = workspace(size, int(depth) + 1, space.max_terms, priors)
        picks = Picks(
            best_weight=np.full(keep, IMPOSSIBLE / 2),
            best=np.zeros((keep, words), np.int64),
            targets=np.append(targets, np.inf),
            drawn=np.zeros((targets.size, words), np.int64),
            state=np.zeros(3),
            grain=self.grain,
            branches=branches,
            path=np.zeros((2, LANES, words), np.int64),
            last_terms=np.zeros((LANES, DEPTH), np.int64),
        )
        square = (columns, columns)
        pairs, sizes = np.zeros((columns, 2 * priors)), np.zeros(space.max_terms + 1)
        totals = Totals(np.zeros(square), np.zeros(square), pairs, sizes)
        for rows in np.array_split(batches, -(-models // _AT_ONCE)):
            stop_if_abandoned()
            part = plan._replace(cubes=rows)
            tree.enumerate_cubes(self.data, self.scores, self.riders, part, self.safe, work, picks, totals)
        return totals, picks
