"""The plots of each kind of result. Every method takes `ax=None` and returns the Axes."""

from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Any, TypeVar, cast

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from gprior._display.plots import canvas, chains, estimates, priors
from gprior._display.plots import terms as by_term
from gprior._display.plots.canvas import PLOT_SUFFIXES
from gprior._display.table import suffix_of
from gprior._files import PathLike, replacing
from gprior.errors import InputError
from gprior.reporting import _fit_tables, _prior_tables
from gprior.reporting._selection import (
    Terms,
    by_prior_name,
    chosen,
    has_chains,
    leading,
    left_out,
    prior_name,
    require_kind,
    room_for,
    with_role,
)  # fmt: skip
from gprior.reporting._wording import PROVISIONAL

if TYPE_CHECKING:
    from gprior.comparison import Comparison
    from gprior.result import Fit
    from gprior.validation import Validation

Method = TypeVar("Method", bound=Callable[..., Axes])
_MOST_INTERVALS = 400


def _plot(method: Method) -> Method:
    """A plot of a run that did not converge says so itself, since figures travel without their text."""

    @wraps(method)
    def marked(self: "_Plots", *arguments: Any, **options: Any) -> Axes:
        ax = method(self, *arguments, **options)
        canvas.remark(ax, "" if self._result.converged else PROVISIONAL, canvas.RED)
        return ax

    return cast(Method, marked)


class _Plots:
    kinds: tuple[str, ...]  # the methods that need no argument and that suit this result

    def __init__(self, result: Any) -> None:
        self._result = result

    def __repr__(self) -> str:
        return f"<Plots: {', '.join(self.kinds)}>"

    def __call__(self, kind: str | None = None, **options: Any) -> Axes:
        kind = self.kinds[0] if kind is None else kind
        require_kind(kind, type(self).kinds, "plot")
        return getattr(self, kind)(**options)

    def render(self, kind: str, image_format: str, **options: Any) -> bytes:
        """A plot as the bytes of a "png", "pdf" or "svg" file, without pyplot or a display."""
        return canvas.rendered(self(kind, ax=canvas.offscreen(), **options), image_format)

    def save(self, kind: str, path: PathLike, **options: Any) -> None:
        """Write a plot as .png, .pdf or .svg."""
        image = self.render(kind, suffix_of(path, PLOT_SUFFIXES, "a plot")[1:], **options)
        with replacing(path) as scratch:
            scratch.write_bytes(image)


