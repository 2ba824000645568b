"""The grid of cells that text files and workbooks both hand to the tidying step. Rows count from 0."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import pandas as pd

from gprior.io._cells import Cell, trimmed


@dataclass(frozen=True)
class Coded:
    """A column that is not plain numbers. Each distinct cell is held once, and so examined once."""

    codes: np.ndarray
    cells: list[Cell]

    @classmethod
    def of(cls, values: np.ndarray) -> "Coded":
        codes, distinct = pd.factorize(values)
        cells = [trimmed(cell) if isinstance(cell, str) else cell for cell in distinct.tolist()]
        return cls(codes, [*cells, ""])  # The code -1, for a missing value, picks the last cell.

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: np.ndarray) -> "Coded":
        codes, used = pd.factorize(self.codes[rows])
        return Coded(codes, [self.cells[code] for code in used.tolist()])

    def holds(self, wanted: Iterable[str]) -> np.ndarray:
        """For each row, whether its cell is one of `wanted`."""
        among = frozenset(wanted)
        if among.isdisjoint(self.cells):
            return np.zeros(len(self), dtype=bool)
        return np.array([cell in among for cell in self.cells])[self.codes]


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
        return column.cells[column.codes[position]]
    value = float(column[position])
    return value if value == value else ""
