"""Least squares for one model at a time, by QR. This is the slow, sure way that the others fall back on."""

from typing import NamedTuple

import numpy as np

from gprior._kernels.emit import LANES
from gprior._kernels.jit import inline, kernel, routine
from gprior._kernels.lanes import Pointer, aligned, at, broadcast, padded, total
from gprior._kernels.layout import Regression


class Factor(NamedTuple):
    basis: np.ndarray  # orthonormal rows, then the residual of y
    triangle: np.ndarray  # row i: column i's coordinates in the basis; the last row is y's
    inverse: np.ndarray  # row i: basis vector i as a combination of the columns
    columns: np.ndarray


def factor_space(data: Regression, most: int) -> Factor:
    """Room for models of up to `most` columns."""
    return Factor(
        aligned(most + 1, data.columns.shape[1]),
        aligned(most + 1, padded(most + 1)),
        aligned(most + 1, padded(most + 1)),
        np.zeros(most + 1, np.int64),
    )


@inline
def dot(left: Pointer, right: Pointer, vectors: int) -> float:
    summed = broadcast(0.0)
    for i in range(vectors):
        summed += left[i] * right[i]
    return total(summed)


@inline
def subtract(target: Pointer, multiple: float, source: Pointer, vectors: int) -> None:
    for i in range(vectors):
        target[i] -= multiple * source[i]


@inline
def line(matrix: np.ndarray, i: int) -> Pointer:
    """Row i of a matrix whose rows are whole vectors."""
    return at(matrix, i * (matrix.shape[1] >> 3))


@routine
def decompose(data: Regression, factor: Factor, k: int) -> tuple[float, float]:
    """r and log det X'X for the first k of `factor.columns`. r is -1 if they are rank-deficient.

    Modified Gram-Schmidt with y as the last column, which is backward stable for least squares.
    """
    vectors, log_det = data.columns.shape[1] // LANES, 0.0
    factor.columns[k] = 0
    for i in range(k + 1):
        source, target = line(data.columns, factor.columns[i]), line(factor.basis, i)
        for v in range(vectors):
            target[v] = source[v]
    for i in range(k):
        current = line(factor.basis, i)
        pivot = dot(current, current, vectors)
        if pivot <= data.floor[factor.columns[i]]:
            return -1.0, 0.0
        if data.dilution:
            log_det += np.log(pivot)
        factor.triangle[i, i] = np.sqrt(pivot)
        scale = 1.0 / factor.triangle[i, i]
        for v in range(vectors):
            current[v] *= scale
        for later in range(i + 1, k + 1):
            factor.triangle[later, i] = dot(line(factor.basis, later), current, vectors)
            subtract(line(factor.basis, later), factor.triangle[later, i], current, vectors)
    return dot(line(factor.basis, k), line(factor.basis, k), vectors), log_det


@routine
def invert(factor: Factor, k: int) -> None:
    """After `decompose`: fill `inverse`, whose cross-product is (X'X)^-1, and put the slopes in its row k."""
    vectors = (k + LANES - 1) // LANES
    for i in range(k + 1):
        target = line(factor.inverse, i)
        for v in range(vectors):
            target[v] = 0.0
        scale = 1.0 / factor.triangle[i, i] if i < k else -1.0
        for earlier in range(i):
            subtract(
                target,
                factor.triangle[i, earlier] * scale,
                line(factor.inverse, earlier),
                earlier // LANES + 1,
            )
        if i < k:
            factor.inverse[i, i] = scale


@kernel
def fit_models(
    data: Regression,
    factor: Factor,
    starts: np.ndarray,
    columns: np.ndarray,
    fits: np.ndarray,
    slopes: np.ndarray,
    roots: np.ndarray,
) -> None:
    """Fit model i on columns[starts[i]:starts[i + 1]], and write its r and log det in `fits`.

    Unless they are empty, slopes[0:2] get each column's slope and diagonal entry of (X'X)^-1, and `roots`
    gets each model's k by k `inverse`, one after another.
    """
    written = 0
    for model in range(starts.size - 1):
        start, k = starts[model], starts[model + 1] - starts[model]
        for i in range(k):
            factor.columns[i] = columns[start + i]
        fits[0, model], fits[1, model] = decompose(data, factor, k)
        if slopes.size and fits[0, model] >= 0:
            invert(factor, k)
            for i in range(k):
                variance = 0.0
                for later in range(i, k):
                    variance += factor.inverse[later, i] ** 2
                slopes[0, start + i], slopes[1, start + i] = factor.inverse[k, i], variance
                if roots.size:
                    for j in range(i + 1):
                        roots[written + i * k + j] = factor.inverse[i, j]
        written += k * k