class FitPlots(_Plots):
    kinds: tuple[str, ...] = (
        "inclusion", "models", "size", "coefficients", "density", "jointness", "predictions", "residuals",
        "convergence", "agreement",
    )  # fmt: skip
    _result: "Fit"

    def __init__(self, fit: "Fit") -> None:
        super().__init__(fit)
        self._pip = fit.pip[with_role(fit._design, "candidate")]
        unsuited = {
            ("convergence", "agreement"): not has_chains(fit),
            ("predictions", "residuals"): fit._design._training is None,
            ("jointness",): self._uncertain().size < 2,
            ("inclusion", "models"): self._pip.empty,
            ("density",): not fit.pip.any(),
        }
        barred = {kind for kinds, holds in unsuited.items() if holds for kind in kinds}
        self.kinds = tuple(kind for kind in self.kinds if kind not in barred)

    def _uncertain(self) -> pd.Series:
        """Jointness has no meaning for a term that is always in or always out."""
        return self._pip[self._pip.between(0.005, 0.995)]

    def _shown(self, scores: pd.Series, terms: Terms, top: int | None) -> pd.Index:
        shown = chosen(self._result._design, scores, terms, room_for(len(scores)) if top is None else top)
        if shown.empty:
            raise InputError("There is no term to plot: none is uncertain.")
        return shown

    def _remark(self, ax: Axes, shown: pd.Index) -> Axes:
        canvas.remark(ax, left_out(self._pip, shown.intersection(self._pip.index)))
        return ax

    @_plot
    def inclusion(self, ax: Axes | None = None, *, terms: Terms = None, top: int | None = None) -> Axes:
        """Posterior and prior inclusion probabilities. Over 120 terms are drawn in the order of the data."""
        shown = self._shown(self._pip, terms, top)
        if len(shown) > by_term.MOST_NAMED_ROWS:
            return self._remark(by_term.skyline(self._pip[self._pip.index.isin(shown)], ax), shown)
        return self._remark(by_term.inclusion(self._result.inclusion().loc[shown], ax), shown)

    @_plot
    def models(self, ax: Axes | None = None, *, count: int = 100, terms: Terms = None, top: int | None = None) -> Axes:
        """The `count` best models, each as wide as it is probable, coloured by the signs of its coefficients."""
        fit, shown = self._result, self._shown(self._pip, terms, top)
        means, signs = fit.model_coefficients(count).fillna(0), {}
        for name in shown:
            own = means.reindex(columns=list(fit._design.term(name).columns)).to_numpy()
            # The signs of a factor's columns depend on its base level, so none is shown.
            signs[name] = np.sign(own[:, 0]) if own.shape[1] == 1 else 2 * own.any(axis=1)
        probabilities = fit.top_models(count)["prob"].to_numpy()
        return self._remark(by_term.model_map(pd.DataFrame(signs).T, probabilities, ax), shown)

    @_plot
    def size(self, ax: Axes | None = None) -> Axes:
        """The prior and posterior distributions of the number of terms."""
        means = {"prior": self._result.prior_mean_size, "posterior": self._result.mean_size}
        return by_term.size(_fit_tables.sizes(self._result), means, ax)

    @_plot
    def coefficients(
        self,
        ax: Axes | None = None,
        *,
        level: float = 0.95,
        standardized: bool = True,
        terms: Terms = None,
        top: int | None = None,
    ) -> Axes:
        """Model-averaged means and intervals; by default in standard deviations, so that one axis serves all."""
        fit, design = self._result, self._result._design
        shown = self._shown(fit.pip[with_role(design, "candidate", "forced", "flat")], terms, top)
        columns = [column for name in shown for column in design.term(name).columns]
        most = 70 if terms is None and top is None else by_term.MOST_NAMED_ROWS
        frame = fit.coefficients().join(fit.intervals(level)[["lower", "upper"]]).loc[columns[:most]]
        if standardized:
            units = [design.spread[column] / design.response_spread for column in frame.index]
            frame[["mean", "lower", "upper"]] = frame[["mean", "lower", "upper"]].mul(units, axis=0)
        ax = estimates.intervals(frame, "Standardised coefficient" if standardized else "Coefficient", level, ax)
        canvas.remark(ax, f"Only the first {most} of {len(columns):,} columns are shown." * (len(columns) > most))
        return self._remark(ax, shown)

    @_plot
    def density(self, column: str | None = None, ax: Axes | None = None) -> Axes:
        """A coefficient's density given inclusion; by default the most probable, a factor's levels aside."""
        fit = self._result
        if column is None:
            ranked = leading(self._pip[self._pip > 0] if self._pip.any() else fit.pip)
            column = min((fit._design.term(name).columns for name in ranked), key=lambda own: len(own) > 1)[0]
        curve = fit.density(column)
        row = fit.coefficients(conditional=True).loc[column]
        return estimates.density(curve, column, row["pip"], row["mean"], ax)

    @_plot
    def jointness(self, ax: Axes | None = None, *, measure: str = "yule", terms: Terms = None, top: int = 12) -> Axes:
        """Which uncertain terms enter together, and which stand in for each other."""
        frame = self._result.jointness(measure=measure, terms=list(self._shown(self._uncertain(), terms, top)))
        finite = frame.to_numpy()[np.isfinite(frame.to_numpy())]
        reach = float(np.abs(finite).max(initial=0.1))
        limits = (0.0 if measure.startswith("ley-steel") else -reach, reach)
        half = frame.where(np.tri(len(frame), dtype=bool)).iloc[1:, :-1]
        if half.empty:
            raise InputError("The jointness plot needs at least two terms.")
        return by_term.heat_map(half, f"Jointness ({'Yule’s Q' if measure == 'yule' else measure})", limits, ax)

    @_plot
    def predictions(self, new: Any = None, ax: Axes | None = None, *, level: float | None = 0.95) -> Axes:
        """Observed against predicted: on new data that hold the response, or else on the rows fitted."""
        fit = self._result
        observed = np.concatenate([rows.y for rows in fit._design.rows(new, response=True)])
        level = level if len(observed) <= _MOST_INTERVALS else None
        frame = fit.predict(new).to_frame("mean") if level is None else fit.predict_interval(new, level=level)
        return estimates.predictions(frame.assign(observed=observed), fit.response, level, ax)

    @_plot
    def residuals(self, ax: Axes | None = None) -> Axes:
        """Residuals of the model average against its fitted values."""
        return estimates.residuals(self._result.fitted(), self._result.residuals(), self._result.response, ax)

    @_plot
    def convergence(self, ax: Axes | None = None, *, quantity: str = "size") -> Axes:
        """Each chain's trace of the model's "size" or "log_weight"."""
        labels = {"size": "Number of terms in the model", "log_weight": "Log posterior, up to a constant"}
        require_kind(quantity, labels, "trace of")
        traces = self._result.diagnostics().traces().pivot(index="draw", columns="chain", values=quantity)
        return chains.traces(traces, labels[quantity], ax)

    @_plot
    def agreement(self, ax: Axes | None = None, *, count: int = 100) -> Axes:
        """How often the best models were visited, against their exact odds."""
        frame = self._result.diagnostics().agreement(count)
        return chains.agreement(frame["frequency"], frame["exact"], ax)


