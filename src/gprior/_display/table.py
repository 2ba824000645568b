"""A table, described once."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from html import escape
from pathlib import Path

import pandas as pd

from gprior._display import latex, markup, sheets
from gprior._display.grid import Cells, Column, Grid
from gprior._display.text import printable, terminal_width
from gprior._files import PathLike, replacing
from gprior.errors import InputError

TABLE_SUFFIXES = (".txt", ".html", ".md", ".tex", ".csv", ".xlsx")


def suffix_of(path: PathLike, known: Sequence[str], what: str) -> str:
    suffix = Path(path).suffix.lower()
    if suffix not in known:
        raise InputError(f"Cannot save {what} as {str(path)!r}. End the name in one of: {', '.join(known)}.")
    return suffix


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """`frame` holds the unrounded values, and `columns` says how to show each of its columns."""

    title: str
    frame: pd.DataFrame
    columns: Sequence[Column]
    notes: Sequence[str] = ()
    nested: Sequence[bool] = ()  # the rows that belong to the one above

    @cached_property
    def grid(self) -> Grid:
        frame, rows = self.frame, len(self.frame)
        stub = str(frame.index.name or "").replace("_", " ").capitalize()
        cells = [Cells(printable(stub), "", True, [printable(label) for label in frame.index])]
        for place, column in enumerate(self.columns):
            errors = [0.0] * rows if column.error is None else frame[column.error]
            texts = list(map(column.format, frame.iloc[:, place], errors))
            cells.append(Cells(printable(column.heading), printable(column.group), column.style == "text", texts))
        notes = [printable(note) for note in self.notes if note]
        return Grid(printable(self.title), cells, list(self.nested) or [False] * rows, notes)

    def to_text(self, width: int | None = None) -> str:
        """Within `width` characters, by default the terminal's; a wider table goes on in further panels."""
        return markup.as_text(self.grid, width or terminal_width())

    def to_html(self) -> str:
        return markup.styled(self.__html__())

    def to_markdown(self) -> str:
        return markup.as_markdown(self.grid)

    def to_latex(self, label: str | None = None) -> str:
        """A booktabs table; a longtable if it would overrun a page."""
        return latex.as_latex(self.grid, label)

    def to_csv(self) -> str:
        """The unrounded values, without the title and notes."""
        return sheets.as_csv(self.frame)

    def save(self, path: PathLike) -> None:
        """Write the table in the format that the suffix names: .txt, .html, .md, .tex, .csv or .xlsx."""
        head = f'<!DOCTYPE html>\n<meta charset="utf-8">\n<title>{escape(self.grid.title)}</title>\n'
        content = {
            ".txt": lambda: (self.to_text(120) + "\n").encode(),
            ".html": lambda: f"{head}{self.to_html()}\n".encode(),
            ".md": lambda: self.to_markdown().encode(),
            ".tex": lambda: self.to_latex().encode(),
            # Excel reads UTF-8 only behind a byte-order mark.
            ".csv": lambda: (text := self.to_csv()).encode("ascii" if text.isascii() else "utf-8-sig"),
            ".xlsx": lambda: sheets.as_workbook(self),
        }[suffix_of(path, TABLE_SUFFIXES, "a table")]()
        with replacing(path) as scratch:
            scratch.write_bytes(content)

    def __html__(self) -> str:
        return markup.as_html(self.grid)

    def __repr__(self) -> str:
        return self.to_text()

    _repr_html_ = to_html
