"""Chunks of a source, read into the plain arrays that a fit uses."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from gprior._design.cells import Labels, is_numeric, to_labels, to_numbers
from gprior._design.source import Chunk
from gprior.errors import InputError


@dataclass(frozen=True)
class Block:
    index: pd.Index
    positions: np.ndarray  # in the source
    places: dict[str, int]  # the row of `numbers` that holds each numeric column
    numbers: np.ndarray
    factors: dict[str, Labels]
    effects: dict[str, Labels]  # apart from the rest, since an absorbed year can also be a number in a term
    weights: np.ndarray | None

    def __len__(self) -> int:
        return len(self.positions)

    def column(self, name: str) -> np.ndarray | Labels:
        return self.factors[name] if name in self.factors else self.numbers[self.places[name]]

    def take(self, rows: Any) -> "Block":
        return Block(
            self.index[rows],
            self.positions[rows],
            self.places,
            self.numbers[:, rows],
            {name: labels[rows] for name, labels in self.factors.items()},
            {name: labels[rows] for name, labels in self.effects.items()},
            None if self.weights is None else self.weights[rows],
        )

    def pieces(self, rows: int) -> Iterator["Block"]:
        for start in range(0, len(self), rows):
            yield self if len(self) <= rows else self.take(slice(start, start + rows))

    def gaps(self) -> dict[str, np.ndarray]:
        """For each column that has missing values, where they are."""
        found = {name: labels.codes < 0 for name, labels in (self.factors | self.effects).items()}
        missing = np.isnan(self.numbers)
        if missing.any():
            incomplete = missing.any(axis=1)
            found |= {name: missing[place] for name, place in self.places.items() if incomplete[place]}
        return {name: rows for name, rows in found.items() if rows.any()}


@dataclass(frozen=True)
class Layout:
    """The columns of the data that a fit reads, and as what."""

    numbers: list[str]  # the weights are among them
    factors: list[str]
    effects: list[str]
    weights: str | None

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(self.numbers + self.factors + self.effects))

    def read(self, chunk: Chunk) -> Block:
        index = chunk.frame.index
        places = {name: place for place, name in enumerate(self.numbers)}
        numbers = self._read_numbers(chunk)
        weights = None if self.weights is None else numbers[places[self.weights]]
        if weights is not None and (bad := (weights < 0) | np.isinf(weights)).any():
            row = int(np.argmax(bad))
            raise InputError(
                f"Weights cannot be negative or infinite, but {self.weights!r} is {weights[row]:g} in row {index[row]}."
            )
        return Block(
            index,
            np.arange(chunk.start, chunk.start + len(index)),
            places,
            numbers,
            {name: to_labels(chunk.series(name), name) for name in self.factors},
            {name: to_labels(chunk.series(name), name) for name in self.effects},
            weights,
        )

    def _read_numbers(self, chunk: Chunk) -> np.ndarray:
        """Always a copy. Columns already stored as numbers come in one call: pandas is slow one by one."""
        frame = chunk.frame
        dtypes = frame.dtypes.tolist()
        numbers = np.empty((len(self.numbers), len(frame)))
        rows, columns = [], []
        for row, name in enumerate(self.numbers):
            column = chunk.places.get(name)
            if column is not None and is_numeric(dtypes[column]):
                rows.append(row)
                columns.append(column)
            else:
                numbers[row] = to_numbers(chunk.series(name), name, frame.index)
        if len(columns) == len(dtypes):
            numbers[np.array(rows, dtype=int)[np.argsort(columns)]] = _floats(frame)
        elif columns:
            numbers[rows] = _floats(frame.take(columns, axis=1))
        return numbers


def _floats(frame: pd.DataFrame) -> np.ndarray:
    try:
        return frame.to_numpy(dtype=float).T
    except (TypeError, ValueError):  # pandas' own missing value, in a nullable column
        return frame.astype(float).to_numpy().T


def require_finite(values: np.ndarray, names: list[str], index: pd.Index) -> None:
    """`values` has a column for each name."""
    finite = np.isfinite(values)
    if not finite.all():
        row, column = np.argwhere(~finite)[0]
        value = values[row, column]
        what = "undefined (not a number)" if np.isnan(value) else f"infinite ({value})"
        raise InputError(f"{names[column]!r} is {what} in row {index[row]}; non-finite values cannot be used.")
