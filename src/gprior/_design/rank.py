"""Linear dependences among unit-norm columns, judged against the precision in which they were stored."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from gprior._design.linear import EPSILON, Span, qr_upper
from gprior._design.precision import ARITHMETIC, NEARLY_COLLINEAR, Rounding

_MARGIN = 30  # between a dependence's squared residual and what counts as clearly more
# Where dependences overlap, some models reach one through nearly collinear columns, which magnify rounding.
OVERLAPPING_FLOOR = 1e-14


class Dependence(NamedTuple):
    """The last member is the one that the others explain."""

    members: np.ndarray
    floors: np.ndarray  # for each member, a residual sum of squares up to which the others explain it


class RankJudge:
    def __init__(
        self, columns: np.ndarray, rounding: Callable[[np.ndarray, np.ndarray], Rounding], free_rows: int
    ) -> None:
        """`rounding(members, v)` gives the errors in `columns[:, members] @ v`."""
        self._columns, self._rounding, self._free_rows = columns, rounding, free_rows

    def in_order(self, order: list[int]) -> list[Dependence]:
        """A dependence for each column that those before it explain."""
        if _clearly_independent(self._columns[:, order]):
            return []
        span = Span(len(self._columns), len(order))
        basis: list[int] = []
        found = []
        for column in order:
            slopes, residual = span.regress(self._columns[:, column])
            dependence = self._judge([*basis, column], span, slopes, residual)
            if dependence is None:
                span.add(slopes, residual)
                basis.append(column)
            else:
                found.append(dependence)
        return found

    def spans_the_rows(self) -> bool:
        """With more columns than rows: false where rows repeat, so that every large enough set is collinear."""
        some = self._columns[:, 1 :: max(self._columns.shape[1] // (3 * self._free_rows), 1)]
        return bool((np.linalg.eigvalsh(some @ some.T) > 1e-11).sum() >= self._free_rows)

    def duplicates(self) -> list[Dependence]:
        """Pairs that are equal up to scale, with column 0 last. No columns-by-columns matrix is formed."""
        pairs = (sorted(pair, key=lambda column: column or np.inf) for pair in _similar_pairs(self._columns))
        found = (self._confirm(np.array(pair)) for pair in sorted(pairs))
        return [dependence for dependence in found if dependence is not None]

    def _judge(self, columns: list[int], span: Span, slopes: np.ndarray, residual: np.ndarray) -> Dependence | None:
        squared = float(residual @ residual)
        if squared >= NEARLY_COLLINEAR * np.max(slopes**2, initial=1.0):
            return None
        members = np.array(columns)
        # Rounding gives every column a small slope. A member is one whose removal clearly costs.
        costs = slopes**2 / np.square(span.inverse).sum(axis=1)
        exact = ARITHMETIC**2 * (1 + slopes @ slopes)
        matters = np.append(costs > max(_MARGIN * squared, exact), True)
        dependence = self._confirm(members[matters])
        if dependence is None and not matters.all():  # members that are nearly alike can stand in for each other
            return self._confirm(members, printed=False)
        return dependence

    def _confirm(self, members: np.ndarray, printed: bool = True) -> Dependence | None:
        """Test that the last member is a combination of the rest, which are independent."""
        count = len(members) - 1
        if not count:
            return None
        upper = qr_upper(self._columns[:, members])
        inverse = np.linalg.inv(upper[:count, :count])
        vector = np.append(-inverse @ upper[:count, count], 1.0)
        residual = float(np.linalg.norm(upper[count:, count]))
        length = float(np.linalg.norm(vector))
        if residual**2 >= NEARLY_COLLINEAR * np.max(vector**2):
            return None
        if residual > ARITHMETIC:
            free_rows = self._free_rows - count if printed else 0
            if not self._rounding(members, vector).explains(residual, free_rows, self._free_rows):
                return None
        return Dependence(members, _floors(vector, max(residual, 8 * EPSILON * length), inverse))


def _floors(vector: np.ndarray, residual: float, inverse: np.ndarray) -> np.ndarray:
    """High enough to catch the dependence in any order of entry, and not a model that lacks a member."""
    squares = np.maximum(vector**2, 1e-60)
    gram_inverse = np.zeros((len(vector), len(vector)))
    gram_inverse[:-1, :-1] = inverse @ inverse.T
    diagonal = gram_inverse.diagonal()
    # Entry (i, j): one over member j's residual sum of squares on the others, without member i.
    ratio = vector / np.copysign(np.sqrt(squares), vector)[:, None]
    inflation = diagonal - 2 * ratio * gram_inverse + ratio**2 * diagonal[:, None]
    without_another = 1 / np.maximum(inflation.max(axis=0), 1.0)
    caught = residual**2 / squares
    ceiling = np.maximum(without_another / 4, 2 * caught)
    wanted = np.maximum(_MARGIN * caught, np.minimum(OVERLAPPING_FLOOR, without_another / 1e3))
    return np.minimum(np.minimum(wanted, ceiling), NEARLY_COLLINEAR)


def _clearly_independent(columns: np.ndarray) -> bool:
    """Whether every column's 1 - R^2 on all the others is above the threshold."""
    if columns.shape[1] > columns.shape[0]:
        return False
    upper = qr_upper(columns)
    if (upper.diagonal() ** 2 <= NEARLY_COLLINEAR).any():
        return False
    with np.errstate(over="ignore"):
        return bool((np.square(np.linalg.inv(upper)).sum(axis=1) < 1 / NEARLY_COLLINEAR).all())


def _similar_pairs(columns: np.ndarray) -> Iterator[tuple[int, int]]:
    """Columns that look alike along a few fixed random directions, each paired with one before it."""
    signatures = np.abs(columns.T @ np.random.default_rng(0).normal(size=(len(columns), 6)))
    order = np.argsort(signatures[:, 0], kind="stable")
    signatures = signatures[order]
    reach = 4 * np.sqrt(NEARLY_COLLINEAR)
    unpaired = np.arange(1, len(order))
    lag = 1
    while len(unpaired):
        unpaired = unpaired[signatures[unpaired, 0] - signatures[unpaired - lag, 0] <= reach]
        alike = np.abs(signatures[unpaired, 1] - signatures[unpaired - lag, 1]) <= reach
        close = unpaired[alike]
        alike[alike] = (np.abs(signatures[close] - signatures[close - lag]) <= reach).all(axis=1)
        yield from zip(order[unpaired[alike] - lag].tolist(), order[unpaired[alike]].tolist(), strict=True)
        lag += 1
        unpaired = unpaired[~alike & (unpaired >= lag)]
