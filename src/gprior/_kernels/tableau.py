"""A chain's current regression, kept so that any neighbouring model costs O(1) to judge.

It is the cross-product matrix A swept on the model's columns, but only the parts that a sampler reads: the
rows of included columns, the diagonal, and the row of y. Memory is O(k p), and so is a flip. For included
i, j and excluded a, b: A[i, j] = -(X'X)^-1, A[i, a] is a slope of a, and A[a, b] is a residual cross-product.
Flipping any column j, in or out, changes r by -A[0, j]^2 / A[j, j].

Rounding error compounds from flip to flip. It is tallied as *wear*, and QR rebuilds everything before it matters.
"""

from typing import NamedTuple

import numpy as np

from gprior._kernels.emit import LANES
from gprior._kernels.fit import Factor, decompose, dot, invert, line, subtract
from gprior._kernels.jit import inline, routine
from gprior._kernels.lanes import Lanes, aligned, at, get_lane, if_above, lane_numbers, padded, set_lane
from gprior._kernels.layout import Regression

SMALL_PIVOT = 1e-7  # below this, a pivot from cross-products is not trusted
_CLEAR_PIVOT = 1e-4
SMALL_R = 1e-10  # the same for r / nu
_MOST_WEAR = 1e8
_MOST_AT_ONCE = 48
_CACHE_BYTES = 2**25
# Entries of `Tableau.tally`. WORK is a rough count of vector operations, from which run lengths are planned.
K, LOG_DET, WEAR, WORK = range(4)


class Tableau(NamedTuple):
    rows: np.ndarray  # by slot
    diagonal: np.ndarray
    response: np.ndarray
    columns: np.ndarray  # by slot
    slots: np.ndarray  # by column; -1 if excluded
    tally: np.ndarray
    caution: np.ndarray  # by column: the smallest pivot that is trusted
    pivot_row: np.ndarray
    small: np.ndarray  # scratch for flipping several columns
    cache: np.ndarray  # rows of X'X, where the whole of it is not formed
    cached: np.ndarray


