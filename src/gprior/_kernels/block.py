"""The last levels of the tree, where nearly all its nodes are, as straight-line code.

The functions here run at compile time and emit the arithmetic of `nodes` with no loop or branch: whole for
the 2^DEPTH models of a block, and a step at a time for the few levels above. Bit c - 1 of a leaf's number says
whether it has column c.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from numba import types

from gprior._kernels import emit
from gprior._kernels.emit import Memory, Vector
from gprior._kernels.jit import intrinsic

DEPTH = 5
LEAVES = 1 << DEPTH
LAST_STEP = DEPTH + 4  # columns above the block and up to this one have steps of their own

Triangle = list[list[Vector]]


def slopes_below(c: int) -> int:
    """The room for the slopes and inverse pivots of a node with column c, and of all the nodes below it."""
    return 2 * slopes_below(c - 1) + c + 1 if c else 0


def _slot(c: int, leaf: int) -> int:
    """Where a node's own start, given the choices above it. They follow those of the nodes below and before it."""
    return 2 * slopes_below(c - 1) + sum(slopes_below(bit) for bit in range(leaf.bit_length()) if leaf >> bit & 1)


def row_start(a: int) -> int:
    return a * (a + 1) // 2


def sums_length(c: int) -> int:
    """Of the sums for one prior, at a node with c columns to decide."""
    return 1 + row_start(c + 1) + 2 * (c + 1)


def _read(memory: Memory, size: int) -> Triangle:
    return [[memory[row_start(a) + b] for b in range(a + 1)] for a in range(size)]


def _take(matrix: Triangle, c: int) -> Triangle:
    """The triangle given column c, whose own row then holds the slopes and the inverse pivot."""
    inverse = matrix[c][c].like(1.0) / matrix[c][c]
    slopes = [entry * inverse for entry in matrix[c][:c]]
    return [*([matrix[a][b] - slopes[a] * matrix[c][b] for b in range(a + 1)] for a in range(c)), [*slopes, inverse]]


def write_child(node: Memory, child: Memory, c: int) -> None:
    """Write the child that takes column c."""
    for i, value in enumerate(value for values in _take(_read(node, c + 1), c) for value in values):
        child[i] = value


@dataclass
class Sums:
    """A node's sums while compiling. LLVM drops whichever of them are never stored."""

    c: Vector
    m: list[Vector]
    inclusion: list[Vector]
    second: Triangle
    joint: Triangle  # by column from 1: its pairs with the columns below and with itself
    sizes: list[Vector]

    @classmethod
    def of_child(cls, child: Memory, memory: Memory, c: int) -> "Sums":
        """The stored sums, for one prior, of the child that took column c, with that column gained."""
        rows = list(enumerate(_rows(memory, c, emit.WORD(1))))
        m, inclusion = ([values[a + i] for a, values in rows] for i in (1, 2))
        below = cls(memory[0], m, inclusion, [[values[b] for b in range(a + 1)] for a, values in rows], [], [])
        return below.gain([child[row_start(c) + i] for i in range(c + 1)])

    def stored(self) -> list[Vector]:
        """In the order that `of_child` expects."""
        rows = zip(self.second, self.m, self.inclusion, strict=True)
        return [self.c, *(value for second, m, inclusion in rows for value in (*second, m, inclusion))]

    def add_joint(self, joint: Memory) -> None:
        for values in self.joint:
            for b, value in enumerate(values, start=1):
                joint[row_start(len(values)) + b] += value

    def __add__(self, other: "Sums") -> "Sums":
        return Sums(*(_plus(getattr(self, name), getattr(other, name)) for name in vars(self)))

    def gain(self, last: list[Vector]) -> "Sums":
        """With the column that all these models took, given its row from `_take`."""
        *slopes, inverse = last
        count = range(len(slopes))
        new = [_minus_dot(slopes, [self.second[max(a, b)][min(a, b)] for b in count]) for a in count]
        inclusion = [*self.inclusion, self.inclusion[0]]
        return Sums(
            c=self.c,
            m=[*self.m, _minus_dot(slopes, self.m)],
            inclusion=inclusion,
            second=[*self.second, [*new, _minus_dot([-inverse, *slopes], [self.c, *new])]],
            joint=[*self.joint, inclusion[1:]],
            sizes=[self.c.like(-0.0), *self.sizes],
        )


def _plus(left: Any, right: Any) -> Any:
    """Of nested lists, where the right one may be longer."""
    return [*map(_plus, left, right), *right[len(left) :]] if isinstance(left, list) else left + right


def _minus_dot(left: list[Vector], right: list[Vector]) -> Vector:
    total = -left[0] * right[0]
    for first, second in zip(left[1:], right[1:], strict=True):
        total = total - first * second
    return total


def fall(start: Memory, saved: Memory, residuals: Memory, depth: int = DEPTH) -> None:
    """From the triangle over y and `depth` columns, write each node's slopes and each leaf's r."""
    # Level by level, so that neighbouring divisions are independent.
    level = {0: _read(start, depth + 1)}
    residuals[0] = level[0][0][0]
    for c in range(depth, 0, -1):
        for leaf, matrix in list(level.items()):
            taken = level[leaf | 1 << c - 1] = _take(matrix, c)
            for i, value in enumerate(taken[c]):
                saved[_slot(c, leaf) + i] = value
            residuals[leaf | 1 << c - 1] = taken[0][0]


