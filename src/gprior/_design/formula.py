"""A formula to its response and terms.

Names and calls are swapped for placeholders, so formulaic sees only the operators and never a column's name.
It is asked only for their precedence, and only in summands that have any; terms are expanded here, in
linear time and under a size limit.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import product
from typing import Any, NamedTuple

from gprior._design.expressions import QUOTED, Node, Variable, column, columns_in, parse_expression
from gprior._design.limits import MOST_FACTORS_IN_A_TERM, check_width
from gprior._design.source import Source
from gprior.errors import InputError

Product = tuple[Variable, ...]
_Terms = dict[frozenset[Node], Product]  # keyed so that a:b and b:a are one term
_TOKEN = re.compile(rf"{QUOTED}|[\w.]+|\*\*|\S")
_OPERATORS = {"+", "-", "*", "/", ":", "**", "^", "(", ")", "~"}
_NO_INTERCEPT = "The intercept is in every model and cannot be removed: take '- 1' or '0' out of the formula."


class Parsed(NamedTuple):
    response: Variable
    products: list[Product]
    named: set[str]  # the columns that were typed, as against those that came from `.`


def product_name(variables: Product) -> str:
    return variables[0].name if len(variables) == 1 else ":".join(variable.name for variable in variables)


def parse_formula(formula: str, source: Source, reserved: Iterable[str]) -> Parsed:
    """`reserved` are the columns, besides the response, that `.` leaves out."""
    tokens = list(_tokens(formula)) if isinstance(formula, str) else []
    if tokens.count("~") != 1 or "~" in (tokens[0], tokens[-1]):
        raise InputError(f"A formula has the form 'response ~ terms', such as 'y ~ .'; got {formula!r}.")
    if tokens[1] != "~" or tokens[0] == ".":
        raise InputError("A formula has one response. Put arithmetic inside I(), and an odd name in `backticks`.")
    response = _variable(tokens[0], source)
    taken = {*reserved, *columns_in(response.node)}
    expander = _Expander(source, [name for name in source.columns if name not in taken])
    terms = expander.sum(tokens[2:])
    if frozenset([response.node]) in terms:
        raise InputError(f"The response {response.name!r} is also on the right of the formula.")
    return Parsed(response, list(terms.values()), expander.named)


def _tokens(formula: str) -> Iterator[str]:
    """Operators, names, and whole calls."""
    matches = list(_TOKEN.finditer(formula))
    place = 0
    while place < len(matches):
        first = last = matches[place]
        place += 1
        is_word = re.fullmatch(r"[\w.]+", first.group())
        if is_word and place < len(matches) and matches[place].group() == "(":
            depth = 0
            while depth or last is first:
                if place == len(matches):
                    raise InputError(f"A bracket is not closed in {formula[first.start() :]!r}.")
                last = matches[place]
                depth += {"(": 1, ")": -1}.get(last.group(), 0)
                place += 1
        elif not is_word and first.group() not in _OPERATORS and not re.fullmatch("`.*`", first.group(), re.S):
            raise InputError(f"Unexpected {first.group()!r} in the formula. Put odd names in `backticks`.")
        yield formula[first.start() : last.end()]


def _variable(token: str, source: Source) -> Variable:
    if token.endswith(")") and token not in source:
        return parse_expression(token, source.require)
    return column(source.require(token[1:-1] if token[0] == "`" else token))


class _Expander:
    def __init__(self, source: Source, dot: list[str]) -> None:
        self._source, self._dot = source, dot
        self.named: set[str] = set()

    def sum(self, tokens: list[str]) -> _Terms:
        """Split at the outermost + and -, which keeps long formulas from nesting deeply."""
        terms: _Terms = {}
        sign, start, depth = "+", 0, 0
        for place, token in enumerate([*tokens, "+"]):
            depth += {"(": 1, ")": -1}.get(token, 0)
            if depth < 0:
                break
            if depth or token not in ("+", "-"):
                continue
            summand = tokens[start:place]
            if (sign, summand) in (("-", ["1"]), ("+", ["0"])):
                raise InputError(_NO_INTERCEPT)
            if not summand and place == len(tokens):
                raise InputError("The formula has an operator or bracket with no term after it.")
            if summand and summand not in (["1"], ["0"]):
                _merge(terms, self._summand(summand), sign)
            sign = token if summand else "+-"[sign != token]
            start = place + 1
        if depth:
            raise InputError("The brackets in the formula do not match.")
        return terms

    def _summand(self, tokens: list[str]) -> _Terms:
        if len(tokens) == 1 and tokens[0] not in _OPERATORS:
            return self._atom(tokens)
        atoms: list[list[str]] = []  # each a name, a call, or a sum with its brackets
        masked, depth = [], 0
        for token in tokens:
            if depth:
                atoms[-1].append(token)
            elif token == "(" or token not in _OPERATORS:
                masked.append(f"v{len(atoms)}")
                atoms.append([token])
            else:
                masked.append("**" if token == "^" else token)
            depth += {"(": 1, ")": -1}.get(token, 0)
        return self._expand(_precedence_tree(masked, " ".join(tokens)), atoms)

    def _atom(self, tokens: list[str]) -> _Terms:
        if len(tokens) > 1:
            return self.sum(tokens[1:-1])
        if tokens[0] == ".":
            check_width(len(self._dot), "'.'")
            variables = list(map(column, self._dot))
        else:
            variables = [_variable(tokens[0], self._source)]
            self.named.update(columns_in(variables[0].node))
        return {frozenset([variable.node]): (variable,) for variable in variables}

    def _expand(self, tree: Any, atoms: list[list[str]]) -> _Terms:
        if not hasattr(tree, "operator"):
            return self._atom(atoms[int(tree.token[1:])])
        symbol = tree.operator.symbol
        left = self._expand(tree.args[0], atoms)
        if symbol == "**":
            exponent = getattr(tree.args[1], "token", None)
            return _power(left, "".join(atoms[int(exponent[1:])]) if exponent else "")
        right = self._expand(tree.args[1], atoms)
        if symbol == ":":
            return _cross(left.values(), right.values())
        if symbol == "*":
            crossed = _cross(left.values(), right.values())
            return _merge(_merge(left, right), crossed)
        outer = tuple(dict.fromkeys(variable for term in left.values() for variable in term))
        return _merge(left, _cross([outer], right.values()))  # a / b is a + a:b


def _precedence_tree(masked: list[str], typed: str) -> Any:
    from formulaic.parser import DefaultFormulaParser

    if not re.fullmatch(r"v\d+( (\*\*|[*:/]) v\d+)*", text := " ".join(masked)):
        raise InputError(f"Cannot read {typed!r} in the formula. Put odd column names in `backticks`.")
    return DefaultFormulaParser(include_intercept=False).get_ast(text)


def _merge(terms: _Terms, others: _Terms, sign: str = "+") -> _Terms:
    for key, variables in others.items():
        if sign == "+":
            terms.setdefault(key, variables)
        else:
            terms.pop(key, None)
    check_width(len(terms), "The formula")
    return terms


def _cross(left: Iterable[Product], right: Iterable[Product]) -> _Terms:
    terms: _Terms = {}
    for first, second in product(left, right):
        variables = {variable.node: variable for variable in first + second}
        if len(variables) > MOST_FACTORS_IN_A_TERM:
            raise InputError(f"The formula has an interaction of more than {MOST_FACTORS_IN_A_TERM} variables.")
        terms.setdefault(frozenset(variables), tuple(variables.values()))
        check_width(len(terms), "The formula")
    return terms


def _power(base: _Terms, exponent: str) -> _Terms:
    if len(base) == 1:
        name = product_name(next(iter(base.values())))
        raise InputError(
            f"In a formula, ^ and ** cross terms, so {name}^{exponent} would be just {name}. "
            f"For a power, write I({name}**{exponent})."
        )
    if not exponent.isdecimal() or int(exponent) < 1:
        raise InputError("In a formula, the power of a sum of terms must be a whole number from 1 up.")
    terms, newest = dict(base), base
    for _ in range(min(int(exponent), len(base)) - 1):
        crossed = _cross(newest.values(), base.values())
        newest = {key: variables for key, variables in crossed.items() if key not in terms}
        _merge(terms, newest)
    return terms
