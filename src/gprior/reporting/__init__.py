"""Summaries, tables, plots and reports of a Fit, a Comparison or a Validation."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from gprior._display.document import Summary
from gprior._display.table import TABLE_SUFFIXES, Table
from gprior._display.text import printable
from gprior.reporting._summaries import summary
from gprior.reporting._tables import TABLE_KINDS, side_by_side, table

if TYPE_CHECKING:
    from gprior.reporting._plots import PLOT_SUFFIXES, ComparisonPlots, FitPlots, ValidationPlots
    from gprior.reporting._report import report

__all__ = [
    "PLOT_SUFFIXES",
    "TABLE_KINDS",
    "TABLE_SUFFIXES",
    "ComparisonPlots",
    "FitPlots",
    "Summary",
    "Table",
    "ValidationPlots",
    "printable",
    "report",
    "side_by_side",
    "summary",
    "table",
]


def __getattr__(name: str) -> Any:
    # These load on first use, so that a text summary imports neither matplotlib nor jinja2.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}._{'report' if name == 'report' else 'plots'}"), name)
