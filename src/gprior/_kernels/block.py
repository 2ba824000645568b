"""The last levels of the tree, where nearly all its nodes are, as straight-line code.

The functions here run at compile time and emit the arithmetic of `nodes` with no loop or branch: whole for
the 2^DEPTH models of a block, and a step at a time for the few levels above. Bit c - 1 of a leaf's number says
whether it has column c.
"""

from dataclasses import dataclass
from typing import Any

from numba import types

from gprior._kernels import emit
from gprior._kernels.emit import Memory, Vector
from gprior._kernels.jit import intrinsic

DEPTH = 5
LEAVES = 1 << DEPTH
LAST_STEP = DEPTH + 4  # columns above the block and up to this one have steps of their own
# Where the slopes and inverse pivot of each node start, by its column and the choices above it.
_NODES = [(c, leaf) for c in range(1, DEPTH + 1) for leaf in range(0, LEAVES, 1 << c)]
_SLOT = {node: sum(c + 1 for c, _ in _NODES[:i]) for i, node in enumerate(_NODES)}
SLOPES = sum(c + 1 for c, _ in _NODES)

Triangle = list[list[Vector]]


def _row(a: int) -> int:
    return a * (a + 1) // 2


def _read(memory: Memory, size: int) -> Triangle:
    return [[memory[_row(a) + b] for b in range(a + 1)] for a in range(size)]


def _take(matrix: Triangle, c: int) -> Triangle:
    """The triangle given column c, whose own row then holds the slopes and the inverse pivot."""
    inverse = matrix[c][c].like(1.0) / matrix[c][c]
    slopes = [entry * inverse for entry in matrix[c][:c]]
    return [*([matrix[a][b] - slopes[a] * matrix[c][b] for b in range(a + 1)] for a in range(c)), [*slopes, inverse]]