def _weighed(leaves: Memory) -> Callable[[int], Sequence[Vector]]:
    return lambda leaf: [leaves[kind * LEAVES + leaf] for kind in range(4)]


def rise(saved: Memory, leaves: Callable[[int], Sequence[Vector]], c: int = DEPTH, leaf: int = 0) -> Sums:
    """The block's sums, from its slopes and each leaf's weight, mean, second moment and variance."""
    if c == 0:
        weight, mean, second, variance = leaves(leaf)
        return Sums(variance, [mean], [weight], [[second]], [], [weight])
    left, taken = rise(saved, leaves, c - 1, leaf), rise(saved, leaves, c - 1, leaf | 1 << c - 1)
    return left + taken.gain([saved[_slot(c, leaf) + i] for i in range(c + 1)])


def _rows(sums: Memory, size: int, priors: Any) -> list[Memory]:
    """Where each row of stored sums starts."""
    builder, word = sums.builder, emit.WORD
    starts = [builder.add(word(1 + row_start(a)), builder.mul(priors, word(2 * a))) for a in range(size)]
    return [sums.at(start) for start in starts]


def _add_pairs(found: Sums, rows: list[Memory]) -> None:
    for a, target in enumerate(rows):
        target[a + 1] += found.m[a]
        target[a + 2] += found.inclusion[a]


def _add_all(found: Sums, sums: Memory, priors: Any, joint: Memory) -> None:
    rows = _rows(sums, len(found.m), priors)
    sums[0] += found.c
    _add_pairs(found, rows)
    for target, values in zip(rows, found.second, strict=True):
        for b, value in enumerate(values):
            target[b] += value
    found.add_joint(joint)


def procedure(emit_body: Any, *kinds: Any) -> Any:
    """An intrinsic's signature and lowering. The body gets pointers as `Memory`, and integers as they are."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        emit_body(*(arg if kind == types.intp else Memory(builder, arg) for kind, arg in zip(kinds, args, strict=True)))
        return context.get_dummy_value()

    return types.none(*kinds), lower


@intrinsic
def descend(typing_context: Any, node: Any, slopes: Any, r: Any) -> Any:
    return procedure(fall, node, slopes, r)


@intrinsic
def inverse_determinants(typing_context: Any, slopes: Any, out: Any) -> Any:
    """For each leaf, the product of 1 / pivot over the columns that it took in the block."""

    def body(saved: Memory, products: Memory) -> None:
        products[0] = 1.0
        for c in range(DEPTH, 0, -1):
            for leaf in range(0, LEAVES, 1 << c):
                products[leaf | 1 << c - 1] = products[leaf] * saved[_slot(c, leaf) + c]

    return procedure(body, slopes, out)


@intrinsic
def ascend(typing_context: Any, slopes: Any, leaves: Any, sums: Any, priors: Any, joint: Any, sizes: Any) -> Any:
    """Add the block's leaves to its node's sums, and to the tallies of pairs and of sizes."""

    def body(saved: Memory, weighed: Memory, target: Memory, count: Any, pairs: Memory, by_size: Memory) -> None:
        found = rise(saved, _weighed(weighed))
        _add_all(found, target, count, pairs)
        for size, weight in enumerate(found.sizes):
            by_size[size] += weight

    return procedure(body, slopes, leaves, sums, types.intp, joint, sizes)


@intrinsic
def ascend_rider(typing_context: Any, slopes: Any, leaves: Any, sums: Any, priors: Any) -> Any:
    """The same for a further prior, which keeps only its pair (m, inclusion); `sums` is moved to that pair."""

    def body(saved: Memory, weighed: Memory, target: Memory, count: Any) -> None:
        _add_pairs(rise(saved, _weighed(weighed)), _rows(target, DEPTH + 1, count))

    return procedure(body, slopes, leaves, sums, types.intp)


def _each_step(builder: Any, column: Any) -> Any:
    """Yield each column that has a step, with the builder inside the branch for it."""
    for c in range(DEPTH + 1, LAST_STEP + 1):
        with builder.if_then(builder.icmp_signed("==", column, emit.WORD(c))):
            yield c


@intrinsic
def step_down(typing_context: Any, node: Any, child: Any, child_sums: Any, column: Any) -> Any:
    """Make the child that takes this column, with empty sums for one prior."""

    def body(parent: Memory, target: Memory, sums: Memory, number: Any) -> None:
        for c in _each_step(parent.builder, number):
            write_child(parent, target, c)
            for i in range(sums_length(c - 1)):
                sums[i] = 0.0

    return procedure(body, node, child, child_sums, types.intp)


@intrinsic
def step_up(typing_context: Any, child: Any, child_sums: Any, sums: Any, joint: Any, column: Any) -> Any:
    """Add the sums of that child, with the column gained, to its parent's."""

    def body(node: Memory, below: Memory, target: Memory, pairs: Memory, number: Any) -> None:
        for c in _each_step(node.builder, number):
            _add_all(Sums.of_child(node, below, c), target, emit.WORD(1), pairs)

    return procedure(body, child, child_sums, sums, joint, types.intp)