def tableau_space(data: Regression, most: int) -> Tableau:
    width = padded(len(data.columns))
    cache = 0 if data.gram.size else max(1, _CACHE_BYTES // (8 * width))
    # A raised floor marks a column of a collinear set, whose pivot of zero can pick up magnified rounding.
    caution = aligned(width)
    caution[: data.floor.size] = np.clip(1e10 * data.floor, SMALL_PIVOT, _CLEAR_PIVOT) + 4 * data.floor
    return Tableau(
        rows=aligned(most + 1, width),
        diagonal=aligned(width),
        response=aligned(width),
        columns=np.zeros(most + 1, np.int64),
        slots=np.zeros(width, np.int64),
        tally=np.zeros(4),
        caution=caution,
        pivot_row=aligned(width),
        small=np.zeros((_MOST_AT_ONCE + 1, _MOST_AT_ONCE + 1)),
        cache=aligned(cache, width),
        cached=np.full(cache, -1),
    )


@routine
def rebuild(data: Regression, table: Tableau, factor: Factor) -> bool:
    """Recompute the tableau from `table.columns` by QR. Returns whether they have full rank."""
    k, count, vectors = int(table.tally[K]), data.columns.shape[0], data.columns.shape[1] // LANES
    for i in range(k):
        factor.columns[i] = table.columns[i]
    r, table.tally[LOG_DET] = decompose(data, factor, k)
    if r < 0:
        return False
    invert(factor, k)
    residual, coordinates = line(factor.basis, k + 1), factor.triangle[k + 1]
    slopes = line(factor.inverse, k + 1)
    table.slots[:] = -1
    for slot in range(k):
        table.slots[table.columns[slot]] = slot
    for j in range(count):
        own = table.slots[j]
        if own < 0:
            for v in range(vectors):
                residual[v] = line(data.columns, j)[v]
            for i in range(k):
                coordinates[i] = dot(line(factor.basis, i), residual, vectors)
                subtract(residual, coordinates[i], line(factor.basis, i), vectors)
            table.diagonal[j] = dot(residual, residual, vectors)
            table.response[j] = dot(residual, line(factor.basis, k), vectors)
        for v in range(k // LANES + 1):
            slopes[v] = 0.0
        for i in range(max(own, 0), k):
            multiple = -coordinates[i] if own < 0 else factor.inverse[i, own]
            subtract(slopes, multiple, line(factor.inverse, i), i // LANES + 1)
        for slot in range(k):
            table.rows[slot, j] = factor.inverse[k + 1, slot]
        if own >= 0:
            table.diagonal[j], table.response[j] = table.rows[own, j], table.rows[own, 0]
    for j in range(count, table.diagonal.size):
        table.diagonal[j] = 1.0
    table.tally[WEAR] = 0.0
    table.tally[WORK] += count * (k + 2) * (2 * vectors + 20)
    return True


@inline
def worn(data: Regression, table: Tableau) -> bool:
    return not (table.tally[WEAR] < _MOST_WEAR and table.tally[WEAR] * data.nu < 1e11 * table.response[0])


@routine
def _cached_products(columns: np.ndarray, cache: np.ndarray, cached: np.ndarray, j: int) -> int:
    """Put row j of X'X in the cache, if it is not there. Returns the work that took."""
    place, vectors = j % cached.size, columns.shape[1] // LANES
    if cached[place] == j:
        return 0
    cached[place] = j
    for other in range(columns.shape[0]):
        cache[place, other] = dot(line(columns, j), line(columns, other), vectors)
    return columns.shape[0] * (4 * vectors + 8)


@inline
def _replace(values: Lanes, v: int, j: int, value: float) -> Lanes:
    """Vector v of a row whose entry j has a new value. A store of one double would stall the next vector load."""
    distance = lane_numbers(float(v * LANES - j))
    return if_above(distance * distance, 0.5, values, value)


@inline
def sweep(data: Regression, table: Tableau, j: int) -> None:
    """Move column j into the model, or out of it."""
    k, vectors, slot = int(table.tally[K]), table.diagonal.size >> 3, table.slots[j]
    rows, new, diagonal, response = (
        at(table.rows, 0),
        at(table.pivot_row, 0),
        at(table.diagonal, 0),
        at(table.response, 0),
    )
    pivot, cross = get_lane(diagonal, 0, j), get_lane(response, 0, j)
    inverse, wear = 1.0 / pivot, abs(pivot) + 1e3
    if slot < 0:
        if table.cached.size:
            table.tally[WORK] += _cached_products(data.columns, table.cache, table.cached, j)
            products = line(table.cache, j % table.cached.size)
        else:
            products = line(data.gram, j)
        for v in range(vectors):
            entry = products[v]
            for i in range(k):
                entry -= get_lane(products, 0, table.columns[i]) * rows[i * vectors + v]
            new[v] = entry
        # Two entries of this row were already known another way. Their differences measure the error so far.
        error = abs(get_lane(new, 0, j) - pivot) + abs(get_lane(new, 0, 0) - cross)
        wear += error * abs(inverse) * (_MOST_WEAR / 1e-5)
        for i in range(k):
            set_lane(new, 0, table.columns[i], get_lane(rows, i * vectors, j))
        table.columns[k], table.slots[j], table.tally[K] = j, k, k + 1
    else:
        k -= 1
        for v in range(vectors):
            new[v] = rows[slot * vectors + v]
            rows[slot * vectors + v] = rows[k * vectors + v]
        table.columns[slot] = table.columns[k]
        table.slots[table.columns[k]] = slot
        table.slots[j], table.tally[K] = -1, k

    # With this as its entry j, the same update leaves A[i, j] / |pivot| in column j.
    own = pivot - 1.0 if slot < 0 else pivot + 1.0
    for v in range(vectors):
        entries = _replace(new[v], v, j, own)
        scaled = entries * inverse
        diagonal[v] = _replace(diagonal[v] - scaled * entries, v, j, -inverse)
        response[v] -= cross * scaled
        rows[k * vectors + v] = _replace(scaled, v, j, -inverse)
        new[v] = scaled
    growth = 1.0
    for i in range(k):
        entry = get_lane(rows, i * vectors, j)
        growth += entry * entry
        subtract(at(rows, i * vectors), entry, new, vectors)
    if data.dilution:
        table.tally[LOG_DET] += np.log(abs(pivot))
    table.tally[WEAR] += growth * abs(inverse) + wear
    table.tally[WORK] += 100 + 3 * (k + 2) * vectors


@inline
def _product(data: Regression, a: int, b: int) -> float:
    if data.gram.size:
        return data.gram[a, b]
    return dot(line(data.columns, a), line(data.columns, b), data.columns.shape[1] // LANES)


@inline
def _entry(data: Regression, table: Tableau, a: int, b: int) -> float:
    if table.slots[a] >= 0:
        return table.rows[table.slots[a], b]
    if table.slots[b] >= 0:
        return table.rows[table.slots[b], a]
    entry = _product(data, a, b)
    for i in range(int(table.tally[K])):
        entry -= _product(data, a, table.columns[i]) * table.rows[i, b]
    return entry


@inline
def _quick_fit(data: Regression, table: Tableau, flips: np.ndarray, count: int) -> tuple[float, float]:
    """r and log det by elimination on the flipped columns; r is -1 where that cannot be trusted."""
    small, log_det = table.small, table.tally[LOG_DET]
    if count > _MOST_AT_ONCE:
        return -1.0, 0.0
    for a in range(count):
        for b in range(a):
            small[a, b] = _entry(data, table, flips[a], flips[b])
        small[a, a], small[count, a] = table.diagonal[flips[a]], table.response[flips[a]]
    small[count, count] = table.response[0]
    table.tally[WORK] += 60 + count * count * (count + table.tally[K])
    for c in range(count):
        pivot, column = small[c, c], flips[c]
        if table.slots[column] >= 0:
            if not pivot < SMALL_PIVOT * table.diagonal[column]:
                return -1.0, 0.0
        elif not pivot > table.caution[column]:
            return -1.0, 0.0
        if data.dilution:
            log_det += np.log(abs(pivot))
        for a in range(c + 1, count + 1):
            multiple = small[a, c] / pivot
            for b in range(c + 1, a + 1):
                small[a, b] -= multiple * small[b, c]
    return small[count, count], log_det


@inline
def fit_after(data: Regression, table: Tableau, factor: Factor, flips: np.ndarray, count: int) -> tuple[float, float]:
    """r and log det were these columns flipped, those that leave listed first. r is -1 without full rank."""
    r, log_det = _quick_fit(data, table, flips, count)
    if r > SMALL_R * data.nu:
        return r, log_det
    k = 0
    for i in range(int(table.tally[K])):
        stays = True
        for c in range(count):
            stays &= flips[c] != table.columns[i]
        if stays:
            factor.columns[k] = table.columns[i]
            k += 1
    for c in range(count):
        if table.slots[flips[c]] < 0:
            factor.columns[k] = flips[c]
            k += 1
    table.tally[WORK] += k * k * (data.columns.shape[1] // LANES + 10)
    return decompose(data, factor, k)
