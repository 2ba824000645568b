"""Posterior moments of the coefficients, in the data's units."""

import numpy as np
import pandas as pd

from gprior._design import Design, Rows
from gprior._inference import precision
from gprior._inference.average import Average
from gprior._inference.inclusion import by_term
from gprior.search.models import Models
from gprior.search.posterior import Posterior


def index(design: Design) -> pd.Index:
    """The intercept, then every term's columns."""
    names = [design.intercept_name, *(column for term in design.terms for column in term.columns)]
    return pd.Index(names, name="column")


def arrange(design: Design, flat: np.ndarray, slopes: np.ndarray, constant: float = 0.0) -> np.ndarray:
    """Values for the flat columns and the others, along the last axis, in the order of `index`."""
    names = index(design)
    out = np.full((*slopes.shape[:-1], len(names)), constant)
    out[..., names.get_indexer(design.flat_columns)] = flat
    out[..., names.get_indexer(design.columns)] = slopes
    return out


def units(design: Design) -> np.ndarray:
    """What turns standardised slopes into the data's."""
    return design.scale[0] / design.scale[1:]


def flat_rows(design: Design) -> Rows:
    """The intercept and the flat kept coefficients, which are mean predictions at these rows."""
    z = -design.flat_slopes[:, 1:] / design.scale[1:]
    leverage = np.diag(design.flat_covariance)
    return Rows(pd.Index(design.flat_columns), z, design.flat_slopes[:, 0], leverage, None, None)


def predicted(design: Design, rows: Rows, slopes: np.ndarray) -> np.ndarray:
    """The means at these rows, for standardised slopes along the last axis."""
    return rows.offset + design.scale[0] * (slopes @ rows.z.T)


def by_column(design: Design, candidates: np.ndarray, kept: float) -> pd.Series:
    """A value for each candidate term, given to each of its columns."""
    values = by_term(design, candidates, kept, "").to_numpy()
    widths = [len(term.columns) for term in design.terms]
    return pd.Series(np.append(kept, np.repeat(values, widths)), index(design))


def table(
    design: Design, posterior: Posterior, average: Average, conditional: bool, standardized: bool, with_se: bool
) -> pd.DataFrame:
    (mean, variance, sigma2), flat = average.moments, flat_rows(design)
    own = sigma2 * flat.leverage
    flat_mean, flat_sd = predicted(design, flat, mean), np.sqrt(average.variance(flat.z, own) + own)
    if conditional:
        # A sampler's moments come from its draws, so they are divided by the draws' own frequencies.
        pip = posterior.pip if posterior.is_exact else np.minimum(posterior.sample.pip(), 1)
        share = by_column(design, pip, 1.0)[list(design.columns)].to_numpy()
        share = np.where(share > 1e-290, share, np.nan)
        mean = mean / share
        variance = np.maximum(variance / share - (1 - share) * mean**2, 0)
    absent = np.nan if conditional else 0.0
    frame = by_column(design, posterior.pip, 1.0).to_frame("pip")
    frame["mean"] = arrange(design, flat_mean, mean * units(design), absent)
    frame["sd"] = arrange(design, design.scale[0] * flat_sd, np.sqrt(variance) * units(design), absent)
    if with_se:
        errors = precision.of_rows(average, flat.z, flat.leverage), precision.of_slopes(average, conditional)
        frame[["mean_se", "sd_se"]] = arrange(design, design.scale[0] * errors[0], errors[1] * units(design)).T
        frame.loc[frame["mean"].isna(), ["mean_se", "sd_se"]] = np.nan
    if standardized:
        # With every column centred, the intercept is the mean of the centred response.
        centre = np.zeros((1, mean.size)), np.array([1 / design.total_weight])
        centre_errors = precision.of_rows(average, *centre)[:, 0] if with_se else np.zeros(0)
        frame.iloc[0, 1:] = design.scale[0] * np.array([0.0, np.sqrt(sigma2 / design.total_weight), *centre_errors])
        spreads = np.array([1.0, *(design.spread[name] for name in frame.index[1:])])
        frame[frame.columns[1:]] *= spreads[:, None] / design.response_spread
    return frame


def covariance(design: Design, posterior: Posterior, sd: pd.Series) -> pd.DataFrame:
    slopes, z, scale = posterior.covariance, flat_rows(design).z, units(design)
    cross = z @ slopes
    flat = design.scale[0] ** 2 * (cross @ z.T + posterior.moments.sigma2 * design.flat_covariance)
    cross = design.scale[0] * cross * scale
    flat_part = arrange(design, (flat + flat.T) / 2, cross)
    matrix = arrange(design, flat_part.T, arrange(design, cross.T, slopes * np.outer(scale, scale)).T)
    np.fill_diagonal(matrix, sd.to_numpy() ** 2)
    return pd.DataFrame(matrix, sd.index, sd.index)


def in_data_units(design: Design, slopes: np.ndarray, flat_noise: np.ndarray | float = 0.0) -> np.ndarray:
    """Every coefficient, from rows of standardised slopes."""
    return arrange(design, predicted(design, flat_rows(design), slopes) + flat_noise, slopes * units(design))


def by_model(design: Design, models: Models, labels: pd.Index) -> pd.DataFrame:
    _, columns, model = models.layout
    slopes = np.zeros((len(models), len(design.columns)))
    slopes[model, columns - 1] = models.slope_moments()[0]
    return pd.DataFrame(in_data_units(design, slopes), labels, index(design))
