"""The tables of a fit."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from gprior._display.grid import Column
from gprior._display.table import Table
from gprior._display.text import counted, joined
from gprior.errors import InputError
from gprior.reporting import _wording as wording
from gprior.reporting._selection import Terms, chosen, family, leading, left_out, with_role

if TYPE_CHECKING:
    from gprior.result import Fit

_PIP = "PIP is the posterior inclusion probability."
_MOMENTS = "Means and standard deviations average over all models, with zero where a term is left out."
_INCLUSION = ["pip", "pip_se", "prior_pip", "inclusion_bf"]
_COLUMNS = {
    "pip": Column("PIP", "probability"),
    "pip_se": Column("MC error", "error", 4),
    "prior_pip": Column("Prior", "probability"),
    "inclusion_bf": Column("Bayes factor", "ratio"),
    "mean": Column("Mean", error="sd"),
    "sd": Column("SD"),
    "lower": Column("Lower", error="sd"),
    "upper": Column("Upper", error="sd"),
    "prob_positive": Column("P(positive)", "probability"),
}


def term_rows(fit: "Fit", terms: pd.Index, most_columns: int | None = None) -> list[tuple[str, str]]:
    """(term, column) for each row. A term's own row has no column, unless it is one column of that name."""
    intercept = fit._design.intercept_name
    rows = [(intercept, intercept)]
    for name in terms:
        columns = fit._design.term(name).columns
        rows += [(name, "")] * (columns != (name,)) + [(name, column) for column in columns[:most_columns]]
    return rows


def laid_out(rows: list[tuple[str, str]], by_term: pd.DataFrame, by_column: pd.DataFrame) -> pd.DataFrame:
    own = [term if column in ("", term) else None for term, column in rows]
    parts = by_term.reindex(own), by_column.reindex([column or None for _, column in rows])
    frame = pd.concat([part.reset_index(drop=True) for part in parts], axis=1)
    return frame.set_axis(pd.Index([column or term for term, column in rows], name="term"))


def nesting(rows: list[tuple[str, str]]) -> list[bool]:
    return [column not in ("", term) for term, column in rows]


def _inclusion(fit: "Fit") -> tuple[pd.DataFrame, dict[str, Column], str]:
    """The columns about inclusion, how to show them, and their legend."""
    frame, columns = fit.inclusion()[_INCLUSION], dict(_COLUMNS)
    legend = "Prior is that before the data, and the Bayes factor is the ratio of posterior to prior odds."
    if 0 < frame["prior_pip"].median() < 0.01:
        columns["prior_pip"] = Column("Prior", digits=2)
    if fit.is_exact:
        return frame.drop(columns="pip_se"), columns, legend
    columns["inclusion_bf"] = replace(columns["inclusion_bf"], limit=1e3)
    return frame, columns, f"MC error is its Monte Carlo standard error. {legend}"


def _kept(fit: "Fit") -> str:
    kept = with_role(fit._design, "flat", "forced")
    return f"Kept in every model: {joined(kept)}." if kept else ""


def inclusion(fit: "Fit", *, terms: Terms = None, top: int | None = None, sort: bool = True) -> Table:
    frame, columns, legend = _inclusion(fit)
    shown = chosen(fit._design, fit.pip, terms, top, sort)
    notes = [f"{_PIP} {legend}", _kept(fit), left_out(fit.pip, shown)]
    return Table("Inclusion probabilities", frame.loc[shown], [columns[key] for key in frame], notes)


def coefficients(
    fit: "Fit",
    *,
    terms: Terms = None,
    top: int | None = None,
    sort: bool = True,
    conditional: bool = False,
    standardized: bool = False,
) -> Table:
    shown = chosen(fit._design, fit.pip, terms, top, sort)
    moments = fit.coefficients(conditional=conditional, standardized=standardized)[["mean", "sd"]]
    rows = term_rows(fit, shown)
    frame = laid_out(rows, fit.pip.to_frame(), moments)
    legend = "Means and standard deviations are given that the term is included." if conditional else _MOMENTS
    title = f"{'Standardised coefficients' if standardized else 'Coefficients'} for {fit.response}"
    notes = [f"{_PIP} {legend} {basis(fit)}", _kept(fit), left_out(fit.pip, shown)]
    return Table(title, frame, [_COLUMNS[key] for key in frame], notes, nesting(rows))


