"""Expressions such as `log(x + 1)`: Python's parser reads them, and only the tables here give them meaning.

Nothing is compiled or run. A tree is nested tuples, so it is hashable and can be saved as JSON:

    ("column", name)    ("value", constant)    ("apply", function, *operands)
    ("learned", transform, operand, positional options, named options)
"""

import ast
import keyword
import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from gprior._design.bases import BASES
from gprior.errors import InputError, did_you_mean

Node = tuple[Any, ...]
QUOTED = r"""`[^`]*`|"[^"]*"|'[^']*'"""

_NAMED = "log log2 log10 log1p exp expm1 sqrt cbrt square abs sign floor ceil sin cos tan tanh arcsin arctan "
_NAMED += "arcsinh minimum maximum power"
FUNCTIONS: dict[str, np.ufunc] = {name: getattr(np, name) for name in _NAMED.split()}
_OPERATORS: dict[type, str] = {
    ast.Add: "add", ast.Sub: "subtract", ast.Mult: "multiply", ast.Div: "divide", ast.Pow: "power",
    ast.FloorDiv: "floor_divide", ast.Mod: "mod", ast.USub: "negative", ast.UAdd: "positive",
    ast.Lt: "less", ast.LtE: "less_equal", ast.Gt: "greater", ast.GtE: "greater_equal",
    ast.Eq: "equal", ast.NotEq: "not_equal", ast.BitAnd: "logical_and", ast.BitOr: "logical_or",
}  # fmt: skip
OPERATIONS: dict[str, np.ufunc] = FUNCTIONS | {name: getattr(np, name) for name in _OPERATORS.values()}
_KNOWN = ["I", "C", *BASES, *FUNCTIONS]
_TRUTH = {"True": True, "TRUE": True, "False": False, "FALSE": False}


class Variable(NamedTuple):
    """One factor of a term: a column, or an expression under the name that the user typed."""

    name: str
    node: Node


def column(name: str) -> Variable:
    return Variable(name, ("column", name))


def walk(node: Node) -> Iterator[Node]:
    """Every node of a tree, operands first."""
    for operand in node[2:] if node[0] == "apply" else node[2:3]:
        yield from walk(operand)
    yield node


def columns_in(node: Node) -> list[str]:
    return [node[1]] if node[0] == "column" else [part[1] for part in walk(node) if part[0] == "column"]


def parse_expression(text: str, require: Callable[[str], str]) -> Variable:
    """`require` returns a column's name, or refuses it."""
    hidden: dict[str, str] = {}

    def hide(match: re.Match[str]) -> str:
        token = match.group()
        if token == "^":  # before parsing, so that it binds as a power does
            return "**"
        if token[0] in "\"'" or (token.isascii() and token[0] != "`" and not keyword.iskeyword(token)):
            return token
        if token in _TRUTH:
            return token
        alias = f"_hidden_{len(hidden)}_"
        hidden[alias] = token.strip("`")
        return alias

    try:
        tree = ast.parse(re.sub(rf"{QUOTED}|\^|(?<![\w.])[^\W\d][\w.]*", hide, text), mode="eval")
        node = _Translator(text, hidden, require).node(tree.body)
    except (SyntaxError, RecursionError, MemoryError, OverflowError):
        raise InputError(f"Cannot read {text!r} in the formula. Put odd column names in `backticks`.") from None
    if not columns_in(node):
        raise InputError(f"{text!r} uses no column. Put a column name that is a number in `backticks`.")
    return Variable(text, node)


class _Translator:
    def __init__(self, text: str, hidden: dict[str, str], require: Callable[[str], str]) -> None:
        self._text, self._hidden, self._require = text, hidden, require

    def node(self, tree: ast.expr) -> Node:
        match tree:
            case ast.Constant(value=str(value)):
                return ("value", value)
            case ast.Constant(value=int(number) | float(number)):
                return ("value", float(number))
            case ast.Name() | ast.Attribute():
                return ("column", self._require(self._name(tree)))
            case ast.UnaryOp(op, operand) if type(op) in _OPERATORS:
                return ("apply", _OPERATORS[type(op)], self.node(operand))
            case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]) if type(op) in _OPERATORS:
                return ("apply", _OPERATORS[type(op)], self.node(left), self.node(right))
            case ast.Call():
                return self._call(tree)
        raise self._unsupported()

    def _call(self, call: ast.Call) -> Node:
        name = re.sub(r"^(np|numpy)\.", "", self._name(call.func))
        if name not in _KNOWN:
            raise InputError(
                f"Unknown function {name!r} in {self._text!r}.{did_you_mean(name, _KNOWN)} "
                f"The known functions are {', '.join(_KNOWN)}."
            )
        if name == "C" or name in BASES:
            if not call.args:
                raise InputError(f"{name}() needs a column, in {self._text!r}.")
            options = tuple(map(self._option, call.args[1:]))
            named = tuple((item.arg, self._option(item.value)) for item in call.keywords)
            return ("learned", name, self.node(call.args[0]), options, named)
        count = 1 if name == "I" else FUNCTIONS[name].nin
        if len(call.args) != count or call.keywords:
            raise InputError(f"{name}() takes {count} argument{'s' * (count > 1)}, in {self._text!r}.")
        return self.node(call.args[0]) if name == "I" else ("apply", name, *map(self.node, call.args))

    def _option(self, tree: ast.expr) -> Any:
        match tree:
            case ast.Constant(value=str(value) | int(value) | float(value)):
                return value
            case ast.Name(id=word) if word in _TRUTH:
                return _TRUTH[word]
            case ast.UnaryOp(ast.USub(), ast.Constant(value=int(number) | float(number))):
                return -number
            case ast.List(items) | ast.Tuple(items):
                return tuple(map(self._option, items))
            case ast.Call(ast.Name(id="Treatment"), [base], []) | ast.Call(
                ast.Name(id="Treatment"), [], [ast.keyword(value=base)]
            ):
                return self._option(base)
        raise InputError(f"The options in {self._text!r} must be numbers, quoted text or lists of them.")

    def _name(self, tree: ast.expr) -> str:
        """A dot is part of a name, as in R, and never reaches into an object."""
        if isinstance(tree, ast.Attribute):
            return f"{self._name(tree.value)}.{tree.attr}"
        if isinstance(tree, ast.Name):
            return self._hidden.get(tree.id, tree.id)
        raise self._unsupported()

    def _unsupported(self) -> InputError:
        return InputError(
            f"Cannot use {self._text!r}: an expression may hold only columns, numbers, arithmetic, "
            f"single comparisons and the functions {', '.join(_KNOWN)}."
        )
