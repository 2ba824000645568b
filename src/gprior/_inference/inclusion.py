"""Which terms are in: one at a time, and in pairs."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from gprior._design import Design
from gprior._design.plan import as_names
from gprior._inference import precision
from gprior.errors import InputError
from gprior.search.posterior import Posterior

_MOST_JOINT_TERMS = 6000
_ROUNDING = 4e-15  # a difference of probabilities below this is zero

# Each takes the probabilities of both terms, the first alone, the second alone, and neither.
MEASURES: dict[str, Callable[..., np.ndarray]] = {
    "doppelhofer-weeks": lambda a, b, c, d: np.log(a * d / (b * c)),
    "ley-steel": lambda a, b, c, d: a / (b + c),
    "ley-steel-star": lambda a, b, c, d: a / (a + b + c),
    "yule": lambda a, b, c, d: (a * d - b * c) / (a * d + b * c),
    "yule-modified": lambda a, b, c, d: ((a + 0.5) * (d + 0.5) - (b + 0.5) * (c + 0.5)) / (a * d + b * c + 0.5),
}
_PROBABILITIES: dict[str, Callable[..., np.ndarray]] = {
    "joint": lambda a, b, c, d: a,
    "conditional": lambda a, b, c, d: a / (a + c),
}


def by_term(design: Design, candidates: np.ndarray, kept: float, name: str) -> pd.Series:
    """The candidates' values among all the terms, with 0 for the constant ones."""
    roles = np.array([term.role for term in design.terms])
    values = np.where(roles == "constant", 0.0, kept)
    values[roles == "candidate"] = candidates
    return pd.Series(values, pd.Index([term.name for term in design.terms], name="term"), name=name)


def by_size(probabilities: np.ndarray, name: str) -> pd.Series:
    return pd.Series(probabilities, pd.RangeIndex(probabilities.size, name="size"), name=name, copy=True)


def table(pip: pd.Series, pip_se: pd.Series, prior_pip: pd.Series) -> pd.DataFrame:
    odds_ratio = (pip / (1 - pip)) / (prior_pip / (1 - prior_pip))
    decided = (prior_pip < _ROUNDING) | (prior_pip > 1 - _ROUNDING)
    return pd.concat([pip, pip_se, prior_pip, odds_ratio.mask(decided).rename("inclusion_bf")], axis=1)


def joint(design: Design, posterior: Posterior, terms: Sequence[str] | None) -> pd.DataFrame:
    chosen = design.terms if terms is None else [design.term(name) for name in as_names(terms, "terms")]
    if len(chosen) > _MOST_JOINT_TERMS:
        raise InputError(
            f"A table of pairs takes at most {_MOST_JOINT_TERMS:,} terms, not {len(chosen):,}. Name some in terms."
        )
    names = pd.Index([term.name for term in chosen], name="term")
    numbers = pd.Index(posterior.problem.space.names).get_indexer(names)
    free = numbers >= 0
    pairs = posterior.joint(numbers[free]) if free.any() else np.zeros((0, 0))
    alone = np.array([float(term.role != "constant") for term in chosen])
    alone[free] = np.diag(pairs)
    both = np.outer(alone, alone)
    both[np.ix_(free, free)] = pairs
    return pd.DataFrame(both, names, names)


def cells(both: np.ndarray) -> np.ndarray:
    """For each pair, the probabilities of both, the row's term alone, the column's alone, and neither."""
    alone = np.diag(both)
    rest = np.array([alone[:, None] - both, alone - both, 1 - (alone[:, None] + alone) + both])
    return np.array([both, *np.where(rest < _ROUNDING * np.maximum.outer(alone, alone), 0, rest)])


def of_pairs(
    design: Design, posterior: Posterior, terms: Sequence[str] | None, measure: str, with_se: bool
) -> pd.DataFrame | tuple[pd.DataFrame, pd.DataFrame]:
    """A jointness measure, or the "joint" or "conditional" probability, with its errors if asked."""
    both, function = joint(design, posterior, terms), (_PROBABILITIES | MEASURES)[measure]
    table, columns = cells(both.to_numpy()), both.columns.rename("given") if measure == "conditional" else both.columns
    with np.errstate(divide="ignore", invalid="ignore"):
        values = function(*table)
    if measure in MEASURES:
        np.fill_diagonal(values, np.nan)
    frame = pd.DataFrame(values, both.index, columns)
    if not with_se:
        return frame
    with np.errstate(all="ignore"):
        # A complex step gives each cell's slope without cancellation.
        slopes = np.array([function(*(table + 1e-30j * step[:, None, None])).imag * 1e30 for step in np.eye(4)])
    errors = precision.of_pairs(
        posterior, pd.Series(np.diag(both), both.index), np.nan_to_num(slopes, posinf=0, neginf=0)
    )
    return frame, pd.DataFrame(np.where(np.isfinite(values), errors, np.nan), both.index, columns)
