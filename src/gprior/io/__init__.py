"""Reading a table from a file as its author saved it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from gprior.errors import InputError
from gprior.io import _parquet
from gprior.io._names import match_name
from gprior.io._options import Options
from gprior.io._parquet import ParquetBlocks
from gprior.io._source import load
from gprior.io._text import TextGrid
from gprior.io._tidy import tidy
from gprior.io._typed import read_r, read_stata

__all__ = ["ParquetBlocks", "match_name", "open_table", "read_table"]


def read_table(
    path: str | PathLike[str],
    *,
    sheet: str | int | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    header_row: int | None = None,
    last_row: int | None = None,
    skip_rows: int | Sequence[int] | None = None,
    missing_values: str | Sequence[str] | None = None,
    value_labels: str = "auto",
) -> pd.DataFrame:
    """Read delimited text (compressed or not), an Excel or OpenDocument sheet, Stata, Parquet or R data.

    Titles, notes, totals, a saved row index and empty rows and columns are set aside, and
    `frame.attrs["notes"]` says so. Where a file has two readings, `InputError` names the option that
    settles it. Rows count from 1, as in a spreadsheet.

    Args:
        sheet: A sheet's name or its position from 1, or the name of an object in an R file.
        separator: The character between cells, or "tab" or "space".
        decimal: The decimal mark, "." or ",".
        encoding: The text's encoding, if it is not UTF-8, UTF-16 or Windows-1252.
        header_row: The row of column names, or 0 if there is none.
        last_row: The last row of data. No row up to it is taken for a note or a total.
        skip_rows: Rows to leave out, such as a row of units.
        missing_values: The spellings or codes of a missing value, in place of the usual ones.
        value_labels: How Stata's labelled columns are read: "auto", "codes" or "labels".
    """
    table = open_table(
        path,
        sheet=sheet,
        separator=separator,
        decimal=decimal,
        encoding=encoding,
        header_row=header_row,
        last_row=last_row,
        skip_rows=skip_rows,
        missing_values=missing_values,
        value_labels=value_labels,
    )
    with _naming(path):
        frame = table.read() if isinstance(table, ParquetBlocks) else table
    frame.index = pd.RangeIndex(len(frame))
    return frame


def open_table(path: str | PathLike[str], **options: Any) -> pd.DataFrame | ParquetBlocks:
    """As `read_table`, but rows keep their numbers in the file, and a large Parquet file comes in blocks."""
    if not isinstance(path, str | PathLike):
        raise InputError(f"Give the path of a file, not a {type(path).__name__}.")
    settled = Options.of(**options)
    file = Path(path).expanduser()
    notes: list[str] = []
    with _naming(path):
        kind, data, again = load(file)
        notes += settled.unused_by(kind)
        if kind == "parquet":
            blocks = ParquetBlocks(file, settled)
            blocks.attrs["notes"] += notes
            is_large = blocks.n_rows * len(blocks.columns) > _parquet.STREAMED_ABOVE_CELLS
            return blocks if is_large else blocks.read()
        if kind == "text":
            frame = tidy(TextGrid(data, settled, notes, again), settled, notes)
        elif kind == "workbook":
            from gprior.io._workbook import read_sheet  # Late, to keep calamine off the path of a CSV.

            frame = tidy(read_sheet(data, settled.sheet, notes), settled, notes)
        else:
            frame = (read_stata if kind == "stata" else read_r)(data, settled, notes)
            frame.index = pd.RangeIndex(1, len(frame) + 1)
    frame.attrs = {"notes": notes}
    return frame


@contextmanager
def _naming(path: str | PathLike[str]) -> Iterator[None]:
    """Start every message with the file that it is about."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from error.__cause__
