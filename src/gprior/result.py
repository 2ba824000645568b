"""The result of a fit. It is thin: `_inference` computes and `reporting` presents."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pandas as pd

from gprior._design import Design
from gprior._files import PathLike
from gprior._inference import choice, coefficients, draws, events, hyper, inclusion, ols, precision, prediction
from gprior._inference.average import Average
from gprior._inference.diagnostics import Diagnostics
from gprior._inference.marginals import Marginals
from gprior._inference.options import require_choice
from gprior._inference.predictive import Predictive
from gprior._specification import Specification
from gprior.priors import PointPrior
from gprior.search import method
from gprior.search.models import Models
from gprior.search.posterior import Posterior

if TYPE_CHECKING:
    from gprior.reporting import FitPlots, Summary

Model = str | Sequence[str]  # "average", "best", "median", or a list of terms


class Fit:
    """The posterior over models and coefficients. Nothing is computed until it is asked for.

    Sizes, and tuples of terms, count the candidates only: kept terms are in every model. Methods that take
    `new` data also take `weights` and `y` beside them, as a fit from arrays needs; with no new data they use
    the fitted rows. Their `model` is "average", "best", "median", or a list of terms.
    """

    def __init__(
        self, design: Design, specification: Specification, posterior: Posterior, notes: Sequence[str]
    ) -> None:
        self._design, self._specification, self._posterior = design, specification, posterior
        self.notes = list(notes)
        self.n_obs = design.n_obs
        self.response = design.response
        self.prior = str(specification.prior)
        self.model_prior = str(specification.model_prior)
        self.is_exact = posterior.is_exact
        self.method = posterior.method
        self.converged = posterior.converged

    def __repr__(self) -> str:
        state = self.method if self.converged else f"{self.method}, not converged"
        return f"<Fit of {self.response!r}: {self.n_obs:,} rows, {len(self._design.terms):,} terms, {state}>"

    def __reduce__(self) -> tuple[Any, ...]:
        # What was cached along the way stays behind.
        return type(self), (self._design, self._specification, self._posterior, self.notes)

    @property
    def g(self) -> float | None:
        """The value of g, where the prior fixes it or eb-global chose it."""
        problem = self._posterior.problem
        return problem.prior.value(problem.setting) if isinstance(problem.prior, PointPrior) else None

    @property
    def n_models(self) -> int | None:
        """The number of allowed models, rank aside, if they were enumerated."""
        return int(self._posterior.problem.model_count()) if self.is_exact else None

    @property
    def log_evidence(self) -> float:
        """log sum P(M) BF(M)."""
        return self._posterior.log_evidence[0]

    @property
    def log_evidence_se(self) -> float:
        """The Monte Carlo standard error of `log_evidence`; 0 when exact."""
        return self._posterior.log_evidence[1]

    # Terms

    @property
    def pip(self) -> pd.Series:
        """Each term's posterior inclusion probability."""
        return inclusion.by_term(self._design, self._posterior.pip, 1.0, "pip")

    @property
    def pip_se(self) -> pd.Series:
        """The Monte Carlo standard error of `pip`; 0 when exact."""
        return inclusion.by_term(self._design, self._posterior.pip_se, 0.0, "pip_se")

    @property
    def prior_pip(self) -> pd.Series:
        """Each term's prior inclusion probability, among the allowed models."""
        return inclusion.by_term(self._design, self._posterior.before_data.pip, 1.0, "prior_pip")

    @property
    def size_distribution(self) -> pd.Series:
        """The posterior probability of each number of terms."""
        return inclusion.by_size(self._posterior.sizes, "prob")

    @property
    def size_distribution_se(self) -> pd.Series:
        return inclusion.by_size(precision.of_sizes(self._posterior), "prob_se")

    @property
    def prior_size_distribution(self) -> pd.Series:
        """The prior probability of each number of terms, among the allowed models."""
        return inclusion.by_size(self._posterior.before_data.sizes, "prior_prob")

    @property
    def mean_size(self) -> float:
        """The posterior mean number of terms."""
        return float(self._posterior.pip.sum())

    @property
    def mean_size_se(self) -> float:
        return precision.of_mean_size(self._posterior)

    @property
    def prior_mean_size(self) -> float:
        """The prior mean number of terms, among the allowed models."""
        return float(self._posterior.before_data.pip.sum())

    def inclusion(self) -> pd.DataFrame:
        """By term: pip, pip_se, prior_pip, and inclusion_bf, the posterior odds over the prior odds."""
        return inclusion.table(self.pip, self.pip_se, self.prior_pip)

    def joint_inclusion(self, terms: Sequence[str] | None = None, *, with_se: bool = False) -> Any:
        """The probability that both of two terms are included; with a frame of errors, if asked."""
        if not with_se:
            return inclusion.joint(self._design, self._posterior, terms)
        return inclusion.of_pairs(self._design, self._posterior, terms, "joint", with_se)

    def conditional_inclusion(self, terms: Sequence[str] | None = None, *, with_se: bool = False) -> Any:
        """The probability that the row's term is included, given that the column's is."""
        return inclusion.of_pairs(self._design, self._posterior, terms, "conditional", with_se)

    def jointness(
        self, measure: str = "yule-modified", terms: Sequence[str] | None = None, *, with_se: bool = False
    ) -> Any:
        """Whether terms come together or replace each other.

        The measures are "doppelhofer-weeks", "ley-steel", "ley-steel-star", "yule" and "yule-modified".
        """
        require_choice("measure", measure, inclusion.MEASURES)
        return inclusion.of_pairs(self._design, self._posterior, terms, measure, with_se)

    def event_probability(self, event: str, *, with_se: bool = False) -> Any:
        """The probability of a statement such as "A and not (B or `C D`)"; with its error, if asked."""
        found = events.probability(self._design, self._posterior, event)
        return found if with_se else found[0]

    # Coefficients

    def coefficients(
        self, *, conditional: bool = False, standardized: bool = False, with_se: bool = False
    ) -> pd.DataFrame:
        """By column, intercept first: pip, mean and sd.

        Args:
            conditional: Moments given that the column is included.
            standardized: In standard deviations of the response for one of the column.
            with_se: Adds the Monte Carlo errors mean_se and sd_se.
        """
        average = self._predictive.average
        return coefficients.table(self._design, self._posterior, average, conditional, standardized, with_se)

    def covariance(self) -> pd.DataFrame:
        """The posterior covariance of the coefficients."""
        return coefficients.covariance(self._design, self._posterior, self.coefficients()["sd"])

    def intervals(self, level: float = 0.95) -> pd.DataFrame:
        """Equal-tailed intervals that count the mass at zero, P(b > 0 | included), and their errors."""
        return self._marginals.intervals(level)

    def density(self, column: str, points: Any = None) -> pd.Series:
        """A coefficient's posterior density given inclusion, at these values or over its range."""
        return self._marginals.density(column, points)

    def draws(self, count: int = 4000, seed: int | None = None) -> draws.Draws:
        """Joint draws of the model, g, sigma and the coefficients. From an exact fit they are independent."""
        return draws.joint(self._design, self._posterior, count, seed)

    def hyperparameters(self, level: float = 0.95) -> pd.DataFrame:
        """The median, interval and mean of log g, the shrinkage, sigma and the inclusion rate."""
        return hyper.table(self._design, self._posterior, self._predictive.components, level)

    # Models

    def top_models(self, count: int = 10) -> pd.DataFrame:
        """The most probable models: terms, prob (over all models), log_bf (against the null) and r2."""
        best = choice.best(self._posterior, count)
        return choice.describe(self._posterior, best, choice.ranks(best))

    def model_coefficients(self, count: int = 10) -> pd.DataFrame:
        """The posterior means within each of the most probable models."""
        best = choice.best(self._posterior, count)
        return coefficients.by_model(self._design, best, choice.ranks(best))

    def model_probability(self, terms: Sequence[str]) -> float:
        """The posterior probability of the model with just these terms; 0 if it is not allowed."""
        model = choice.named(self._design, self._posterior.problem, [terms])
        return float(self._posterior.probability(model)[0])

    def compare_models(self, models: Mapping[str, Sequence[str]]) -> pd.DataFrame:
        """`top_models`' columns for named models, their Bayes factors against the best, and prob_in_list."""
        return choice.compare(self._design, self._posterior, models)

    def median_model(self) -> tuple[str, ...]:
        """The terms with pip of at least 1/2. If that model is forbidden, the nearest allowed, with a note."""
        return self._median.terms()[0]

    def ols(self, model: Model = "median", cov: str | None = None, cluster: Any = None) -> Any:
        """statsmodels' least-squares results for one model, with the kept terms, weights and effects.

        Args:
            model: "median", "best", or a list of terms.
            cov: "classical", "robust" (HC1), "HC0" to "HC3", or "cluster". By default classical, or
                clustered if `cluster` is given.
            cluster: One or two columns of the data, or a label for each row used.
        """
        return ols.check(self._design, self._one_model(model).terms()[0], cov, cluster)

    # Prediction

    def predict(self, new: Any = None, model: Model = "average") -> pd.Series:
        """The posterior predictive mean."""
        rows = self._design.rows(new)
        return prediction.means(self._design, self._under(model).average, rows)["mean"].rename(self.response)

    def fitted(self, model: Model = "average") -> pd.Series:
        """The predictive mean at the fitted rows."""
        return self.predict(None, model).rename("fitted")

    def residuals(self, model: Model = "average") -> pd.Series:
        """The response less `fitted`."""
        rows = self._design.rows(response=True)
        return prediction.means(self._design, self._under(model).average, rows)["residual"]

    def predict_interval(
        self,
        new: Any = None,
        level: float | None = 0.95,
        kind: str = "observation",
        model: Model = "average",
        *,
        weights: Any = None,
        with_se: bool = False,
    ) -> pd.DataFrame:
        """The predictive mean, sd, lower and upper, for a new "observation" or for its "mean".

        `level=None` gives only the mean and sd, which is faster. `with_se` adds their Monte Carlo errors.
        """
        rows = self._design.rows(new, weights=weights)
        return prediction.intervals(self._design, self._under(model), rows, level, kind, with_se)

    def predict_density(
        self,
        new: Any = None,
        model: Model = "average",
        *,
        y: Any = None,
        weights: Any = None,
        log: bool = False,
        with_se: bool = False,
    ) -> Any:
        """The predictive density at each row's response, or its log; with its error in a frame, if asked."""
        rows = self._design.rows(new, response=True, weights=weights, y=y)
        frame = prediction.densities(self._design, self._under(model), rows, log, with_se)
        return frame if with_se else frame.iloc[:, 0]

    def log_score(
        self, new: Any, model: Model = "average", *, y: Any = None, weights: Any = None, with_se: bool = False
    ) -> Any:
        """Minus the mean log predictive density, so lower is better; with its error, if asked."""
        rows = self._design.rows(new, response=True, weights=weights, y=y)
        found = prediction.score(self._design, self._under(model), rows, with_se)
        return found if with_se else found[0]

    def predict_draws(
        self,
        new: Any = None,
        count: int = 1000,
        seed: int | None = None,
        kind: str = "observation",
        model: Model = "average",
        *,
        weights: Any = None,
    ) -> pd.DataFrame:
        """Draws from the rows' joint predictive distribution, a column each."""
        rows = self._design.rows(new, weights=weights)
        one = None if _is(model, "average") else self._one_model(model)
        return draws.predictions(self._design, self._posterior, one, rows, kind, count, seed)

    # The run

    def diagnostics(self) -> Diagnostics:
        """A sampler's errors, effective sizes, R-hat, acceptance rates and traces."""
        return Diagnostics(self._posterior)

    def resume(
        self,
        tolerance: float | None = None,
        iterations: int | None = None,
        time_limit: float | None = None,
        threads: int | None = None,
    ) -> "Fit":
        """A new fit whose chains went on from these: to a tolerance, or for more iterations."""
        workers = self._posterior.workers
        workers = workers if threads is None else replace(workers, threads=threads)
        posterior = method.resume(self._posterior, tolerance, iterations, time_limit, workers)
        notes = [note for note in self.notes if not note.startswith(choice.MEDIAN_NOTE)]
        return Fit(self._design, self._specification, posterior, notes)

    def save(self, path: PathLike) -> None:
        """Write the fit to one .npz file, for `gprior.load`."""
        from gprior import saving

        saving.save(self, path)

    # Presentation

    def summary(self) -> "Summary":
        """The main results, for printing or for a notebook."""
        from gprior import reporting

        return reporting.summary(self)

    def table(self, kind: str = "coefficients", **options: Any) -> Any:
        """A table to publish, as text, HTML, Markdown, LaTeX, CSV or Excel."""
        from gprior import reporting

        return reporting.table(self, kind, **options)

    @cached_property
    def plot(self) -> "FitPlots":
        from gprior import reporting

        return reporting.FitPlots(self)

    def to_html(self, path: PathLike | None = None, **options: Any) -> str:
        """One self-contained report, also written to `path` if that is given."""
        from gprior import reporting

        return reporting.report(self, path, **options)

    @cached_property
    def _predictive(self) -> Predictive:
        return Predictive(Average(self._posterior))

    @cached_property
    def _marginals(self) -> Marginals:
        return Marginals(self._design, self._posterior, self._predictive)

    @cached_property
    def _median(self) -> Models:
        model, notes = choice.median(self._posterior)
        self.notes += [note for note in notes if note not in self.notes]
        return model

    def _one_model(self, model: Model) -> Models:
        if _is(model, "median"):
            return self._median
        return choice.single(self._design, self._posterior, model)

    def _under(self, model: Model) -> Predictive:
        return self._predictive if _is(model, "average") else Predictive(Average(self._one_model(model)))


def _is(model: Model, name: str) -> bool:
    return isinstance(model, str) and model == name
