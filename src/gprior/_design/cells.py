"""What the cells of a column are: numbers, the levels of a factor, or labels of rows."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from gprior._design.limits import MOST_COLUMNS
from gprior.errors import InputError

Kind = Literal["number", "factor", "label"]
_TRUTH = {"True": 1.0, "False": 0.0}
_DATES = {"datetime64", "datetime", "date", "timedelta64", "timedelta", "time", "period"}


@dataclass(frozen=True)
class Labels:
    """A column of levels. A code of -1 is a missing value."""

    codes: np.ndarray
    levels: Sequence[str]
    has_order: bool = False  # the user chose the order of the levels

    def __getitem__(self, rows: Any) -> "Labels":
        return Labels(self.codes[rows], self.levels, self.has_order)

    def text(self) -> np.ndarray:
        return np.array([*self.levels, None], dtype=object)[self.codes]

    def recode(self, known: dict[str, int], name: str, index: pd.Index) -> np.ndarray:
        """The codes under the fit's numbering of the levels."""
        if len(self.codes) < len(self.levels):
            codes = np.array([known.get(self.levels[code], -1) for code in self.codes.tolist()], dtype=int)
        else:
            codes = np.array([known.get(level, -1) for level in self.levels], dtype=int)[self.codes]
        if (codes < 0).any():
            row = int(np.argmin(codes))
            level = self.levels[self.codes[row]]
            raise InputError(f"{name!r} has a new level {level!r} in row {index[row]}; the fit never saw it.")
        return codes


def level_name(value: Any) -> str:
    """One spelling for 1, 1.0 and "1", since a gap in a column turns its integers into floats."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return str(value)


def to_labels(values: pd.Series | np.ndarray, name: str) -> Labels:
    has_order = isinstance(values, pd.Series) and isinstance(values.dtype, pd.CategoricalDtype)
    if isinstance(values, pd.Series) and has_order:
        codes, distinct = values.cat.codes.to_numpy(), values.cat.categories
    else:
        try:
            codes, distinct = pd.factorize(values)
        except (TypeError, NotImplementedError):
            raise InputError(f"Column {name!r} holds lists or other objects, not numbers or text.") from None
    numbering: dict[str, int] = {}
    names = map(level_name, distinct.tolist())
    merged = [numbering.setdefault(level, len(numbering)) if level.strip() else -1 for level in names]
    return Labels(np.array([*merged, -1])[codes], list(numbering), has_order)


def levels_present(parts: Iterable[Labels]) -> list[str]:
    """The levels that occur: in the user's order, or else sorted, as numbers if they all are."""
    occurs: dict[str, bool] = {}
    has_order = True
    for part in parts:
        has_order &= part.has_order
        counts = np.bincount(part.codes, minlength=len(part.levels))
        for level, count in zip(part.levels, counts.tolist(), strict=True):
            occurs[level] = occurs.get(level, False) or count > 0
    levels = [level for level, present in occurs.items() if present]
    if has_order:
        return levels
    levels.sort()
    return levels if np.isnan(_parse(levels)).any() else sorted(levels, key=_number)


def is_numeric(dtype: Any) -> bool:
    return dtype.kind in "fiub"


def to_numbers(series: pd.Series, name: str, index: pd.Index) -> np.ndarray:
    """Floats, with NaN for missing values. A cell of other text is refused."""
    if is_numeric(series.dtype):
        return series.to_numpy(dtype=float, na_value=np.nan, copy=True)
    _refuse_dates(series, name)
    labels = to_labels(series, name)
    numbers = np.append(_parse(labels.levels), np.nan)[labels.codes]
    stray = np.isnan(numbers) & (labels.codes >= 0)
    if stray.any():
        row = int(np.argmax(stray))
        raise InputError(
            f"Column {name!r} should hold numbers, but row {index[row]} has the text "
            f"{labels.levels[labels.codes[row]]!r}. Correct or empty that cell; "
            f"for a predictor that is a factor, write C({name})."
        )
    return numbers


class TextSurvey:
    """Decides what a column that is not stored as numbers is, from its chunks."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._cells = self._numbers = 0
        self._distinct: set[str] = set()
        self._all_differ = True

    def add(self, series: pd.Series) -> None:
        _refuse_dates(series, self._name)
        labels = to_labels(series, self._name)
        counts = np.bincount(labels.codes + 1, minlength=len(labels.levels) + 1)[1:]
        self._cells += int(counts.sum())
        if not labels.has_order:
            self._numbers += int(counts[~np.isnan(_parse(labels.levels))].sum())
        if self._all_differ and len(self._distinct) <= MOST_COLUMNS:
            self._distinct.update(labels.levels[code] for code in np.flatnonzero(counts).tolist())
            self._all_differ = len(self._distinct) == self._cells

    def kind(self) -> Kind:
        # Mostly numbers is numbers: the other cells are then refused one by one, never made dummies.
        if 2 * self._numbers > self._cells or not self._cells:
            return "number"
        return "label" if self._all_differ and self._cells > 2 else "factor"


def _refuse_dates(series: pd.Series, name: str) -> None:
    if series.dtype.kind == "c":
        raise InputError(f"Column {name!r} holds complex numbers.")
    if pd.api.types.infer_dtype(series, skipna=True) in _DATES:
        raise InputError(
            f"Column {name!r} holds dates or times. Convert it to a number, such as days since a start, "
            f"use C({name}) for a factor, or leave it out."
        )


def _number(text: str) -> float:
    try:
        return np.nan if "_" in text else float(text)  # Python alone reads "1_2" as twelve
    except ValueError:
        return _TRUTH.get(text, np.nan)


def _parse(levels: Sequence[str]) -> np.ndarray:
    return np.array([_number(level) for level in levels], dtype=float)
