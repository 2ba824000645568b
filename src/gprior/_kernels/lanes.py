"""Eight doubles (or a group of such vectors) as one numba value, and pointers to them, with ordinary operators."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.cpython.unsafe import numbers
from numba.extending import lower_builtin, models, register_model, type_callable

from gprior._kernels import emit
from gprior._kernels.emit import LANES, Memory, Vector
from gprior._kernels.jit import intrinsic

# For annotations: these values exist only inside compiled code.
Lanes = Any
Pointer = Any
trailing_zeros: Any = numbers.trailing_zeros


class _Sized(types.Type):
    def __init__(self, width: int) -> None:
        self.width = width
        super().__init__(f"{type(self).__name__}{width}")


class _LanesType(_Sized):
    pass


class _PointerType(_Sized):
    pass


lanes_type = _LanesType(LANES)


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, ir.VectorType(emit.DOUBLE, kind.width))


@register_model(_PointerType)
class _PointerModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, emit.DOUBLE.as_pointer())


def widest(*kinds: Any) -> Any:
    """The type of a result from these operands. Floats are broadcast, and narrow values repeated."""
    return _LanesType(max(getattr(kind, "width", LANES) for kind in kinds))


def _operands(builder: Any, signature: Any, args: Any) -> list[Vector]:
    return [Vector(builder, arg, widest(*signature.args).width) for arg in args]


def _are_numbers(*kinds: Any) -> bool:
    return all(isinstance(kind, _LanesType) or kind == types.float64 for kind in kinds)


def _arithmetic(operation: Callable[..., Any], in_place: Callable[..., Any]) -> None:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return operation(*_operands(builder, signature, args)).value

    def result(left: Any, right: Any) -> Any:
        ours = _are_numbers(left, right) and not left == right == types.float64
        return widest(left, right) if ours else None

    for name in (operation, in_place):
        type_callable(name)(lambda context: result)
        for pair in ((_LanesType, _LanesType), (_LanesType, types.Float), (types.Float, _LanesType)):
            lower_builtin(name, *pair)(lower)


_arithmetic(operator.add, operator.iadd)
_arithmetic(operator.sub, operator.isub)
_arithmetic(operator.mul, operator.imul)
_arithmetic(operator.truediv, operator.itruediv)


@type_callable(operator.getitem)
def _type_read(context: Any) -> Any:
    def result(source: Any, index: Any) -> Any:
        if isinstance(source, _Sized) and isinstance(index, types.Integer):
            return widest(source) if isinstance(source, _PointerType) else types.float64
        return None

    return result


@lower_builtin(operator.getitem, _PointerType, types.Integer)
def _read(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return Memory(builder, args[0], signature.args[0].width)[args[1]].value


@lower_builtin(operator.getitem, _LanesType, types.Integer)
def _read_lane(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.extract_element(*args)


@type_callable(operator.setitem)
def _type_write(context: Any) -> Any:
    return lambda target, index, value: types.none if isinstance(target, _PointerType) else None


@lower_builtin(operator.setitem, _PointerType, types.Integer, types.Any)
def _write(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    Memory(builder, args[0], signature.args[0].width)[args[1]] = args[2]
    return context.get_dummy_value()


def _pointing(width: int | None) -> Any:
    def point(typing_context: Any, base: Any, offset: Any) -> Any:
        def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            # Loops over vectors are short. Unrolling them, which this forbids, only adds branches and code.
            builder.function.attributes.add("optsize")
            is_array = isinstance(base, types.Array)
            start = context.make_array(base)(context, builder, args[0]).data if is_array else args[0]
            return builder.bitcast(Memory(builder, start).address(args[1]), emit.DOUBLE.as_pointer())

        return _PointerType(width or widest(base).width)(base, types.intp), lower

    return intrinsic(point)


# A pointer so many vectors into a C-ordered array of doubles, or past another pointer. Indexing one from
# `wide_at` reads or writes a group of vectors at a time; `at` keeps the width of what it is given.
at, narrow_at, wide_at = _pointing(None), _pointing(LANES), _pointing(emit.GROUP * LANES)


@intrinsic
def by_count(typing_context: Any, like: Any, values: Any, start: Any) -> Any:
    """For each vector i in a value of `like`'s width: values[start + the number of bits set in i]."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        first = builder.gep(context.make_array(values)(context, builder, args[1]).data, [args[2]])
        parts = [
            emit.splat(builder, builder.load(builder.gep(first, [emit.WORD(i.bit_count())])))
            for i in range(like.width // LANES)
        ]
        return emit.joined(builder, parts)

    return widest(like)(like, values, types.intp), lower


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


def lanewise(result: Any = None) -> Callable[[Callable[..., Any]], Any]:
    """Make a function of `Vector`s callable from kernels, on lanes or on floats, which it broadcasts."""

    def decorate(function: Callable[..., Any]) -> Any:
        def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            value = function(*_operands(builder, signature, args))
            return value.value if isinstance(value, Vector) else value

        def typer(context: Any) -> Any:
            def accept(a: Any, b: Any = None, c: Any = None, d: Any = None) -> Any:
                given = [kind for kind in (a, b, c, d) if kind is not None]
                return (result or widest(*given)) if _are_numbers(*given) else None

            return accept

        type_callable(function)(typer)
        lower_builtin(function, types.VarArg(types.Any))(lower)
        return function

    return decorate


@lanewise()
def broadcast(x: Vector) -> Vector:
    return x


@lanewise()
def exp(x: Vector) -> Vector:
    return emit.exp(x)


@lanewise()
def rough_exp(x: Vector) -> Vector:
    return emit.exp(x, 6)


@lanewise()
def log(x: Vector) -> Vector:
    return emit.log(x)


@lanewise()
def if_above(x: Vector, limit: Vector, then: Vector, otherwise: Vector) -> Vector:
    return x.if_above(limit, then, otherwise)


@lanewise()
def larger(x: Vector, y: Vector) -> Vector:
    """The larger in each lane; y where x is NaN."""
    return x.if_above(y, x, y)


@lanewise()
def smaller(x: Vector, y: Vector) -> Vector:
    return y.if_above(x, x, y)


@lanewise()
def magnitude(x: Vector) -> Vector:
    opposite = x.like(0.0) - x
    return x.if_above(opposite, x, opposite)


@lanewise(types.int64)
def lanes_above(x: Vector, limit: Vector) -> Any:
    """A bit for each lane in which x > limit."""
    return x.builder.zext(x.builder.bitcast(x.exceeds(limit), ir.IntType(x.width)), emit.WORD)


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
        (a, b, c, d), words = (memory[i].bits for i in range(4)), Vector(builder, 0.0).words
        mantissa = builder.lshr(builder.add(a, d), words(12))
        c, d = builder.xor(c, a), builder.xor(d, b)
        memory[0], memory[1] = builder.xor(a, d), builder.xor(b, c)
        memory[2] = builder.xor(c, builder.shl(b, words(17)))
        memory[3] = builder.or_(builder.shl(d, words(45)), builder.lshr(d, words(19)))
        return (Vector(builder, builder.or_(mantissa, words(emit.bits_of(1.0)))) - 1.0).value

    return lanes_type(state), lower


@lanewise()
def lane_numbers(x: Vector) -> Vector:
    """x, x + 1, ..., x + 7."""
    return x + ir.Constant(x.value.type, [float(lane) for lane in range(LANES)])
