"""The last levels of the tree, where nearly all its nodes are, as straight-line code.

The recursions below run at compile time and emit the arithmetic of `nodes` for 2^DEPTH models, in
registers and with no branch. Bit c - 1 of a leaf's number says whether it has column c.
"""

from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import Any

from numba import types
from numba.extending import intrinsic

from gprior._kernels import emit
from gprior._kernels.emit import Memory, Vector

DEPTH = 5
LEAVES = 1 << DEPTH
# Where the slopes and inverse pivot of each node start, by its column and the choices above it.
_NODES = [(c, leaf) for c in range(1, DEPTH + 1) for leaf in range(0, LEAVES, 1 << c)]
_SLOT = {node: sum(c + 1 for c, _ in _NODES[:i]) for i, node in enumerate(_NODES)}
SLOPES = sum(c + 1 for c, _ in _NODES)


def _triangle(a: int) -> int:
    return a * (a + 1) // 2


@intrinsic
def descend(typing_context: Any, node: Any, slopes: Any, r: Any) -> Any:
    """From the triangle over y and DEPTH columns, write each node's slopes and each leaf's r."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        start, saved, residuals = (Memory(builder, pointer) for pointer in args)

        # Level by level, so that neighbouring divisions are independent.
        level = {0: [[start[_triangle(a) + b] for b in range(a + 1)] for a in range(DEPTH + 1)]}
        for c in range(DEPTH, 0, -1):
            for leaf, matrix in list(level.items()):
                inverse = Vector(builder, 1.0) / matrix[c][c]
                ratios = [entry * inverse for entry in matrix[c][:c]]
                for i, value in enumerate([*ratios, inverse]):
                    saved[_SLOT[c, leaf] + i] = value
                taken = [[matrix[a][b] - ratios[a] * matrix[c][b] for b in range(a + 1)] for a in range(c)]
                level[leaf | 1 << c - 1] = taken
                residuals[leaf | 1 << c - 1] = taken[0][0]
        residuals[0] = level[0][0][0]
        return context.get_dummy_value()

    return types.none(node, slopes, r), lower


@intrinsic
def inverse_determinants(typing_context: Any, slopes: Any, out: Any) -> Any:
    """For each leaf, the product of 1 / pivot over the columns that it took in the block."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        saved, products = Memory(builder, args[0]), Memory(builder, args[1])
        products[0] = 1.0
        for c, leaf in reversed(_NODES):
            products[leaf | 1 << c - 1] = products[leaf] * saved[_SLOT[c, leaf] + c]
        return context.get_dummy_value()

    return types.none(slopes, out), lower


@dataclass
class _Sums:
    """A node's sums while compiling. LLVM drops whichever of them are never stored."""

    c: Vector
    m: list[Vector]
    inclusion: list[Vector]
    second: list[list[Vector]]
    joint: list[list[Vector]]
    sizes: list[Vector]


def _minus_dot(left: list[Vector], right: list[Vector]) -> Vector:
    return reduce(
        lambda total, pair: total - pair[0] * pair[1],
        zip(left[1:], right[1:], strict=True),
        -left[0] * right[0],
    )


def _plus(left: list[Vector], right: list[Vector]) -> list[Vector]:
    return list(map(add, left, right))


def _rise(saved: Memory, leaves: Memory, c: int, leaf: int) -> _Sums:
    if c == 0:
        weight, mean, second, variance = (leaves[kind * LEAVES + leaf] for kind in range(4))
        return _Sums(variance, [mean], [weight], [[second]], [], [weight])
    left, taken = _rise(saved, leaves, c - 1, leaf), _rise(saved, leaves, c - 1, leaf | 1 << c - 1)
    *slopes, inverse = (saved[_SLOT[c, leaf] + i] for i in range(c + 1))
    new = [_minus_dot(slopes, [taken.second[max(a, b)][min(a, b)] for b in range(c)]) for a in range(c)]
    diagonal = _minus_dot([-inverse, *slopes], [taken.c, *new])
    return _Sums(
        c=left.c + taken.c,
        m=[*_plus(left.m, taken.m), _minus_dot(slopes, taken.m)],
        inclusion=[*_plus(left.inclusion, taken.inclusion), taken.inclusion[0]],
        second=[*map(_plus, left.second, taken.second), [*new, diagonal]],
        joint=[*map(_plus, left.joint, taken.joint), taken.inclusion[1:]],
        sizes=[left.sizes[0], *_plus(left.sizes[1:], taken.sizes), taken.sizes[-1]],
    )


def _sums_row(builder: Any, sums: Any, a: int, priors: Any) -> Memory:
    start = builder.add(emit.WORD(1 + _triangle(a)), builder.mul(priors, emit.WORD(2 * a)))
    return Memory(builder, Memory(builder, sums).address(start))


def _add_pairs(builder: Any, found: _Sums, sums: Any, priors: Any) -> None:
    for a in range(DEPTH + 1):
        target = _sums_row(builder, sums, a, priors)
        target[a + 1] += found.m[a]
        target[a + 2] += found.inclusion[a]


@intrinsic
def ascend(typing_context: Any, slopes: Any, leaves: Any, sums: Any, priors: Any, joint: Any, sizes: Any) -> Any:
    """Add the block's leaves to its node's sums, and to the tallies of pairs and of sizes."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        found = _rise(Memory(builder, args[0]), Memory(builder, args[1]), DEPTH, 0)
        pairs, by_size = Memory(builder, args[4]), Memory(builder, args[5])
        Memory(builder, args[2])[0] += found.c
        _add_pairs(builder, found, args[2], args[3])
        for a in range(DEPTH + 1):
            target = _sums_row(builder, args[2], a, args[3])
            for b in range(a + 1):
                target[b] += found.second[a][b]
            by_size[a] += found.sizes[a]
        for a, earlier in enumerate(found.joint, start=1):
            for b, value in enumerate([*earlier, found.inclusion[a]], start=1):
                pairs[_triangle(a) + b] += value
        return context.get_dummy_value()

    return types.none(slopes, leaves, sums, types.intp, joint, sizes), lower


@intrinsic
def ascend_rider(typing_context: Any, slopes: Any, leaves: Any, sums: Any, priors: Any) -> Any:
    """The same for a further prior, which keeps only its pair (m, inclusion); `sums` is moved to that pair."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        found = _rise(Memory(builder, args[0]), Memory(builder, args[1]), DEPTH, 0)
        _add_pairs(builder, found, args[2], args[3])
        return context.get_dummy_value()

    return types.none(slopes, leaves, sums, types.intp), lower
