"""Matching a typed name, and checking the names of columns."""

from collections import Counter
from collections.abc import Iterable
from unicodedata import normalize

from gprior.errors import InputError, did_you_mean, listed


def match_name(typed: str, names: Iterable[str], *, kind: str = "column") -> str:
    """The name that `typed` means, ignoring letter case and stray spaces where that leaves only one."""
    known = list(names)
    if typed in known:
        return typed
    for simplify in (_without_stray_spaces, lambda name: _without_stray_spaces(name).casefold()):
        wanted = simplify(typed)
        matches = [name for name in known if simplify(name) == wanted]
        if len(matches) == 1:
            return matches[0]
        if matches:
            raise InputError(f"{typed!r} could be any of the {kind}s {listed(matches)}. Type it exactly.")
    hint = did_you_mean(typed, known) or f" The {kind}s are {listed(known)}."
    raise InputError(f"There is no {kind} {typed!r}.{hint}")


def check_distinct(names: Iterable[str]) -> None:
    repeated = [name for name, count in Counter(names).items() if count > 1]
    if repeated:
        raise InputError(f"Duplicate column names: {listed(repeated)}. Give each column a name of its own.")


def _without_stray_spaces(name: str) -> str:
    return " ".join(normalize("NFC", name).split())
