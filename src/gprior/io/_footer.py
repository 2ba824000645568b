"""Telling notes and totals from rows of data."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np

from gprior.io._cells import Cell, is_number, is_word

_NOTE_WORD = re.compile(r"(notes?|sources?|quelle|fuente|legend)\b", re.IGNORECASE)
_NOTE_START = re.compile(_NOTE_WORD.pattern + r"|[#*†©`]|[^\W\d][\w ]*:(\s|$)", re.IGNORECASE)
_TOTAL_WORDS = (
    *("total", "totals", "grand total", "subtotal", "sum", "summe", "gesamt", "insgesamt", "totale"),
    *("totaal", "somme", "suma", "celkem", "mean", "average", "avg", "median", "mittelwert", "moyenne"),
)
TOTAL_LABELS = frozenset(
    spelling + end
    for word in _TOTAL_WORDS
    for spelling in (word, word.upper(), word.title(), word.capitalize())
    for end in ("", ":")
)
# These can also name a unit or a level (SD is South Dakota), so the numbers must bear them out.
_STATISTICS: dict[str, Callable[[np.ndarray], Any]] = {
    r"(grand |sub)?tota\w*|sum\w*|somme|(ins)?gesamt|celkem": np.sum,
    r"mean|average|avg|mittelwert|moyenne|total|overall|all": np.mean,
    r"median": np.median,
    r"min(imum)?": np.min,
    r"max(imum)?": np.max,
    r"sd|std|st(andard|d)?\.? ?dev\w*": lambda values: np.std(values, ddof=1),
    r"n|count|obs\w*": len,
}


def is_note(cells: list[Cell], numeric_columns: set[int], *, is_whole: bool) -> bool:
    """Whether a row at the foot of the table is prose. A ragged row is not whole."""
    filled = {index: cell for index, cell in enumerate(cells) if cell != ""}
    first_column, first = next(iter(filled.items()))
    if not isinstance(first, str) or not is_word(first):
        return False
    numbers = sum(is_number(cell) for index, cell in filled.items() if index in numeric_columns)
    if numbers:
        # The commas of "Source: census, 2019" can put a number in a column of numbers.
        is_sparse = numbers <= len(numeric_columns) / 2 and bool(_NOTE_WORD.match(first))
        return (is_sparse or not is_whole) and ":" in first and bool(_NOTE_START.match(first))
    if _NOTE_START.match(first):
        return len(filled) == 1 or not is_whole or first_column in numeric_columns or first.endswith(":")
    if len(filled) == 1 and first_column in numeric_columns:
        return True
    return len(first.split()) >= 4 and (len(filled) == 1 or not is_whole)


def statistics_named(cells: list[Cell]) -> list[Callable[[np.ndarray], Any]]:
    """The statistics that a row's label could mean, as in "Total (all regions)"."""
    label = next((cell for cell in cells if isinstance(cell, str) and is_word(cell)), "")
    return [statistic for words, statistic in _STATISTICS.items() if re.match(rf"({words})\b", label, re.IGNORECASE)]


def share_matching(
    columns: list[np.ndarray], row: int, others: slice, statistic: Callable[[np.ndarray], Any]
) -> tuple[float, int]:
    """The share, and the number, of columns in which `row` holds this statistic of the other rows."""
    compared = matched = 0
    for column in columns:
        stated = float(column[row])
        # A zero proves nothing: the centre point of a balanced design equals the sum of the other runs.
        if not np.isfinite(stated) or stated == 0:
            continue
        values = column[others]
        if values.dtype.kind == "f" and not (finite := np.isfinite(values)).all():
            values = values[finite]
        if np.count_nonzero(values) < 2:
            continue
        compared += 1
        with np.errstate(all="ignore"):
            actual = float(statistic(values))
        # Printed totals are rounded, and so are the numbers that they add up.
        decimals = len(np.format_float_positional(stated).partition(".")[2])
        is_exact = statistic is np.sum and not decimals and not (values[:100] % 1).any()
        rounding = 0.0 if is_exact else min(0.51 * 10.0**-decimals, 0.05 * abs(actual))
        matched += abs(stated - actual) <= rounding + 1e-3 * abs(actual)
        if compared >= 4 and matched < compared / 4:
            break  # An ordinary row, and most are: the other columns need not be summed.
    return matched / max(compared, 1), matched
