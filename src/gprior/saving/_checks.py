"""Checks on what a file holds. The kernels trust every index, so nothing reaches them unchecked."""

from collections.abc import Iterable
from graphlib import TopologicalSorter
from typing import Any

import numpy as np

from gprior._design import Design
from gprior.errors import InputError
from gprior.saving._archive import Arrays, Header
from gprior.search.models import Models, blocks, pack, word_count
from gprior.search.posterior import DRAWS
from gprior.search.problem import Problem
from gprior.search.settings import SAMPLERS
from gprior.search.target import RANDOM_WORDS

_LARGEST = 1e300


def require(holds: Any, what: str) -> None:
    if not holds:
        raise InputError(f"the entry {what!r} has the wrong type, shape or values")


def all_of(kind: type, values: Iterable[Any]) -> bool:
    return all(type(value) is kind for value in values)


def checked(
    arrays: Arrays,
    name: str,
    shape: tuple[int | None, ...],
    low: float = -_LARGEST,
    high: float = _LARGEST,
    dtype: type = np.float64,
) -> np.ndarray:
    """The named array, if it has this dtype, this shape (None is any length) and values in this range."""
    array = arrays[name]
    require(isinstance(array, np.ndarray) and array.dtype == dtype and array.ndim == len(shape), name)
    require(all(wanted in (None, found) for wanted, found in zip(shape, array.shape, strict=True)), name)
    require(not array.size or (float(array.min()) >= low and float(array.max()) <= high), name)
    return array


def _whole(value: Any, low: int, high: int, what: str) -> None:
    require(type(value) is int and low <= value <= high, what)


def check_design(design: Design) -> None:
    arrays, width, flat = vars(design), 1 + len(design.columns), len(design.flat_columns)
    _whole(design.n_obs, 4, 2**53, "n_obs")
    _whole(design.n_flat, 1, design.n_obs - 3, "n_flat")
    factor = checked(arrays, "factor", (None, width), -1.001, 1.001)
    require(np.allclose(np.einsum("ij,ij->j", factor, factor), 1, atol=1e-6), "factor")
    require(min(width, design.n_obs - design.n_flat) <= len(factor) <= width, "factor")
    checked(arrays, "scale", (width,), 1e-320, np.finfo(float).max)
    checked(arrays, "rank_floor", (width,), 1e-40, 0.5)
    checked(arrays, "flat_slopes", (flat, width), -np.inf, np.inf)
    checked(arrays, "flat_covariance", (flat, flat), -np.inf, np.inf)
    require(all_of(float, [design.response_spread, *design.spread.values()]), "spread")

    names = {term.name for term in design.terms}
    require(len(names) == len(design.terms) and all_of(str, [*names, *design.columns]), "terms")
    for term in design.terms:
        searched = term.role in ("candidate", "forced")
        require(term.role in ("flat", "constant") or searched, "terms")
        require(len(term.indices) == searched * len(term.columns) and term.columns, "terms")
        require(all_of(int, term.indices) and names.issuperset(term.parents), "terms")
    TopologicalSorter({term.name: term.parents for term in design.terms}).prepare()
    if design._training is not None:
        require(design._training.count == design.n_obs, "training")
        # One block of rows goes through every saved expression, level and projection.
        next(design.rows(response=True))


def check_posterior(problem: Problem, header: Header, arrays: Arrays) -> None:
    require(header["method"] in ("exact", *SAMPLERS), "method")
    _whole(header["seed"], 0, 2**62, "seed")
    problem.log_prior  # noqa: B018  (it refuses a model prior that does not fit the terms)
    if header["method"] == "exact":
        _check_exact(problem, arrays)
    else:
        _check_chains(problem, header, arrays)


def _models(problem: Problem, arrays: Arrays, name: str, *shape: int | None) -> Models:
    terms = len(problem.space)
    words = checked(arrays, name, (*shape, word_count(terms)), dtype=np.int64).reshape(-1, word_count(terms))
    require(not (np.bitwise_or.reduce(words) & ~pack(np.ones((1, terms), bool))).any(), name)
    models = Models.equal(problem, words)
    require(models.size.max(initial=0) <= problem.space.max_terms, name)
    return models


def _check_exact(problem: Problem, arrays: Arrays) -> None:
    columns = 1 + problem.setting.p
    checked(arrays, "second", (columns, columns), -np.inf, np.inf)
    checked(arrays, "joint", (columns, columns), 0)
    checked(arrays, "sizes", (problem.space.max_terms + 1,), 0)
    require(checked(arrays, "pairs", (columns, None))[0, 1] > 0, "pairs")
    require(checked(arrays, "shifts", (None,)).size, "shifts")
    kept = checked(arrays, "best_weight", (None,), -np.inf).size
    require(len(_models(problem, arrays, "best", kept)), "best")
    _models(problem, arrays, "draws", DRAWS)


def _check_chains(problem: Problem, header: Header, arrays: Arrays) -> None:
    space, terms = problem.space, len(problem.space)
    chains = SAMPLERS[header["method"]](**header["settings"]).chains
    require(0 < header["tolerance"] < 1, "tolerance")
    require(isinstance(header["stopped"], str), "stopped")
    require(0 <= header["work"] < _LARGEST, "work")
    log_mass = header["log_mass"]
    require(log_mass is None or (len(log_mass) == 2 and all_of(float, log_mass)), "log_mass")
    checked(arrays, "estimate", (4, terms), -1, np.inf)
    most_columns, smallest_r = header["reach"]
    _whole(most_columns, space.sizes.start, space.sizes[-1], "reach")
    require(type(smallest_r) is float and 0 < smallest_r <= 1.001, "reach")
    sets, menu, rate = header["jumps"]
    for members in sets:
        require(all_of(int, members) and 0 < len(set(members)) == len(members), "jumps")
        require(min(members) >= 0 and max(members) < terms, "jumps")
    require(all_of(int, menu) and all(0 <= jump < len(sets) for jump in menu), "jumps")
    require(0 <= rate <= max(64, terms), "jumps")

    states = _models(problem, arrays, "state_words", chains)
    require(all(space.allows(states.included(rows)).all() for rows in blocks(chains, terms)), "state_words")
    require(states.k.max() <= most_columns, "state_words")
    streams = checked(arrays, "state_random", (chains, RANDOM_WORDS), dtype=np.uint64)
    require(streams.any(axis=1).all(), "state_random")
    checked(arrays, "state_g", (chains, 2))
    _models(problem, arrays, "known", None)

    done = int(checked(arrays, "done", (), 16, 2**53, np.int64))
    batch, thin = (int(checked(arrays, name, (), 1, done, np.int64)) for name in ("batch", "thin"))
    checked(arrays, "inclusion", (chains, -(-done // batch), terms), -1e-6 * batch, 1.001 * batch)
    checked(arrays, "drift", (chains, -(-done // batch), terms))
    _models(problem, arrays, "draws", chains, done // thin)
    checked(arrays, "log_weights", (chains, done // thin), -np.inf)
    checked(arrays, "moves", (4, 2), 0)
    checked(arrays, "visited", (None,), dtype=np.uint64)
    checked(arrays, "visited_bits", (), 0, 63, np.int64)
