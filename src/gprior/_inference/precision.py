"""Monte Carlo errors of a sampler's moments and tables, from each model's influence on them."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from gprior._inference.average import Average
from gprior.search.models import Models, blocks
from gprior.search.posterior import Posterior

_MOST_CELLS = 2**21  # rows times models; more rows get a rougher error, from a few models
_FEW_MODELS = 256
_ErrorOf = Callable[[np.ndarray], np.ndarray]


def _of_moments(
    weights: np.ndarray, error_of: _ErrorOf, means: np.ndarray, variances: np.ndarray, counted: np.ndarray
) -> np.ndarray:
    """The errors of a mixture's mean and sd, over the models counted, from its parts by model and quantity."""
    share = np.maximum(weights @ counted, 1e-300)
    deviations = counted * (means - weights @ means / share)
    squares = variances + deviations**2
    variance = weights @ squares / share
    slope = 0.5 / np.sqrt(np.maximum(variance, 1e-300))
    return np.array([error_of(deviations), error_of(squares - counted * variance) * slope]) / share


def of_slopes(average: Average, conditional: bool) -> np.ndarray:
    """Two rows: the errors of each standardised slope's mean and sd."""
    out = np.zeros((2, average.problem.setting.p))
    if average.is_exact:
        return out
    models = average.models
    (_, columns, model), entries = models.layout, models.slope_moments()
    for part in blocks(out.shape[1], len(models)):
        chosen = (columns > part.start) & (columns <= part.stop)
        table = np.zeros((3, len(models), out[:, part].shape[1]))
        for values, entry in zip(table, (*entries, np.ones(columns.size)), strict=True):
            values[model[chosen], columns[chosen] - 1 - part.start] = entry[chosen]
        counted = table[2] if conditional else np.ones((len(models), 1))
        out[:, part] = _of_moments(models.weights, average.standard_error, table[0], table[1], counted)
    return out


def of_rows(average: Average, z: np.ndarray, base: np.ndarray) -> np.ndarray:
    """Two rows: the errors of the predictive mean and sd. `base` is as in `Predictive`."""
    out = np.zeros((2, len(z)))
    if average.is_exact:
        return out
    used, error_of = average, average.standard_error
    if len(z) * len(average.models) > _MOST_CELLS:
        chosen = np.random.default_rng(0).choice(len(average.models), _FEW_MODELS, p=average.models.weights)
        used = Average(Models.equal(average.problem, average.models.words[chosen]))

        def error_of(values: np.ndarray) -> np.ndarray:
            return values.std(axis=0) * np.sqrt(average.noise)

    models = used.models
    for rows in blocks(len(z), len(models)):
        means, variances = used.by_model(z[rows])
        variances += np.outer(models.sigma2(), base[rows])
        out[:, rows] = _of_moments(models.weights, error_of, means, variances, np.ones((len(models), 1)))
    return out


def of_sizes(posterior: Posterior) -> np.ndarray:
    """The error of each size's probability."""
    errors = np.zeros(posterior.problem.space.max_terms + 1)
    if posterior.is_exact:
        return errors
    size = posterior.sample.size
    for seen in np.unique(size).tolist():
        errors[seen] = posterior.standard_error(1.0 * (size == seen))
    return errors


def of_mean_size(posterior: Posterior) -> float:
    """That of the draws' mean, which the sum of the inclusion probabilities can only better."""
    return 0.0 if posterior.is_exact else float(posterior.standard_error(1.0 * posterior.sample.size))


def of_pairs(posterior: Posterior, pip: pd.Series, slopes: np.ndarray) -> np.ndarray:
    """The error of a function of each pair's cells (both, row alone, column alone, neither), given its slopes.

    `pip` names the terms, and tells the kept ones from the constant ones.
    """
    terms, out = pd.Index(posterior.problem.space.names).get_indexer(pip.index), np.zeros(slopes.shape[1:])
    if posterior.is_exact:
        return out
    sample = posterior.sample
    parts = blocks(len(sample), len(posterior.problem.space))
    absent = np.concatenate([~sample.included(rows)[:, terms] for rows in parts])
    absent[:, terms < 0] = pip[terms < 0] == 0
    for row in range(terms.size):
        for part in blocks(terms.size, len(sample)):
            cell = 2 * absent[:, row, None] + absent[:, part]
            out[row, part] = posterior.standard_error(np.take_along_axis(slopes[:, row, part], cell, axis=0))
    return out
