"""Choosing the rows of data from the body of a grid. Positions count from the first row of the body."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gprior.errors import InputError
from gprior.io._cells import is_word, quoted_row
from gprior.io._footer import TOTAL_LABELS, is_note, share_matching, statistics_named
from gprior.io._grid import Body, Coded, Grid, is_empty
from gprior.io._header import Layout
from gprior.io._options import Options, option

_MOST_SUMMARY_ROWS = 10
_MOST_SUBTOTALS_CHECKED = 20


@dataclass
class Rows:
    """The rows that still count as data."""

    grid: Grid
    body: Body
    layout: Layout
    options: Options
    notes: list[str]

    def __post_init__(self) -> None:
        self.kept = np.arange(len(self.body.columns[0]))
        self._drop_as_told()
        self._drop_empty()
        if self.options.last_row is None:
            self._drop_notes()
        if not len(self.kept):
            raise InputError("There are no rows of data below the names.")
        self.length = self._common_length()

    def place(self, position: int) -> str:
        return self.grid.place(self.layout.first_row + position)

    def number(self, position: Any) -> Any:
        """The row number that options use."""
        return self.layout.first_row + position + 1

    def _drop_as_told(self) -> None:
        last, skipped = self.options.last_row, self.options.skip_rows
        if last is not None and self.number(self.kept[-1]) > last:
            self.kept = self.kept[self.number(self.kept) <= last]
            self.notes.append(f"Set aside everything below {self.grid.place(last - 1)}, as asked.")
        if skipped:
            self.kept = self.kept[~np.isin(self.number(self.kept), skipped)]
            self.notes.append(f"Set aside {', '.join(self.grid.place(row - 1) for row in skipped)}, as asked.")

    def _drop_empty(self) -> None:
        empty = np.ones(len(self.body.columns[0]), dtype=bool)
        for column in self.body.columns:
            empty &= is_empty(column)
            if not empty.any():
                return
        dropped = self.kept[empty[self.kept]]
        self.kept = self.kept[~empty[self.kept]]
        if len(dropped) == 1:
            self.notes.append(f"Set aside the empty {self.place(dropped[0])}.")
        elif len(dropped):
            self.notes.append(f"Set aside {len(dropped):,} empty rows, the first on {self.place(dropped[0])}.")

    def _drop_notes(self) -> None:
        lengths = self.body.lengths
        stop = len(self.kept)
        while stop > 1:
            position = self.kept[stop - 1]
            is_whole = lengths is None or lengths[position] == lengths[self.kept[0]]
            if not is_note(self.body.row(position), self.layout.numeric_columns, is_whole=is_whole):
                break
            stop -= 1
        if count := len(self.kept) - stop:
            first = self.kept[stop]
            self.notes.append(
                f"Set aside {'a note' if count == 1 else f'{count} rows of notes'} below the table, from "
                f"{self.place(first)}: {quoted_row(self.body.row(first))}."
            )
            self.kept = self.kept[:stop]

    def _common_length(self) -> int:
        """The number of fields that every row of data has."""
        if self.body.lengths is None:
            return len(self.body.columns)
        lengths = self.body.lengths[self.kept]
        named = len(self.layout.names)
        expected = named if (lengths == named).any() else int(np.bincount(lengths).argmax())
        if (lengths != expected).any():
            index = int(np.argmax(lengths != expected))
            raise self.ragged(int(self.kept[index]), int(lengths[index]), expected)
        return expected

    def ragged(self, position: int, length: int, expected: int) -> InputError:
        if length > expected:
            cause = f"A cell may hold an unquoted {self.grid.separator!r}."
        else:
            cause = "The file may be truncated." if position == self.kept[-1] else "A cell may be left out."
        return InputError(
            f"{self._describe(position)} has {length} "
            f"field{'s' * (length != 1)} where {expected} are expected. {cause} Mend it, leave it out with "
            f"{option('skip_rows', self.number(position))}, or give the right {option('separator')}."
        )

    def drop_totals(self, numbers: list[np.ndarray]) -> bool:
        """Set aside rows that summarise those above. `numbers` holds the numeric columns of the kept rows."""
        count = len(self.kept)
        stop = count
        while stop > max(2, count - _MOST_SUMMARY_ROWS) and statistics_named(self._cells(stop - 1)):
            stop -= 1
        # Rows of data can have such labels too, so the summary starts at the first that proves to be one.
        stop = next((row for row in range(stop, count) if self._is_summary(numbers, row)), count)
        if stop == count and self._is_unlabelled_total(numbers):
            stop -= 1
        self._refuse_subtotals(numbers, stop)
        for row in range(stop, count):
            self.notes.append(
                f"Set aside {self.place(self.kept[row])} ({quoted_row(self._cells(row))}), which summarises "
                "the rows above."
            )
        self.kept = self.kept[:stop]
        return stop < count

    def _cells(self, row: int) -> list[Any]:
        return self.body.row(self.kept[row])

    def _is_summary(self, numbers: list[np.ndarray], row: int) -> bool:
        cells = self._cells(row)
        labelled = next(index for index, cell in enumerate(cells) if is_word(cell))
        column = self.body.columns[labelled]
        among_numbers = labelled in self.layout.numeric_columns
        if isinstance(column, Coded) and not among_numbers and column.holds([str(cells[labelled])]).sum() > 1:
            return False  # A level of a factor.
        share, matched = max(share_matching(numbers, row, slice(row), each) for each in statistics_named(cells))
        if cells[labelled] not in TOTAL_LABELS:
            return share == 1 and matched > 1
        if share > 0.5 or among_numbers:
            return True
        raise self._doubtful_total(row, "is labelled like a total, but does not match the rows above")

    def _is_unlabelled_total(self, numbers: list[np.ndarray]) -> bool:
        row = len(self.kept) - 1
        share, matched = share_matching(numbers, row, slice(row), np.sum) if row > 3 else (0.0, 0)
        if share == 1 and matched > 2:
            return True
        if share > 0.7 and matched > 1:
            raise self._doubtful_total(row, "holds sums of the rows above, perhaps by chance")
        return False

    def _doubtful_total(self, row: int, finding: str) -> InputError:
        return InputError(
            f"{self._describe(self.kept[row])} {finding}. Give "
            f"{option('last_row', self.number(self.kept[row - 1]))} to leave it out, or "
            f"{option('last_row', self.number(self.kept[-1]))} to keep it."
        )

    def _refuse_subtotals(self, numbers: list[np.ndarray], stop: int) -> None:
        """A total among the rows may be a subtotal or a level of a factor, which only the user knows."""
        for column in [column for column in self.body.columns[:3] if isinstance(column, Coded)]:
            start = 0
            for row in np.flatnonzero(column.holds(TOTAL_LABELS)[self.kept[:stop]])[:_MOST_SUBTOTALS_CHECKED]:
                others = slice(start, row) if row else slice(1, stop)
                if share_matching(numbers, row, others, np.sum)[0] > 0.5:
                    raise InputError(
                        f"{self._describe(self.kept[row])} is a total of other rows. Leave such rows out "
                        f"with {option('skip_rows', self.number(self.kept[row]))}, or keep them with "
                        f"{option('last_row', self.number(self.kept[stop - 1]))}."
                    )
                start = row + 1

    def _describe(self, position: int) -> str:
        return f"The row on {self.place(position)} ({quoted_row(self.body.row(position))})"
