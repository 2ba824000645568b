"""Arithmetic on eight doubles (or singles) at once, written as Python and emitted as LLVM instructions.

The code here runs while numba compiles. LLVM maps a vector to one AVX-512 register, two of AVX2 or four
of NEON, so the same source serves every processor and no loop depends on the auto-vectoriser.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils

LANES = 8
GROUP = 4  # vectors in a wide value, whose interleaved instructions hide each other's latency
DOUBLE, SINGLE = ir.DoubleType(), ir.FloatType()
WORD = ir.IntType(64)
MANTISSA = (1 << 52) - 1
ROUNDER = 1.5 * 2.0**52  # adding this rounds to an integer, which then sits in the low bits
_INDEX = ir.IntType(32)
_FUSE = ("contract",)


def shuffle(builder: Any, first: Any, second: Any, picks: Sequence[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(_INDEX, len(picks)), list(picks)))


def splat(builder: Any, scalar: Any, width: int = LANES) -> Any:
    blank = ir.Constant(ir.VectorType(scalar.type, LANES), ir.Undefined)
    return shuffle(builder, builder.insert_element(blank, scalar, _INDEX(0)), blank, [0] * width)


def joined(builder: Any, parts: Sequence[Any]) -> Any:
    """A power of two of vectors, as one wide value."""
    while len(parts) > 1:
        picks = range(2 * parts[0].type.count)
        parts = [shuffle(builder, parts[i], parts[i + 1], picks) for i in range(0, len(parts), 2)]
    return parts[0]


def bits_of(value: float) -> int:
    return int(np.float64(value).view(np.int64))


class Vector:
    """A value in the function being compiled. Its operators emit instructions."""

    def __init__(self, builder: Any, value: Any, width: int = LANES, element: Any = DOUBLE) -> None:
        if isinstance(value, Vector):
            value = value.value
        if isinstance(value, int | float):
            value = ir.Constant(ir.VectorType(element, width), [float(value)] * width)
        elif value.type == DOUBLE:
            value = splat(builder, value, width)
        elif isinstance(value.type.element, ir.IntType):
            value = builder.bitcast(value, ir.VectorType(element, value.type.count))
        elif value.type.count < width:
            value = shuffle(builder, value, value, [lane % LANES for lane in range(width)])
        self.builder: Any = builder
        self.value: Any = value
        self.width: int = value.type.count
        self.element: Any = value.type.element
        self._words = ir.VectorType(WORD if self.element == DOUBLE else _INDEX, self.width)

    def like(self, value: Any) -> "Vector":
        return Vector(self.builder, value, self.width, self.element)

    def to(self, element: Any) -> "Vector":
        convert = self.builder.fpext if element == DOUBLE else self.builder.fptrunc
        return Vector(self.builder, convert(self.value, ir.VectorType(element, self.width)), self.width)

    def words(self, value: int) -> Any:
        return ir.Constant(self._words, [value] * self.width)

    def _apply(self, instruction: str, other: Any) -> "Vector":
        return self.like(getattr(self.builder, instruction)(self.value, self.like(other).value, flags=_FUSE))

    def __add__(self, other: Any) -> "Vector":
        return self._apply("fadd", other)

    def __sub__(self, other: Any) -> "Vector":
        return self._apply("fsub", other)

    def __mul__(self, other: Any) -> "Vector":
        return self._apply("fmul", other)

    def __truediv__(self, other: Any) -> "Vector":
        return self._apply("fdiv", other)

    def __neg__(self) -> "Vector":
        return self.like(self.builder.fneg(self.value))

    @property
    def bits(self) -> Any:
        return self.builder.bitcast(self.value, self._words)

    def sqrt(self) -> "Vector":
        kind = self.value.type
        name = f"llvm.sqrt.v{self.width}{self.element.intrinsic_name}"
        function = cgutils.get_or_insert_function(self.builder.module, ir.FunctionType(kind, [kind]), name)
        return self.like(self.builder.call(function, [self.value]))

    def exceeds(self, other: Any) -> Any:
        return self.builder.fcmp_ordered(">", self.value, self.like(other).value)

    def if_above(self, limit: Any, then: Any, otherwise: Any) -> "Vector":
        chosen = self.builder.select(self.exceeds(limit), self.like(then).value, self.like(otherwise).value)
        return self.like(chosen)

    def shuffled(self, other: "Vector", picks: Sequence[int]) -> "Vector":
        return self.like(shuffle(self.builder, self.value, other.value, picks))


class Memory:
    """Consecutive vectors, starting at a pointer."""

    def __init__(self, builder: Any, pointer: Any, width: int = LANES, element: Any = DOUBLE) -> None:
        self.builder, self.width, self.element = builder, width, element
        self.pointer = builder.bitcast(pointer, ir.VectorType(element, width).as_pointer())

    def at(self, index: Any) -> "Memory":
        return Memory(self.builder, self.address(index), self.width, self.element)

    def wide(self) -> "Memory":
        return Memory(self.builder, self.pointer, GROUP * LANES, self.element)

    def address(self, index: Any) -> Any:
        return self.builder.gep(self.pointer, [WORD(index) if isinstance(index, int) else index])

    def __getitem__(self, index: Any) -> Vector:
        return Vector(self.builder, self.builder.load(self.address(index), align=8))

    def __setitem__(self, index: Any, value: Any) -> None:
        self.builder.store(Vector(self.builder, value, self.width, self.element).value, self.address(index), align=8)


def horner(x: Vector, coefficients: Sequence[Any]) -> Vector:
    """The polynomial with these coefficients, lowest power first."""
    total = x.like(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        total = total * x + coefficient
    return total


def _approximate(function: Callable[[Any], Any], degree: int, low: float, high: float) -> list[float]:
    series = np.polynomial.Chebyshev.interpolate(function, degree, domain=[low, high])
    return list(series.convert(kind=np.polynomial.Polynomial).coef)


def exp(x: Vector, degree: int = 8) -> Vector:
    """e^x for x under 709, to a relative 1e-12 (3e-9 at degree 6). Zero below e^-600 keeps denormals out."""
    builder = x.builder
    rounded = x * (1 / math.log(2)) + ROUNDER
    remainder = x - (rounded - ROUNDER) * math.log(2)
    half = math.log(2) / 2
    fraction = horner(remainder, _approximate(np.exp, degree, -half, half))
    scaled = x.like(builder.add(fraction.bits, builder.shl(rounded.bits, x.words(52))))
    return x.if_above(-600.0, scaled, 0.0)


def log(x: Vector) -> Vector:
    """The natural logarithm of a positive normal number, to about one unit in the last place."""
    builder = x.builder
    root_half = bits_of(math.sqrt(0.5))
    moved = builder.add(x.bits, x.words(bits_of(1.0) - root_half))
    fraction = x.like(builder.add(builder.and_(moved, x.words(MANTISSA)), x.words(root_half)))
    # AVX2 cannot convert 64-bit integers, so the exponent is planted in a double's low bits.
    exponent = x.like(builder.or_(builder.lshr(moved, x.words(52)), x.words(bits_of(2.0**52)))) - (2.0**52 + 1023)
    z = (fraction - 1.0) / (fraction + 1.0)
    series = _approximate(lambda u: sum(2 * u**i / (2 * i + 3) for i in range(16)), 5, 0.0, 0.0295)
    return z * horner(z * z, [2.0, *series]) + exponent * math.log(2)


def half_power(x: Vector, twice: Any) -> Vector:
    """x^(twice / 2) by repeated squaring, for a whole number known only at run time."""
    builder = x.builder
    root, square, product = (cgutils.alloca_once_value(builder, start.value) for start in (x.like(1.0), x, x.like(1.0)))
    bits = cgutils.alloca_once_value(builder, twice)

    def is_odd() -> Any:
        return builder.trunc(builder.load(bits), ir.IntType(1))

    def multiply(target: Any, factor: Any) -> None:
        builder.store(builder.fmul(builder.load(target), builder.load(factor)), target)

    with builder.if_then(is_odd()):
        builder.store(x.sqrt().value, root)
    loop, again, done = (builder.append_basic_block() for _ in range(3))
    builder.branch(loop)
    builder.position_at_end(loop)
    builder.store(builder.lshr(builder.load(bits), WORD(1)), bits)
    with builder.if_then(is_odd()):
        multiply(product, square)
    builder.cbranch(builder.icmp_unsigned(">", builder.load(bits), WORD(1)), again, done)
    builder.position_at_end(again)
    multiply(square, square)
    builder.branch(loop)
    builder.position_at_end(done)
    return x.like(builder.load(product)) * builder.load(root)
