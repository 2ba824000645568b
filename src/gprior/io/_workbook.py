"""A sheet of an Excel or OpenDocument workbook as a grid."""

import re
import warnings
import zipfile
from collections.abc import Iterator
from io import BytesIO
from itertools import islice
from typing import Any

import numpy as np
from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from gprior.errors import InputError, listed
from gprior.io._cells import Cell, is_number, trimmed
from gprior.io._grid import Body, Column, coded
from gprior.io._limits import check_expansion, check_sheet_extent
from gprior.io._names import match_name
from gprior.io._options import option
from gprior.io._source import reading

_HEAD_ROWS = 200
# A cell that has contents. One that only has a format closes its own tag.
_XLSX_CELL = re.compile(rb"""\sr=["']([A-Za-z]{1,3})(\d+)["'][^<>]*(?<!/)>(?!</)""")
_ODS_TAG = re.compile(rb"<table:(table|table-row|table-cell|covered-table-cell)(?=[\s/>])([^<>]*)>")
_ODS_REPEAT = re.compile(rb"""-repeated=["'](\d+)""")


class SheetGrid:
    separator = None

    def __init__(self, rows: list[list[Any]]) -> None:
        self._rows = rows

    def head(self, start: int) -> list[list[Cell]]:
        filled = (index for index, row in enumerate(self._rows) if index >= start and row.count("") < len(row))
        stop = max(islice(filled, _HEAD_ROWS), default=start) + 1
        return [[_as_cell(value) for value in row] for row in self._rows[:stop]]

    def body(self, start: int, text_columns: set[int], mark: str | None) -> Body:
        return Body([_as_column(values) for values in zip(*self._rows[start:], strict=True)])

    def place(self, row: int) -> str:
        return f"row {row + 1}"


def read_sheet(data: bytes, sheet: str | int | None, notes: list[str]) -> SheetGrid:
    """The sheet that was asked for, or else the only visible one that holds a table."""
    with reading("a workbook"):
        if zipfile.is_zipfile(BytesIO(data)):
            _check_extents(data)
        workbook = CalamineWorkbook.from_filelike(BytesIO(data))
        sheets = [entry for entry in workbook.sheets_metadata if entry.typ == SheetTypeEnum.WorkSheet]
        names = [entry.name for entry in sheets]
        if sheet is not None:
            return _load(workbook, _named_sheet(sheet, names))
        visible = [entry.name for entry in sheets if entry.visible == SheetVisibleEnum.Visible] or names
        if len(visible) > 1:
            visible = [name for name in visible if _holds_table(_load(workbook, name))] or visible
        if len(visible) > 1:
            raise InputError(
                f"The workbook has several sheets: {listed(visible)}. Choose one, as in {option('sheet', visible[0])}."
            )
        if others := [name for name in names if name != visible[0]]:
            notes.append(f"Read the sheet {visible[0]!r}, and not {listed(others)}.")
        return _load(workbook, visible[0])


def _named_sheet(sheet: str | int, names: list[str]) -> str:
    if isinstance(sheet, str) and (sheet in names or not sheet.isdecimal()):
        return match_name(sheet, names, kind="sheet")
    if 1 <= int(sheet) <= len(names):
        return names[int(sheet) - 1]
    if str(sheet) in names:
        return str(sheet)
    raise InputError(f"There is no sheet {sheet}. Counted from 1, the sheets are {listed(names)}.")


def _load(workbook: CalamineWorkbook, name: str) -> SheetGrid:
    with warnings.catch_warnings():
        # Newer releases warn about a default for merged cells, which are not used here.
        warnings.simplefilter("ignore", DeprecationWarning)
        return SheetGrid(workbook.get_sheet_by_name(name).to_python(skip_empty_area=False))


def _holds_table(grid: SheetGrid) -> bool:
    return sum(len(row) - row.count("") > 1 and any(map(is_number, row)) for row in grid.head(0)) > 1


def _as_cell(value: Any) -> Cell:
    """Dates and truth values become the text that a CSV file would hold."""
    return float(value) if type(value) in (int, float) else trimmed(str(value))


def _as_column(values: tuple[Any, ...]) -> Column:
    if set(map(type, values)) <= {int, float}:
        return np.array(values, dtype=float)
    cells = [_as_cell(value) for value in values]
    if any(isinstance(cell, str) and cell for cell in cells):
        return coded(np.array(cells, dtype=object))
    return np.array([np.nan if cell == "" else cell for cell in cells], dtype=float)


def _check_extents(data: bytes) -> None:
    """calamine allocates the whole rectangle up to the farthest cell, so that is measured first."""
    with zipfile.ZipFile(BytesIO(data)) as archive:
        check_expansion(len(data), sum(member.file_size for member in archive.infolist()))
        for name in archive.namelist():
            if name == "content.xml":
                _check_ods(_pieces(archive, name))
            elif "worksheets/" in name and name.endswith(".xml"):
                _check_xlsx(_pieces(archive, name))


def _pieces(archive: zipfile.ZipFile, name: str) -> Iterator[bytes]:
    """A member's XML in pieces that do not cut a tag."""
    rest = b""
    with archive.open(name) as stream:
        while piece := stream.read(1 << 22):
            whole, bracket, last = (rest + piece).rpartition(b"<")
            rest = (bracket + last)[: 1 << 16]
            yield whole


def _check_xlsx(pieces: Iterator[bytes]) -> None:
    height = width = 0
    for piece in pieces:
        if references := _XLSX_CELL.findall(piece):
            letters, rows = zip(*references, strict=True)
            height = max(height, *map(int, set(rows)))
            width = max(width, *map(_column_number, set(letters)))
            check_sheet_extent(height, width)


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(letters.upper()[::-1]))


def _check_ods(pieces: Iterator[bytes]) -> None:
    row = column = width = 0
    for piece in pieces:
        for tag, attributes in _ODS_TAG.findall(piece):
            repeat = _ODS_REPEAT.search(attributes)
            count = int(repeat[1]) if repeat else 1
            if tag == b"table":
                row = width = 0
            elif tag == b"table-row":
                row, column = row + count, 0
            else:
                column += count
                if b"value" in attributes:
                    width = max(width, column)
                    check_sheet_extent(row, width)
