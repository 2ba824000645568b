"""Predictions for blocks of rows, in the data's units."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from gprior._design import Design, Rows
from gprior._inference import precision
from gprior._inference.average import Average
from gprior._inference.coefficients import predicted
from gprior._inference.options import require_choice, tails
from gprior._inference.predictive import Predictive
from gprior.errors import InputError
from gprior.search.models import Models

KINDS = ("observation", "mean")


def base_variance(rows: Rows, kind: str) -> np.ndarray:
    """The predictive variance, over sigma^2, that does not come from the slopes."""
    require_choice("kind", kind, KINDS)
    if kind == "mean":
        return rows.leverage
    if rows.weights is None:
        raise InputError(
            "The fit is weighted, so a new observation's variance needs its weight. Put the weights column in "
            "the new data, or pass weights. Means, and intervals with kind='mean', need none."
        )
    if not rows.weights.all():
        raise InputError(f"Row {rows.index[rows.weights.argmin()]} has weight 0, so its variance is infinite.")
    return rows.leverage + 1 / rows.weights


def joined(frames: list[pd.DataFrame], columns: Iterable[object]) -> pd.DataFrame:
    return pd.concat(frames) if frames else pd.DataFrame(columns=list(columns), dtype=float)


def means(design: Design, average: Average, blocks: Iterable[Rows]) -> pd.DataFrame:
    """The mean, and the residual where the rows have a response."""
    frames = []
    for rows in blocks:
        frame = pd.DataFrame({"mean": predicted(design, rows, average.moments.mean)}, rows.index)
        frames.append(frame if rows.y is None else frame.assign(residual=rows.y - frame["mean"].to_numpy()))
    return joined(frames, ["mean", "residual"])


def intervals(
    design: Design, predictive: Predictive, blocks: Iterable[Rows], level: float | None, kind: str, with_se: bool
) -> pd.DataFrame:
    """With no level, only the mean and standard deviation."""
    require_choice("kind", kind, KINDS)
    probabilities = None if level is None else tails(level)
    names = ["mean", "sd", "lower", "upper"][: 2 if level is None else 4]
    names += [f"{name}_se" for name in names if with_se]
    average, frames, seen, unit = predictive.average, [], 0, design.scale[0]
    for rows in blocks:
        base, seen = base_variance(rows, kind), seen + len(rows.index)
        own = average.moments.sigma2 * base
        sd = np.sqrt(average.variance(rows.z, own) + own)
        columns = [predicted(design, rows, average.moments.mean), unit * sd]
        errors = list(unit * precision.of_rows(average, rows.z, base)) if with_se else []
        if probabilities is not None:
            ends, their_errors = unit * predictive.quantiles(rows.z, base, sd, probabilities, seen, with_se)
            columns += list(rows.offset + ends.T)
            errors += list(their_errors.T)
        frames.append(pd.DataFrame(dict(zip(names, columns + errors, strict=False)), rows.index))
    return joined(frames, names)


def _log_densities(
    design: Design, predictive: Predictive, blocks: Iterable[Rows], with_se: bool
) -> tuple[pd.DataFrame, float]:
    """The log density of each row's response with its error, and the error of their sum."""
    frames, seen, total_error, unit = [], 0, 0.0, design.scale[0]
    for rows in blocks:
        assert rows.y is not None
        base, seen = base_variance(rows, "observation"), seen + len(rows.index)
        values, errors, error_of_sum = predictive.log_density(
            rows.z, base, (rows.y - rows.offset) / unit, seen, with_se
        )
        total_error += error_of_sum() if with_se else 0.0
        frames.append(pd.DataFrame({"log_density": values - np.log(unit), "se": errors}, rows.index))
    return joined(frames, ["log_density", "se"]), total_error


def log_density(design: Design, models: Models, rows: Rows) -> np.ndarray:
    """The log predictive density of each row's response, over a weighted list of models."""
    frame, _ = _log_densities(design, Predictive(Average(models)), [rows], False)
    return frame["log_density"].to_numpy()


def densities(design: Design, predictive: Predictive, blocks: Iterable[Rows], log: bool, with_se: bool) -> pd.DataFrame:
    frame, _ = _log_densities(design, predictive, blocks, with_se)
    density = np.exp(frame["log_density"])
    return frame if log else pd.DataFrame({"density": density, "se": density * frame["se"].to_numpy()})


def score(design: Design, predictive: Predictive, blocks: Iterable[Rows], with_se: bool) -> tuple[float, float]:
    frame, error = _log_densities(design, predictive, blocks, with_se)
    if frame.empty:
        raise InputError("The new data have no rows to score.")
    return -float(frame["log_density"].mean()), error / len(frame)
