"""Out-of-sample scores, and how far inclusion probabilities move between subsamples (Ley & Steel, Section 8)."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from gprior._design import Design, Rows, from_formula
from gprior._inference.prediction import log_density
from gprior._specification import Specification
from gprior.api import notes_on, sort_options
from gprior.comparison import _labelled, compare_design
from gprior.errors import InputError
from gprior.priors import DEFAULT_PRIOR, as_prior
from gprior.priors.base import require
from gprior.result import Fit
from gprior.search.method import Search
from gprior.search.models import Models
from gprior.search.posterior import DRAWS
from gprior.search.running import ALONE, Progress
from gprior.search.settings import require_count

if TYPE_CHECKING:
    from gprior.reporting import Summary, ValidationPlots

_RIVALS = ["average", "best", "null", "full"]


def validate(
    formula: str,
    data: Any,
    priors: Any = None,
    *,
    splits: int = 50,
    test_size: float = 0.15,
    folds: int | None = None,
    tolerance: float = 0.01,
    **options: Any,
) -> "Validation":
    """Fit on part of the rows and score the predictions of the rest, many times over.

    Args:
        priors: A list of priors on g, which all meet the same splits. By default, `bma`'s prior.
        splits: The number of random splits.
        test_size: The rows that each holds out: a share, rounded down, or a count.
        folds: Cross-validation in this many folds, in place of `splits` and `test_size`.
        tolerance: For each split that is sampled.
        options: Those of `bma`. `threads` and `executor` spread the splits, and `seed` draws them.
    """
    if priors is not None and "prior" in options:
        raise InputError("Give priors or prior, not both.")
    if options.get("checkpoint") is not None:
        raise InputError("checkpoint is for one enumeration, and cannot serve the many fits of validate.")
    if isinstance(given := options.get("model_prior"), list | tuple) and any(isinstance(x, str) for x in given):
        raise InputError("validate takes one model prior. Calls with the same seed meet the same splits.")
    data_options, specification, search = sort_options({**options, "tolerance": tolerance})
    priors = [options.get("prior", DEFAULT_PRIOR)] if priors is None else priors
    _labelled(priors, as_prior, "priors")  # so that no split is blamed for a bad list
    design = from_formula(formula, data, **data_options)
    plan = _Splits.of(design.n_obs, splits, test_size, folds, search.seed)
    job = _Job(design, specification, replace(search, workers=ALONE), priors, plan)
    outcomes: list[_Outcome] = []
    with Progress(search.workers.progress) as progress:
        for outcome in search.workers.map(job.run, ((split,) for split in range(plan.count))):
            outcomes.append(outcome)
            progress.show(f"{len(outcomes):,} of {plan.count:,} splits", len(outcomes) / plan.count)
    return Validation(design, plan, outcomes, notes_on(data))


class Validation:
    """Frames by (prior, split). A score is minus the mean log predictive density, so lower is better."""

    def __init__(self, design: Design, plan: "_Splits", outcomes: Sequence["_Outcome"], notes: Sequence[str]) -> None:
        if not any(outcome.scored for outcome in outcomes):
            raise InputError("No held-out row can be scored: each has a level that the other rows lack.")
        self._plan = plan
        self.response, self.n_obs, self.n_splits = design.response, design.n_obs, plan.count
        self.labels = outcomes[0].labels
        self.converged = all(outcome.converged for outcome in outcomes)
        self.notes = [*notes, *design.notes, *_notes(design, outcomes)]
        priors = pd.Index(self.labels, dtype=object, tupleize_cols=False)
        codes = np.divmod(np.arange(len(priors) * plan.count), plan.count)
        index = pd.MultiIndex([priors, range(plan.count)], codes, names=["prior", "split"])

        def frame(part: str, columns: Any) -> pd.DataFrame:
            values = np.stack([getattr(outcome, part) for outcome in outcomes], axis=1)
            return pd.DataFrame(values.reshape(len(index), -1), index, columns)

        self.scores = frame("scores", _RIVALS)
        self.pip = frame("pip", pd.Index([term.name for term in design.terms], name="term"))
        self.details = frame("details", ["mean_size", "median_log_g", "models_visited"])

    def __repr__(self) -> str:
        return f"<Validation of {self.response!r}: {self.n_splits} splits, {len(self.labels)} priors>"

    def held_out(self, split: int) -> np.ndarray:
        """The positions, among the rows used, of those that a split holds out."""
        require_count("split", split, 0, self.n_splits - 1)
        return self._plan.held_out(split)

    def overview(self) -> pd.DataFrame:
        """By prior: each mean score, and the share of the splits in which it is lowest. Ties share a win."""
        scores = self.scores.dropna(how="all")
        lowest = scores.le(scores.min(axis=1) + 1e-10, axis=0)
        wins = lowest.div(lowest.sum(axis=1), axis=0).add_suffix("_wins")
        by_prior = scores.join(wins).groupby("prior", sort=False)
        # A mean over only some of the splits could not be compared with the others.
        return by_prior.mean().where(by_prior.count().eq(by_prior.size(), axis=0))

    def stability(self) -> pd.DataFrame:
        """By (prior, term): the inclusion probability's extremes and quartiles over the splits."""
        pip = self.pip.to_numpy().reshape(len(self.labels), self.n_splits, -1)
        quantiles = np.quantile(pip, [0, 0.25, 0.5, 0.75, 1], axis=1).reshape(5, -1).T
        codes = np.divmod(np.arange(len(quantiles)), pip.shape[2])
        index = pd.MultiIndex([self.pip.index.levels[0], self.pip.columns], codes, names=["prior", "term"])
        return pd.DataFrame(quantiles, index, ["min", "q25", "median", "q75", "max"])

    def summary(self) -> "Summary":
        """The main results, for printing or for a notebook."""
        from gprior import reporting

        return reporting.summary(self)

    def table(self, kind: str = "overview", **options: Any) -> Any:
        """A table to publish, as text, HTML, Markdown, LaTeX, CSV or Excel."""
        from gprior import reporting

        return reporting.table(self, kind, **options)

    @cached_property
    def plot(self) -> "ValidationPlots":
        from gprior import reporting

        return reporting.ValidationPlots(self)


