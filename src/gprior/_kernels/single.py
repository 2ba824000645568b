"""The last LEVELS of the tree in single precision: the algebra of `block`, in half the registers.

Each level is a function of straight-line code that calls the one below twice, without its column and with it.
A model's weight is NUMERATOR / (x f)^power, where f is a product of factors for its size and its terms. The power is a
multiple of a half, so no logarithm is taken, and a weight under 2^-88 becomes zero, never denormal.

Under a fixed g, x is q = r + RIDGE. Shrinkage is left to the caller, which makes m the first column of T, and m is not
stored. Under another prior, x and the moments of the shrinkage are polynomials in r, from `curves`.
"""

from collections.abc import Callable
from itertools import islice
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from gprior._kernels import block, emit
from gprior._kernels.block import Sums, row_start, sums_length
from gprior._kernels.emit import GROUP, LANES, SINGLE, WORD, Memory, Vector
from gprior._kernels.jit import intrinsic

LEVELS = 11
DEPTH = 6  # of its block; singles spill less than doubles, so it can be the deeper
LEAVES = 1 << DEPTH
NUMERATOR = 2.0**40
DEGREES = (6, 5, 6)  # for x, E[1 - s] and E[s (1 - s)]
COEFFICIENTS = sum(DEGREES) + len(DEGREES)
WEIGHTS_ONLY, FIXED_G, CURVED = range(3)  # kinds of walk; the first is under a fixed g too

# The scratch space, in vectors. First what `walk` is given, of which the first two are only its caller's:
LIGHT, FAINT, RIDGE, TWICE_POWER, UNIT, MIDDLE, STRETCH, ODDS = range(8)
BY_SIZE = ODDS + LEVELS
LEAF_ODDS = BY_SIZE + LEVELS + 1
CURVES = LEAF_ODDS + LEAVES
# Then what it finds.
JOINT = CURVES + (LEVELS + 1) * COEFFICIENTS
SIZES = JOINT + row_start(LEVELS + 1)
SUMS = SIZES + LEVELS + 1
SCRATCH = SUMS + sums_length(LEVELS)

_ALL, _INCLUSION = set(range(sums_length(LEVELS))), {sums_length(a) - 1 for a in range(LEVELS + 1)}
_KEPT = {WEIGHTS_ONLY: _INCLUSION, FIXED_G: _ALL - {place - 1 for place in _INCLUSION}, CURVED: _ALL}  # of the sums
_VECTOR = ir.VectorType(SINGLE, LANES)
# The node, its sums to be written, the scratch space, the number of columns taken so far, and their factors' product.
_LEVEL = ir.FunctionType(ir.VoidType(), [*[_VECTOR.as_pointer()] * 3, WORD, _VECTOR])


def _room(builder: Any, vectors: int) -> Memory:
    return Memory(builder, cgutils.alloca_once(builder, _VECTOR, vectors), element=SINGLE)


def _write(found: Sums, kind: int, sums: Memory, scratch: Memory, written: int) -> None:
    """Add to the sums that are already written, and start the others."""
    for i, value in enumerate(found.stored()):
        if i in _KEPT[kind]:
            sums[i] = sums[i] + value if i < written else value
    found.add_joint(scratch.at(JOINT))


def _by_count(values: Memory, step: int) -> Vector:
    """For each leaf of a group, the value as many steps on as it has columns."""
    return Vector(
        values.builder, emit.joined(values.builder, [values[step * i.bit_count()].value for i in range(GROUP)])
    )


def _curves(r: Vector, scratch: Memory, start: Any) -> list[Vector]:
    coefficients = (_by_count(scratch.at(start).at(CURVES + i), COEFFICIENTS) for i in range(COEFFICIENTS))
    t = (r - scratch[MIDDLE]) * scratch[STRETCH]
    return [emit.horner(t, list(islice(coefficients, degree + 1))) for degree in DEGREES]


