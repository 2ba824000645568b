"""Delimited text as a grid. pandas' C parser reads the body; Python looks only at what it leaves."""

import codecs
import csv
import re
from collections import Counter, deque
from collections.abc import Iterator
from io import BytesIO
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
from charset_normalizer import from_bytes

from gprior.errors import InputError
from gprior.io._cells import Cell, is_number, trimmed
from gprior.io._grid import Body, Coded, Column, is_empty
from gprior.io._limits import MOST_CELLS, MOST_COLUMNS, check_shape
from gprior.io._options import Options, option
from gprior.io._source import UNSUPPORTED

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_COMMON_MISSING = ["", "NA", "NaN", "nan", ".", "#N/A", "N/A", "NULL"]
# Before 3.1, pandas' default parser can lose the last digits.
_EXACT_FLOATS: dict[str, Any] = (
    {"float_precision": "round_trip"} if tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1) else {}
)
# As a decimal mark, this lets only whole numbers through the parser and leaves the rest as text.
_NO_MARK = "\x01"
_HEAD_ROWS, _HEAD_CELLS = 200, 20_000


class TextGrid:
    def __init__(self, data: bytes, options: Options) -> None:
        data = _as_utf8(data, options.encoding)
        if b"\r" in data and re.search(rb"\r(?!\n)", data):
            data = re.sub(rb"\r*\n|\r", b"\n", data)
        if data.endswith((b"\n\n", b"\n\r\n")):
            data = data.rstrip(b"\r\n")
        given = options.separator
        if declared := re.match(rb'"?sep=(.)"?(?=\r?\n)', data, re.IGNORECASE):
            given = given or declared[1].decode()
            data = data[declared.end() :]
        self.separator = _find_separator(data) if given is None else _checked_separator(given)
        if self.separator == " ":
            data = b"\n".join(line.strip() for line in data.replace(b"\t", b" ").split(b"\n"))
        self._data = data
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
        body = self._read_body(start, text_columns, mark)
        texts = (column.cells for column in body.columns if isinstance(column, Coded))
        if b'"' in self._data and any("\n" in "".join(map(str, cells)) for cells in texts):
            # A stray quote swallows the rows up to the next one, which then fails to end its cell.
            deque(self._records(BytesIO(self._data), strict=True), maxlen=0)
        return body

    def _read_body(self, start: int, text_columns: set[int], mark: str | None) -> Body:
        stream = BytesIO(self._data)
        records = self._records(stream)
        for _ in islice(records, start):
            pass
        offset = stream.tell()
        width = len(next(records, [])) or 1
        if mark == self.separator:
            mark = None
        if len(self._data) > MOST_CELLS // width:
            check_shape(self._data.count(b"\n", offset), width)
        try:
            columns = self._parse(offset, width, text_columns, mark)
            # pandas refuses a long row but pads a short one, which then ends in an empty cell.
            rows = len(columns[0])
            if not is_empty(columns[-1]).any() or self._count_separators(offset) == rows * (width - 1):
                return Body(columns, None, mark)
        except pd.errors.ParserError:
            pass
        stream.seek(offset)
        lengths = np.fromiter(map(len, self._records(stream, start)), dtype=np.int64)
        check_shape(len(lengths), int(lengths.max()))
        try:
            return Body(self._parse(offset, int(lengths.max()), text_columns, mark), lengths, mark)
        except pd.errors.ParserError as error:
            raise _unclosed_quote(start + len(lengths)) from error

    def _records(self, stream: BytesIO, rows_before: int = 0, strict: bool = False) -> Iterator[list[str]]:
        lines = (line.decode() for line in stream)
        count = rows_before
        try:
            for record in csv.reader(lines, delimiter=self.separator, skipinitialspace=True, strict=strict):
                count += 1
                yield record
        except csv.Error as error:
            raise _unclosed_quote(count + 1) from error

    def _parse(self, offset: int, width: int, text_columns: set[int], mark: str | None) -> list[Column]:
        """Columns of plain numbers as arrays, and the others exactly as they were written."""
        text_columns = {index for index in text_columns if index < width}
        stream = BytesIO(self._data)
        stream.seek(offset)
        missing = {index: self._missing for index in range(width) if index not in text_columns}
        frame = pd.read_csv(
            stream,
            sep=self.separator,
            decimal=mark or _NO_MARK,
            header=None,
            names=range(width),
            dtype=dict.fromkeys(text_columns, object) or None,
            na_values=missing if text_columns else self._missing,
            keep_default_na=False,
            skipinitialspace=True,
            skip_blank_lines=False,
            low_memory=False,
            **_EXACT_FLOATS,
        )
        arrays = [column.to_numpy() for _, column in frame.items()]
        others = {index for index, values in enumerate(arrays) if values.dtype.kind not in "iuf"}
        if others - text_columns:  # Their "NA" or "TRUE" has been interpreted, perhaps wrongly.
            return self._parse(offset, width, others | text_columns, mark)
        return [Coded.of(values) if index in others else values for index, values in enumerate(arrays)]

    def _count_separators(self, offset: int) -> int:
        """How many separators lie outside quotes."""
        separator = self.separator.encode()
        if self.separator == " ":
            return -1  # A run of spaces is one separator, so counting them proves nothing.
        if self._data.find(b'"', offset) < 0:
            return self._data.count(separator, offset)
        others = bytes(set(range(256)) - set(separator + b'"'))
        marks = np.frombuffer(self._data[offset:].translate(None, others), dtype=np.uint8)
        quoted = np.logical_xor.accumulate(marks == ord('"'))
        return int(np.count_nonzero((marks == separator[0]) & ~quoted))