@dataclass(frozen=True)
class _Splits:
    n: int
    count: int
    size: int | None  # None for folds
    seed: int

    @classmethod
    def of(cls, n: int, splits: int, test_size: float, folds: int | None, seed: int) -> "_Splits":
        if folds is not None:
            require_count("folds", folds, 2, n)
            return cls(n, int(folds), None, seed)
        require_count("splits", splits, 1)
        if isinstance(test_size, Integral):
            require_count("test_size, as a count of rows,", test_size, 1, n - 1)
            return cls(n, int(splits), int(test_size), seed)
        require("test_size, as a share of the rows,", test_size, high=1)
        if not (size := int(test_size * n + 1e-9)):
            raise InputError(f"test_size={test_size:g} holds out none of the {n:,} rows.")
        return cls(n, int(splits), size, seed)

    def held_out(self, split: int) -> np.ndarray:
        if self.size is None:
            return np.sort(np.random.default_rng([self.seed, 2]).permutation(self.n)[split :: self.count])
        return np.sort(np.random.default_rng([self.seed, 2, split]).choice(self.n, self.size, replace=False))


class _Outcome(NamedTuple):
    """One split's results, with a row for each prior."""

    labels: list[Any]
    scores: np.ndarray
    pip: np.ndarray
    details: np.ndarray
    held_out: int
    scored: int
    converged: bool
    notes: list[str]