class ComparisonPlots(_Plots):
    kinds: tuple[str, ...] = ("inclusion", "grid", "bayes_factors")
    _result: "Comparison"

    def __init__(self, comparison: "Comparison") -> None:
        super().__init__(comparison)
        if comparison.log_evidence.isna().all():
            self.kinds = self.kinds[:-1]

    def _pip(self, terms: Terms, top: int | None) -> tuple[pd.DataFrame, str]:
        design = _prior_tables.design_of(self._result)
        pip = by_prior_name(self._result.pip, axis=1)
        scores = _prior_tables.typical_pip(self._result).loc[with_role(design, "candidate") or pip.index]
        shown = chosen(design, scores, terms, room_for(len(scores)) if top is None else top)
        return pip.loc[shown], left_out(pip.loc[scores.index].max(axis=1), shown.intersection(scores.index))

    @_plot
    def inclusion(self, ax: Axes | None = None, *, terms: Terms = None, top: int | None = None) -> Axes:
        """How far each term's inclusion probability moves across the priors."""
        pip, rest = self._pip(terms, top)
        ax = priors.inclusion(pip, self._result.labels.isin(self._result.supported()), ax)
        canvas.remark(ax, rest)
        return ax

    @_plot
    def grid(self, ax: Axes | None = None, *, terms: Terms = None, top: int | None = None) -> Axes:
        """The inclusion probability of each term under each prior, as shades."""
        pip, rest = self._pip(terms, top)
        ax = by_term.heat_map(pip, "Posterior inclusion probability", (0, 1), ax)
        ax.set_xlabel("Prior")
        canvas.remark(ax, rest)
        return ax

    @_plot
    def bayes_factors(self, ax: Axes | None = None, *, reference: Any = None) -> Axes:
        """The evidence for each prior, against the best or a `reference`, with two Monte Carlo errors."""
        logs = by_prior_name(self._result.log_bayes_factors(reference)).dropna().sort_values(ascending=False)
        if logs.empty:
            raise InputError("None of these priors has a marginal likelihood, so there is no Bayes factor.")
        errors = by_prior_name(self._result.bayes_factors_se(reference) / self._result.bayes_factors(reference))
        against = "the best prior" if reference is None else "the reference prior"
        return priors.bayes_factors(logs, errors[logs.index].fillna(0), against, 10, ax)


class ValidationPlots(_Plots):
    kinds = ("scores", "stability")
    _result: "Validation"

    @_plot
    def scores(self, ax: Axes | None = None) -> Axes:
        """The spread over the splits of the scores of the average and of the best, null and full models."""
        boxes, groups = {}, self._result.scores.groupby("prior", sort=False)
        for label, scores in groups:
            for rival, name in _prior_tables.RIVALS.items():
                if scores[rival].notna().any():
                    boxes[f"{prior_name(label)}: " * (len(groups) > 1) + name] = scores[rival].dropna()
        return priors.scores(boxes, ax)

    @_plot
    def stability(self, ax: Axes | None = None, *, prior: Any = None, top: int | None = None) -> Axes:
        """The spread over the splits of each inclusion probability, under one `prior` or the first four."""
        spreads = _prior_tables.spread(self._result)
        names = list(spreads)[: len(canvas.SERIES)] if prior is None else [prior_name(prior)]
        require_kind(names[0], spreads, "prior")
        medians = pd.concat([spreads[name]["median"] for name in names], axis=1).max(axis=1)
        shown = leading(medians, room_for(len(medians), 70 // len(names), 20) if top is None else top)
        ax = priors.stability({name: spreads[name].loc[shown] for name in names}, ax)
        canvas.remark(ax, left_out(medians, shown, "median"))
        canvas.remark(ax, f"Shown: {len(names)} of the {len(spreads)} priors." * (len(names) < len(spreads)))
        return ax
