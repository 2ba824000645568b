"""Results across priors, and across the splits of a validation."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from gprior._display.plots.canvas import BLUE, GREY, PALE, SERIES, SKY, legend, probability_axis, remark, with_rows

_DECADES = 8  # of Bayes factors that are drawn to scale


def inclusion(pip: pd.DataFrame, supported: np.ndarray, ax: Axes | None) -> Axes:
    """By term, a mark for each prior, and the range over the supported priors."""
    ax = with_rows(ax, list(pip.index), margin=1.3)
    rows, held = np.arange(len(pip)), pip.loc[:, supported]
    ax.grid(axis="y", color=PALE, linewidth=0.4)
    band = ax.hlines(rows, held.min(axis=1), held.max(axis=1), color=SKY, linewidth=7, alpha=0.5)
    entries: dict = {}
    for place, name in enumerate(pip):
        colour, marker, _ = SERIES[place % len(SERIES)]
        if pip.shape[1] > len(SERIES):
            colour, marker = (BLUE, "o") if supported[place] else (GREY, "x")
            name = "A supported prior" if supported[place] else "An unsupported prior"
        entries[name] = ax.plot(pip.iloc[:, place], rows, marker, color=colour, mfc="none", ms=4, mew=0.9)[0]
    probability_axis(ax)
    legend(
        ax,
        [*((marks, name) for name, marks in entries.items()), (band, "Supported range")],
        3 if len(entries) < 3 else 2,
    )
    return ax


def bayes_factors(logs: pd.Series, errors: pd.Series, against: str, within: float, ax: Axes | None) -> Axes:
    """By prior, from natural logs. The band holds the priors within a factor `within` of the best."""
    ax = with_rows(ax, list(logs.index), 0.22)
    rows, decades, spread = np.arange(len(logs)), logs.to_numpy() / np.log(10), errors.to_numpy() / np.log(10)
    best = decades.max()
    off_scale = decades < best - _DECADES
    band = ax.axvspan(best - np.log10(within), best, color=SKY, alpha=0.25, linewidth=0)
    ax.plot(decades[~off_scale], rows[~off_scale], "o", color=BLUE, ms=5)
    ax.hlines(rows[~off_scale], *(decades + [[-2], [2]] * spread)[:, ~off_scale], color=BLUE)
    if off_scale.any():
        ax.plot(np.full(off_scale.sum(), best - _DECADES), rows[off_scale], "<", color=BLUE, mfc="white", ms=5)
    low, high = min(np.maximum(decades, best - _DECADES).min(), best - np.log10(within)) - 0.15, best + 0.15
    powers = np.arange(np.ceil(low), high).astype(int)
    ax.set_xticks(powers, [f"{10.0**p:g}" if abs(p) < 4 else f"$10^{{{p}}}$" for p in powers])
    ax.set_xticks(np.add.outer(np.arange(np.floor(low), high), np.log10(range(2, 10))).ravel(), minor=True)
    ax.set(xlim=(low, high), xlabel=f"Bayes factor against {against}, on a log scale")
    ax.grid(color=PALE, linewidth=0.5)
    legend(ax, [(band, f"Within a factor of {within:g} of the best")])
    remark(ax, "A triangle marks a value beyond the axis." * bool(off_scale.any()))
    return ax


def scores(values: Mapping[str, pd.Series], ax: Axes | None) -> Axes:
    """A box of the scores over the splits, for each name."""
    ax = with_rows(ax, list(values), 0.26, 1.0)
    quantiles = [series.quantile([0, 0.25, 0.5, 0.75, 1]).to_numpy() for series in values.values()]
    entries = _boxes(np.array(quantiles), np.arange(len(values)), 0, 8, ax)
    (means,) = ax.plot([series.mean() for series in values.values()], range(len(values)), "D", ms=4)
    means.set(color="black", markerfacecolor="white", zorder=4)
    ax.set_xlabel("Log predictive score (lower is better)")
    ax.grid(axis="x", color=PALE, linewidth=0.6)
    legend(ax, [*entries, (means, "Mean")], 4)
    return ax


def stability(spreads: Mapping[str, pd.DataFrame], ax: Axes | None) -> Axes:
    """For each prior, a frame by term of the least value, the quartiles and the greatest."""
    terms, count = list(next(iter(spreads.values())).index), len(spreads)
    ax = with_rows(ax, terms, max(0.19, 0.11 * count), 1.3)
    keys = [
        _boxes(frame.to_numpy(), np.arange(len(terms)) + 0.8 * ((place + 0.5) / count - 0.5), place, 4.5, ax)
        for place, frame in enumerate(spreads.values())
    ]
    probability_axis(ax, "Posterior inclusion probability over the splits")
    legend(ax, keys[0] if count == 1 else [(key[0][0], name) for key, name in zip(keys, spreads, strict=True)])
    remark(ax, "Marks are medians, thick lines the middle half, and thin lines the range." * (count > 1))
    return ax


def _boxes(quantiles: np.ndarray, rows: np.ndarray, series: int, thickness: float, ax: Axes) -> list:
    colour, marker, _ = SERIES[series % len(SERIES)]
    least, lower, median, upper, most = quantiles.T
    whiskers = ax.hlines(rows, least, most, color=colour, linewidth=0.8)
    boxes = ax.hlines(rows, lower, upper, color=colour, linewidth=thickness, alpha=0.45)
    (medians,) = ax.plot(median, rows, marker, color=colour, ms=4)
    return [(medians, "Median"), (boxes, "Middle half"), (whiskers, "Range")]
