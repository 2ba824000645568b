"""Does the result survive another prior? Many priors as one call."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from gprior._design import Design, from_formula
from gprior._files import PathLike
from gprior._inference import coefficients
from gprior._inference.hyper import log_g_quantiles, median_log_g_se
from gprior._specification import Specification
from gprior.api import notes_on, sort_options
from gprior.errors import InputError, did_you_mean, listed
from gprior.priors import DEFAULT_MODEL_PRIOR, Criterion, ModelPrior, as_model_prior, as_prior
from gprior.priors.base import require
from gprior.result import Fit
from gprior.search.method import Search
from gprior.search.together import Together, search_together

if TYPE_CHECKING:
    from gprior.reporting import ComparisonPlots, Summary

# Ley & Steel's sixteen priors, in the order of their Tables 2 to 4.
LEY_STEEL = (
    "benchmark(1)", "benchmark(0.1)", "benchmark(0.01)", "maruyama-george", "bottolo-richardson", "hyper-g(3)",
    "hyper-g(4)", "hyper-g-ric", "hyper-g-uip", "horseshoe", "forte", "hyper-g/n(3)", "horseshoe/n", "zellner-siow",
    "uip", "ric",
)  # fmt: skip
MOST_PRIORS = 256


def compare_priors(
    formula: str, data: Any, priors: Sequence[Any] | None = None, model_prior: Any = DEFAULT_MODEL_PRIOR, **options: Any
) -> "Comparison":
    """Fit under each prior on g, by default Ley & Steel's sixteen, and each model prior if a list is given.

    The other options are those of `bma`.
    """
    for option, instead in {"prior": "Give a list as priors.", "checkpoint": "Use it with bma."}.items():
        if options.get(option) is not None:
            raise InputError(f"compare_priors has no option {option}. {instead}")
    data_options, specification, search = sort_options(options)
    design = from_formula(formula, data, **data_options)
    return compare_design(design, specification, search, priors, model_prior, notes_on(data))


def compare_design(
    design: Design,
    specification: Specification,
    search: Search,
    priors: Sequence[Any] | None = None,
    model_priors: Any = None,
    notes: Sequence[str] = (),
) -> "Comparison":
    model_priors = specification.model_prior if model_priors is None else model_priors
    # A list of numbers is one model prior: a weight for each size.
    crossed = isinstance(model_priors, list | tuple) and (
        not model_priors or any(isinstance(item, str | ModelPrior | dict | list | tuple) for item in model_priors)
    )
    on_g = _labelled(LEY_STEEL if priors is None else priors, as_prior, "priors")
    on_models = _labelled(model_priors if crossed else [model_priors], as_model_prior, "model_prior")
    notes, columns = [*notes, *design.notes], []
    for model_label, model_prior in on_models.items():
        specifications = [replace(specification, prior=prior, model_prior=model_prior) for prior in on_g.values()]
        first = specifications[0].problem(design)
        problems = [each.problem(design, like=first) for each in specifications]
        together = search_together(problems, search)
        for place, (label, each) in enumerate(zip(on_g, specifications, strict=True)):
            each.check_fit(design, together.posteriors[place])
            fit = Fit(design, each, together.posteriors[place], notes)
            columns.append(_Column((model_label, label) if crossed else label, fit, together, place))
    return Comparison(columns, notes)


def _labelled(given: Any, read: Any, option: str) -> dict[Any, Any]:
    items = list(given) if isinstance(given, list | tuple | np.ndarray | pd.Index | pd.Series | range) else [given]
    if not 0 < len(items) <= MOST_PRIORS:
        raise InputError(f"{option} is {'too long' if items else 'empty'}: give from 1 to {MOST_PRIORS} priors.")
    found: dict[Any, Any] = {}
    for item in items:
        prior = read(item)
        label = item if isinstance(item, str | int | float) else str(prior)
        for earlier in (name for name, known in found.items() if known == prior or name == label):
            raise InputError(f"{option} gives a prior twice, as {earlier!r} and {label!r}.")
        found[label] = prior
    return found


@dataclass(frozen=True)
class _Column:
    label: Any
    fit: Fit
    together: Together
    place: int

    @property
    def has_evidence(self) -> bool:
        return self.fit._specification.prior.has_evidence


class Comparison:
    """Fits of the same data under several priors. Frames have a column for each, labelled as given."""

    def __init__(self, columns: list[_Column], notes: Sequence[str]) -> None:
        self._columns = columns
        self.fits = {column.label: column.fit for column in columns}
        first, labels = columns[0].fit, list(self.fits)
        crossed = isinstance(labels[0], tuple)
        self.labels = (
            pd.MultiIndex.from_tuples(labels, names=["model_prior", "prior"])
            if crossed
            else pd.Index(labels, name="prior", dtype=object)
        )
        self.n_obs, self.response = first.n_obs, first._design.response
        self.is_exact = all(fit.is_exact for fit in self.fits.values())
        self.converged = all(fit.converged for fit in self.fits.values())
        self.notes = list(notes)
        if without := dict.fromkeys(str(c.fit._specification.prior) for c in columns if not c.has_evidence):
            self.notes.append(
                f"No Bayes factor is given for {listed(without)}: it is not a prior fixed before the data."
            )

    def __repr__(self) -> str:
        return f"<Comparison of {len(self.fits)} priors for {self.response!r}>"

    def _frame(self, series: list[pd.Series]) -> pd.DataFrame:
        return pd.DataFrame(np.column_stack(series), series[0].index, self.labels)

    def _series(self, values: Any, name: str) -> pd.Series:
        return pd.Series(values, self.labels, dtype=float, name=name)

    @property
    def pip(self) -> pd.DataFrame:
        return self._frame([fit.pip for fit in self.fits.values()])

    @property
    def pip_se(self) -> pd.DataFrame:
        return self._frame([fit.pip_se for fit in self.fits.values()])

    @property
    def mean(self) -> pd.DataFrame:
        """The coefficients' posterior means."""
        design = self._columns[0].fit._design
        means = coefficients.in_data_units(design, np.array([fit._posterior.mean for fit in self.fits.values()]))
        return pd.DataFrame(means.T, coefficients.index(design), self.labels)

    @property
    def sd(self) -> pd.DataFrame:
        """The coefficients' posterior standard deviations. Under enumeration this takes a pass for each prior."""
        return self._frame([fit.coefficients()["sd"] for fit in self.fits.values()])

    @cached_property
    def _errors(self) -> list[pd.DataFrame]:
        return [fit.coefficients(with_se=True) for fit in self.fits.values()]

    @property
    def mean_se(self) -> pd.DataFrame:
        return 0.0 * self.mean.abs() if self.is_exact else self._frame([part["mean_se"] for part in self._errors])

    @property
    def sd_se(self) -> pd.DataFrame:
        return self.mean_se if self.is_exact else self._frame([part["sd_se"] for part in self._errors])

    @property
    def mean_size(self) -> pd.Series:
        return self._series([fit._posterior.pip.sum() for fit in self.fits.values()], "mean_size")

    @property
    def mean_size_se(self) -> pd.Series:
        return self._series([fit.mean_size_se for fit in self.fits.values()], "mean_size_se")

    def _of_g(self, summary: Callable[..., float], name: str) -> pd.Series:
        """A summary of each prior's entry in `Together.samples`, unless it has no g."""
        values = [
            np.nan if isinstance(c.fit._specification.prior, Criterion) else summary(*c.together.samples[c.place])
            for c in self._columns
        ]
        return self._series(values, name)

    @cached_property
    def median_log_g(self) -> pd.Series:
        """The posterior median of log g, from draws of models. The information criteria have no g."""
        return self._of_g(lambda models, _: log_g_quantiles(models, [0.5])[0], "median_log_g")

    @cached_property
    def median_log_g_se(self) -> pd.Series:
        return self._of_g(median_log_g_se, "median_log_g_se")

    @property
    def effective_size(self) -> pd.Series:
        """How many independent draws each column's least accurate inclusion probability is worth."""
        pip, error = self.pip, self.pip_se
        return (pip * (1 - pip) / error**2).where((error > 0) & (pip > 0.01) & (pip < 0.99)).min().fillna(np.inf)

    def _evidence(self, part: int, name: str) -> pd.Series:
        values = [c.together.log_evidence(c.place)[part] if c.has_evidence else np.nan for c in self._columns]
        return self._series(values, name)

    @property
    def log_evidence(self) -> pd.Series:
        return self._evidence(0, "log_evidence")

    @property
    def log_evidence_se(self) -> pd.Series:
        return self._evidence(1, "log_evidence_se")

    def _reference(self, label: Any) -> _Column:
        def same(column: _Column) -> bool:
            specification = column.fit._specification
            if isinstance(column.label, tuple):
                return column.label == label
            return bool(column.label == label or specification.prior == as_prior(label))

        try:
            found = next((column for column in self._columns if column.label == label), None) or next(
                filter(same, self._columns)
            )
        except (StopIteration, InputError):
            hint = did_you_mean(str(label), map(str, self.fits)) or f" They are {listed(self.fits, 20)}."
            raise InputError(f"The reference {label!r} is not among the priors compared.{hint}") from None
        if not found.has_evidence:
            raise InputError(f"{label!r} has no marginal likelihood, so it cannot be the reference.")
        return found

    def _log_ratios(self, reference: Any) -> np.ndarray:
        """By prior: the log Bayes factor against the reference, and its standard error."""
        if reference is None:
            first = next((column for column in self._columns if column.has_evidence), None)
            if first is None:
                return np.full((2, len(self._columns)), np.nan)
            reference = self._columns[int(np.nanargmax(self._log_ratios(first.label)[0]))].label
        base = self._reference(reference)
        ratios = [
            c.together.log_ratio(c.place, base.together, base.place) if c.has_evidence else (np.nan, np.nan)
            for c in self._columns
        ]
        return np.array(ratios).T

    def log_bayes_factors(self, reference: Any = None) -> pd.Series:
        return self._series(self._log_ratios(reference)[0], "log_bayes_factor")

    def bayes_factors(self, reference: Any = None) -> pd.Series:
        """The evidence for each prior over the reference, which by default is the best supported one."""
        with np.errstate(over="ignore"):
            return self._series(np.exp(self._log_ratios(reference)[0]), "bayes_factor")

    def bayes_factors_se(self, reference: Any = None) -> pd.Series:
        errors = self._log_ratios(reference)[1]
        return (self.bayes_factors(reference).where(errors != 0, 0) * errors).rename("bayes_factor_se")

    def supported(self, within: float = 10) -> list[Any]:
        """The priors whose evidence is within this factor of the best; all of them if none has any."""
        require("within", within, low=1)
        factors = self.bayes_factors()
        return list(self.labels[(factors >= 1 / within) | factors.isna().all()])

    def overview(self) -> pd.DataFrame:
        """By prior: the Bayes factor against the best, the posterior mean size and the median of log g."""
        frame = pd.concat([self.bayes_factors(), self.bayes_factors_se(), self.mean_size, self.median_log_g], axis=1)
        return frame.assign(supported=self.labels.isin(self.supported()))

    def verdict(self, threshold: float = 0.5, within: float = 10) -> pd.DataFrame:
        """By term: whether its inclusion probability passes the threshold under all supported priors, none or some."""
        require("threshold", threshold, high=1)
        pip = self.pip.loc[:, self.labels.isin(self.supported(within))]
        lowest, highest = pip.min(axis=1), pip.max(axis=1)
        verdict = np.select([lowest >= threshold, highest < threshold], ["holds", "absent"], "flips")
        return pd.DataFrame({"lowest": lowest, "highest": highest, "verdict": verdict})

    def summary(self) -> "Summary":
        from gprior import reporting

        return reporting.summary(self)

    def table(self, kind: str = "inclusion", **options: Any) -> Any:
        from gprior import reporting

        return reporting.table(self, kind, **options)

    @cached_property
    def plot(self) -> "ComparisonPlots":
        from gprior import reporting

        return reporting.ComparisonPlots(self)

    def to_html(self, path: PathLike | None = None, **options: Any) -> str:
        from gprior import reporting

        return reporting.report(self, path, **options)
