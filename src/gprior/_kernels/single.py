"""The last LEVELS of the tree under a fixed g, in single precision: the algebra of `block`, in half the registers.

Each level is a function of straight-line code that calls the one below twice, without its column and with it.
With q = r + RIDGE, a model's weight is NUMERATOR / (q f)^power, where f is a product of factors for its size and its
terms. The power is a multiple of a half, so no logarithm is taken, and a weight under 2^-88 becomes zero, never
denormal. Shrinkage is left to the caller, which makes m the first column of T, and m is not stored.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from gprior._kernels import block, emit
from gprior._kernels.block import Sums, row_start
from gprior._kernels.emit import GROUP, LANES, SINGLE, WORD, Memory, Vector
from gprior._kernels.jit import intrinsic

LEVELS = 11
DEPTH = 6  # of its block; singles spill less than doubles, so it can be the deeper
LEAVES = 1 << DEPTH
NUMERATOR = 2.0**40


def _sums_length(c: int) -> int:
    return 1 + row_start(c + 1) + 2 * (c + 1)


# The scratch space, in vectors. First what `walk` is given, of which the first two are only its caller's:
LIGHT, FAINT, RIDGE, TWICE_POWER, UNIT, ODDS = range(6)
BY_SIZE = ODDS + LEVELS
LEAF_ODDS = BY_SIZE + LEVELS + 1
# Then what it finds.
JOINT = LEAF_ODDS + LEAVES
SIZES = JOINT + row_start(LEVELS + 1)
SUMS = SIZES + LEVELS + 1
SCRATCH = SUMS + _sums_length(LEVELS)

# Which of the sums a walk keeps.
_INCLUSION = frozenset(_sums_length(a) - 1 for a in range(LEVELS + 1))
_ALL_BUT_M = frozenset(range(_sums_length(LEVELS))) - {place - 1 for place in _INCLUSION}
_VECTOR = ir.VectorType(SINGLE, LANES)
# The node, its sums to be written, the scratch space, the number of columns taken so far, and their factors' product.
_LEVEL = ir.FunctionType(ir.VoidType(), [*[_VECTOR.as_pointer()] * 3, WORD, _VECTOR])


def _room(builder: Any, vectors: int) -> Memory:
    return Memory(builder, cgutils.alloca_once(builder, _VECTOR, vectors), element=SINGLE)


def _write(found: Sums, kept: frozenset[int], sums: Memory, scratch: Memory, written: int) -> None:
    """Add to the sums that are already written, and start the others."""
    for i, value in enumerate(found.stored()):
        if i in kept:
            sums[i] = sums[i] + value if i < written else value
    found.add_joint(scratch.at(JOINT))


def _block(kept: frozenset[int], node: Memory, sums: Memory, scratch: Memory, taken: Any, odds: Vector) -> None:
    builder = node.builder
    slopes, q, powers, factors = (
        _room(builder, size) for size in (block.slopes_below(DEPTH), LEAVES, LEAVES, DEPTH + 1)
    )
    block.fall(node, slopes, q, DEPTH)
    for size in range(DEPTH + 1):
        factors[size] = scratch.at(taken)[BY_SIZE + size] * odds
    twice = builder.fptoui(builder.extract_element(scratch[TWICE_POWER].value, WORD(0)), WORD)
    with cgutils.for_range(builder, WORD(LEAVES // GROUP)) as loop:
        group, by_size = loop.index, factors.at(builder.ctpop(loop.index))
        base = q.wide()[group] * scratch.at(LEAF_ODDS).wide()[group]
        base *= emit.joined(builder, [by_size[i.bit_count()].value for i in range(GROUP)])
        powers.wide()[group] = emit.half_power(base, twice)

    def leaf(number: int) -> list[Vector]:
        # Dividing here, and not in the loop, gives the divider work while it would be idle.
        weight = odds.like(NUMERATOR) / powers[number]
        return [weight, weight, weight, weight * (q[number] * scratch[UNIT])]

    found = block.rise(slopes, leaf, DEPTH)
    _write(found, kept, sums, scratch, 0)
    for size, weight in enumerate(found.sizes):
        scratch.at(taken)[SIZES + size] += weight


def _step(c: int, below: Any) -> Callable[..., None]:
    def body(kept: frozenset[int], node: Memory, sums: Memory, scratch: Memory, taken: Any, odds: Vector) -> None:
        builder = node.builder
        child, child_sums = _room(builder, row_start(c + 1)), _room(builder, _sums_length(c - 1))
        for i, value in enumerate(block.rows_of(block.take(block.read_triangle(node, c + 1), c))):
            child[i] = value
        builder.call(below, [node.pointer, sums.pointer, scratch.pointer, taken, odds.value])
        with_column = builder.add(taken, WORD(1)), (odds * scratch[ODDS + c - 1]).value
        builder.call(below, [child.pointer, child_sums.pointer, scratch.pointer, *with_column])
        found = Sums.read(child_sums, c).gain([child[row_start(c) + i] for i in range(c + 1)])
        _write(found, kept, sums, scratch, _sums_length(c - 1))

    return body


def _define(module: Any, c: int, kept: frozenset[int]) -> Any:
    """The function that sums the models below a node with c columns to decide."""
    body: Callable[..., None] = _block if c == DEPTH else _step(c, _define(module, c - 1, kept))
    function = ir.Function(module, _LEVEL, module.get_unique_name(f"single_level_{c}"))
    function.linkage = "internal"
    function.attributes.add("noinline")
    builder = ir.IRBuilder(function.append_basic_block())
    *pointers, taken, odds = function.args
    for pointer in pointers:
        pointer.add_attribute("noalias")
    body(kept, *(Memory(builder, pointer, element=SINGLE) for pointer in pointers), taken, Vector(builder, odds))
    builder.ret_void()
    return function


@intrinsic
def walk(typing_context: Any, node: Any, scratch: Any, with_moments: Any) -> Any:
    """Sum the models below a node with LEVELS columns to decide. The node and the scratch space hold doubles.

    Without moments, c and T are left zero, and LLVM drops all that only they need.
    """

    def body(start: Memory, doubles: Memory, moments: Any) -> None:
        builder = start.builder
        root, singles = _room(builder, row_start(LEVELS + 1)), _room(builder, SCRATCH)

        def convert(source: Memory, target: Memory, first: int, last: int) -> None:
            with cgutils.for_range(builder, WORD(last), start=WORD(first)) as loop:
                target[loop.index] = source[loop.index].to(target.element)

        root[0] = (start[0] + doubles[RIDGE]).to(SINGLE)
        convert(start, root, 1, row_start(LEVELS + 1))
        convert(doubles, singles, RIDGE, JOINT)
        with cgutils.for_range(builder, WORD(SCRATCH), start=WORD(JOINT)) as loop:
            singles[loop.index] = 0.0
        both = (_define(builder.module, LEVELS, kept) for kept in (_ALL_BUT_M, _INCLUSION))
        top = builder.select(builder.icmp_unsigned("!=", moments, WORD(0)), *both)
        builder.call(top, [root.pointer, singles.address(SUMS), singles.pointer, WORD(0), root[0].like(1.0).value])
        convert(singles, doubles, JOINT, SCRATCH)

    return block.procedure(body, node, scratch, types.intp)
