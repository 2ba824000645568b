"""Transforms that learn from the training rows. What they learn is plain lists and numbers."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from gprior.errors import InputError

State = dict[str, Any]


class Basis(NamedTuple):
    learn: Callable[..., State]  # the state's "width" is the number of columns, if there can be several
    apply: Callable[[np.ndarray, State], np.ndarray]


def _learn_center(x: np.ndarray) -> State:
    return {"mean": float(x.mean()), "sd": 1.0}


def _learn_scale(x: np.ndarray) -> State:
    return {"mean": float(x.mean()), "sd": float(x.std(ddof=1)) if np.ptp(x) else 1.0}


def _standardise(x: np.ndarray, state: State) -> np.ndarray:
    return (x - state["mean"]) / state["sd"]


def _learn_poly(x: np.ndarray, degree: int = 1, raw: bool = False) -> State:
    """Orthonormal polynomials, by their three-term recurrence."""
    degree = _whole(degree, "degree", 1, 30)
    if raw:
        return {"width": degree}
    _require_distinct(x, degree + 1)
    mean = float(x.mean())
    x = x - mean
    shifts, lengths = [], [float(np.sqrt(len(x)))]
    previous, current = np.zeros_like(x), np.full_like(x, 1 / lengths[0])
    for _ in range(degree):
        shifts.append(float(np.sum(x * current**2)))
        following = (x - shifts[-1]) * current - lengths[-1] * previous
        lengths.append(float(np.sqrt(np.sum(following**2))))
        previous, current = current, following / lengths[-1]
    return {"width": degree, "mean": mean, "shifts": shifts, "lengths": lengths}


def _poly(x: np.ndarray, state: State) -> np.ndarray:
    if "shifts" not in state:
        return x[:, None] ** np.arange(1, state["width"] + 1)
    x, lengths = x - state["mean"], state["lengths"]
    columns = [np.zeros_like(x), np.full_like(x, 1 / lengths[0])]
    for order, shift in enumerate(state["shifts"]):
        columns.append(((x - shift) * columns[-1] - lengths[order] * columns[-2]) / lengths[order + 1])
    return np.column_stack(columns[2:])


def _learn_bs(x: np.ndarray, df: int | None = None, knots: Any = None, degree: int = 3) -> State:
    degree = _whole(degree, "degree", 1, 10)
    points = _knots(x, df, knots, df_without_knots=degree)
    return {"width": len(points) - 2 + degree, "degree": degree, "knots": points}


def _bs(x: np.ndarray, state: State) -> np.ndarray:
    from scipy.interpolate import BSpline

    knots = np.pad(state["knots"], state["degree"], mode="edge")
    return BSpline.design_matrix(x, knots, state["degree"], extrapolate=True).toarray()[:, 1:]


def _learn_ns(x: np.ndarray, df: int | None = None, knots: Any = None) -> State:
    points = _knots(x, df, knots, df_without_knots=1)
    return {"width": len(points) - 1, "knots": points}


def _learn_cr(x: np.ndarray, df: int | None = None, knots: Any = None) -> State:
    """As in mgcv and patsy, `df` counts the constant, and knots are spread over the distinct values."""
    return _learn_ns(np.unique(x), None if df is None else _whole(df, "df", 2, 1000) - 1, knots)


def _natural(x: np.ndarray, state: State) -> np.ndarray:
    """Each column is 1 at one knot and 0 at the others, and straight beyond the outer knots."""
    from scipy.interpolate import CubicSpline

    knots = state["knots"]
    spline = CubicSpline(knots, np.eye(len(knots))[:, 1:], bc_type="natural")
    inside = np.clip(x, knots[0], knots[-1])
    return spline(inside) + (x - inside)[:, None] * spline(inside, 1)


def _knots(x: np.ndarray, df: int | None, inner: Any, df_without_knots: int) -> list[float]:
    """The ends of the data, and between them the given knots or evenly spaced quantiles."""
    _require_distinct(x, 2)
    if inner is None:
        count = 0 if df is None else _whole(df, "df", df_without_knots, 1000) - df_without_knots
        return np.unique(np.quantile(x, np.linspace(0, 1, count + 2))).tolist()
    if df is not None:
        raise InputError("give df or knots, not both")
    points = np.unique(np.asarray(inner, dtype=float))
    if not ((points > x.min()) & (points < x.max())).all():
        raise InputError(f"knots must lie inside the data's range, {x.min():g} to {x.max():g}")
    return [float(x.min()), *points.tolist(), float(x.max())]


def _require_distinct(x: np.ndarray, count: int) -> None:
    if len(np.unique(x)) < count:
        raise InputError(f"it needs at least {count} distinct values")


def _whole(value: Any, name: str, lowest: int, highest: int) -> int:
    if value not in range(lowest, highest + 1):
        raise InputError(f"{name} must be a whole number from {lowest} to {highest}, not {value!r}")
    return int(value)


BASES = {
    "center": Basis(_learn_center, _standardise),
    "scale": Basis(_learn_scale, _standardise),
    "poly": Basis(_learn_poly, _poly),
    "bs": Basis(_learn_bs, _bs),
    "ns": Basis(_learn_ns, _natural),
    "cr": Basis(_learn_cr, _natural),
}
