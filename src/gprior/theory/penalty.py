"""Section 5: minus the log posterior odds of two models is a sum of three penalties.

model_prior   for one more regressor, from the prior odds    -log(rate / (1 - rate))
complexity    for one more regressor, from the Bayes factor  log(1 + g) / 2
lack_of_fit   for the lower of two R^2, at equal size        nu/2 log((1 + g r_worse) / (1 + g r_better))
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from gprior._inference.hyper import log_g_quantiles, rate_counts
from gprior.errors import InputError, listed
from gprior.priors import DEFAULT_MODEL_PRIOR, DEFAULT_PRIOR
from gprior.priors.base import require
from gprior.priors.on_g import log_beta
from gprior.result import Fit
from gprior.search import scoring
from gprior.search.models import Models
from gprior.search.posterior import Posterior
from gprior.search.problem import Problem
from gprior.search.settings import require_count
from gprior.theory.common import as_points, prior_sizes, without_data
from gprior.theory.on_g import log_density_of_log_g

KINDS = ("model_prior", "complexity", "lack_of_fit")
_R2 = (0.75, 0.8)  # as in the paper's Figure 5
_WIDTH = 1 / 16  # in log g


def penalties(g: float, rate: float, *, n: int, r2: Sequence[float] = _R2) -> pd.Series:
    """The three penalties at a fixed g and inclusion rate. `r2` holds the worse fit and the better."""
    require("g", g)
    require("rate", rate, high=1)
    require_count("n", n, 4)
    worse, better = _residuals(r2)
    lack_of_fit = (n - 1) / 2 * (math.log1p(g * worse) - math.log1p(g * better))
    return pd.Series([math.log(1 / rate - 1), math.log1p(g) / 2, lack_of_fit], KINDS, name="penalty")


def prior_penalty(
    kind: str,
    prior: Any = DEFAULT_PRIOR,
    *,
    n: int,
    p: int,
    model_prior: Any = DEFAULT_MODEL_PRIOR,
    r2: Sequence[float] = _R2,
    points: Any = None,
) -> pd.Series:
    """The prior density of the penalty "model_prior", "complexity" or "lack_of_fit"."""
    problem = without_data(n, p, prior, model_prior)
    x = _points(kind, problem, r2, points)
    return _prior_density(kind, problem, prior_sizes(problem), r2, x)


def posterior_penalty(kind: str, fit: Fit, *, r2: Sequence[float] = _R2, points: Any = None) -> pd.DataFrame:
    """A penalty's `prior` and `posterior` densities, for a fit. The posterior of g is smoothed over 6% of g."""
    posterior, problem = fit._posterior, fit._posterior.problem
    x = _points(kind, problem, r2, points)
    sizes: np.ndarray = np.ones(1)
    if kind != "model_prior" and problem.prior.model_specific:
        # The prior on g counts columns, and the model prior terms.
        if problem.setting.p == len(problem.space):
            sizes = posterior.before_data.sizes
        else:
            models = posterior.search_prior().sample
            sizes = np.bincount(models.k, models.weights)
    before = _prior_density(kind, problem, sizes, r2, x)
    if kind == "model_prior":
        after = _posterior_of_rate(posterior, x)
    else:
        log_g, slope = _log_g_at(kind, problem, r2, x)
        after = _posterior_of_log_g(posterior.sample, log_g) * slope
    return before.to_frame().assign(posterior=after)


def posterior_odds(
    size: int = 10, prior: Any = DEFAULT_PRIOR, *, n: int, p: int, model_prior: Any = DEFAULT_MODEL_PRIOR
) -> pd.Series:
    """The log posterior odds of a model of `size` regressors against one of each size that fits as well.

    This is the log of equation (15), for any prior. Like that, it takes 1 + g r as (1 + g) r, which needs a large g.
    """
    problem = without_data(n, p, prior, model_prior)
    require_count("size", size, 0, problem.space.max_terms)
    sizes = np.arange(problem.space.max_terms + 1)
    # With no fit at all, the Bayes factor is the mean of (1 + g)^(-k/2), which is all that is left of it.
    log_bf = scoring.evaluate(problem.prior, problem.setting, sizes, np.ones(sizes.size))[0]
    log_weights = log_bf + problem.log_prior.by_size(sizes, p)
    if log_weights[size] == -np.inf:
        raise InputError(f"The model prior gives no probability to models of size {size}.")
    return pd.Series(log_weights[size] - log_weights, pd.Index(sizes, name="size"), name="log_odds")


