"""The grid of cells that text files and workbooks both hand to the tidying step. Rows count from 0."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np
import pandas as pd

from gprior.io._cells import PADDING, Cell, is_number, trimmed

_MANY_ROWS, _SAMPLED_ROWS = 10_000, 200


class Coded:
    """A column that is not plain numbers. Each distinct cell is held once, and so examined once."""

    def __init__(self, codes: np.ndarray, cells: list[Cell]) -> None:
        self._coding = codes, cells

    @property
    def codes(self) -> np.ndarray:
        return self._coding[0]

    @property
    def cells(self) -> list[Cell]:
        return self._coding[1]

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: np.ndarray) -> "Coded":
        codes, used = pd.factorize(self.codes[rows])
        return Coded(codes, [self.cells[code] for code in used.tolist()])

    def cell(self, position: int) -> Cell:
        return self.cells[self.codes[position]]

    def holds(self, wanted: Iterable[str]) -> np.ndarray:
        """For each row, whether its cell is one of `wanted`."""
        among = frozenset(wanted)
        if among.isdisjoint(self.cells):
            return np.zeros(len(self), dtype=bool)
        return np.array([cell in among for cell in self.cells])[self.codes]


class Labels(Coded):
    """A long column of mostly distinct words. It stays in pandas' array, and is coded only on demand."""

    def __init__(self, words: pd.Series) -> None:
        self.words = words

    @cached_property
    def _coding(self) -> tuple[np.ndarray, list[Cell]]:  # type: ignore[override]
        return _code(self.words)

    def __len__(self) -> int:
        return len(self.words)

    def __getitem__(self, rows: np.ndarray) -> "Labels":
        return Labels(self.words.iloc[rows])

    def cell(self, position: int) -> Cell:
        word = self.words.iloc[position]
        return word if isinstance(word, str) else ""

    def holds(self, wanted: Iterable[str]) -> np.ndarray:
        among = list(wanted)
        found = self.words.isin(among).to_numpy()
        return found | self.words.isna().to_numpy() if "" in among else found


def coded(values: pd.Series | np.ndarray) -> Coded:
    if isinstance(values, pd.Series) and len(values) > _MANY_ROWS:
        sample = values.iloc[:_SAMPLED_ROWS].dropna().unique()
        if len(sample) > _SAMPLED_ROWS / 2 and not any(is_number(trimmed(cell)) for cell in sample):
            return Labels(values.str.strip(PADDING))
    return Coded(*_code(values))


def _code(values: pd.Series | np.ndarray) -> tuple[np.ndarray, list[Cell]]:
    codes, distinct = pd.factorize(values)
    cells = [trimmed(cell) if isinstance(cell, str) else cell for cell in distinct.tolist()]
    return codes, [*cells, ""]  # The code -1, for a missing value, picks the last cell.


Column = np.ndarray | Coded


@dataclass(frozen=True)
class Body:
    """The rows below the header."""

    columns: list[Column]
    # The number of fields on each line, where lines differ in that.
    lengths: np.ndarray | None = None
    # The decimal mark that the source's own parser applied to the plain columns.
    applied_mark: str | None = None

    def row(self, position: int) -> list[Cell]:
        return [_cell_at(column, position) for column in self.columns]


class Grid(Protocol):
    @property
    def separator(self) -> str | None:
        """None in a workbook, whose rows cannot be ragged."""

    def head(self, start: int) -> list[list[Cell]]:
        """The first rows, reaching far enough past `start` to show the table's layout."""

    def body(self, start: int, text_columns: set[int], mark: str | None) -> Body:
        """The rows from `start` on. `mark` is the decimal mark, if that is beyond doubt."""

    def place(self, row: int) -> str:
        """A row as the user finds it, such as "line 7"."""


def is_empty(column: Column) -> np.ndarray:
    return column.holds([""]) if isinstance(column, Coded) else np.isnan(column)


def _cell_at(column: Column, position: int) -> Cell:
    if isinstance(column, Coded):
        return column.cell(position)
    value = float(column[position])
    return value if value == value else ""
