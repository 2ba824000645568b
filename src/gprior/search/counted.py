"""The prior over the allowed models by counting, where it treats the free terms of each cube alike."""

from typing import NamedTuple

import numpy as np

from gprior.search import cubes
from gprior.search.cubes import Cubes
from gprior.search.models import Models, pack
from gprior.search.problem import Problem

_MOST_CELLS = 2**23  # cubes times terms; beyond this, a search is quicker


class CountedPrior(NamedTuple):
    pip: np.ndarray
    sizes: np.ndarray
    log_mass: tuple[float, float]


def count_prior(problem: Problem) -> CountedPrior | None:
    """None where only a search can tell. It takes the known collinear sets to be the only ones."""
    space, prior = problem.space, problem.log_prior
    widest = np.sort(space.width)[::-1][: space.max_terms].sum() + space.forced.size
    if problem.dilution or prior.odds.any() or prior.eligible.any() or widest > space.max_columns:
        return None
    if (found := _full_rank_cubes(problem)) is None:
        return None
    counts = [part.sum(axis=1) for part in (found.included, found.free, space.eligible(found.included))]
    shapes, shape, repeats = np.unique(counts, axis=1, return_inverse=True, return_counts=True)
    log_weights = np.full((repeats.size, space.max_terms + 1), -np.inf)
    for row, (included, free, eligible) in zip(log_weights, shapes.T.tolist(), strict=True):
        sizes = np.arange(included, min(included + free, space.max_terms) + 1)
        row[sizes] = cubes.log_choose(free)[: sizes.size] + prior.by_size(sizes, eligible)
    log_mass = float(np.logaddexp.reduce(log_weights + np.log(repeats)[:, None], axis=None))
    weights = np.exp(log_weights - log_mass)
    joining = (weights * (np.arange(space.max_terms + 1) - shapes[0, :, None])).sum(axis=1) / np.maximum(shapes[1], 1)
    shares = zip((weights.sum(axis=1), joining), (found.included, found.free), strict=True)
    pip = np.sum([np.einsum("c,ct->t", share[shape.ravel()], terms) for share, terms in shares], axis=0)
    return CountedPrior(np.minimum(pip, 1), np.einsum("c,cs->s", repeats, weights), (log_mass, 0.0))


def _full_rank_cubes(problem: Problem) -> Cubes | None:
    """The allowed models, with every term of a collinear set decided. None if that takes too many cubes."""
    space, parts = problem.space, []
    most = _MOST_CELLS // max(len(space), 1)
    for part in cubes.settle(space):
        parts.append(part)
        if sum(map(len, parts)) > most:
            return None
    found = Cubes.join(parts)
    if not problem.collinear:
        return found
    tangled = np.zeros(len(space), bool)
    for column in problem.collinear:
        tangled |= (space.first <= column) & (column < space.first + space.width)
    if (2.0 ** np.minimum(found.free[:, tangled].sum(axis=1), 100)).sum() > most:
        return None
    for term in np.flatnonzero(tangled):
        taken = found[found.free[:, term] & (found.included.sum(axis=1) < space.max_terms)]
        taken.included[:, term] = True
        found = Cubes.join([found, taken])
        found.free[:, term] = False
    choices = Models.equal(problem, pack(found.included & tangled))
    return found[choices.distinct.full_rank[choices.positions]]
