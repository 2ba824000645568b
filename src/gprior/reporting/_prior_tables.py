"""The tables that set priors against each other: those of a comparison and of a validation."""

from dataclasses import replace
from typing import TYPE_CHECKING

import pandas as pd

from gprior._design import Design
from gprior._display.grid import Column
from gprior._display.table import Table
from gprior.reporting import _fit_tables
from gprior.reporting._selection import Terms, by_prior_name, chosen, leading, left_out, prior_name

if TYPE_CHECKING:
    from gprior.comparison import Comparison
    from gprior.validation import Validation

RIVALS = {"average": "Average", "best": "Best", "null": "Null", "full": "Full"}
_MOST_HEADING_CHARACTERS = 64


def design_of(comparison: "Comparison") -> Design:
    return next(iter(comparison.fits.values()))._design


def typical_pip(comparison: "Comparison") -> pd.Series:
    """By which terms are ranked: the mean over the supported priors."""
    return comparison.pip.loc[:, comparison.labels.isin(comparison.supported())].mean(axis=1)


def overview(comparison: "Comparison") -> Table:
    frame = by_prior_name(comparison.overview())
    columns = {
        "bayes_factor": Column("Bayes factor"),
        "bayes_factor_se": Column("MC error", digits=2),
        "mean_size": Column("Mean size", "fixed", 2),
        "median_log_g": Column("Median log g", "fixed", 2),
        "supported": Column("Supported", "text"),
    }
    if comparison.is_exact:
        del columns["bayes_factor_se"]
    note = (
        "Bayes factors are against the prior with the highest evidence; one of at least 0.1 counts as supported. "
        "Mean size is the posterior mean number of candidate terms."
    )
    return Table("The priors compared", frame[list(columns)], list(columns.values()), [note])


def inclusion(
    comparison: "Comparison",
    *,
    terms: Terms = None,
    top: int | None = None,
    sort: bool = True,
    percent: bool = False,
) -> Table:
    pip = by_prior_name(comparison.pip, axis=1)
    shown = chosen(design_of(comparison), typical_pip(comparison), terms, top, sort)
    headings, key = list(pip.columns), ""
    if len(" ".join(headings)) > _MOST_HEADING_CHARACTERS:
        key = "Priors: " + "; ".join(f"({place}) {name}" for place, name in enumerate(headings, 1)) + "."
        headings = [str(place) for place in range(1, len(headings) + 1)]
    columns = [Column(heading, "percent" if percent else "fixed", 2) for heading in headings]
    error = f"The largest Monte Carlo standard error is {comparison.pip_se.max(axis=None):.4f}."
    notes = [key, "" if comparison.is_exact else error, left_out(pip.max(axis=1), shown)]
    return Table(f"Inclusion probability under each prior{', in percent' * percent}", pip.loc[shown], columns, notes)


def verdict(comparison: "Comparison", *, threshold: float = 0.5, within: float = 10, top: int | None = None) -> Table:
    frame = comparison.verdict(threshold, within)
    shown = leading(frame["lowest"] + frame["highest"], top)
    group = "Inclusion probability"
    columns = [Column(name, "probability", group=group) for name in ("Lowest", "Highest")]
    notes = [
        f"Over the priors whose evidence is within a factor of {within:g} of the best. A term holds if it reaches "
        f"{threshold:g} under all of them, is absent if under none, and otherwise flips.",
        left_out(frame["highest"], shown),
    ]
    return Table("Which terms depend on the prior", frame.loc[shown], [*columns, Column("Verdict", "text")], notes)


def coefficients(comparison: "Comparison", *, top: int | None = None, sort: bool = True) -> Table:
    fits = {prior_name(label): fit for label, fit in comparison.fits.items()}
    return replace(_fit_tables.side_by_side(fits, top=top, sort=sort), title="Coefficients under each prior")


def scores(validation: "Validation") -> Table:
    frame = by_prior_name(validation.overview())
    columns = [Column(name, "fixed", group="Mean score") for name in RIVALS.values()]
    columns += [Column(name, "percent", group="Splits won (%)") for name in RIVALS.values()]
    note = (
        "A score is minus the mean log predictive density of the held-out rows, so lower is better. Average is "
        "the model average; Best the most probable model; Null has no candidate term and Full has them all."
    )
    keys = [*RIVALS, *(f"{rival}_wins" for rival in RIVALS)]
    return Table("Log predictive scores", frame[keys], columns, [note])


def spread(validation: "Validation") -> dict[str, pd.DataFrame]:
    """By the name of the prior, the quantiles of each term's inclusion probability."""
    groups = validation.stability().groupby("prior", sort=False)
    return {prior_name(label): frame.droplevel("prior") for label, frame in groups}


def stability(validation: "Validation", *, top: int | None = None, sort: bool = True) -> Table:
    headings = {"min": "Min", "median": "Median", "max": "Max"}
    frame = pd.concat({name: part[list(headings)] for name, part in spread(validation).items()}, axis=1)
    medians = frame.xs("median", axis=1, level=1).max(axis=1)
    shown = leading(medians, top, sort)
    columns = [Column(headings[key], "fixed", 2, group=name) for name, key in frame]
    notes = [left_out(medians, shown, "median")]
    return Table("Inclusion probabilities over the splits", frame.loc[shown], columns, notes)
