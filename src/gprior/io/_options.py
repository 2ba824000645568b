"""The options of `read_table`, and how messages spell them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from numbers import Integral
from typing import Any

from gprior.errors import InputError

_GRID_OPTIONS = {"decimal", "header_row", "last_row", "skip_rows"}
_OPTIONS_USED = {
    "text": _GRID_OPTIONS | {"separator", "encoding"},
    "workbook": _GRID_OPTIONS | {"sheet"},
    "stata": {"value_labels"},
    "r": {"sheet"},
    "parquet": set(),
}


@dataclass(frozen=True)
class Options:
    """What the user has settled about a file. `read_table` describes each field."""

    sheet: str | int | None = None
    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header_row: int | None = None
    last_row: int | None = None
    skip_rows: Sequence[int] = ()
    missing_values: Sequence[str] | None = None
    value_labels: str = "auto"

    @classmethod
    def of(cls, skip_rows: Any = None, missing_values: Any = None, **others: Any) -> "Options":
        """From keywords, where None is the default and a single value can stand for a list."""
        return cls(
            skip_rows=() if skip_rows is None else _as_tuple(skip_rows),
            missing_values=None if missing_values is None else tuple(map(str, _as_tuple(missing_values))),
            **{name: value for name, value in others.items() if value is not None},
        )

    def unused_by(self, kind: str) -> list[str]:
        """A note for each option that was given and means nothing for this kind of file."""
        return [
            f"{option(field.name)} does not apply to this kind of file, and was not used."
            for field in fields(self)
            if getattr(self, field.name) != field.default and field.name not in {"missing_values", *_OPTIONS_USED[kind]}
        ]

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise InputError(f'decimal must be "." or ",", not {self.decimal!r}.')
        if self.value_labels not in ("auto", "codes", "labels"):
            raise InputError(f'value_labels must be "auto", "codes" or "labels", not {self.value_labels!r}.')
        rows = [("header_row", self.header_row, 0), ("last_row", self.last_row, 1)]
        for name, row, least in rows + [("skip_rows", row, 1) for row in self.skip_rows]:
            if row is not None and (not isinstance(row, Integral) or row < least):
                raise InputError(f"{name} takes row numbers, counted from 1, not {row!r}.")


def option(name: str, value: str | int | None = None) -> str:
    """An option as it is typed in Python and on the command line."""
    flag = "--" + name.replace("_", "-")
    if value is None:
        return f"{name}= ({flag})"
    in_python = f'"{value}"' if isinstance(value, str) else value
    in_shell = in_python if " " in str(value) else value
    return f"{name}={in_python} ({flag} {in_shell})"


def _as_tuple(given: Any) -> tuple[Any, ...]:
    return tuple(given) if isinstance(given, Iterable) and not isinstance(given, str) else (given,)