def _residuals(r2: Sequence[float]) -> np.ndarray:
    fits = as_points(r2, "r2")
    if fits.size != 2 or not 0 <= fits[0] < fits[1] < 1:
        raise InputError(f"r2 must be two values from 0 to below 1, the lower first, not {r2!r}.")
    return 1 - fits


def _points(kind: str, problem: Problem, r2: Sequence[float], points: Any) -> np.ndarray:
    if kind not in KINDS:
        raise InputError(f"kind must be one of {listed(KINDS)}, not {kind!r}.")
    if points is not None:
        return as_points(points, "points")
    if kind == "model_prior":
        return np.linspace(-6, math.log(problem.setting.p) + 6, 400)
    if kind == "complexity":
        end = math.log(problem.setting.benchmark) / 2 + 5
    else:
        end = problem.setting.nu / 2 * math.log(np.divide(*_residuals(r2)))
    return np.linspace(0, end, 402)[1:-1]


def _log_g_at(kind: str, problem: Problem, r2: Sequence[float], x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The log g at which a penalty is x, and its derivative in x; both are 0 where no g gives x."""
    with np.errstate(all="ignore"):
        if kind == "complexity":
            shrinkage = -np.expm1(-2 * x)
            log_g, slope = 2 * x + np.log(shrinkage), 2 / shrinkage
        else:
            (worse, better), nu = _residuals(r2), problem.setting.nu
            rise = np.expm1(2 * x / nu)
            room = worse - (1 + rise) * better
            log_g, slope = np.log(rise) - np.log(room), 2 * (1 + rise) / nu * (1 / rise + better / room)
    reached = np.isfinite(log_g)
    return np.where(reached, log_g, 0), np.where(reached, slope, 0)


def _prior_density(kind: str, problem: Problem, sizes: np.ndarray, r2: Sequence[float], x: np.ndarray) -> pd.Series:
    if kind == "model_prior":
        values = _of_beta_rate(*_rate_shapes(problem), x)
    else:
        log_g, slope = _log_g_at(kind, problem, r2, x)
        values = np.exp(log_density_of_log_g(problem.prior, problem.setting, sizes, log_g)) * slope
    return pd.Series(values, pd.Index(x, name=f"{kind} penalty"), name="prior")


def _rate_shapes(problem: Problem) -> tuple[float, float]:
    if problem.log_prior.rate_shapes is None:
        raise InputError(f"The model prior {problem.model_prior} has no random inclusion rate; use beta-binomial.")
    return problem.log_prior.rate_shapes


def _of_beta_rate(a: float, b: float, x: np.ndarray) -> np.ndarray:
    """The density of the log odds against, for a rate that is Beta(a, b)."""
    return np.exp(-a * np.logaddexp(0, x) - b * np.logaddexp(0, -x) - log_beta(a, b))


def _posterior_of_rate(posterior: Posterior, x: np.ndarray) -> np.ndarray:
    (a, b), (counts, shares, _) = _rate_shapes(posterior.problem), rate_counts(posterior)
    return shares @ np.array([_of_beta_rate(a + inside, b + outside, x) for inside, outside in counts.T])


def _posterior_of_log_g(models: Models, log_g: np.ndarray) -> np.ndarray:
    """The slope of the distribution function, over a width that spans a few of the steps in which it is held."""
    levels = 1 / (1 + np.exp(np.linspace(25, -25, 50_001)))
    ends = log_g + np.array([[-0.5], [0.5]]) * _WIDTH
    below, above = np.interp(ends, log_g_quantiles(models, levels), levels)
    return (above - below) / _WIDTH
