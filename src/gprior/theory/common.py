"""Reading the arguments that these functions share."""

from typing import Any

import numpy as np

from gprior.errors import InputError
from gprior.priors import DEFAULT_MODEL_PRIOR, Setting, as_model_prior, as_prior
from gprior.search.counted import count_prior
from gprior.search.problem import Problem
from gprior.search.settings import require_count
from gprior.search.space import ModelSpace


def without_data(n: int, p: int, prior: Any, model_prior: Any = DEFAULT_MODEL_PRIOR) -> Problem:
    """The problem of n rows, an intercept and p free columns, as far as the priors can see it."""
    require_count("n", n, 4)
    require_count("p", p, 1, 10**6)
    columns, nothing = np.arange(1, p + 1), np.zeros(0, np.int64)
    space = ModelSpace(tuple(f"x{i}" for i in columns), columns, np.ones(p, np.int64), nothing, {}, False, (), n - 1)
    setting = Setting(int(n), int(p))
    problem = Problem(space, setting, as_prior(prior), as_model_prior(model_prior), 0.0, nothing, nothing, frozenset())
    prior_sizes(problem)  # so that a model prior by term is refused at once
    return problem


def prior_sizes(problem: Problem) -> np.ndarray:
    if (counted := count_prior(problem)) is None:
        raise InputError(f"The model prior must treat all terms alike here, and {problem.model_prior} does not.")
    return counted.sizes


def as_points(given: Any, name: str, low: float = -np.inf, high: float = np.inf) -> np.ndarray:
    try:
        points = np.atleast_1d(np.array(given, dtype=float))
    except (TypeError, ValueError):
        raise InputError(f"{name} must be numbers, not {given!r}.") from None
    if points.ndim > 1 or not points.size or not ((points > low) & (points < high)).all():
        raise InputError(f"{name} must be a list of numbers strictly between {low:g} and {high:g}.")
    return points
