"""Users' text, made harmless and measured for a terminal."""

import shutil
import unicodedata
from collections.abc import Sequence

_JOINERS = "\u200c\u200d"  # invisible, but part of the spelling in Persian and Indic scripts


def escaped(character: str) -> str:
    return character.encode("unicode_escape").decode()


def printable(text: object) -> str:
    """The text on one line, with control characters spelt out as in Python, so that none reaches a terminal."""
    return "".join(
        c if c.isprintable() or c in _JOINERS or unicodedata.category(c) == "Zs" else escaped(c) for c in str(text)
    )


def width_of(text: str) -> int:
    """The number of terminal cells that the text fills."""
    if text.isascii():
        return len(text)
    visible = (c for c in text if unicodedata.category(c) not in ("Mn", "Me", "Cf"))
    return sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in visible)


def terminal_width() -> int:
    return min(max(shutil.get_terminal_size((100, 24)).columns, 60), 120)


def shortened(text: str, most: int) -> str:
    """Cut in the middle, since long names tend to differ at their ends."""
    tail = (most - 1) // 2
    return text if len(text) <= most else f"{text[: most - 1 - tail]}…{text[-tail:]}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def joined(parts: Sequence[object], most: int = 12) -> str:
    """'a, b and c', or 'a, b and 7 more'."""
    words = [str(part) for part in parts[:most]]
    words += [f"{len(parts) - most:,} more"] * (len(parts) > most)
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
