"""Lists and names as people type them."""

import re
from collections.abc import Collection, Iterable

from gprior.errors import InputError

# Quoted text, a name in backticks, or a word that is neither a function nor a keyword argument.
_WORD = re.compile(r""""[^"]*"|'[^']*'|`([^`]*)`|(?<![\w.])([^\W\d][\w.]*+)(?!\s*(?:\(|=[^=]))""")


def split(text: str) -> list[str]:
    """At the commas that are outside brackets and backticks."""
    parts, depth = [""], 0
    for token in re.findall(r"`[^`]*`|.", text, re.S):
        depth += (token in "([") - (token in ")]")
        if token == "," and depth <= 0:
            parts.append("")
        else:
            parts[-1] += token
    return [part.strip() for part in parts if part.strip()]


def split_all(given: Iterable[str] | None) -> list[str]:
    return [part for text in given or () for part in split(text)]


class Speller:
    """Turns typed names into the data's own, despite letter case and stray spaces."""

    def __init__(self, columns: Iterable[str]) -> None:
        self._columns = dict.fromkeys(columns)

    def column(self, typed: str) -> str:
        from gprior.io import match_name

        return match_name(typed if typed in self._columns else typed.strip().strip("`"), self._columns)

    def columns(self, given: Iterable[str] | None) -> list[str]:
        return [self.column(name) for name in self._items(given)]

    def term(self, typed: str, groups: Collection[str] = ()) -> str:
        """A group, a column, or an expression of columns. The library refuses what is none of these."""
        if typed in self._columns:
            return typed
        return Speller(groups).find(typed) or self.find(typed) or self.formula(typed)

    def terms(self, given: Iterable[str] | None, groups: Collection[str] = ()) -> list[str]:
        return [self.term(name, groups) for name in self._items(given)]

    def formula(self, text: str) -> str:
        def respelt(match: re.Match[str]) -> str:
            typed = match[1] or match[2]
            name = self.find(typed) if typed and typed not in self._columns else None
            return match[0] if name is None else name if name.isidentifier() else f"`{name}`"

        return _WORD.sub(respelt, text)

    def _items(self, given: Iterable[str] | None) -> list[str]:
        """A whole argument that names a column is not split, whatever commas it has."""
        return [name for text in given or () for name in ([text] if self.find(text) else split(text))]

    def find(self, typed: str) -> str | None:
        try:
            return self.column(typed)
        except InputError:
            return None