@dataclass(frozen=True)
class _Job:
    design: Design
    specification: Specification
    search: Search
    priors: Any
    plan: _Splits

    def run(self, split: int) -> _Outcome:
        test = self.plan.held_out(split)
        try:
            design, rows = _split(self.design, test)
            comparison = compare_design(design, self.specification, self.search, self.priors)
        except InputError as error:
            raise InputError(
                f"Split {split}, which holds out {test.size:,} of {self.plan.n:,} rows, cannot be fitted. {error}"
            ) from error
        fits = list(comparison.fits.values())
        # A sampler answers Ctrl-C by returning early, and the other splits must not then go on.
        if any(getattr(fit._posterior, "stopped", "") == "Ctrl-C" for fit in fits):
            raise KeyboardInterrupt
        return _Outcome(
            list(comparison.fits),
            np.array([_scores(fit, rows, self.search.tolerance) for fit in fits]),
            np.array([fit.pip for fit in fits]),
            np.column_stack([comparison.mean_size, comparison.median_log_g, list(map(_models_visited, fits))]),
            test.size,
            sum(len(block.index) for block in rows),
            all(fit.converged for fit in fits),
            [*design.notes, *_why_no_full_model(fits[0])],
        )


def _split(design: Design, test: np.ndarray) -> tuple[Design, list[Rows]]:
    """`Design.split`, less the held-out rows that the other rows give no means to predict."""
    try:
        return design.split(test)
    except InputError:
        training, held_out = design._used(), np.isin(np.arange(design.n_obs), test)
        part = Design.fit(design._plan, training.subset(~held_out))
    # Absorbed effects can have very many rare levels, too many to find by halving.
    known = held_out.copy()
    for name in design._plan.layout.effects:
        levels = pd.Series(design.training_column(name))
        known &= levels.isin(levels[~held_out]).to_numpy()
    pending, rows = list(training.subset(known).blocks()), []
    while pending:
        block = pending.pop()
        try:
            rows += list(part._rows([block], response=True))
        except InputError:
            pending += block.pieces((len(block) + 1) // 2) if len(block) > 1 else []
    return part, rows


def _ends(fit: Fit) -> tuple[Models, Models]:
    """The null and the full model."""
    problem = fit._posterior.problem
    return Models.named(problem, [[]]), Models.named(problem, [range(len(problem.space))])


def _why_no_full_model(fit: Fit) -> list[str]:
    problem = fit._posterior.problem
    if problem.saturated:
        return ["The full model has no score, as it has too many columns for the rows fitted."]
    return [] if _ends(fit)[1].full_rank[0] else ["The full model has no score, as its columns are collinear."]


def _scores(fit: Fit, rows: list[Rows], tolerance: float) -> list[float]:
    def score(models: Models) -> float:
        return -np.concatenate([log_density(fit._design, models, block) for block in rows]).mean()

    if not rows:
        return [np.nan] * len(_RIVALS)
    posterior, (null, full) = fit._posterior, _ends(fit)
    # Chains shared by many priors hold far more models than one of them needs for this tolerance.
    enough = max(DRAWS, int(2 / tolerance**2))
    average = posterior.sample if len(posterior.sample) <= enough else posterior.draws(enough).distinct
    rivals = average, posterior.best(1), null
    return [*map(score, rivals), np.nan if _why_no_full_model(fit) else score(full)]


def _models_visited(fit: Fit) -> int:
    """The priors share their chains, whose visits cannot tell them apart; equally many draws from each can."""
    return len(fit._posterior.draws().distinct)


def _notes(design: Design, outcomes: Sequence[_Outcome]) -> list[str]:
    counts = Counter(note for outcome in outcomes for note in outcome.notes if note not in design.notes)
    notes = [f"In {count:,} of {len(outcomes):,} splits: {note}" for note, count in counts.most_common()]
    held_out = sum(outcome.held_out for outcome in outcomes)
    if lost := held_out - sum(outcome.scored for outcome in outcomes):
        notes.append(
            f"{lost:,} of {held_out:,} held-out rows are in no score, as the rows fitted lack their level of a "
            "factor or absorbed effect."
        )
    if short := sum(not outcome.converged for outcome in outcomes):
        notes.append(f"In {short:,} of {len(outcomes):,} splits the sampler stopped short of its tolerance.")
    return notes
