"""Which terms are in, and in which models."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, ListedColormap
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from gprior._display.numbers import fixed
from gprior._display.plots.canvas import (
    BLUE,
    GREY,
    ORANGE,
    PALE,
    SKY,
    legend,
    plain,
    prepared,
    probability_axis,
    with_rows,
)  # fmt: skip

MOST_NAMED_ROWS = 120
_MOST_ANNOTATED = 14


def inclusion(frame: pd.DataFrame, ax: Axes | None) -> Axes:
    """Bars of `pip`, with `prior_pip` marked and two `pip_se` either side."""
    ax = with_rows(ax, list(frame.index))
    rows = np.arange(len(frame))
    entries: list = [(ax.barh(rows, frame["pip"], 0.68, color=SKY), "Posterior")]
    (marks,) = ax.plot(frame["prior_pip"], rows, "D", color="black", mfc="white", ms=3.5, mew=0.8, clip_on=False)
    entries.append((marks, "Prior"))
    if frame["pip_se"].any():
        errors = ax.errorbar(frame["pip"], rows, xerr=2 * frame["pip_se"], fmt="none", ecolor="black", lw=1)
        entries.append((errors, "±2 Monte Carlo errors"))
    probability_axis(ax, "Inclusion probability", pad=0)
    legend(ax, entries)
    return ax


def skyline(pip: pd.Series, ax: Axes | None) -> Axes:
    """Too many terms to name: a line for each, with names on the tallest."""
    ax = prepared(ax)
    places, values = np.arange(1, len(pip) + 1), pip.to_numpy()
    ax.vlines(places, 0, values, color=BLUE, linewidth=0.9, rasterized=len(pip) > 2000)
    named: list[int] = []
    for place in np.argsort(-values, kind="stable")[:12]:
        clear = (abs(place - n) > 0.2 * len(pip) or values[n] - values[place] > 0.05 for n in named)
        if values[place] >= 0.05 and all(clear):
            named.append(place)
    labels, look = plain(pip.index[named], 20)
    ax.plot(places[named], values[named], "o", color=BLUE, ms=3)
    for place, label in zip(named, labels, strict=True):
        side, shift = ("right", -3) if place > 0.85 * len(pip) else ("left", 3)
        point = places[place], values[place]
        ax.annotate(label, point, (shift, 1), textcoords="offset points", ha=side, fontsize=8, **look)
    ax.set(ylim=(0, 1.05), xlabel="Term, in the order of the data", ylabel="Posterior inclusion probability")
    return ax


def model_map(signs: pd.DataFrame, probabilities: np.ndarray, ax: Axes | None) -> Axes:
    """`signs`, term by model, holds -1 or 1, 0 for a term that is out, and 2 for one of several columns."""
    ax = with_rows(ax, list(signs.index))
    edges, rows = np.append(0, np.cumsum(probabilities)), np.arange(len(signs) + 1) - 0.5
    colours = {-1: ORANGE, 0: "white", 1: BLUE, 2: PALE}
    shades = ListedColormap(list(colours.values()))
    ax.pcolormesh(edges, rows, signs.to_numpy(), cmap=shades, vmin=-1.5, vmax=2.5, rasterized=True)
    ax.hlines(rows, 0, edges[-1], color="white", linewidth=1.2)
    ax.vlines(edges[1:], rows[0], rows[-1], color="white", lw=np.minimum(30 * probabilities / edges[-1], 0.6))
    ax.set(xlim=(0, edges[-1]), xlabel="Cumulative posterior probability of the models, best first")
    ax.ticklabel_format(axis="x", scilimits=(-4, 4), useMathText=True)
    names = {1: "Positive", -1: "Negative"} | ({2: "In, as several columns"} if (signs == 2).any(axis=None) else {})
    entries = [(Patch(color=colours[sign]), name) for sign, name in names.items()]
    legend(ax, [*entries, (Patch(facecolor="white", edgecolor=GREY, linewidth=0.5), "Left out")], 4)
    return ax


def size(frame: pd.DataFrame, means: dict[str, float], ax: Axes | None) -> Axes:
    """The `prior` and `posterior` probability of each size."""
    ax = prepared(ax)
    # A prior can spread over thousands of sizes that the posterior leaves empty.
    last = max(25, 2 * frame.index[np.argmax(frame["posterior"].cumsum() > 0.999)])
    shown = frame.loc[:last]
    bars = ax.bar(shown.index, shown["posterior"], 0.8, color=SKY)
    marker = "D" if len(shown) <= 70 else ""
    (line,) = ax.plot(shown.index, shown["prior"], color="black", lw=1, marker=marker, mfc="white", ms=3.5, mew=0.8)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    ax.set(xlabel="Number of candidate terms in the model", ylabel="Probability", xlim=(-0.7, len(shown) - 0.3))
    legend(ax, [(bars, f"Posterior, mean {means['posterior']:,.1f}"), (line, f"Prior, mean {means['prior']:,.1f}")])
    return ax


def heat_map(frame: pd.DataFrame, label: str, limits: tuple[float, float], ax: Axes | None) -> Axes:
    """Shades of blue, or orange to blue if the limits straddle zero. A small map also prints its values."""
    columns, look = plain(frame.columns)
    margin = 0.6 + 0.055 * max(map(len, columns))
    small = max(frame.shape) <= _MOST_ANNOTATED
    ax = with_rows(ax, list(frame.index), max(0.3 if small else 0.19, 2.2 / len(frame)), margin)
    low, high = limits
    ramp = LinearSegmentedColormap.from_list("", [ORANGE, "white", BLUE] if low < 0 else ["white", SKY, "#003A5C"])
    values = frame.to_numpy(float)
    ax.set_ylim(len(frame) - 0.5, -0.5)
    edges = [np.arange(count + 1) - 0.5 for count in frame.shape[::-1]]
    shades = np.ma.masked_invalid(np.clip(values, low, high))
    mesh = ax.pcolormesh(*edges, shades, cmap=ramp, vmin=low, vmax=high, edgecolors="white", linewidth=0.4)
    slant = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if len(columns) <= 24 else {"rotation": 90}
    ax.set_xticks(range(len(columns)), columns, fontsize=9 if small else 8, **slant, **look)
    ax.tick_params(axis="x", length=0)
    ax.spines[:].set_visible(False)
    for (row, column), value in np.ndenumerate(values) if small else ():
        if not np.isnan(value):
            text = fixed(value, 2 if abs(value) < 10 else 0).replace("-", "−").replace("inf", "∞")
            ax.text(column, row, text, ha="center", va="center", size=7, color="w" if value > 0.7 * high else "k")
    bar = ax.figure.colorbar(mesh, ax=ax, label=label, aspect=max(20, len(frame)), pad=0.02)
    bar.ax.tick_params(labelsize=9)
    return ax
