"""A prior on g as kernels see it: log BF and the moments of the shrinkage s, as functions of (k, r).

With a fixed g, log BF = offset[k] - power log(slope[k] r + intercept[k]) and the moments are constant.

Otherwise x = slope[k] / r + intercept[k] is a multiple of about 1 + F, and each octave of x is cut into
2^bits pieces. The piece and the place t in it are bit fields of x, so a look-up takes no logarithm.
A piece holds four quintics in t: the low and high halves of log BF, E[1 - s] and E[s (1 - s)].
Coefficient 3 h + i of quintic q is at pieces[piece, i, 2 q + h], so that each lane's polynomials start
with whole-vector loads and no gather is needed.
"""

from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types

from gprior._kernels import emit
from gprior._kernels.block import LEAVES
from gprior._kernels.emit import LANES, Memory, Vector
from gprior._kernels.jit import inline, intrinsic, kernel
from gprior._kernels.lanes import Lanes, Pointer, at, lanes_type, larger, log, smaller

ROWS = 3
PLACE = LEAVES  # `locate` writes the piece, t and t^3 this many vectors apart
IMPOSSIBLE = -1e30  # a log weight of zero that arithmetic cannot turn into NaN


class Scores(NamedTuple):
    closed_form: bool
    power: float
    complement: float  # E[1 - s] under a fixed g
    smallest_r: float
    bits: int
    offset: np.ndarray  # by size; for pieces, what to add to x's leading bits to get a piece's number
    slope: np.ndarray
    intercept: np.ndarray
    pieces: np.ndarray


@intrinsic
def _split(typing_context: Any, x: Any, bits: Any, offset: Any) -> Any:
    """Where each lane's piece starts (integers, held in a vector's bits) and its t in [-1/2, 1/2)."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        value = Vector(builder, args[0])
        words, count = value.words, emit.splat(builder, args[1], value.width)
        leading = builder.lshr(value.bits, builder.sub(words(52), count))
        first = builder.sub((value.like(args[2]) + emit.ROUNDER).bits, words(emit.bits_of(emit.ROUNDER)))
        piece = builder.add(leading, first)
        # Each piece is ROWS vectors of 2^3 doubles; AVX2 has no 64-bit multiplication.
        start = reduce(builder.add, [builder.shl(piece, words(3))] * ROWS)
        trailing = builder.and_(builder.shl(value.bits, count), words(emit.MANTISSA))
        t = value.like(builder.or_(trailing, words(emit.bits_of(1.0)))) - 1.5
        return context.make_tuple(builder, signature.return_type, [value.like(start).value, t.value])

    return types.UniTuple(x, 2)(x, types.int64, offset), lower


@intrinsic
def quintics(typing_context: Any, pieces: Any, place: Any) -> Any:
    """The four quintics of each lane's piece, at the `place` that `locate` wrote."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        table, scalars = args

        def scalar(index: int, kind: Any) -> Any:
            address = builder.gep(scalars, [emit.WORD(index)])
            return builder.load(builder.bitcast(address, kind.as_pointer()), align=8)

        def cubics(lane: int) -> Vector:
            piece = Memory(builder, builder.gep(table, [scalar(lane, emit.WORD)]))
            return emit.horner(
                Vector(builder, scalar(PLACE * LANES + lane, emit.DOUBLE)), [piece[i] for i in range(ROWS)]
            )

        def two_lanes(lane: int) -> Vector:
            first, second = cubics(lane), cubics(lane + 1)
            cubes = scalar(2 * PLACE * LANES + lane, ir.VectorType(emit.DOUBLE, 2))
            low = first.shuffled(second, [0, 8, 2, 10, 4, 12, 6, 14])
            high = first.shuffled(second, [1, 9, 3, 11, 5, 13, 7, 15])
            return high * emit.shuffle(builder, cubes, cubes, [0, 1] * 4) + low

        def interleave(first: Vector, second: Vector) -> tuple[Vector, Vector]:
            even, odd = [0, 1, 4, 5, 8, 9, 12, 13], [2, 3, 6, 7, 10, 11, 14, 15]
            return first.shuffled(second, even), first.shuffled(second, odd)

        front, back = interleave(two_lanes(0), two_lanes(2)), interleave(two_lanes(4), two_lanes(6))
        (q0, q2), (q1, q3) = interleave(front[0], back[0]), interleave(front[1], back[1])
        return context.make_tuple(builder, signature.return_type, [q.value for q in (q0, q1, q2, q3)])

    return types.UniTuple(lanes_type, 4)(pieces, place), lower


@inline
def closed_log_bf(scores: Scores, r: Lanes, offset: Lanes, slope: Lanes, intercept: Lanes) -> Lanes:
    return offset - scores.power * log(slope * larger(r, scores.smallest_r) + intercept)


@inline
def locate(scores: Scores, r: Lanes, offset: Lanes, slope: Lanes, intercept: Lanes, place: Pointer) -> None:
    piece, t = _split(slope / smaller(larger(r, scores.smallest_r), 1.0) + intercept, scores.bits, offset)
    place[0] = piece
    at(place, PLACE)[0] = t
    at(place, 2 * PLACE)[0] = t * t * t


@inline
def look_up(scores: Scores, place: Pointer) -> tuple[Lanes, Lanes, Lanes]:
    """log BF, E[1 - s] and E[s (1 - s)]."""
    low, high, complement, spread = quintics(at(scores.pieces, 0), place)
    return low + high * (place[2 * PLACE] * place[2 * PLACE]), complement, spread


@inline
def log_bf(scores: Scores, r: Lanes, offset: Lanes, slope: Lanes, intercept: Lanes, place: Pointer) -> Lanes:
    if scores.closed_form:
        return closed_log_bf(scores, r, offset, slope, intercept)
    locate(scores, r, offset, slope, intercept, place)
    return look_up(scores, place)[0]


@inline
def log_bf_at(scores: Scores, k: int, r: Lanes, place: Pointer) -> Lanes:
    return log_bf(scores, r, scores.offset[k], scores.slope[k], scores.intercept[k], place)


@kernel
def look_up_all(scores: Scores, k: int, r: np.ndarray, scratch: np.ndarray, out: np.ndarray) -> None:
    """Fill out[0:3] from a table of pieces, as `quadrature.integrate` does from the prior."""
    vectors, place, results = r.size // LANES, at(scratch, 0), at(out, 0)
    for i in range(vectors):
        locate(scores, at(r, 0)[i], scores.offset[k], scores.slope[k], scores.intercept[k], place)
        results[i], results[vectors + i], results[2 * vectors + i] = look_up(scores, place)
