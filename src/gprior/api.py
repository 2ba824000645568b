"""Fitting, from a formula or from arrays."""

from collections.abc import Mapping, Sequence
from typing import Any

from gprior._design import Design, from_arrays, from_formula
from gprior._files import PathLike
from gprior._specification import Specification
from gprior.priors import DEFAULT_MODEL_PRIOR, DEFAULT_PRIOR
from gprior.result import Fit
from gprior.search.method import Search
from gprior.search.running import Workers
from gprior.search.settings import Sampler


def bma(
    formula: str,
    data: Any,
    *,
    prior: Any = DEFAULT_PRIOR,
    model_prior: Any = DEFAULT_MODEL_PRIOR,
    keep: str | Sequence[str] | None = None,
    keep_prior: str = "flat",
    groups: Mapping[str, Sequence[str]] | None = None,
    heredity: str | None = "strong",
    exclusive: Sequence[Sequence[str]] | None = None,
    max_size: int | None = None,
    dilution: float = 0.0,
    weights: Any = None,
    absorb: Any = None,
    missing: str = "auto",
    method: str | Sampler = "auto",
    tolerance: float = 0.002,
    seed: int = 0,
    threads: int | None = None,
    executor: Any = None,
    checkpoint: PathLike | None = None,
    progress: bool = True,
) -> Fit:
    """Average over the linear models that a formula's terms allow.

    Args:
        formula: Such as "y ~ ." or "y ~ (a + b + c)**2 + log(d)".
        data: A pandas or polars frame.
        prior: The prior on g: a name such as "uip" or "benchmark(0.01)", a number, or a `gprior.priors` object.
        model_prior: "uniform", "bernoulli(0.5)", "beta-binomial(7)", or a `gprior.priors` object.
        keep: Terms that are in every model.
        keep_prior: "flat" treats kept terms like the intercept; "g" shrinks them like the others.
        groups: Terms that enter and leave together, under a name for each group.
        heredity: Whether an interaction needs all its margins ("strong"), one ("weak") or "none".
        exclusive: Sets of terms, of each of which at most one may enter.
        max_size: The most candidate terms in a model.
        dilution: Multiplies a model's prior by the determinant of its columns' correlations to this power.
        weights: A column of precision weights.
        absorb: Columns whose levels are fixed effects.
        missing: "auto" drops incomplete rows unless they are over a fifth; or "drop", or "raise".
        method: "auto" enumerates up to 2^30 models and samples beyond; or "exact", "gibbs", "mc3", "bas", or
            a `gprior.Gibbs`, `gprior.MC3` or `gprior.BAS` object.
        tolerance: A sampler runs until every inclusion probability's standard error is below this.
        seed: For samplers and draws.
        threads: All cores by default. The results do not depend on it.
        executor: A `concurrent.futures` executor or a Dask client, in place of local threads.
        checkpoint: A file in which an enumeration keeps its work so far, and from which it resumes.
        progress: Whether long runs report on standard error.
    """
    options = dict(locals())
    del options["formula"], options["data"]
    data_options, specification, search = sort_options(options)
    return fit_design(from_formula(formula, data, **data_options), specification, search, notes_on(data))


def bma_xy(X: Any, y: Any, *, names: Sequence[str] | None = None, **options: Any) -> Fit:
    """`bma` for a matrix or frame of regressors and a response. It takes the same options.

    The columns of an array are named by `names`, or else x0, x1 and so on. `weights` may be an array.
    """
    data_options, specification, search = sort_options(options)
    return fit_design(from_arrays(X, y, names=names, **data_options), specification, search, notes_on(X))


def sort_options(options: Mapping[str, Any]) -> tuple[dict[str, Any], Specification, Search]:
    """`bma`'s keywords, with its defaults, as those for the design, the model and the search."""
    defaults = bma.__kwdefaults__ or {}
    for unknown in options.keys() - defaults.keys():
        raise TypeError(f"There is no option {unknown!r}. The options are: {', '.join(defaults)}.")
    given = defaults | dict(options)

    def take(*names: str) -> dict[str, Any]:
        return {name: given[name] for name in names}

    workers = Workers(**take("threads", "executor", "progress"))
    return (
        take("keep", "keep_prior", "groups", "weights", "absorb", "missing"),
        Specification.of(**take("prior", "model_prior", "heredity", "exclusive", "max_size", "dilution")),
        Search(workers=workers, **take("method", "tolerance", "seed", "checkpoint")),
    )


def notes_on(data: Any) -> list[str]:
    """What `read_table` set aside, if the data came from it."""
    attributes = getattr(data, "attrs", None)
    notes = attributes.get("notes") if isinstance(attributes, dict) else None
    return [str(note) for note in notes] if isinstance(notes, list) else []


def fit_design(design: Design, specification: Specification, search: Search, notes: Sequence[str] = ()) -> Fit:
    posterior = search.run(specification.problem(design))
    specification.check_fit(design, posterior)
    return Fit(design, specification, posterior, [*notes, *design.notes])
