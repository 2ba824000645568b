"""Coefficients, predictions and residuals."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap

from gprior._display.numbers import bounded
from gprior._display.plots.canvas import BLUE, GREY, PALE, RED, SKY, legend, prepared, remark, set_label, with_rows

_MOST_POINTS = 5000
_SHADES = LinearSegmentedColormap.from_list("rows", ["#CFE6F5", SKY, BLUE])


def intervals(frame: pd.DataFrame, label: str, level: float, ax: Axes | None) -> Axes:
    """By column: the `mean`, from `lower` to `upper`; hollow where `pip` is below a half."""
    ax = with_rows(ax, list(frame.index))
    rows, likely = np.arange(len(frame)), frame["pip"].to_numpy() >= 0.5
    ax.axvline(0, color=GREY, linewidth=0.8)
    ax.grid(axis="x", color=PALE, linewidth=0.6)
    entries: list = []
    for picked, fill, name in ((likely, BLUE, "Mean, PIP ≥ 0.5"), (~likely, "white", "Mean, PIP < 0.5")):
        (marks,) = ax.plot(frame["mean"][picked], rows[picked], "o", color=BLUE, mfc=fill, ms=4.5, zorder=3)
        entries += [(marks, name)] * bool(picked.any())
    lines = ax.hlines(rows, frame["lower"], frame["upper"], color=BLUE, linewidth=1.4)
    ax.set_xlabel(label)
    legend(ax, [*entries, (lines, f"{100 * level:g}% credible interval")])
    return ax


def density(curve: pd.Series, name: str, pip: float, mean: float, ax: Axes | None) -> Axes:
    """The density and mean of a coefficient, given that its term is included."""
    ax = prepared(ax)
    ax.fill_between(curve.index, curve, color=SKY, alpha=0.35, linewidth=0)
    (line,) = ax.plot(curve.index, curve, color=BLUE)
    centre = ax.axvline(mean, color="black", linewidth=1, linestyle="--")
    if curve.index.min() < 0 < curve.index.max():
        ax.axvline(0, color=GREY, linewidth=0.8)
    ax.set(ylabel="Density", ylim=(0, None), xmargin=0)
    ax.ticklabel_format(axis="x", scilimits=(-3, 5), useMathText=True)
    set_label(ax.xaxis, "Coefficient of {}", name)
    legend(ax, [(line, f"Posterior if included (PIP {bounded(pip)})"), (centre, "Mean if included")])
    return ax


def _scatter(x: pd.Series, y: pd.Series, ax: Axes) -> None:
    """Past a few thousand rows, points would hide each other, so they are counted in cells."""
    if len(x) > _MOST_POINTS:
        cells = ax.hexbin(x, y, gridsize=60, mincnt=1, bins="log", cmap=_SHADES, linewidths=0.1, rasterized=True)
        ax.figure.colorbar(cells, ax=ax, label="Rows", format="{x:,.0f}", pad=0.02)
    else:
        few = len(x) < 300
        ax.plot(x, y, "o", color=BLUE, ms=4 if few else 2.5, mew=0, alpha=0.85 if few else 0.4, rasterized=not few)


def predictions(frame: pd.DataFrame, response: str, level: float | None, ax: Axes | None) -> Axes:
    """`observed` against `mean`, with the intervals from `lower` to `upper` if there is a `level`."""
    ax = prepared(ax, 4.4)
    entries: list = []
    if level is not None:
        bars = ax.vlines(frame["mean"], frame["lower"], frame["upper"], color=SKY, linewidth=0.9, alpha=0.7)
        entries.append((bars, f"{100 * level:g}% predictive interval"))
    _scatter(frame["mean"], frame["observed"], ax)
    middle = frame["mean"].mean()
    line = ax.axline((middle, middle), slope=1, color="black", linewidth=1, linestyle="--")
    set_label(ax.xaxis, "Predicted {}", response)
    set_label(ax.yaxis, "Observed {}", response)
    legend(ax, [(line, "Observed = predicted"), *entries])
    return ax


def residuals(fitted: pd.Series, errors: pd.Series, response: str, ax: Axes | None) -> Axes:
    ax = prepared(ax)
    _scatter(fitted, errors, ax)
    ax.axhline(0, color="black", linewidth=1, linestyle="--")
    if (count := min(len(fitted) // 12, 20)) >= 3:
        groups = np.array_split(np.argsort(fitted.to_numpy(), kind="stable"), count)
        x, y = ([values.to_numpy()[rows].mean() for rows in groups] for values in (fitted, errors))
        ax.plot(x, y, color=RED, marker="s", ms=3.5, linewidth=1.4)
        remark(ax, f"Squares are the means of {count} equal groups of rows.")
    set_label(ax.xaxis, "Fitted {}", response)
    ax.set_ylabel("Residual")
    return ax
