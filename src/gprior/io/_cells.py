"""What a single cell says: a number in one of its spellings, a missing value, or text."""

import re
from typing import NamedTuple
from unicodedata import normalize

# Workbooks store numbers as such. Every other cell is text, and an empty one is "".
Cell = str | float

# These mean "missing" in any column, compared in lower case.
MISSING_ANYWHERE = frozenset(
    {"", ".", "..", "n/a", "n.a.", "nan", "<na>", "null", "\\n"}
    | {"#n/a", "#na", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}
)
# These mean it only among numbers. Among words they can be levels of a factor.
MISSING_AMONG_NUMBERS = (
    MISSING_ANYWHERE
    | {"na", "n.a", "n.d.", "none", "missing", "-", "--", "–", "—", "−", "...", "…", "?", ":"}
    | {f".{letter}" for letter in "abcdefghijklmnopqrstuvwxyz"}
)

PADDING = " \t\r\n\xa0\u2002\u2003\u2007\u2009\u200b\u202f\u3000\ufeff"

_MINUS_SIGNS = str.maketrans(dict.fromkeys("−–‒‐‑", "-") | {"’": "'"})
_DECORATED = re.compile(
    r"(?P<open>\()?(?P<sign>[-+])? ?(?P<before>[$€£¥])? ?(?P<inner_sign>-)?"
    r"(?P<digits>[.,]?\d(?:[\d.,' ]*[\d.])?)(?P<exponent>[eE][-+]?\d+)?"
    r" ?(?P<after>[%$€£¥])?(?P<last_sign>-)?(?(open)\))",
    re.ASCII,
)
_DIGITS = {
    mark: re.compile(rf"(?:\d*|[1-9]\d{{0,2}}([{group}' ])\d{{3}}(?:\1\d{{3}})*{lakhs})(?:[{mark}]\d*)?", re.ASCII)
    for mark, group, lakhs in [(".", ",", r"|[1-9]\d?(?:,\d\d)+,\d{3}"), (",", ".", "")]
}


class Number(NamedTuple):
    """A cell's value under each decimal mark that can read it, and what was written around it."""

    values: dict[str, float]
    unit: str = ""
    bracketed: bool = False

    @property
    def proven_mark(self) -> str | None:
        """The decimal mark, if only one can read this cell."""
        return next(iter(self.values)) if len(self.values) == 1 else None


def read_number(cell: Cell) -> Number | None:
    if not isinstance(cell, str):
        return Number({".": cell, ",": cell})
    if len(cell) > 400:
        return None
    if not cell.isascii():
        # Folds full-width digits and no-break spaces, but not superscripts: 12² is not 122.
        folded = (normalize("NFKC", char) if char.isspace() or char > "\uff00" else char for char in cell)
        cell = "".join(folded).translate(_MINUS_SIGNS)
    if cell.lstrip("+-").lower() in ("inf", "infinity"):
        return read_number(float("-inf" if "-" in cell else "inf"))
    parts = _DECORATED.fullmatch(cell)
    if parts is None:
        return None
    signs = [sign for sign in parts.group("open", "sign", "inner_sign", "last_sign") if sign]
    if len(signs) > 1:
        return None
    sign = "-" if signs and signs != ["+"] else ""
    values = {}
    for mark, pattern in _DIGITS.items():
        if pattern.fullmatch(parts["digits"]):
            plain = re.sub(rf"[^\d{mark}]", "", parts["digits"]).replace(mark, ".")
            values[mark] = float(sign + plain + (parts["exponent"] or ""))
    if parts["exponent"] and len(values) == 2 and values["."] != values[","]:
        del values["," if "." in cell else "."]  # Nobody groups the thousands of a mantissa.
    return Number(values, parts["before"] or parts["after"] or "", bool(parts["open"])) if values else None


def is_number(cell: Cell) -> bool:
    return cell != "" and read_number(cell) is not None


def is_word(cell: Cell) -> bool:
    """Whether the cell is text that a column of numbers cannot hold."""
    return isinstance(cell, str) and cell.lower() not in MISSING_AMONG_NUMBERS and not is_number(cell)


def trimmed(text: str) -> str:
    return text.strip(PADDING).replace("\xa0", " ")  # Or "New York" could be two levels of a factor.


def as_text(cell: Cell) -> str:
    return cell if isinstance(cell, str) else repr(float(cell)).removesuffix(".0")


def quoted_row(cells: list[Cell]) -> str:
    """The start of a row, for a message."""
    text = ", ".join(as_text(cell) for cell in cells[:30] if cell != "")
    return repr(text if len(text) <= 60 else text[:57] + "...")
