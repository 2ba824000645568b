"""Setting an enumeration up: its pass, and the size of its chunks."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gprior._kernels import single
from gprior._kernels.block import DEPTH
from gprior.search import cubes, scoring
from gprior.search.pilot import Pilot
from gprior.search.problem import Problem
from gprior.search.tally import Pass


def relative_cost(problem: Problem) -> float:
    """Roughly what a model costs, where one of plain, well-conditioned columns costs 1."""
    space = problem.space
    cost = 16.0 if problem.ill_conditioned or (space.width == 1).sum() < DEPTH else 1.0
    # Under a tight cap on size, most models sit high in the tree, where the triangles are large.
    sparse = len(space) / max(space.max_terms, 1)
    return cost + (sparse if sparse > 2 else 0) * (3 if problem.ill_conditioned else 1)


def chunk_size(problem: Problem, job: Pass) -> float:
    """Chunks are few enough to cost little, and many enough to share out and to checkpoint."""
    cost = relative_cost(problem)
    least = np.clip(problem.model_count() / 2, 2**19, 2**21) / min(cost, 2)
    most = min(2**25 / min(cost, 4), 2**27 / cost) * (1 if job.space.leaning is None else 8)
    size = min(max(problem.model_count() / 32, least), most)
    return float(max(size, 8 * cubes.smallest_cube(problem.space)))


def make_pass(problems: Sequence[Problem], keep: int) -> Pass:
    """One pass for problems that differ only in their priors. All but the first ride along, in pairs."""
    lead, space = problems[0], problems[0].space
    scores, riders = scoring.tabulate([p.prior for p in problems], lead.setting, space.sizes, lead.smallest_r)
    shifts, sizes = [], np.arange(space.max_terms + 1)
    for problem in problems:
        # The fewest columns with the best fit bound the weights. With no such fit known, start from the null.
        r = np.array([1.0 if lead.saturated else lead.smallest_r])
        log_bf = scoring.evaluate(
            problem.prior, lead.setting, np.array([min(space.sizes.start + 1, space.sizes[-1])]), r
        )
        by_size = problem.log_prior.by_size(sizes, len(space)).max()
        shifts.append(log_bf[0, 0] + by_size - (0 if lead.saturated else 400))
    log_priors = tuple(problem.log_prior for problem in problems)
    # About 2^19 branches of eight lanes, so that draws fall on a small share of them. None is larger than a cube.
    grain = int(np.clip(np.log2(lead.model_count()) - 22, 8, 15))
    return Pass(space, lead.data, scores, riders, log_priors, np.array(shifts), lead.ill_conditioned, keep, grain)


def guided(job: Pass, pilot: Pilot | None) -> Pass:
    """The pass that does in single precision what the pilot shows to be light."""
    if pilot is None:
        return job
    return replace(
        job,
        space=replace(job.space, leaning=pilot.leaning),
        shifts=pilot.log_weights[:1],
        grain=max(job.grain, single.LEVELS),
        limits=pilot.limits(job.keep),
    )
