"""Eight doubles as one numba value, and a pointer to a run of them, with ordinary operators."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from gprior._kernels import emit
from gprior._kernels.emit import LANES, Memory, Vector

# For annotations: these values exist only inside compiled code.
Lanes = Any
Pointer = Any


class _LanesType(types.Type):
    pass


class _PointerType(types.Type):
    pass


lanes_type = _LanesType("gprior_lanes")
pointer_type = _PointerType("gprior_pointer")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, emit.DOUBLES)


@register_model(_PointerType)
class _PointerModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, emit.DOUBLE.as_pointer())


def _arithmetic(operation: Callable[..., Any], in_place: Callable[..., Any]) -> None:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return operation(Vector(builder, args[0]), args[1]).value

    def typer(context: Any) -> Any:
        pairs = ((lanes_type, lanes_type), (lanes_type, types.float64), (types.float64, lanes_type))
        return lambda left, right: lanes_type if (left, right) in pairs else None

    for name in (operation, in_place):
        type_callable(name)(typer)
        for pair in ((_LanesType, _LanesType), (_LanesType, types.Float), (types.Float, _LanesType)):
            lower_builtin(name, *pair)(lower)


_arithmetic(operator.add, operator.iadd)
_arithmetic(operator.sub, operator.isub)
_arithmetic(operator.mul, operator.imul)
_arithmetic(operator.truediv, operator.itruediv)


@type_callable(operator.getitem)
def _type_read(context: Any) -> Any:
    results = {pointer_type: lanes_type, lanes_type: types.float64}
    return lambda source, index: results.get(source) if isinstance(index, types.Integer) else None


@lower_builtin(operator.getitem, _PointerType, types.Integer)
def _read(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return Memory(builder, args[0])[args[1]].value


@lower_builtin(operator.getitem, _LanesType, types.Integer)
def _read_lane(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.extract_element(*args)


@type_callable(operator.setitem)
def _type_write(context: Any) -> Any:
    return lambda target, index, value: types.none if target == pointer_type else None


@lower_builtin(operator.setitem, _PointerType, types.Integer, types.Any)
def _write(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    Memory(builder, args[0])[args[1]] = args[2]
    return context.get_dummy_value()


@intrinsic
def at(typing_context: Any, base: Any, offset: Any) -> Any:
    """A pointer `offset` vectors into a C-ordered array of doubles, or past another pointer."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        start = args[0] if base == pointer_type else context.make_array(base)(context, builder, args[0]).data
        return builder.bitcast(Memory(builder, start).address(args[1]), emit.DOUBLE.as_pointer())

    return pointer_type(base, types.intp), lower


@intrinsic
def set_lane(typing_context: Any, pointer: Any, index: Any, lane: Any, value: Any) -> Any:
    """pointer[index][lane] = value."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[3], _lane_address(builder, *args[:3]))
        return context.get_dummy_value()

    return types.none(pointer, types.intp, types.intp, types.float64), lower


@intrinsic
def get_lane(typing_context: Any, pointer: Any, index: Any, lane: Any) -> Any:
    """pointer[index][lane], without loading the other lanes."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_lane_address(builder, *args))

    return types.float64(pointer, types.intp, types.intp), lower


def _lane_address(builder: Any, pointer: Any, index: Any, lane: Any) -> Any:
    return builder.gep(pointer, [builder.add(builder.mul(index, emit.WORD(LANES)), lane)])


def lanewise(result: Any) -> Callable[[Callable[..., Any]], Any]:
    """Make a function of `Vector`s callable from kernels, on lanes or on floats, which it broadcasts."""

    def decorate(function: Callable[..., Any]) -> Any:
        def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            value = function(*(Vector(builder, arg) for arg in args))
            return value.value if isinstance(value, Vector) else value

        def typer(context: Any) -> Any:
            def accept(a: Any, b: Any = None, c: Any = None, d: Any = None) -> Any:
                return result if {a, b, c, d} <= {lanes_type, types.float64, None} else None

            return accept

        type_callable(function)(typer)
        lower_builtin(function, types.VarArg(types.Any))(lower)
        return function

    return decorate


@lanewise(lanes_type)
def broadcast(x: Vector) -> Vector:
    return x


@lanewise(lanes_type)
def exp(x: Vector) -> Vector:
    return emit.exp(x)


@lanewise(lanes_type)
def log(x: Vector) -> Vector:
    return emit.log(x)


@lanewise(lanes_type)
def if_above(x: Vector, limit: Vector, then: Vector, otherwise: Vector) -> Vector:
    return x.if_above(limit, then, otherwise)


@lanewise(lanes_type)
def larger(x: Vector, y: Vector) -> Vector:
    """The larger in each lane; y where x is NaN."""
    return x.if_above(y, x, y)


@lanewise(lanes_type)
def smaller(x: Vector, y: Vector) -> Vector:
    return y.if_above(x, x, y)


@lanewise(types.int64)
def lanes_above(x: Vector, limit: Vector) -> Any:
    """A bit for each lane in which x > limit."""
    return x.builder.zext(x.builder.bitcast(x.exceeds(limit), ir.IntType(LANES)), emit.WORD)


@lanewise(types.float64)
def total(x: Vector) -> Any:
    for step in (4, 2, 1):
        x = x + x.shuffled(x, [lane ^ step for lane in range(LANES)])
    return x.builder.extract_element(x.value, emit.WORD(0))


def aligned(*shape: int) -> np.ndarray:
    """Zeros that start on a cache line, so that no vector straddles two."""
    size = int(np.prod(shape))
    raw = np.zeros(size + LANES)
    start = -raw.ctypes.data // 8 % LANES
    return raw[start : start + size].reshape(shape)


def padded(size: int) -> int:
    """The next whole number of vectors, in doubles."""
    return -(-size // LANES) * LANES


@intrinsic
def uniforms(typing_context: Any, state: Any) -> Any:
    """Eight uniforms on [0, 1), from eight xoshiro256+ streams whose state is four vectors of bits."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        memory = Memory(builder, args[0])
        a, b, c, d = (memory[i].bits for i in range(4))
        mantissa = builder.lshr(builder.add(a, d), emit.words(12))
        c, d = builder.xor(c, a), builder.xor(d, b)
        memory[0], memory[1] = builder.xor(a, d), builder.xor(b, c)
        memory[2] = builder.xor(c, builder.shl(b, emit.words(17)))
        memory[3] = builder.or_(builder.shl(d, emit.words(45)), builder.lshr(d, emit.words(19)))
        return (Vector(builder, builder.or_(mantissa, emit.words(emit.bits_of(1.0)))) - 1.0).value

    return lanes_type(state), lower


@lanewise(lanes_type)
def lane_numbers(start: Vector) -> Vector:
    """start, start + 1, ..., start + 7."""
    return start + ir.Constant(emit.DOUBLES, [float(lane) for lane in range(LANES)])