def _unclosed_quote(line: int) -> InputError:
    return InputError(f'A quote (") on line {line} is not closed. It is stray, or the file is truncated.')


def _as_utf8(data: bytes, encoding: str | None) -> bytes:
    if encoding is None:
        best = from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
        if best is None:
            raise InputError(
                f"It is not text in UTF-8, UTF-16 or Windows-1252. If it is text, give {option('encoding')}. "
                f"If not: {UNSUPPORTED}"
            )
        encoding = best.encoding
        data = data if encoding == "utf_8" else str(best).encode()
    else:
        try:
            data = data.decode(encoding).encode()
        except (LookupError, UnicodeError) as error:
            raise InputError(f"It cannot be read with {option('encoding', encoding)}: {error}.") from error
    if b"\0" in data:
        raise InputError(f"It holds zero bytes, so it is damaged or is not text. {UNSUPPORTED}")
    return data.removeprefix(codecs.BOM_UTF8)


def _checked_separator(given: str) -> str:
    separator = _SEPARATOR_NAMES.get(given, given)
    if not isinstance(separator, str) or len(separator.encode()) != 1 or separator in '"\r\n':
        raise InputError(f'separator must be one ASCII character, "tab" or "space", not {given!r}.')
    return separator


def _find_separator(data: bytes) -> str:
    """The one that splits most lines alike and, among equals, leaves most numbers whole."""
    lines: list[str] = []
    size = 0
    for line in BytesIO(data):
        if line.strip():
            lines.append(line[: MOST_COLUMNS * 30].decode(errors="ignore").rstrip("\r\n"))
            size += len(line)
            if len(lines) >= 60 or (size > 100_000 and len(lines) >= 4):
                break
    for candidates in (",;\t|", " "):
        scores = {separator: _score(lines, separator) for separator in candidates}
        best = max(scores, key=scores.__getitem__)
        alike, numbers = scores[best]
        # Spaces also part the words of a title or a label, so they must leave numbers.
        if alike > len(lines) / 4 and (numbers or best != " "):
            return best
    return ","


def _score(lines: list[str], separator: str) -> tuple[int, float]:
    split = [line.strip(" ") for line in lines if separator in line]
    try:
        rows = [next(csv.reader([line], delimiter=separator, skipinitialspace=True)) for line in split]
    except csv.Error:
        return 0, 0.0
    lengths = Counter(len(row) for row in rows if len(row) > 1)
    if not lengths:
        return 0, 0.0
    length, alike = lengths.most_common(1)[0]
    fields = [field for row in [row for row in rows if len(row) == length][-5:] for field in row[:20]]
    return alike, sum(is_number(field.strip()) for field in fields) / len(fields)
