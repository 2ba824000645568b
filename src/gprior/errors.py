"""The one exception for bad input, and helpers that word its messages."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """The data or an option cannot be used. The message names the cause."""


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A sentence that suggests the nearest known name, or nothing if none is near."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    nearest = get_close_matches(name.strip().casefold(), by_folded, n=1)
    return f" Did you mean {by_folded[nearest[0]]!r}?" if nearest else ""


def listed(names: Iterable[object], most: int = 8) -> str:
    """Names in quotes, cut short after `most` of them."""
    quoted = [repr(str(name)) for name in names]
    rest = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


def missing_extra(extra: str, purpose: str) -> InputError:
    """The error for an optional dependency that is not installed."""
    return InputError(f"{purpose} needs an extra. In a clone of gprior, run: pip install '.[{extra}]'")
