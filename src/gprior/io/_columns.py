"""Turning a column of cells into numbers, truth values or text."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from gprior.errors import InputError, listed
from gprior.io._cells import (
    MISSING_AMONG_NUMBERS,
    MISSING_ANYWHERE,
    Cell,
    Number,
    as_text,
    is_number,
    read_number,
)
from gprior.io._grid import Coded, Column, Labels
from gprior.io._options import Options, option

_TRUTH = {"true": 1.0, "false": 0.0}
_SAMPLED_CELLS = 200
_LONGEST_MISSING = max(map(len, MISSING_ANYWHERE))
# Other spellings get a note: a dash or "none" can mean zero, and an error can be mended.
_PLAINLY_MISSING = {"", ".", "na", "n/a", "nan"}


def convert_columns(
    columns: dict[str, Column],
    rows: np.ndarray,
    places: Callable[[int], str],
    marks: set[str],
    options: Options,
) -> tuple[dict[str, Any], list[str]]:
    """The columns' values, and notes on how they were read.

    `marks` holds the decimal marks that the plain columns prove, and `places` names one of `rows`.
    """
    converter = _Converter(options.missing_values)
    parsed: dict[str, list[Number | None]] = {}
    for name, column in columns.items():
        if isinstance(column, np.ndarray | Labels):
            continue
        if any(map(is_number, column.cells[:_SAMPLED_CELLS])):
            numbers = [converter.number(cell) for cell in column.cells]
            if converter.is_numeric(column, numbers):
                parsed[name] = numbers
    proven = {name: Counter(n.proven_mark for n in numbers if n and n.proven_mark) for name, numbers in parsed.items()}
    own_marks = {name: counts.most_common(1)[0][0] for name, counts in proven.items() if counts}
    marks = marks | set(own_marks.values())
    common_mark = next(iter(marks)) if len(marks) == 1 else None
    values: dict[str, Any] = {}
    for name, column in columns.items():
        if not isinstance(column, Coded):
            values[name] = converter.without_codes(column)
        elif name in parsed:
            mark = options.decimal or own_marks.get(name) or common_mark
            if mark is None:
                _refuse_two_readings(name, column, parsed[name], rows, places)
            values[name] = converter.as_numbers(name, column, parsed[name], mark or ".")
        else:
            values[name] = converter.as_words(name, column)
    return values, [f"{remark}: {listed(names)}." for remark, names in converter.remarks.items()]


def _refuse_two_readings(
    name: str, column: Coded, numbers: list[Number | None], rows: np.ndarray, places: Callable[[int], str]
) -> None:
    for code, number in enumerate(numbers):
        if number and number.values["."] != number.values[","]:
            place = places(int(rows[np.argmax(column.codes == code)]))
            raise InputError(
                f"{column.cells[code]!r} in column {name!r}, {place}, is {as_text(number.values['.'])} with "
                f"{option('decimal', '.')} and {as_text(number.values[','])} with {option('decimal', ',')}. "
                "Give the one that is right."
            )


def _refuse_odd_number(name: str, strays: list[str], mark: str, unit: str) -> None:
    """Left as text, a plain number would pass for one on the same scale as the others."""
    is_plain = pd.to_numeric(pd.Series(strays), errors="coerce").notna()
    if is_plain.any():
        cell = strays[int(is_plain.to_numpy().argmax())]
        remedy = f"the others have the sign {unit}. Write them all alike."
        if not unit:
            remedy = f"its decimal mark is {mark!r}. Mend the cell, or give the right {option('decimal')}."
        raise InputError(f"Column {name!r} holds {cell!r}, but {remedy}")


@dataclass
class _Converter:
    given_missing: Sequence[str] | None
    # The columns that each remark is about.
    remarks: dict[str, list[str]] = field(default_factory=dict)

    def remark(self, text: str, name: str) -> None:
        self.remarks.setdefault(text, []).append(name)

    def is_missing(self, cell: Cell, usual: frozenset[str] = MISSING_AMONG_NUMBERS) -> bool:
        if self.given_missing is None:
            return isinstance(cell, str) and cell.lower() in usual
        return cell == "" or as_text(cell) in self.given_missing

    def number(self, cell: Cell) -> Number | None:
        return None if self.is_missing(cell) else read_number(cell)

    def is_numeric(self, column: Coded, numbers: list[Number | None]) -> bool:
        """Whether numbers are at least half of the cells that are not missing."""
        votes = [1 if n else 0 if self.is_missing(c) else -1 for c, n in zip(column.cells, numbers, strict=True)]
        return bool(np.array(votes)[column.codes].sum() >= 0)

    def without_codes(self, values: np.ndarray) -> np.ndarray:
        """Numbers with codes such as -999 made missing, where the user named any."""
        if not self.given_missing:
            return values
        numbers = filter(None, map(read_number, self.given_missing))
        is_code = np.isin(values, [next(iter(number.values.values())) for number in numbers])
        return np.where(is_code, np.nan, values) if is_code.any() else values

    def as_numbers(self, name: str, column: Coded, numbers: list[Number | None], mark: str) -> Any:
        """Numbers if every cell is one. Otherwise text with the numbers spelled plainly, so that
        the fit can name the cell that is not."""
        readable = [number for number in numbers if number and mark in number.values]
        units = Counter(number.unit for number in readable)
        # "5%" beside "5" or "$5" beside "€5" is not one scale, so only the commonest unit is read.
        unit = units.most_common(1)[0][0] if units else ""
        brackets = sum(number.bracketed for number in readable)
        # Brackets around every number, or beside minus signs, more likely mark standard errors.
        negatives = sum(number.values[mark] < 0 for number in readable)
        brackets_negate = negatives <= brackets < len(readable)
        cells: list[Cell] = []
        for cell, number in zip(column.cells, numbers, strict=True):
            if number and mark in number.values and number.unit == unit and brackets_negate >= number.bracketed:
                cells.append(number.values[mark] / (100 if unit == "%" else 1))
            else:
                cells.append(np.nan if self.is_missing(cell) else cell)
        if brackets:
            reading = "Read as negative the" if brackets_negate else "Left as text, since their sign is unclear, the"
            self.remark(f"{reading} numbers in brackets in", name)
        if unit:
            self.remark("Read 1% as 0.01 in" if unit == "%" else f"Dropped the sign {unit} in", name)
        if strays := [cell for cell in cells if isinstance(cell, str)]:
            _refuse_odd_number(name, strays, mark, unit)
            return _text_column([as_text(cell) if cell == cell else None for cell in cells], column)
        for cell in column.cells:
            if self.is_missing(cell) and str(cell).lower() not in _PLAINLY_MISSING:
                self.remark(f"Read {as_text(cell)!r} as a missing value in", name)
        return self.without_codes(np.array(cells, dtype=float)[column.codes])

    def as_words(self, name: str, column: Coded) -> Any:
        if isinstance(column, Labels) and self.given_missing is None:
            is_short = column.words.str.len() <= _LONGEST_MISSING
            if not column.words[is_short].str.lower().isin([*MISSING_ANYWHERE, "na"]).any():
                return column.words.array
        words = (cell for cell in column.cells if not self.is_missing(cell))
        if all(as_text(word).lower() in _TRUTH for word in words):
            values = np.array([_TRUTH.get(as_text(cell).lower(), np.nan) for cell in column.cells])[column.codes]
            return values if np.isnan(values).any() else values.astype(bool)
        usual = MISSING_ANYWHERE
        if self.given_missing is None and "NA" in column.cells:
            if self._holds_codes(column):
                self.remark(f"Kept NA as a code, which {option('missing_values', 'NA')} makes missing, in", name)
            else:
                usual |= {"na"}
                self.remark("Read NA as a missing value among the words in", name)
        return _text_column([None if self.is_missing(c, usual) else as_text(c) for c in column.cells], column)

    def _holds_codes(self, column: Coded) -> bool:
        """Whether "NA" stands among its like, as Namibia and North America do."""
        words = {as_text(cell) for cell in column.cells if not self.is_missing(cell)}
        return not words <= {"YES", "NO"} and all(word.isupper() and 2 <= len(word) <= 5 for word in words)


def _text_column(cells: list[str | None], column: Coded) -> Any:
    return pd.Series(cells).array.take(column.codes)
