"""What a table's columns mean, and the formatted cells that every renderer starts from."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any, Literal

import pandas as pd

from gprior._display import numbers
from gprior._display.text import printable, width_of

Style = Literal["text", "significant", "fixed", "probability", "error", "ratio", "percent"]
INDENT = 2
NARROWEST_PROSE = 24


@dataclass(frozen=True)
class Column:
    heading: str
    style: Style = "significant"
    digits: int = 3
    group: str = ""  # a heading over neighbouring columns
    error: Any = None  # the frame's column whose size sets the digits that this one needs
    limit: float = 1e6  # for a ratio

    def format(self, value: Any, error: float = 0.0) -> str:
        if pd.isna(value):
            return ""
        match self.style:
            case "text":
                return printable(("no", "yes")[bool(value)] if pd.api.types.is_bool(value) else value)
            case "fixed":
                return numbers.fixed(value, self.digits)
            case "percent":
                return numbers.fixed(100 * value, 0)
            case "probability":
                return numbers.bounded(value, self.digits)
            case "error":
                return numbers.bounded(value, self.digits, top=math.inf)
            case "ratio":
                return numbers.ratio(value, self.limit, self.digits)
        return numbers.significant(value, self.digits, error)


@dataclass(frozen=True)
class Cells:
    """One column of a grid."""

    heading: str
    group: str
    is_text: bool
    texts: list[str]

    @property
    def shortfalls(self) -> list[int]:
        return [0] * len(self.texts) if self.is_text else numbers.shortfalls(self.texts)

    @property
    def typeset_shortfalls(self) -> list[int]:
        """A typeset power of ten has no width in digits, so such a column is simply flush right."""
        return [0] * len(self.texts) if any("e" in text for text in self.texts) else self.shortfalls

    @property
    def width(self) -> int:
        padded = (width_of(text) + more for text, more in zip(self.texts, self.shortfalls, strict=True))
        return max([width_of(self.heading), *padded])


@dataclass(frozen=True)
class Grid:
    """The first column labels the rows; `nested` rows belong to the row above them."""

    title: str
    columns: list[Cells]
    nested: list[bool]
    notes: list[str]

    def spans(self) -> list[tuple[str, range]]:
        """Each run of columns under one group heading; nothing if no column has one."""
        runs = groupby(range(len(self.columns)), lambda place: self.columns[place].group)
        found = [(group, list(places)) for group, places in runs]
        spans = [(group, range(places[0], places[-1] + 1)) for group, places in found]
        return spans if any(group for group, _ in spans) else []

    def widths(self, gap: int, room: int | None = None) -> list[int]:
        """In characters. Given `room`, the widest text columns narrow to fit it, and will wrap."""
        widths = [column.width for column in self.columns]
        labels = zip(self.columns[0].texts, self.nested, strict=True)
        widths[0] = max([widths[0], *(width_of(label) + INDENT for label, nested in labels if nested)])
        for group, places in self.spans():
            spanned = sum(widths[place] + gap for place in places) - gap
            widths[places[0]] += max(width_of(group) - spanned, 0)
        prose = [place for place, column in enumerate(self.columns) if column.is_text]
        for place in sorted(prose, key=lambda place: -widths[place]) if room else ():
            excess = sum(widths) + gap * (len(widths) - 1) - (room or 0)
            if excess > 0 and widths[place] > NARROWEST_PROSE:
                widths[place] = max(widths[place] - excess, NARROWEST_PROSE)
        return widths

    def fits(self, gap: int, room: int) -> bool:
        return sum(self.widths(gap, room)) + gap * (len(self.columns) - 1) <= room

    def panels(self, gap: int, room: int) -> Iterator["Grid"]:
        """Parts that each fit the room and repeat the row labels. A group is split only if it must be."""
        labels, *rest = self.columns
        units: list[list[Cells]] = []
        for group, members in groupby(rest, lambda column: column.group):
            run = list(members)
            whole = group and replace(self, columns=[labels, *run]).fits(gap, room)
            units += [run] if whole else [[column] for column in run]
        held = [labels]
        for unit in units:
            if len(held) > 1 and not replace(self, columns=held + unit).fits(gap, room):
                yield replace(self, columns=held)
                held = [labels]
            held = held + unit
        yield replace(self, columns=held)
