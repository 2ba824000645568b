"""Section 3: the densities and properties of the priors on g."""

import math
from typing import Any

import numpy as np
import pandas as pd

from gprior.comparison import LEY_STEEL, _labelled
from gprior.errors import InputError, listed
from gprior.priors import DEFAULT_MODEL_PRIOR, GPrior, Mixture, PointPrior, Setting, as_prior
from gprior.search.settings import require_count
from gprior.theory.common import as_points, prior_sizes, without_data

_RANGES = {"g": (0, math.inf), "log_g": (-math.inf, math.inf), "shrinkage": (0, 1)}


def density(
    priors: Any = None,
    *,
    n: int,
    p: int,
    of: str = "g",
    points: Any = None,
    size: int | None = None,
    model_prior: Any = DEFAULT_MODEL_PRIOR,
    log: bool = False,
) -> pd.DataFrame:
    """Prior densities of "g", "log_g" or "shrinkage", with a row for each point and a column for each prior.

    The default priors are Ley & Steel's fourteen random ones. One that depends on the model is taken at `size`
    columns, or else averaged over the sizes under `model_prior`, as in their equation (8).
    """
    if of not in _RANGES:
        raise InputError(f"of must be one of {listed(_RANGES)}, not {of!r}.")
    chosen = _labelled(LEY_STEEL[:14] if priors is None else priors, as_prior, "priors")
    problem = without_data(n, p, next(iter(chosen.values())), model_prior)
    sizes = prior_sizes(problem)
    if size is not None:
        require_count("size", size, 0, sizes.size - 1)
        sizes = 1.0 * (np.arange(sizes.size) == size)
    if points is None:
        grid = np.linspace(-3, math.log(problem.setting.benchmark) + 5, 400)
        points = {"g": np.exp(grid), "log_g": grid, "shrinkage": 1 / (1 + np.exp(-grid))}[of]
    x = as_points(points, "points", *_RANGES[of])
    if of == "log_g":
        log_g, log_slope = x, np.zeros(x.size)
    elif of == "g":
        log_g, log_slope = np.log(x), -np.log(x)
    else:
        log_g, log_slope = np.log(x) - np.log1p(-x), -np.log(x) - np.log1p(-x)
    values = np.column_stack(
        [log_density_of_log_g(prior, problem.setting, sizes, log_g) + log_slope for prior in chosen.values()]
    )
    labels = pd.Index(list(chosen), name="prior", dtype=object)
    return pd.DataFrame(values if log else np.exp(values), pd.Index(x, name=of), labels)


def _require_density(prior: GPrior) -> Mixture:
    if not isinstance(prior, Mixture):
        raise InputError(f"The prior {prior} has no density on g.")
    return prior


def log_density_of_log_g(prior: GPrior, setting: Setting, sizes: np.ndarray, log_g: np.ndarray) -> np.ndarray:
    """Averaged over the number of columns, whose probabilities from 0 up are `sizes`."""
    prior = _require_density(prior)
    total = np.full(log_g.size, -np.inf)
    for k, chance in enumerate(sizes if prior.model_specific else [1.0]):
        lower, upper = prior.support(k, setting)
        start = math.log(lower) if lower else -math.inf
        inside = (log_g > start) & (log_g < math.log(upper))
        if chance > 0 and inside.any():
            t = log_g[inside]
            part = prior.log_density(t + np.log(-np.expm1(start - t)), k, setting) + t + math.log(chance)
            total[inside] = np.logaddexp(total[inside], part)
    return total


def properties(priors: Any = None, *, n: int, p: int, size: int = 1) -> pd.DataFrame:
    """Ley & Steel's Table 1 for models of `size` columns, by default for their sixteen priors.

    `lower` and `upper` bound g. The density falls like g^-(1 + tail). `avoids_paradox` is whether the Bayes
    factor grows without bound as the fit becomes perfect. What does not apply, or is not known, is missing.
    """
    chosen = _labelled(LEY_STEEL if priors is None else priors, as_prior, "priors")
    problem = without_data(n, p, next(iter(chosen.values())))
    require_count("size", size, 1, problem.space.max_terms)
    rows = [_properties(prior, problem.setting, size) for prior in chosen.values()]
    flags = ["truncated", "model_specific", "has_mean", "consistent", "avoids_paradox"]
    labels = pd.Index(list(chosen), name="prior", dtype=object)
    frame = pd.DataFrame(rows, labels, ["lower", "upper", "tail", *flags])
    return frame.astype(dict.fromkeys(flags, "boolean"))


def _properties(prior: GPrior, setting: Setting, k: int) -> dict[str, Any]:
    row: dict[str, Any] = {
        "model_specific": prior.model_specific,
        "consistent": prior.consistent,
        "avoids_paradox": prior.diverges(k, setting),
    }
    if isinstance(prior, PointPrior):
        row |= {"lower": prior.value(setting), "upper": prior.value(setting), "has_mean": True}
    if isinstance(prior, Mixture):
        (lower, upper), tail = prior.support(k, setting), prior.tail(k, setting)
        row |= {"lower": lower, "upper": upper, "truncated": lower > 0 or upper < math.inf}
        row |= {"tail": tail, "has_mean": tail > 1 + 1e-9}
    return row
