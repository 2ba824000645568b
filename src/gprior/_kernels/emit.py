"""Arithmetic on eight doubles at once, written as Python and emitted as LLVM instructions.

The code here runs while numba compiles. LLVM maps a vector to one AVX-512 register, two of AVX2 or four
of NEON, so the same source serves every processor and no loop depends on the auto-vectoriser.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from llvmlite import ir

LANES = 8
GROUP = 4  # vectors in a wide value, whose interleaved instructions hide each other's latency
DOUBLE = ir.DoubleType()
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


def bits_of(value: float) -> int:
    return int(np.float64(value).view(np.int64))


class Vector:
    """A value in the function being compiled. Its operators emit instructions."""

    def __init__(self, builder: Any, value: Any, width: int = LANES) -> None:
        if isinstance(value, Vector):
            value = value.value
        if isinstance(value, int | float):
            value = ir.Constant(ir.VectorType(DOUBLE, width), [float(value)] * width)
        elif value.type == DOUBLE:
            value = splat(builder, value, width)
        elif value.type.element == WORD:
            value = builder.bitcast(value, ir.VectorType(DOUBLE, value.type.count))
        elif value.type.count < width:
            value = shuffle(builder, value, value, [lane % LANES for lane in range(width)])
        self.builder: Any = builder
        self.value: Any = value
        self.width: int = value.type.count

    def like(self, value: Any) -> "Vector":
        return Vector(self.builder, value, self.width)

    def words(self, value: int) -> Any:
        return ir.Constant(ir.VectorType(WORD, self.width), [value] * self.width)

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
        return self.builder.bitcast(self.value, ir.VectorType(WORD, self.width))

    def exceeds(self, other: Any) -> Any:
        return self.builder.fcmp_ordered(">", self.value, self.like(other).value)

    def if_above(self, limit: Any, then: Any, otherwise: Any) -> "Vector":
        chosen = self.builder.select(self.exceeds(limit), self.like(then).value, self.like(otherwise).value)
        return self.like(chosen)

    def shuffled(self, other: "Vector", picks: Sequence[int]) -> "Vector":
        return self.like(shuffle(self.builder, self.value, other.value, picks))


class Memory:
    """Consecutive vectors, starting at a pointer to doubles."""

    def __init__(self, builder: Any, pointer: Any, width: int = LANES) -> None:
        self.builder, self.width = builder, width
        self.pointer = builder.bitcast(pointer, ir.VectorType(DOUBLE, width).as_pointer())

    def address(self, index: Any) -> Any:
        return self.builder.gep(self.pointer, [WORD(index) if isinstance(index, int) else index])

    def __getitem__(self, index: Any) -> Vector:
        return Vector(self.builder, self.builder.load(self.address(index), align=8))

    def __setitem__(self, index: Any, value: Any) -> None:
        self.builder.store(Vector(self.builder, value, self.width).value, self.address(index), align=8)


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