def intervals(
    fit: "Fit", *, level: float = 0.95, terms: Terms = None, top: int | None = None, sort: bool = True
) -> Table:
    shown = chosen(fit._design, fit.pip, terms, top, sort)
    limits = fit.intervals(level)[["lower", "upper", "prob_positive"]]
    rows = term_rows(fit, shown)
    frame = laid_out(rows, fit.pip.to_frame(), fit.coefficients()[["mean", "sd"]].join(limits))
    group = f"{100 * level:g}% credible interval"
    columns = [replace(_COLUMNS[key], group=group * (key in ("lower", "upper"))) for key in frame]
    legend = (
        f"{_PIP} {_MOMENTS} So do the equal-tailed intervals, which can therefore end at zero. P(positive) is "
        f"the probability of a positive coefficient, given that the term is included. {basis(fit)}"
    )
    notes = [legend, _kept(fit), left_out(fit.pip, shown)]
    return Table(f"Coefficients for {fit.response}", frame, columns, notes, nesting(rows))


def main(fit: "Fit", top: int | None, most_columns: int) -> Table:
    """The summary's table: inclusion and moments together, with nothing that needs draws."""
    by_term, columns, legend = _inclusion(fit)
    shown = leading(fit.pip, top)
    rows = term_rows(fit, shown, most_columns)
    frame = laid_out(rows, by_term, fit.coefficients()[["mean", "sd"]])
    cut = [name for name in shown if len(fit._design.term(name).columns) > most_columns]
    notes = [
        f"{_PIP} {legend} {_MOMENTS}",
        left_out(fit.pip, shown),
        f"Only the first {most_columns} columns are shown of {joined(cut)}." * bool(cut),
    ]
    return Table("Terms and coefficients", frame, [columns[key] for key in frame], notes, nesting(rows))


def basis(fit: "Fit") -> str:
    return f"n = {wording.observations(fit)}; prior on g: {fit.prior}; model prior: {fit.model_prior}."


def models(fit: "Fit", *, top: int = 10, most_terms: int | None = None) -> Table:
    best, pip = fit.top_models(top), fit.pip

    def named(terms: tuple[str, ...]) -> str:
        names = sorted(terms, key=lambda name: -pip[name])
        rest = len(names[most_terms:]) if most_terms else 0
        return (", ".join(names[:most_terms]) or "(none)") + f" and {rest:,} more" * bool(rest)

    frame = best[["prob", "log_bf", "r2"]].assign(size=best["terms"].map(len), terms=best["terms"].map(named))
    columns = [
        Column("Probability"),
        Column("Log BF", "fixed", 2),
        Column("R-squared", "fixed"),
        Column("Size", "fixed", 0),
        Column("Terms", "text"),
    ]
    note = "Log BF is the log Bayes factor against the model with no candidate term."
    title = "The most probable models" + ("" if fit.is_exact else " found")
    return Table(title, frame.set_axis(pd.RangeIndex(1, len(frame) + 1, name="rank")), columns, [note])


def sizes(fit: "Fit") -> pd.DataFrame:
    both = {"prior": fit.prior_size_distribution, "posterior": fit.size_distribution}
    return pd.DataFrame(both).rename_axis("size").fillna(0)


def size(fit: "Fit") -> Table:
    frame = sizes(fit)
    shown = frame.loc[: frame.index[frame["posterior"] >= 5e-5].max()]
    columns = [Column(name, "probability", 4) for name in ("Prior", "Posterior")]
    notes = [
        f"The mean size is {wording.size(fit.prior_mean_size)} before the data and {fit.mean_size:.2f} after.",
        "Each larger size has a posterior probability below 0.0001." * (len(shown) < len(frame)),
    ]
    return Table("The number of candidate terms in the model", shown, columns, notes)


