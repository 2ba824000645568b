"""Whether the chains agree, with each other and with the exact odds."""

from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import StrMethodFormatter

from gprior._display.plots.canvas import BLUE, SERIES, legend, prepared, remark

_MOST_STEPS = 100


def traces(frame: pd.DataFrame, label: str, ax: Axes | None) -> Axes:
    """A line for each column of a frame by draw, averaged in batches so that the lines can be told apart."""
    ax = prepared(ax, 3.2)
    batch = max(len(frame) // _MOST_STEPS, 1)
    whole = frame.iloc[: len(frame) // batch * batch]
    means = whole.groupby(np.arange(len(whole)) // batch).mean()
    entries = [
        (ax.plot((means.index + 0.5) * batch, means[chain], color=colour, ls=dashes, lw=1)[0], f"Chain {place}")
        for place, (chain, (colour, _, dashes)) in enumerate(zip(means, cycle(SERIES)), 1)
    ]
    ax.set(xlabel="Stored draw", ylabel=label, xmargin=0)
    ax.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    if len(entries) <= len(SERIES):
        legend(ax, entries, 4)
    remark(ax, f"Each point is the mean of {batch:,} draws." * (batch > 1))
    return ax


def agreement(frequency: pd.Series, exact: pd.Series, ax: Axes | None) -> Axes:
    ax = prepared(ax, 4.2)
    ax.plot(exact, frequency, "o", color=BLUE, ms=4, mew=0, alpha=0.8)
    top = 1.05 * max(exact.max(), frequency.max())
    (line,) = ax.plot([0, top], [0, top], color="black", linewidth=1, linestyle="--")
    ax.set(xlim=(0, top), ylim=(0, top), ylabel="Share of the visits to them")
    ax.set_xlabel(f"Exact share of the probability of the {len(exact):,} best visited models")
    legend(ax, [(line, "Perfect agreement")])
    return ax
