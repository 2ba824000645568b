"""A table for spreadsheets. Numbers keep all their digits, and no name becomes a formula."""

import io
import math
from typing import TYPE_CHECKING, Any

import pandas as pd

from gprior._display.grid import Column
from gprior._display.numbers import split_power
from gprior._display.text import printable
from gprior.errors import InputError

if TYPE_CHECKING:
    from gprior._display.table import Table

_MOST_SHEET_COLUMNS = 16_384


def _inert(value: Any) -> Any:
    """A spreadsheet runs a CSV cell that starts like a formula, unless an apostrophe comes first."""
    if not isinstance(value, str):
        return value
    text = printable(value)
    return "'" + text if text.lstrip().startswith(("=", "+", "-", "@")) else text


def as_csv(frame: pd.DataFrame) -> str:
    flat = frame.reset_index(allow_duplicates=True)
    names = [": ".join(filter(None, map(str, c))) if isinstance(c, tuple) else str(c) for c in flat.columns]
    return flat.map(_inert).to_csv(index=False, header=[_inert(name) for name in names], lineterminator="\n")


def _number_format(column: Column, shown: str) -> str:
    """Excel's code for showing a number as the other renderers do."""
    if column.style == "percent":
        return "0%"
    mantissa, power = split_power(shown)
    decimals = len(mantissa.partition(".")[2])
    if power or (column.style == "ratio" and shown[0] in "<>"):
        return f"0.{'0' * (decimals or 2)}E+00"
    return f"#,##0.{'0' * decimals}".rstrip(".")


def as_workbook(table: "Table") -> bytes:
    import xlsxwriter

    grid, stream = table.grid, io.BytesIO()
    if len(grid.columns) > _MOST_SHEET_COLUMNS:
        raise InputError(f"An Excel sheet holds at most {_MOST_SHEET_COLUMNS:,} columns. Save it as .csv.")
    book = xlsxwriter.Workbook(stream, {"in_memory": True})
    sheet, formats = book.add_worksheet("Table"), {}

    def look(**properties: Any) -> Any:
        key = tuple(properties.items())
        if key not in formats:
            formats[key] = book.add_format(properties)
        return formats[key]

    sheet.write_string(0, 0, grid.title, look(bold=True))
    top = 2 + bool(grid.spans())
    for group, places in grid.spans():
        for place in places:
            text = group if place == places[0] else ""
            sheet.write_string(1, place, text, look(bold=True, align="center_across"))
    for place, (cells, width) in enumerate(zip(grid.columns, grid.widths(0), strict=True)):
        side = "left" if cells.is_text else "right"
        sheet.set_column(place, place, min(max(width, 8), 80) + 3)
        sheet.write_string(top - 1, place, cells.heading, look(bold=True, bottom=1, align=side))
        values: list[Any] = table.frame.iloc[:, place - 1].tolist() if place else cells.texts
        for row, (shown, value, nested) in enumerate(zip(cells.texts, values, grid.nested, strict=True), top):
            if shown and not cells.is_text and math.isfinite(value):
                code = _number_format(table.columns[place - 1], shown)
                sheet.write_number(row, place, value, look(num_format=code))
            elif shown:
                sheet.write_string(row, place, shown, look(align=side, indent=int(nested and not place)))
    for row, note in enumerate(grid.notes, top + len(grid.nested) + 1):
        sheet.write_string(row, 0, note)
    sheet.freeze_panes(top, 1)
    book.close()
    return stream.getvalue()
