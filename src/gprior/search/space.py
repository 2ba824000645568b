"""Which sets of terms are models: sizes, heredity and rivals."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from math import comb

import numpy as np

from gprior.errors import InputError

_MOST_ANCESTORS = 16


@dataclass(frozen=True, eq=False)
class ModelSpace:
    """The candidate terms. Columns are numbered from 1, as in the reduced data."""

    names: tuple[str, ...]
    first: np.ndarray
    width: np.ndarray
    forced: np.ndarray  # the columns that every model has
    parents: dict[int, tuple[int, ...]]  # only for terms that have any
    weak: bool
    exclusive: tuple[tuple[int, ...], ...]
    nu: int
    max_size: int | None = None
    leaning: np.ndarray | None = None  # by term, a guess at its log posterior odds, which only orders an enumeration

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def max_columns(self) -> int:
        return min(self.nu - 1, self.forced.size + int(self.width.sum()))

    @cached_property
    def max_terms(self) -> int:
        fitting = int((np.cumsum(np.sort(self.width)) <= self.max_columns - self.forced.size).sum())
        return fitting if self.max_size is None else min(fitting, self.max_size)

    @cached_property
    def sizes(self) -> range:
        """The numbers of columns that a model can have."""
        widest = int(np.sort(self.width)[::-1][: self.max_terms].sum())
        return range(self.forced.size, min(self.max_columns, self.forced.size + widest) + 1)

    @property
    def constrained(self) -> bool:
        return bool(self.parents or self.exclusive)

    @cached_property
    def rivals(self) -> dict[int, tuple[int, ...]]:
        found: dict[int, set[int]] = {}
        for members in self.exclusive:
            for term in members:
                found.setdefault(term, set()).update(set(members) - {term})
        return {term: tuple(sorted(others)) for term, others in found.items()}

    def needs(self, term: int) -> int:
        """How many of its parents a term needs."""
        count = len(self.parents.get(term, ()))
        return min(count, 1) if self.weak else count

    def ancestors(self, term: int) -> set[int]:
        return {older for parent in self.parents.get(term, ()) for older in (parent, *self.ancestors(parent))}

    @cached_property
    def deciding(self) -> list[int]:
        """The terms on which others depend, parents before their children."""
        terms = {parent for parents in self.parents.values() for parent in parents} | set(self.rivals)
        return sorted(terms, key=lambda term: (len(self.ancestors(term)), term))

    def eligible(self, included: np.ndarray) -> np.ndarray:
        """For each row of included terms, which terms have the parents that they need."""
        out = np.ones_like(included)
        for term, parents in self.parents.items():
            out[:, term] = included[:, parents].sum(axis=1) >= self.needs(term)
        return out

    def allows(self, included: np.ndarray) -> np.ndarray:
        """Which rows break no rule. Rank is the data's to judge."""
        allowed = included.sum(axis=1) <= self.max_terms
        allowed &= included @ self.width + self.forced.size <= self.max_columns
        for members in self.exclusive:
            allowed &= included[:, members].sum(axis=1) <= 1
        return allowed & ~(included & ~self.eligible(included)).any(axis=1)

    def mean_size_polynomial(self) -> np.ndarray:
        powers = Counter({1: len(self) - len(self.parents)})
        for term in self.parents:
            powers.update(self._weak_chance(term) if self.weak else {len(self.ancestors(term)) + 1: 1})
        return np.array([powers[power] for power in range(max(powers) + 1)], dtype=float)

    def _weak_chance(self, term: int) -> Counter[int]:
        """P(term is in) as a polynomial in the rate t, by going through its ancestors' states."""
        older = sorted(self.ancestors(term), key=lambda ancestor: len(self.ancestors(ancestor)))
        if len(older) > _MOST_ANCESTORS:
            raise InputError(f"{self.names[term]!r} has too many margins for weak heredity with a mean size.")
        powers: Counter[int] = Counter()
        for states in product((False, True), repeat=len(older)):
            inside = {term} | {ancestor for ancestor, state in zip(older, states, strict=True) if state}
            eligible = {t for t in (*older, term) if t not in self.parents or inside & set(self.parents[t])}
            if inside <= eligible:
                out = len(eligible - inside)
                powers.update({len(inside) + j: (-1) ** j * comb(out, j) for j in range(out + 1)})
        return powers
