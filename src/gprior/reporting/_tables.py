"""Every table, by the kind of result and its name."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from gprior._display.table import Table
from gprior.reporting import _fit_tables, _prior_tables
from gprior.reporting._fit_tables import side_by_side
from gprior.reporting._selection import family, require_kind
from gprior.reporting._wording import PROVISIONAL
from gprior.search.settings import require_count

__all__ = ["TABLE_KINDS", "side_by_side", "table"]

_BUILDERS: dict[str, dict[str, Callable[..., Table]]] = {
    "fit": {
        "coefficients": _fit_tables.coefficients,
        "inclusion": _fit_tables.inclusion,
        "intervals": _fit_tables.intervals,
        "models": _fit_tables.models,
        "size": _fit_tables.size,
        "joint": _fit_tables.joint,
        "hyperparameters": _fit_tables.hyperparameters,
        "diagnostics": _fit_tables.diagnostics,
    },
    "comparison": {
        "inclusion": _prior_tables.inclusion,
        "overview": _prior_tables.overview,
        "verdict": _prior_tables.verdict,
        "coefficients": _prior_tables.coefficients,
    },
    "validation": {"overview": _prior_tables.scores, "stability": _prior_tables.stability},
}
TABLE_KINDS = {name: tuple(builders) for name, builders in _BUILDERS.items()}


def table(
    result: Any, kind: str | None = None, *, title: str | None = None, digits: int | None = None, **options: Any
) -> Table:
    """One of the result's `TABLE_KINDS`, by default the first.

    `digits` sets the significant digits of estimates and the decimals of probabilities.
    """
    builders = _BUILDERS[family(result)]
    kind = next(iter(builders)) if kind is None else kind
    require_kind(kind, builders, "table")
    made = builders[kind](result, **options)
    if digits is not None:
        require_count("digits", digits, 1, 15)
        made = replace(made, columns=[replace(c, digits=digits) if c.digits else c for c in made.columns])
    notes = made.notes if result.converged else [PROVISIONAL, *made.notes]
    return replace(made, title=made.title if title is None else title, notes=notes)
