"""The one tidying step: from a grid of cells, as people lay it out, to a frame."""

import re
from typing import Any

import numpy as np
import pandas as pd

from gprior.errors import InputError, listed
from gprior.io._cells import is_word
from gprior.io._columns import convert_columns
from gprior.io._grid import Coded, Column, Grid, Labels, is_empty
from gprior.io._header import Layout, find_layout
from gprior.io._names import check_distinct
from gprior.io._options import Options
from gprior.io._rows import Rows

# What pandas and readr call a column that had no name, when the file is saved again.
_PLACEHOLDER = re.compile(r"(Unnamed: \d+(\.\d+)?|\.\.\.\d+)?")
_INDEX_NAMES = {"index", "level_0", "rownames", "row.names", "_n", "#"}


def tidy(grid: Grid, options: Options, notes: list[str]) -> pd.DataFrame:
    layout = find_layout(grid, options, notes)
    body = grid.body(layout.first_row, layout.text_columns, options.decimal or _evident_mark(grid, layout))
    rows = Rows(grid, body, layout, options, notes)
    names = _aligned_names(rows)
    check_distinct(name for name in names if name)
    values, remarks = _convert(names, rows)
    numbers = [column for column in values.values() if isinstance(column, np.ndarray)]
    if options.last_row is None and rows.drop_totals(numbers):
        # The word "Total" may have been all that kept a column from being numbers.
        values, remarks = _convert(names, rows)
    if not values:
        raise InputError("No column holds data.")
    notes.extend(remarks)
    if grid.separator is None:
        values = {name: _whole_if_possible(column) for name, column in values.items()}
    return pd.DataFrame(values, copy=False).set_axis(rows.number(rows.kept))


def _evident_mark(grid: Grid, layout: Layout) -> str | None:
    if len(layout.marks) == 1:
        return next(iter(layout.marks))
    return "." if grid.separator == "," and not layout.marks else None


def _aligned_names(rows: Rows) -> list[str]:
    """A name for each column of the body, "" where it has none."""
    names = ["" if _PLACEHOLDER.fullmatch(name) else name for name in rows.layout.names]
    if any(names[rows.length :]):
        raise rows.ragged(int(rows.kept[0]), rows.length, len(names))
    beyond = rows.body.columns[len(names) : rows.length]
    if all(is_empty(column)[rows.kept].all() for column in beyond):
        return names[: rows.length]
    # R's write.table leaves the row names out of the header.
    first = rows.body.columns[0][rows.kept]
    if len(beyond) == 1 and (_counts_rows(first) or (rows.grid.separator != "," and _are_labels(first))):
        return ["", *names]
    raise rows.ragged(int(rows.kept[0]), rows.length, len(names))


def _convert(names: list[str], rows: Rows) -> tuple[dict[str, Any], list[str]]:
    columns: dict[str, Column] = {}
    remarks: list[str] = []
    for index, (name, column) in enumerate(zip(names, rows.body.columns, strict=False)):
        if len(rows.kept) < len(column):
            column = column[rows.kept]
        if not name and is_empty(column).all():
            continue
        if not columns and _is_row_index(name, column):
            remarks.append(f"Set aside column {index + 1}{f' ({name!r})' * bool(name)}, a saved row index.")
        elif not name and isinstance(column, Coded) and is_empty(column).mean() > 0.5:
            remarks.append(f"Set aside column {index + 1}, which has no name and only a few remarks.")
        else:
            if not name:
                name = f"column_{index + 1}"
                check_distinct([name, *filter(None, names)])
                remarks.append(f"Column {index + 1} has no name, and is called {name!r}.")
            columns[name] = column
    values, readings = convert_columns(columns, rows.kept, rows.place, _marks_applied(columns, rows), rows.options)
    if empty := [name for name, column in values.items() if _holds_nothing(column)]:
        remarks.append(f"Set aside the columns that have no values: {listed(empty)}.")
        for name in empty:
            del values[name]
    return values, remarks + readings


def _marks_applied(columns: dict[str, Column], rows: Rows) -> set[str]:
    """The parser's decimal mark, if it met any fraction."""
    mark = rows.body.applied_mark
    floats = (c[:1000] for c in columns.values() if isinstance(c, np.ndarray) and c.dtype.kind == "f")
    return {mark} if mark and any((np.floor(values) < values).any() for values in floats) else set()


def _holds_nothing(column: Any) -> bool:
    return bool(pd.isna(column[0]) and pd.isna(column).all())


def _counts_rows(column: Column) -> bool:
    if isinstance(column, Coded):
        return _counts_rows(pd.to_numeric(pd.Series(column.cells), errors="coerce").to_numpy()[column.codes])
    return bool(column[0] in (0, 1) and np.array_equal(column, column[0] + np.arange(len(column))))


def _are_labels(column: Column) -> bool:
    return isinstance(column, Coded) and len(pd.unique(column.codes)) == len(column)


def _is_row_index(name: str, column: Column) -> bool:
    if name:
        return name.lower() in _INDEX_NAMES and _counts_rows(column)
    if isinstance(column, Labels):
        return column.words.is_unique
    if isinstance(column, Coded):
        is_whole = all(is_word(cell) or str(cell).removesuffix(".0").isdigit() for cell in column.cells if cell)
        return is_whole and _are_labels(column)
    # Filtering, sorting and stacking leave gaps and repeats in an index, but never fractions.
    return bool((np.floor(column) == column).all() and column.min() >= 0)


def _whole_if_possible(column: Any) -> Any:
    """Workbooks store every number as a float."""
    is_float = isinstance(column, np.ndarray) and column.dtype.kind == "f"
    if is_float and (np.floor(column) == column).all() and np.abs(column).max() < 2**53:
        return column.astype(np.int64)
    return column
