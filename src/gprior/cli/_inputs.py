"""From the typed options to the library's arguments."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from gprior import datasets
from gprior.cli._cluster import connected
from gprior.cli._names import Speller, split, split_all
from gprior.cli._options import EXAMPLE, Effort, Method, Model, Reading
from gprior.errors import InputError, listed

if TYPE_CHECKING:
    from gprior.result import Fit

_AS_TYPED = ("keep_prior", "heredity", "max_size", "dilution", "missing")


def _given(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def read_data(file: str, reading: Reading) -> Any:
    """A frame, or a large Parquet file to be read in blocks."""
    from gprior.io import match_name, open_table

    options = _given(asdict(reading))
    if file.startswith(EXAMPLE):
        if options:
            raise InputError(f"--{next(iter(options)).replace('_', '-')} is for a file, and {file} is built in.")
        return datasets.NAMES[match_name(file.removeprefix(EXAMPLE), datasets.NAMES, kind="example")]()
    if reading.skip_rows:
        rows = split_all(reading.skip_rows)
        options["skip_rows"] = [int(row) if row.isdecimal() else row for row in rows]
    if reading.missing_values:
        options["missing_values"] = split_all(reading.missing_values)
    return open_table(file, **options)


def load_fit(path: str, effort: Effort | None = None) -> Fit:
    from gprior.saving import load
    from gprior.search.running import Workers

    fit = load(path)
    if effort is not None:
        fit._posterior.workers = Workers(effort.threads, progress=not effort.quiet)
    return fit


@contextmanager
def prepared(
    file: str, reading: Reading, model: Model, method: Method, effort: Effort, own: dict[str, Any]
) -> Iterator[tuple[str, Any, dict[str, Any]]]:
    """The formula, the data and the keywords, among them the command's `own`. A cluster stays connected inside."""
    if (model.response is None) == (model.formula is None):
        raise InputError('Give either --response NAME or --formula "y ~ a + b".')
    options = own | {name: getattr(model, name) for name in _AS_TYPED}
    options |= {"method": _sampler(method, effort), "seed": method.seed, "progress": not effort.quiet}
    options |= {"tolerance": effort.tolerance, "threads": effort.threads}
    with nullcontext() if method.scheduler is None else connected(method.scheduler) as client:
        formula, data = _formula_and_data(model, read_data(file, reading))
        options |= _named(model, Speller(data.columns), own.get("model_prior"))
        yield formula, data, _given(options | {"executor": client})


def _sampler(method: Method, effort: Effort) -> Any:
    from gprior.search.settings import SAMPLERS

    if method.bas_models is not None and method.method != "bas":
        raise InputError("--bas-models needs --method bas.")
    settings: dict[str, Any] = {"chains": method.chains, "burn_in": method.burn_in, "models": method.bas_models}
    settings = _given(settings | {"iterations": effort.iterations, "time_limit": effort.time_limit})
    if settings and method.method == "exact":
        raise InputError(f"--{next(iter(settings)).replace('_', '-')} is for a sampler, not for --method exact.")
    return SAMPLERS.get(method.method, SAMPLERS["gibbs"])(**settings) if settings else method.method


def _formula_and_data(model: Model, data: Any) -> tuple[str, Any]:
    speller = Speller(data.columns)
    ignored = set(speller.columns(model.ignore))
    names = {name: name for name in data.columns if name not in ignored}
    notes = [f"Left out with --ignore: {listed(sorted(ignored), 50)}."] if ignored else []
    if model.response is None:
        formula = speller.formula(model.formula or "")
    else:
        response = speller.column(model.response)
        if response in ignored:
            raise InputError(f"{response!r} is the response, so it cannot be left out with --ignore.")
        if "`" in response:  # the one character that a formula cannot quote
            names[response] = response.replace("`", "'")
            notes.append(f"The response {response!r} is shown as {names[response]!r}.")
        formula = f"{response} ~ ." if response.isidentifier() else f"`{names[response]}` ~ ."
    return formula, with_columns(data, names, notes) if notes else data


def with_columns(data: Any, names: dict[str, str], notes: list[str]) -> Any:
    """The data with only these columns, renamed from each key to its value, and with more notes."""
    view: Any = _Blocks(data, names) if hasattr(type(data), "blocks") else data[list(names)].rename(columns=names)
    view.attrs = {"notes": [*data.attrs.get("notes", ()), *notes]}
    return view


class _Blocks:
    def __init__(self, table: Any, names: dict[str, str]) -> None:
        self._table, self._names, self.columns = table, names, list(names.values())

    def blocks(self) -> Iterator[Any]:
        return (with_columns(block, self._names, []) for block in self._table.blocks())


def _named(model: Model, speller: Speller, model_prior: Any) -> dict[str, Any]:
    """The options that name columns or terms."""
    groups: dict[str, list[str]] = {}
    for text in model.groups or ():
        name, equals, members = text.partition("=")
        if not (equals and name.strip()):
            raise InputError(f"--groups takes NAME=TERMS, as in region=north,south, not {text!r}.")
        groups.setdefault(name.strip(), []).extend(speller.terms([members]))
    options = {
        "groups": groups,
        "keep": speller.terms(model.keep, groups),
        "exclusive": [speller.terms([text], groups) for text in model.exclusive or ()],
        "absorb": speller.columns(model.absorb),
        "weights": None if model.weights is None else speller.column(model.weights),
    }
    if model.probabilities:
        chances = {speller.term(term, groups): chance for term, chance in _pairs(model.probabilities)}
        options["model_prior"] = _by_term(chances, model_prior)
    return {name: value for name, value in options.items() if value}


def _pairs(given: list[str]) -> Iterator[tuple[str, float]]:
    for text in (part for whole in given for part in split(whole)):
        term, _, chance = text.rpartition("=")
        try:
            yield term.strip(), float(chance if term else "")
        except ValueError:
            raise InputError(f"--probabilities takes TERM=P, as in age=0.9, not {text!r}.") from None


def _by_term(chances: dict[str, float], model_prior: Any) -> Any:
    from gprior.priors import Bernoulli, as_model_prior

    rest = None if isinstance(model_prior, list) else as_model_prior(model_prior or "bernoulli")
    if not isinstance(rest, Bernoulli) or not isinstance(rest.probability, float):
        raise InputError("--probabilities goes only with --model-prior bernoulli(p), which sets the other terms'.")
    return Bernoulli(chances, others=rest.probability)