@dataclass
class _Sums:
    """A node's sums while compiling. LLVM drops whichever of them are never stored."""

    c: Vector
    m: list[Vector]
    inclusion: list[Vector]
    second: Triangle
    joint: Triangle  # by column from 1: its pairs with the columns below and with itself
    sizes: list[Vector]

    def __add__(self, other: "_Sums") -> "_Sums":
        return _Sums(*(_plus(getattr(self, name), getattr(other, name)) for name in vars(self)))

    def gain(self, last: list[Vector]) -> "_Sums":
        """With the column that all these models took, given its row from `_take`."""
        *slopes, inverse = last
        count = range(len(slopes))
        new = [_minus_dot(slopes, [self.second[max(a, b)][min(a, b)] for b in count]) for a in count]
        inclusion = [*self.inclusion, self.inclusion[0]]
        return _Sums(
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


def _rise(saved: Memory, leaves: Memory, c: int = DEPTH, leaf: int = 0) -> _Sums:
    if c == 0:
        weight, mean, second, variance = (leaves[kind * LEAVES + leaf] for kind in range(4))
        return _Sums(variance, [mean], [weight], [[second]], [], [weight])
    left, taken = _rise(saved, leaves, c - 1, leaf), _rise(saved, leaves, c - 1, leaf | 1 << c - 1)
    return left + taken.gain([saved[_SLOT[c, leaf] + i] for i in range(c + 1)])


def _rows(sums: Memory, size: int, priors: Any) -> list[Memory]:
    """Where each row of stored sums starts."""
    builder, word = sums.builder, emit.WORD
    starts = [builder.add(word(1 + _row(a)), builder.mul(priors, word(2 * a))) for a in range(size)]
    return [Memory(builder, sums.address(start)) for start in starts]


def _add_pairs(found: _Sums, rows: list[Memory]) -> None:
    for a, target in enumerate(rows):
        target[a + 1] += found.m[a]
        target[a + 2] += found.inclusion[a]


def _add_all(found: _Sums, sums: Memory, priors: Any, joint: Memory) -> None:
    rows = _rows(sums, len(found.m), priors)
    sums[0] += found.c
    _add_pairs(found, rows)
    for target, values in zip(rows, found.second, strict=True):
        for b, value in enumerate(values):
            target[b] += value
    for values in found.joint:
        for b, value in enumerate(values, start=1):
            joint[_row(len(values)) + b] += value


def _procedure(emit_body: Any, *kinds: Any) -> Any:
    """An intrinsic's signature and lowering. The body gets pointers as `Memory`, and integers as they are."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        emit_body(*(arg if kind == types.intp else Memory(builder, arg) for kind, arg in zip(kinds, args, strict=True)))
        return context.get_dummy_value()

    return types.none(*kinds), lower


@intrinsic
def descend(typing_context: Any, node: Any, slopes: Any, r: Any) -> Any:
    """From the triangle over y and DEPTH columns, write each node's slopes and each leaf's r."""

    def body(start: Memory, saved: Memory, residuals: Memory) -> None:
        # Level by level, so that neighbouring divisions are independent.
        level = {0: _read(start, DEPTH + 1)}
        residuals[0] = level[0][0][0]
        for c in range(DEPTH, 0, -1):
            for leaf, matrix in list(level.items()):
                taken = level[leaf | 1 << c - 1] = _take(matrix, c)
                for i, value in enumerate(taken[c]):
                    saved[_SLOT[c, leaf] + i] = value
                residuals[leaf | 1 << c - 1] = taken[0][0]

    return _procedure(body, node, slopes, r)


@intrinsic
def inverse_determinants(typing_context: Any, slopes: Any, out: Any) -> Any:
    """For each leaf, the product of 1 / pivot over the columns that it took in the block."""

    def body(saved: Memory, products: Memory) -> None:
        products[0] = 1.0
        for c, leaf in reversed(_NODES):
            products[leaf | 1 << c - 1] = products[leaf] * saved[_SLOT[c, leaf] + c]

    return _procedure(body, slopes, out)


@intrinsic
def ascend(typing_context: Any, slopes: Any, leaves: Any, sums: Any, priors: Any, joint: Any, sizes: Any) -> Any:
    """Add the block's leaves to its node's sums, and to the tallies of pairs and of sizes."""

    def body(saved: Memory, weighed: Memory, target: Memory, count: Any, pairs: Memory, by_size: Memory) -> None:
        found = _rise(saved, weighed)
        _add_all(found, target, count, pairs)
        for size, weight in enumerate(found.sizes):
            by_size[size] += weight

    return _procedure(body, slopes, leaves, sums, types.intp, joint, sizes)


@intrinsic
def ascend_rider(typing_context: Any, slopes: Any, leaves: Any, sums: Any, priors: Any) -> Any:
    """The same for a further prior, which keeps only its pair (m, inclusion); `sums` is moved to that pair."""

    def body(saved: Memory, weighed: Memory, target: Memory, count: Any) -> None:
        _add_pairs(_rise(saved, weighed), _rows(target, DEPTH + 1, count))

    return _procedure(body, slopes, leaves, sums, types.intp)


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
            for i, value in enumerate(value for values in _take(_read(parent, c + 1), c) for value in values):
                target[i] = value
            for i in range(1 + _row(c) + 2 * c):
                sums[i] = 0.0

    return _procedure(body, node, child, child_sums, types.intp)


@intrinsic
def step_up(typing_context: Any, child: Any, child_sums: Any, sums: Any, joint: Any, column: Any) -> Any:
    """Add the sums of that child, with the column gained, to its parent's."""

    def body(node: Memory, below: Memory, target: Memory, pairs: Memory, number: Any) -> None:
        for c in _each_step(node.builder, number):
            rows = list(enumerate(_rows(below, c, emit.WORD(1))))
            m, inclusion = ([values[a + i] for a, values in rows] for i in (1, 2))
            found = _Sums(below[0], m, inclusion, [[values[b] for b in range(a + 1)] for a, values in rows], [], [])
            _add_all(found.gain([node[_row(c) + i] for i in range(c + 1)]), target, emit.WORD(1), pairs)

    return _procedure(body, child, child_sums, sums, joint, types.intp)