def joint(fit: "Fit", *, terms: Terms = None, top: int = 10) -> Table:
    shown = chosen(fit._design, fit.pip[with_role(fit._design, "candidate")], terms, top)
    frame = fit.joint_inclusion(list(shown)).rename_axis("term")
    note = "Each cell is the posterior probability that both terms are included; the diagonal is the PIP."
    return Table("Joint inclusion", frame, [Column(name, "probability", 2) for name in frame], [note])


def hyperparameters(fit: "Fit", *, level: float = 0.95) -> Table:
    names = {
        "log_g": "log g",
        "shrinkage": "Shrinkage, g / (1 + g)",
        "sigma": "Error standard deviation",
        "inclusion_rate": "Inclusion rate",
    }
    frame = fit.hyperparameters(level)[["median", "lower", "upper"]].dropna(how="all")
    group = f"{100 * level:g}% credible interval"
    columns = [Column("Median"), Column("Lower", group=group), Column("Upper", group=group)]
    return Table("Hyperparameters", frame.rename(index=names).rename_axis("parameter"), columns)


def diagnostics(fit: "Fit", *, top: int | None = None) -> Table:
    frame = fit.diagnostics().terms[["pip", "pip_se", "ess", "rhat"]].rename_axis("term")
    shown = leading(frame["pip_se"], top)
    columns = [_COLUMNS["pip"], _COLUMNS["pip_se"], Column("Effective draws", "fixed", 0), Column("R-hat", "fixed")]
    notes = [
        f"{_PIP} MC error is its Monte Carlo standard error. A split R-hat near 1 means that the chains agree.",
        f"Shown: the {len(shown):,} least accurate of {counted(len(frame), 'term')}." * (len(shown) < len(frame)),
    ]
    return Table("Accuracy of the inclusion probabilities", frame.loc[shown].replace(np.inf, np.nan), columns, notes)


def side_by_side(fits: Mapping[Any, "Fit"], *, top: int | None = None, sort: bool = True) -> Table:
    """Each fit's inclusion probabilities and coefficients under its label, with blanks for terms it lacks."""
    if not isinstance(fits, Mapping) or not fits or any(family(fit) != "fit" for fit in fits.values()):
        raise InputError("side_by_side takes fits by label, such as {'Baseline': one, 'Weighted': other}.")
    if len(set(map(str, fits))) < len(fits):
        raise InputError("Two of the fits' labels would print alike.")
    highest = pd.concat([fit.pip for fit in fits.values()], axis=1).max(axis=1)
    shown = leading(highest, top, sort)
    place = {name: rank for rank, name in enumerate(shown)}
    own_rows = [term_rows(fit, shown.intersection(fit.pip.index)) for fit in fits.values()]
    # A term can be one column in one fit and a factor in another; its own row then serves both.
    merged = dict.fromkeys(row for rows in own_rows for row in rows)
    rows = [(term, column) for term, column in merged if column or (term, term) not in merged]
    rows.sort(key=lambda row: (place.get(row[0], -1), row[1] not in ("", row[0])))
    parts = {}
    for (label, fit), own in zip(fits.items(), map(set, own_rows), strict=True):
        part = laid_out(rows, fit.pip.to_frame(), fit.coefficients()[["mean", "sd"]])
        part.loc[[row not in own for row in rows], ["mean", "sd"]] = np.nan
        parts[str(label)] = part.reset_index(drop=True)
    frame = pd.concat(parts, axis=1).set_axis(part.index)
    columns = [
        replace(_COLUMNS[key], group=label, error=(label, "sd") if key == "mean" else None) for label, key in frame
    ]
    notes = [
        f"{label}: response {fit.response}; {basis(fit)}" + ("" if fit.converged else f" {wording.PROVISIONAL}")
        for label, fit in fits.items()
    ]
    notes = [f"{_PIP} {_MOMENTS}", *notes, left_out(highest, shown)]
    return Table("Model-averaged estimates", frame, columns, notes, nesting(rows))
