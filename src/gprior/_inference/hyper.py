"""The posteriors of g, the shrinkage, sigma and the inclusion rate."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from gprior._design import Design
from gprior._inference import shrinkage
from gprior._inference.components import Components
from gprior._inference.mixture import Mixture, Shape
from gprior._inference.options import tails
from gprior.priors import PointPrior
from gprior.search.models import Models, blocks
from gprior.search.posterior import Posterior

_SUMMARIES = ("median", "lower", "upper", "mean")


class LogG:
    """The posterior of log g over weighted models. A criterion has no g, and gives NaN."""

    def __init__(self, models: Models) -> None:
        self._models, self._known = models, shrinkage.known_log_g(models)
        self._groups = list(shrinkage.by_size(models)) if self._known is None else []
        if self._known is None:
            self._values = np.unique(np.concatenate([group.steps for group in self._groups]))
            self._cumulative = np.zeros(self._values.size)
            for group in self._groups:
                self._cumulative += np.interp(self._values, group.steps, group.mixed(models.weights[group.rows]))
        else:
            self._known = np.where(self._known == np.inf, np.nan, self._known)
            order = np.argsort(self._known)
            self._values, self._cumulative = self._known[order], np.cumsum(models.weights[order])

    def quantiles(self, probabilities: np.ndarray) -> np.ndarray:
        if self._known is None:
            return np.interp(probabilities, self._cumulative, self._values)
        return self._values.take(np.searchsorted(self._cumulative, probabilities), mode="clip")

    def by_model(self, log_g: np.ndarray) -> np.ndarray:
        """The probability of at most each of these values, and then the mean."""
        if self._known is not None:
            return np.column_stack([self._known[:, None] <= log_g, self._known])
        out = np.empty((len(self._models), log_g.size + 1))
        for group in self._groups:
            out[group.rows] = np.column_stack([group.below(log_g), group.mean()])
        return out


def log_g_quantiles(models: Models, probabilities: Any) -> np.ndarray:
    """Posterior quantiles of log g over a weighted list of models."""
    return LogG(models).quantiles(np.asarray(probabilities, dtype=float))


def median_log_g_se(models: Models, error_of: Callable[[np.ndarray], np.ndarray]) -> float:
    """The Monte Carlo error of the median of log g, given that of a mean over the models."""
    if isinstance(models.problem.prior, PointPrior):
        return 0.0
    log_g, half = LogG(models), np.array([0.5])
    of_probability = error_of(log_g.by_model(log_g.quantiles(half))[:, 0])
    _, _, error, _ = _row(log_g.quantiles, half, np.nan, np.array([of_probability, 0.0]))
    return error


def table(design: Design, posterior: Posterior, components: Components, level: float) -> pd.DataFrame:
    probabilities = np.append(0.5, tails(level))
    log_g, shrunk = _log_g_and_shrinkage(posterior, probabilities)
    rows = {
        "log_g": log_g,
        "shrinkage": shrunk,
        "sigma": design.scale[0] * _sigma(posterior, components, probabilities),
        "inclusion_rate": _inclusion_rate(posterior, probabilities),
    }
    columns = [*_SUMMARIES, *(f"{name}_se" for name in _SUMMARIES)]
    return pd.DataFrame(list(rows.values()), pd.Index(list(rows), name="parameter"), columns)


def _row(
    quantiles: Callable[[np.ndarray], np.ndarray], probabilities: np.ndarray, mean: float, errors: np.ndarray
) -> np.ndarray:
    """`errors` are those of the probabilities, which Woodruff's method carries to the quantiles, and the mean's."""
    low, middle, high = (quantiles(np.clip(probabilities + sign * errors[:-1], 0, 1)) for sign in (-1, 0, 1))
    spread = np.subtract(high, low, out=np.where(np.isnan(middle), np.nan, 0.0), where=high > low) / 2
    return np.concatenate([middle, [mean], spread, errors[-1:]])


def _log_g_and_shrinkage(posterior: Posterior, probabilities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    sample = posterior.sample
    log_g, means = LogG(sample), sample.shrinkage()[0]
    values = log_g.by_model(log_g.quantiles(probabilities))
    has_mean = np.isfinite(values[:, -1]).all()
    values = np.column_stack([np.nan_to_num(values, neginf=0.0), means])
    errors = posterior.standard_error(values - values[0])
    mean, errors[-2] = (sample.weights @ values[:, -2], errors[-2]) if has_mean else (np.nan, np.nan)

    def shrinkage_quantiles(levels: np.ndarray) -> np.ndarray:
        quantiles = log_g.quantiles(levels)
        return np.exp(-np.logaddexp(0, -np.where(np.isnan(quantiles), np.inf, quantiles)))

    return (
        _row(log_g.quantiles, probabilities, mean, errors[:-1]),
        _row(shrinkage_quantiles, probabilities, sample.weights @ means, np.delete(errors, -2)),
    )


def _sigma(posterior: Posterior, components: Components, probabilities: np.ndarray) -> np.ndarray:
    """Given a model and g, sigma^2 is (1 - s R^2) over a chi-square, so log sigma only shifts."""
    from scipy.special import gammaincc, poch

    nu = posterior.problem.setting.nu
    width = 1 / math.sqrt(2 * nu)
    shape = Shape(lambda x: gammaincc(nu / 2, nu / 2 * np.exp(np.minimum(-2 * width * x, 100))))
    centres = np.log(components.residual)[None] / 2
    mixture = Mixture(components.weights, centres, np.full_like(centres, width))
    found = [mixture.quantile(shape, probability) for probability in probabilities]
    means = np.sqrt(components.residual * nu / 2) / poch((nu - 1) / 2, 0.5)
    quantiles = np.exp([quantile.value[0] for quantile in found])
    pulls = [value * one.below[0] / one.density[0] for value, one in zip(quantiles, found, strict=True)]
    errors = posterior.standard_error(components.by_model(np.array([*pulls, means])))
    return np.concatenate([quantiles, [components.weights @ means], errors])


def rate_counts(posterior: Posterior) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    """The counts of terms in and of eligible terms out, as two rows; their probabilities; each sampled model's.

    Given those counts, a Beta(a, b) inclusion rate is Beta(a + in, b + out). The last is None if they are exact.
    """
    space = posterior.problem.space
    if posterior.is_exact and not space.parents:
        sizes = np.flatnonzero(posterior.sizes)
        return np.array([sizes, len(space) - sizes]), posterior.sizes[sizes], None
    sample = posterior.sample
    eligible = np.full(len(sample), len(space))
    for rows in blocks(len(sample), len(space)) if space.parents else ():
        eligible[rows] = space.eligible(sample.included(rows)).sum(axis=1)
    keys, kind = np.unique(sample.size * (len(space) + 1) + eligible - sample.size, return_inverse=True)
    return np.array(np.divmod(keys, len(space) + 1)), np.bincount(kind, sample.weights), kind


def _inclusion_rate(posterior: Posterior, probabilities: np.ndarray) -> np.ndarray:
    from scipy.special import betainc, expit

    prior = posterior.problem.log_prior
    if prior.rate_shapes is None:
        return np.repeat([np.nan, np.nan] if prior.rate is None else [prior.rate, 0.0], len(_SUMMARIES))
    counts, weights, kind = rate_counts(posterior)
    a, b = (counts + np.array(prior.rate_shapes)[:, None])[:, :, None]

    def quantiles(levels: np.ndarray) -> np.ndarray:
        logit = np.zeros(levels.size)
        for step in 2.0 ** np.arange(6, -36, -1):
            logit += np.where(weights @ betainc(a, b, expit(logit)) < levels, step, -step)
        return expit(logit)

    values = np.column_stack([betainc(a, b, quantiles(probabilities)), a / (a + b)])
    errors = np.zeros(len(_SUMMARIES)) if kind is None else posterior.standard_error(values[kind])
    return _row(quantiles, probabilities, weights @ values[:, -1], errors)