def _block(kind: int, node: Memory, sums: Memory, scratch: Memory, taken: Any, odds: Vector) -> None:
    builder = node.builder
    slopes, factors = _room(builder, block.slopes_below(DEPTH)), _room(builder, DEPTH + 1)
    q, powers, complements, spreads = (_room(builder, LEAVES) for _ in range(4))
    block.fall(node, slopes, q, DEPTH)
    for size in range(DEPTH + 1):
        factors[size] = scratch.at(taken)[BY_SIZE + size] * odds
    twice = builder.fptoui(builder.extract_element(scratch[TWICE_POWER].value, WORD(0)), WORD)
    with cgutils.for_range(builder, WORD(LEAVES // GROUP)) as loop:
        group, count = loop.index, builder.ctpop(loop.index)
        x = q.wide()[group]
        if kind == CURVED:
            start = builder.mul(builder.add(taken, count), WORD(COEFFICIENTS))
            x, complements.wide()[group], spreads.wide()[group] = _curves(x, scratch, start)
        x = x * scratch.at(LEAF_ODDS).wide()[group] * _by_count(factors.at(count), 1)
        powers.wide()[group] = emit.half_power(x, twice)

    def leaf(number: int) -> list[Vector]:
        # Dividing here, and not in the loop, gives the divider work while it would be idle.
        weight = odds.like(NUMERATOR) / powers[number]
        if kind != CURVED:
            return [weight, weight, weight, weight * (q[number] * scratch[UNIT])]
        mean, spread = weight - weight * complements[number], weight * spreads[number]
        return [weight, mean, mean - spread, (spread + (mean - spread) * q[number]) * scratch[UNIT]]

    found = block.rise(slopes, leaf, DEPTH)
    _write(found, kind, sums, scratch, 0)
    for size, weight in enumerate(found.sizes):
        scratch.at(taken)[SIZES + size] += weight


def _step(c: int, below: Any) -> Callable[..., None]:
    def body(kind: int, node: Memory, sums: Memory, scratch: Memory, taken: Any, odds: Vector) -> None:
        builder = node.builder
        child, child_sums = _room(builder, row_start(c + 1)), _room(builder, sums_length(c - 1))
        block.write_child(node, child, c)
        builder.call(below, [node.pointer, sums.pointer, scratch.pointer, taken, odds.value])
        with_column = builder.add(taken, WORD(1)), (odds * scratch[ODDS + c - 1]).value
        builder.call(below, [child.pointer, child_sums.pointer, scratch.pointer, *with_column])
        _write(Sums.of_child(child, child_sums, c), kind, sums, scratch, sums_length(c - 1))

    return body


def _define(module: Any, c: int, kind: int) -> Any:
    """The function that sums the models below a node with c columns to decide."""
    body: Callable[..., None] = _block if c == DEPTH else _step(c, _define(module, c - 1, kind))
    function = ir.Function(module, _LEVEL, module.get_unique_name(f"single_level_{c}"))
    function.linkage = "internal"
    function.attributes.add("noinline")
    builder = ir.IRBuilder(function.append_basic_block())
    *pointers, taken, odds = function.args
    for pointer in pointers:
        pointer.add_attribute("noalias")
    body(kind, *(Memory(builder, pointer, element=SINGLE) for pointer in pointers), taken, Vector(builder, odds))
    builder.ret_void()
    return function


@intrinsic
def walk(typing_context: Any, node: Any, scratch: Any, kind: Any) -> Any:
    """Sum the models below a node with LEVELS columns to decide. The node and the scratch space hold doubles.

    Sums that this kind of walk does not keep are left zero, and LLVM drops all that only they need.
    """

    def body(start: Memory, doubles: Memory, chosen: Any) -> None:
        builder = start.builder
        root, singles = _room(builder, row_start(LEVELS + 1)), _room(builder, SCRATCH)

        def convert(source: Memory, target: Memory, first: int, last: int) -> None:
            with cgutils.for_range(builder, WORD(last), start=WORD(first)) as loop:
                target[loop.index] = source[loop.index].to(target.element)

        root[0] = (start[0] + doubles[RIDGE]).to(SINGLE)
        convert(start, root, 1, row_start(LEVELS + 1))
        convert(doubles, singles, RIDGE, CURVES)
        with cgutils.for_range(builder, WORD(SCRATCH), start=WORD(JOINT)) as loop:
            singles[loop.index] = 0.0
        arguments = [root.pointer, singles.address(SUMS), singles.pointer, WORD(0), root[0].like(1.0).value]
        for each in _KEPT:
            with builder.if_then(builder.icmp_signed("==", chosen, WORD(each))):
                if each == CURVED:
                    convert(doubles, singles, CURVES, JOINT)
                builder.call(_define(builder.module, LEVELS, each), arguments)
        convert(singles, doubles, JOINT, SCRATCH)

    return block.procedure(body, node, scratch, types.intp)
