"""Choosing what to show: the kind of output, the leading terms, and the names of priors."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pandas as pd

from gprior._design import Design
from gprior._design.plan import as_names
from gprior._display.numbers import bounded
from gprior.errors import InputError, did_you_mean, listed
from gprior.search.sampled import SampledPosterior
from gprior.search.settings import require_count

Terms = str | Sequence[str] | None


def family(result: Any) -> str:
    """One of "fit", "comparison" and "validation". It goes by name, so that a fit loads no other module."""
    for kind in type(result).__mro__:
        if kind.__name__ in ("Fit", "Comparison", "Validation") and kind.__module__.startswith("gprior."):
            return kind.__name__.lower()
    raise InputError(f"Expected a result of bma, compare_priors or validate, not a {type(result).__name__}.")


def has_chains(fit: Any) -> bool:
    """A sampled fit in a comparison may instead reweight chains that all the priors share."""
    return isinstance(fit._posterior, SampledPosterior)


def require_kind(kind: str, known: Collection[str], what: str) -> None:
    if kind not in known:
        hint = did_you_mean(str(kind), known)
        raise InputError(f"There is no {what} {kind!r}.{hint} Choose from: {listed(known, 20)}.")


def leading(scores: pd.Series, top: int | None = None, sort: bool = True) -> pd.Index:
    """The labels of the `top` highest scores: highest first, or in their own order if not `sort`."""
    if top is not None:
        require_count("top", top, 1)
    order = np.argsort(-scores.to_numpy(), kind="stable")[:top]
    return scores.index[order if sort else np.sort(order)]


def chosen(design: Design, scores: pd.Series, terms: Terms, top: int | None, sort: bool = True) -> pd.Index:
    """The terms that the user named, or else the leading ones."""
    if terms is None:
        return leading(scores, top, sort)
    names = dict.fromkeys(design.term(name).name for name in as_names(terms, "terms"))
    if not names:
        raise InputError("terms is empty: name at least one.")
    return pd.Index(list(names), name="term")


def with_role(design: Design, *roles: str) -> list[str]:
    return [term.name for term in design.terms if term.role in roles]


def room_for(count: int, whole: int = 70, cut: int = 30) -> int | None:
    """A `top` that shows a list whole if it is short, and only its head if it is long."""
    return None if count <= whole else cut


def left_out(scores: pd.Series, shown: pd.Index, what: str = "inclusion probability") -> str:
    rest = scores.drop(shown)
    if rest.empty:
        return ""
    return f"Not shown: {len(rest):,} of the {len(scores):,} terms, whose highest {what} is {bounded(rest.max())}."


def prior_name(label: Any) -> str:
    """A comparison's label as text: a number is a fixed g, and a pair is (model prior, prior on g)."""
    if isinstance(label, tuple):
        return f"{prior_name(label[1])}, {label[0]}"
    return label if isinstance(label, str) else f"g = {label:g}"


def by_prior_name(values: Any, axis: int = 0) -> Any:
    return values.set_axis(pd.Index(list(map(prior_name, values.axes[axis])), name="prior"), axis=axis)
