"""Terms to the columns of a matrix.

A factor on its own gets treatment dummies. Within an interaction they are centred (1/levels is taken off),
which makes the interaction's span the same for every base level. Where the interaction's margin without
the factor is not in the formula, the factor gets a dummy for every level, as in R.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import product
from math import prod

import numpy as np

from gprior._design.blocks import Block, require_finite
from gprior._design.evaluation import Learned, evaluate
from gprior._design.expressions import Node, Variable
from gprior._design.formula import Product
from gprior._design.limits import block_rows, check_width
from gprior.errors import InputError, listed


class Coding:
    """Column 0 is the response; `spans[i]` are the columns of `products[i]`."""

    def __init__(self, response: Variable, products: list[Product], learned: Learned) -> None:
        self.response, self.learned = response, learned
        if {"levels", "width"} & learned.get(response.node, {}).keys():
            raise InputError(f"The response {response.name!r} must be one column of numbers.")
        self._numbering = {
            node: {level: code for code, level in enumerate(state["levels"])}
            for node, state in learned.items()
            if "levels" in state
        }
        present = {frozenset(v.node for v in term) for term in products} if self._numbering else set()
        self.names = [response.name]
        self.spans: list[range] = []
        self.copied: dict[int, str] = {}  # the columns that are columns of the data, unchanged
        self._computed: list[tuple[Product, list[bool], range]] = []
        for term in products:
            start = len(self.names)
            node = term[0].node
            if len(term) == 1 and node[0] == "column" and node not in learned:
                self.copied[start] = node[1]
                self.names.append(term[0].name)
            else:
                self._add_computed(term, present)
            self.spans.append(range(start, len(self.names)))
        check_width(len(self.names) - 1, "The formula")
        if len(set(self.names[1:])) < len(self.names) - 1:
            repeated = [name for name, count in Counter(self.names[1:]).items() if count > 1]
            raise InputError(f"Two coefficients would be named {listed(repeated)}. Rename that column.")

    def matrices(self, blocks: Iterable[Block], response: bool = True) -> Iterator[tuple[Block, np.ndarray]]:
        """Pieces of bounded size, each with its matrix. Without `response`, column 0 is zero."""
        for block in blocks:
            for piece in block.pieces(block_rows(len(self.names))):
                yield piece, self._matrix(piece, response)

    def _add_computed(self, term: Product, present: set[frozenset[Node]]) -> None:
        nodes = frozenset(variable.node for variable in term)
        drops_base = [
            len(self._numbering.get(variable.node, ())) > 1 and (len(term) == 1 or nodes - {variable.node} in present)
            for variable in term
        ]
        parts = [self._names(variable, drop) for variable, drop in zip(term, drops_base, strict=True)]
        start = len(self.names)
        check_width(start - 1 + prod(map(len, parts)), f"With {':'.join(v.name for v in term)}, the formula")
        self.names += map(":".join, product(*parts))
        self._computed.append((term, drops_base, range(start, len(self.names))))

    def _names(self, variable: Variable, drops_base: bool) -> list[str]:
        state = self.learned.get(variable.node, {})
        if "levels" in state:
            return [f"{variable.name}[{level}]" for level in state["levels"][drops_base:]]
        if "width" in state:
            return [f"{variable.name}[{number + 1}]" for number in range(state["width"])]
        return [variable.name]

    def _matrix(self, block: Block, response: bool) -> np.ndarray:
        columns = np.empty((len(self.names), len(block)))
        columns[0] = evaluate(self.response, block, self.learned) if response else 0.0
        columns[list(self.copied)] = block.numbers[[block.places[name] for name in self.copied.values()]]
        values: dict[Node, np.ndarray] = {}
        for term, drops_base, span in self._computed:
            result = np.ones((1, len(block)))
            for variable, drop in zip(term, drops_base, strict=True):
                if variable.node not in values:
                    values[variable.node] = self._values(variable, block)
                part = values[variable.node]
                if drop:
                    part = part[1:] - (1 / len(part) if len(term) > 1 else 0.0)
                with np.errstate(over="ignore", invalid="ignore"):
                    result = (result[:, None] * part).reshape(-1, len(block))
            columns[span.start : span.stop] = result
        require_finite(columns.T, self.names, block.index)
        return columns.T

    def _values(self, variable: Variable, block: Block) -> np.ndarray:
        """One row for each column; a factor has a dummy for every level."""
        values = evaluate(variable, block, self.learned)
        if (numbering := self._numbering.get(variable.node)) is None:
            return np.atleast_2d(values.T)
        return np.arange(len(numbering))[:, None] == values.recode(numbering, variable.name, block.index)
