"""Delimited text as a grid. pandas' C parser reads the body; Python looks only at what it leaves."""

import csv
import re
import warnings
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from io import BytesIO
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gprior.errors import InputError
from gprior.io._cells import Cell, trimmed
from gprior.io._dialect import (
    as_utf8,
    checked_separator,
    count_byte,
    count_outside_quotes,
    find_separator,
    undecodable,
)
from gprior.io._grid import Body, Column, coded
from gprior.io._limits import MOST_CELLS, check_shape
from gprior.io._options import Options

_COMMON_MISSING = ["", "NA", "NaN", "nan", ".", "#N/A", "N/A", "NULL"]
# Before 3.1, pandas' default parser can lose the last digits.
_EXACT_FLOATS: dict[str, Any] = (
    {"float_precision": "round_trip"} if tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1) else {}
)
# As a decimal mark, this lets only whole numbers through the parser and leaves the rest as text.
_NO_MARK = "\x01"
_HEAD_ROWS, _HEAD_CELLS = 200, 20_000
# pandas is quicker in pieces of rows, until there are this many columns to join again.
_WIDE = 1000


class TextGrid:
    def __init__(self, saved: bytes, options: Options, notes: list[str], file: Path | None = None) -> None:
        """`file` holds exactly these bytes."""
        data = as_utf8(saved, options.encoding, notes)
        if b"\r" in data and re.search(rb"\r(?!\n)", data):
            data = re.sub(rb"\r*\n|\r", b"\n", data)
        if data.endswith((b"\n\n", b"\n\r\n")):
            data = data.rstrip(b"\r\n")
        given = options.separator
        if declared := re.match(rb'"?sep=(.)"?(?=\r?\n)', data, re.IGNORECASE):
            given = given or declared[1].decode()
            data = data[declared.end() :]
        self.separator = find_separator(data) if given is None else checked_separator(given)
        if self.separator == " ":
            data = b"\n".join(line.strip() for line in data.replace(b"\t", b" ").split(b"\n"))
        self._data, self._file = data, file if data is saved else None
        # Skipping the spaces after a separator slows pandas down, so it is done only if there are any.
        padding = re.escape(self.separator.encode()) + rb' +["\d.N-]'
        self._padded = self.separator == " " or bool(re.search(padding, data[:100_000]))
        self._missing = _COMMON_MISSING if options.missing_values is None else [""]

    def head(self, start: int) -> list[list[Cell]]:
        rows: list[list[Cell]] = []
        cells = filled_rows = 0
        for record in self._records(BytesIO(self._data)):
            check_shape(1, len(record))
            rows.append([trimmed(field) for field in record])
            if len(rows) > start and any(rows[-1]):
                filled_rows += 1
                cells += len(record)
                if filled_rows >= _HEAD_ROWS or (cells > _HEAD_CELLS and filled_rows >= 12):
                    break
        return rows

    def place(self, row: int) -> str:
        # Counted as the options count: a quoted cell that runs over several lines does not add to it.
        return f"line {row + 1}"

    def body(self, start: int, text_columns: set[int], mark: str | None) -> Body:
        stream = BytesIO(self._data)
        records = self._records(stream)
        deque(islice(records, start), maxlen=0)
        offset = stream.tell()
        width = len(next(records, [])) or 1
        if mark == self.separator:
            mark = None
        if len(self._data) > MOST_CELLS // width:
            check_shape(count_byte(self._data, b"\n", offset), width)
        separators, has_multiline_cell = count_outside_quotes(self._data, self.separator, offset)
        if has_multiline_cell:
            # A stray quote swallows the rows up to the next one, which then fails to end its cell.
            stream.seek(offset)
            deque(self._records(stream, start, strict=True), maxlen=0)
        # pandas pads a short row without a word, so the separators must add up too.
        with suppress(pd.errors.ParserError):
            columns = self._parse(offset, width, text_columns, mark, in_pieces=width < _WIDE)
            if separators == len(columns[0]) * (width - 1) and self.separator != " ":
                return Body(columns, None, mark)
        stream.seek(offset)
        lengths = np.fromiter(map(len, self._records(stream, start)), dtype=np.int64)
        width = int(lengths.max())
        check_shape(len(lengths), width)
        try:
            return Body(self._parse(offset, width, text_columns, mark, in_pieces=False), lengths, mark)
        except pd.errors.ParserError as error:
            raise _unclosed_quote(start + len(lengths)) from error

    def _records(self, stream: BytesIO, rows_before: int = 0, strict: bool = False) -> Iterator[list[str]]:
        lines = (line.decode() for line in stream)
        count = rows_before
        try:
            for record in csv.reader(lines, delimiter=self.separator, skipinitialspace=self._padded, strict=strict):
                count += 1
                yield record
        except csv.Error as error:
            raise _unclosed_quote(count + 1) from error
        except UnicodeError as error:
            raise undecodable(error) from error

    def _parse(
        self, offset: int, width: int, text_columns: set[int], mark: str | None, *, in_pieces: bool
    ) -> list[Column]:
        """Columns of plain numbers as arrays, and the others exactly as they were written."""
        text_columns = {index for index in text_columns if index < width}
        source: Any = BytesIO(self._data)
        above, skipped = source.read(offset), 0
        # pandas reads on several threads, but only from a path.
        if self._file and in_pieces and above.count(b"\n") == 1 and above.count(b'"') % 2 == 0:
            source, skipped = self._file, 1
        missing = {index: [""] if index in text_columns else self._missing for index in range(width)}
        try:
            with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
                frame = pd.read_csv(
                    source,
                    skiprows=skipped,
                    compression=None,
                    sep=self.separator,
                    decimal=mark or _NO_MARK,
                    header=None,
                    names=range(width),
                    dtype=dict.fromkeys(text_columns, str) or None,
                    na_values=missing if text_columns else self._missing,
                    keep_default_na=False,
                    skipinitialspace=self._padded,
                    skip_blank_lines=False,
                    low_memory=in_pieces,
                    **_EXACT_FLOATS,
                )
        except UnicodeError as error:
            raise undecodable(error) from error
        others = {index for index, dtype in enumerate(frame.dtypes) if dtype.kind not in "iuf"}
        if others - text_columns:  # Their "NA" or "TRUE" has been interpreted, perhaps wrongly.
            return self._parse(offset, width, others | text_columns, mark, in_pieces=in_pieces)
        return [coded(column) if index in others else column.to_numpy() for index, column in frame.items()]


def _unclosed_quote(line: int) -> InputError:
    return InputError(f'A quote (") on line {line} is not closed. It is stray, or the file is truncated.')
