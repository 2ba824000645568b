"""The two ways in: a formula with a table, or X and y."""

from typing import Any

import numpy as np
import pandas as pd

from gprior._design.blocks import Layout
from gprior._design.cells import Kind, TextSurvey, is_numeric
from gprior._design.design import Design
from gprior._design.expressions import Variable, column, columns_in
from gprior._design.formula import Parsed, Product, parse_formula
from gprior._design.limits import check_width
from gprior._design.plan import Plan, arrange, as_names
from gprior._design.source import Source
from gprior._design.training import screen
from gprior.errors import InputError, listed


def from_formula(
    formula: str,
    data: Any,
    *,
    keep: Any = None,
    keep_prior: str = "flat",
    groups: Any = None,
    weights: Any = None,
    absorb: Any = None,
    missing: str = "auto",
) -> Design:
    source = Source(data)
    weights, effects = _side_columns(source, weights, absorb)
    parsed = parse_formula(formula, source, [weights, *effects])
    return _build(formula, source, parsed, weights, effects, keep, keep_prior, groups, missing)


def from_arrays(
    X: Any,
    y: Any,
    *,
    names: Any = None,
    keep: Any = None,
    keep_prior: str = "flat",
    groups: Any = None,
    weights: Any = None,
    absorb: Any = None,
    missing: str = "auto",
) -> Design:
    source = Source.of_arrays(X, None if names is None else as_names(names, "names"))
    check_width(len(source.columns), "X")
    label = getattr(y, "name", None)
    response = column(source.attach(label if isinstance(label, str) and label else "y", y))
    weights, effects = _side_columns(source, weights, absorb)
    taken = {weights, *effects}
    products: list[Product] = [(column(name),) for name in source.columns if name not in taken]
    parsed = Parsed(response, products, set())
    return _build(None, source, parsed, weights, effects, keep, keep_prior, groups, missing)


def _side_columns(source: Source, weights: Any, absorb: Any) -> tuple[Any, list[str]]:
    """The names of the weights and of the absorbed effects, each given by name or as an array."""

    def name_of(given: Any, default: str, purpose: str) -> str:
        return source.require(str(given), purpose) if np.isscalar(given) else source.attach(default, given)

    if absorb is None:
        effects = []
    elif isinstance(absorb, pd.DataFrame):
        effects = [absorb.iloc[:, place] for place in range(absorb.shape[1])]
    elif isinstance(absorb, list | tuple):
        # A long list of plain values that are not all column names is one column of ids.
        is_ids = len(absorb) > 4 and all(map(np.isscalar, absorb)) and str(absorb[0]) not in source
        effects = [absorb] if is_ids else list(absorb)
    else:
        effects = list(np.asarray(absorb).T) if np.ndim(absorb) == 2 else [absorb]
    names = []
    for place, effect in enumerate(effects):
        label = getattr(effect, "name", None)
        names.append(name_of(effect, label if isinstance(label, str) and label else f"absorb{place}", " to absorb"))
    return None if weights is None else name_of(weights, "weights", " for weights"), list(dict.fromkeys(names))


def _build(
    formula: str | None,
    source: Source,
    parsed: Parsed,
    weights: str | None,
    effects: list[str],
    keep: Any,
    keep_prior: str,
    groups: Any,
    missing: str,
) -> Design:
    _check_choice("keep_prior", keep_prior, ("flat", "g"))
    _check_choice("missing", missing, ("auto", "drop", "raise"))
    kinds = _kinds(source, parsed, weights)
    labels = [name for name, kind in kinds.items() if kind == "label"]
    products, notes = parsed.products, []
    if labels:
        if typed := [name for name in labels if name in parsed.named]:
            raise InputError(f"{listed(typed)}: text that differs in every row is a label, not a predictor.")
        products = [term for term in products if all(v.node[1] not in labels for v in term)]
        notes.append(f"Left out as a label (text that differs in every row): {listed(labels)}.")
    numbers = [name for name, kind in kinds.items() if kind == "number"]
    factors = [name for name, kind in kinds.items() if kind == "factor"]
    layout = Layout(numbers, factors, effects, weights)
    units = arrange(products, groups, keep)
    training, dropped = screen(source, layout, missing)
    array_columns = source.columns if formula is None else None
    plan = Plan(
        formula, parsed.response, products, units, keep_prior, layout, array_columns, list(source.extras),
        notes + dropped,
    )  # fmt: skip
    return Design.fit(plan, training)


def _kinds(source: Source, parsed: Parsed, weights: str | None) -> dict[str, Kind]:
    """What each column that the fit uses is to be read as."""
    variables = [variable for term in parsed.products for variable in term]
    kinds: dict[str, Kind] = {}
    if parsed.response.node[0] == "column":
        kinds[parsed.response.node[1]] = "number"
    else:
        variables.append(parsed.response)
    if weights is not None:
        kinds[weights] = "number"
    undecided, declared = _uses(variables)
    undecided = [name for name in undecided if name not in kinds]
    surveys: dict[str, TextSurvey] = {}
    for chunk in source.chunks():
        if not chunk.start:
            dtypes = chunk.frame.dtypes.tolist()
            surveys = {n: TextSurvey(n) for n in undecided if not is_numeric(dtypes[source.places[n]])}
        if not surveys:
            break
        for name, survey in surveys.items():
            survey.add(chunk.series(name))
    for name in undecided:
        kinds[name] = surveys[name].kind() if name in surveys else "number"
    for name in declared:
        kinds.setdefault(name, "factor")
    return kinds


def _uses(variables: list[Variable]) -> tuple[list[str], list[str]]:
    """The columns used as they are, and those used as C(column)."""
    plain, declared = [], []
    for _, node in variables:
        if node[:2] == ("learned", "C") and node[2][0] == "column":
            declared += columns_in(node)
        else:
            plain += columns_in(node)
    return list(dict.fromkeys(plain)), declared


def _check_choice(option: str, value: Any, choices: tuple[str, ...]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{option} must be one of {listed(choices)}, not {value!r}.")
