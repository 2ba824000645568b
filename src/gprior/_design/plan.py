"""What a fit is asked to do, before any number is computed: terms, their margins, groups and kept terms."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from itertools import product
from math import prod
from typing import Any, NamedTuple

from gprior._design.blocks import Layout
from gprior._design.expressions import Node, Variable
from gprior._design.formula import Product, product_name
from gprior.errors import InputError, did_you_mean, listed

_HIGHEST_POWER = 30


class Unit(NamedTuple):
    """What enters and leaves a model as one: a term of the formula, or a group of them."""

    name: str
    members: tuple[int, ...]  # positions in `Plan.products`
    parents: tuple[str, ...]
    kept: bool


@dataclass(frozen=True)
class Plan:
    formula: str | None
    response: Variable
    products: list[Product]
    units: list[Unit]
    keep_prior: str
    layout: Layout
    array_columns: list[str] | None  # the columns of X, so that new arrays can be read by position
    attached: list[str]  # columns that were passed beside the data
    notes: list[str]


def as_names(names: Any, option: str) -> list[str]:
    """A bare name is one name."""
    if names is None:
        return []
    if isinstance(names, str | int):
        return [str(names)]
    try:
        return [str(name) for name in names]
    except TypeError:
        raise InputError(f"{option} must be a name or a list of names, not {names!r}.") from None


def find_term(name: str, known: Collection[str], context: str = "") -> str:
    """The known name that `name` spells, whatever its spacing, backticks or order of factors."""
    if name in known:
        return name
    wanted = _spelling(name)
    matches = [candidate for candidate in known if _spelling(candidate) == wanted]
    if len(matches) != 1:
        raise InputError(f"Unknown term {name!r}{context}.{did_you_mean(name, known)}")
    return matches[0]


def arrange(products: list[Product], groups: Any, keep: Any) -> list[Unit]:
    names = [product_name(term) for term in products]
    places = {name: place for place, name in enumerate(names)}
    if len(places) < len(names):
        repeated = [name for name, count in Counter(names).items() if count > 1]
        raise InputError(f"Two terms would be named {listed(repeated)}. Rename that column.")
    group_of = _group_of(groups, places)
    owners = [group_of.get(name, name) for name in names]
    members: dict[str, tuple[int, ...]] = {}
    for place, owner in enumerate(owners):
        members[owner] = (*members.get(owner, ()), place)

    parents: dict[str, dict[str, None]] = {}
    for place, margins in _margins(products).items():
        others = (owners[margin] for margin in margins if owners[margin] != owners[place])
        parents.setdefault(owners[place], {}).update(dict.fromkeys(others))
    if group_of:
        try:
            TopologicalSorter(parents).prepare()
        except CycleError as error:
            raise InputError(
                f"{listed(error.args[1][1:])} each hold a margin of another's terms. Join them in one group."
            ) from None

    kept = set()
    for typed in as_names(keep, "keep"):
        name = find_term(typed, members.keys() | group_of.keys(), " in keep")
        if name not in members:
            raise InputError(f"keep names {name!r}, which is in the group {group_of[name]!r}. Keep the group.")
        kept.add(name)
    return [Unit(name, own, tuple(parents.get(name, ())), name in kept) for name, own in members.items()]


def power_of(node: Node) -> tuple[Node, int]:
    """(x, 3) for I(x**3), and (x, 1) for anything that is not a whole power."""
    match node:
        case ("apply", "power", base, ("value", exponent)) if exponent in range(2, _HIGHEST_POWER + 1):
            return base, int(exponent)
        case ("apply", "square", base):
            return base, 2
        case ("apply", "multiply", left, right) if power_of(left)[0] == power_of(right)[0]:
            return power_of(left)[0], power_of(left)[1] + power_of(right)[1]
    return node, 1


def _spelling(name: str) -> list[str]:
    return sorted(re.sub(r"[\s`]", "", name).replace("^", "**").replace('"', "'").split(":"))


def _group_of(groups: Any, places: Mapping[str, int]) -> dict[str, str]:
    if groups is None:
        return {}
    if not isinstance(groups, Mapping):
        raise InputError("groups must map each group's name to its terms, as in {'region': ['north', 'south']}.")
    group_of: dict[str, str] = {}
    for key, terms in groups.items():
        group = str(key)
        names = [find_term(name, places, f" in the group {group!r}") for name in as_names(terms, "A group")]
        if not names:
            raise InputError(f"The group {group!r} is empty.")
        if group in places and group not in names:
            raise InputError(f"The group {group!r} has the name of a term that is not in it.")
        for name in names:
            if group_of.setdefault(name, group) != group:
                raise InputError(f"The groups {group_of[name]!r} and {group!r} overlap: both hold {name!r}.")
    return group_of


def _margins(products: Sequence[Product]) -> dict[int, list[int]]:
    """Read as a monomial, a term's margins are the other terms that divide it."""
    if all(len(term) == 1 and term[0].node[0] == "column" for term in products):
        return {}
    monomials: list[Counter[Node]] = [Counter() for _ in products]
    for monomial, term in zip(monomials, products, strict=True):
        for base, exponent in (power_of(variable.node) for variable in term):
            monomial[base] += exponent
    places = {frozenset(monomial.items()): place for place, monomial in enumerate(monomials)}
    margins = {}
    for place, monomial in enumerate(monomials):
        if prod(exponent + 1 for exponent in monomial.values()) > len(products):
            margins[place] = [other for other, divisor in enumerate(monomials) if divisor < monomial]
            continue
        *lower, _ = product(*(range(exponent + 1) for exponent in monomial.values()))
        divisors = (frozenset(pair for pair in zip(monomial, powers, strict=True) if pair[1]) for powers in lower)
        margins[place] = sorted(places[divisor] for divisor in divisors if divisor in places)
    return margins
