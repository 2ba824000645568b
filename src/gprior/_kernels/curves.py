"""A tabulated prior as polynomials in r, fitted to one subtree, for `single` to use in place of look-ups.

In each lane r lies between that of the subtree's first model and that of its last. Over so short a range, and for one
size, BF^(-1 / power) is nearly a line, and the moments of the shrinkage are smoother still.
"""

import numpy as np

from gprior._kernels import single
from gprior._kernels.block import row_start
from gprior._kernels.jit import routine
from gprior._kernels.lanes import Lanes, Pointer, at, broadcast, exp, larger, magnitude, smaller
from gprior._kernels.nodes import copy_node, take
from gprior._kernels.scores import PLACE, Scores, locate, look_up
from gprior._kernels.single import COEFFICIENTS, DEGREES, LEVELS

# One point more than the first polynomial needs, so that each leaves a residual by which to judge it.
_POINTS = np.cos(np.linspace(0, np.pi, DEGREES[0] + 2))
# By coefficient: its weights on the points, and the function that it belongs to.
_FIT = np.concatenate([np.linalg.pinv(np.vander(_POINTS, degree + 1, increasing=True)) for degree in DEGREES])
_FUNCTION = np.repeat(np.arange(len(DEGREES)), np.add(DEGREES, 1))
SPARE = max(row_start(LEVELS + 1), 3 * _POINTS.size + 3 + 3 * PLACE)  # vectors of room that `fit` needs


@routine
def fit(scores: Scores, node: Pointer, k: int, scratch: Pointer, spare: Pointer) -> Lanes:
    """Write the polynomials for a node of k columns. Returns about the most relative error that they cause."""
    copy_node(node, spare, LEVELS + 1, 0, False)
    for c in range(LEVELS, 0, -1):
        take(spare, c, broadcast(0.0), False)
    high, low = node[0], smaller(spare[0], node[0] * 0.999)
    middle, half = (high + low) * 0.5, (high - low) * 0.5
    scratch[single.MIDDLE], scratch[single.STRETCH] = middle, 1.0 / half

    count, error = _POINTS.size, broadcast(0.0)
    values, missed, places = spare, at(spare, 3 * count), at(spare, 3 * count + 3)
    for size in range(LEVELS + 1):
        line = scores.offset[k + size], scores.slope[k + size], scores.intercept[k + size]
        for j in range(count):
            locate(scores, middle + half * _POINTS[j], *line, at(places, j))
        for j in range(count):
            values[j], values[count + j], values[2 * count + j] = look_up(scores, at(places, j))
        for j in range(count):
            values[j] = exp(values[j] * (-1.0 / scores.power))
        for function in range(3):
            missed[function] = values[function * count]
        for i in range(COEFFICIENTS):
            coefficient = broadcast(0.0)
            for j in range(count):
                coefficient += values[_FUNCTION[i] * count + j] * _FIT[i, j]
            scratch[single.CURVES + size * COEFFICIENTS + i] = coefficient
            missed[_FUNCTION[i]] -= coefficient
        in_weight = magnitude(missed[0]) * scores.power / values[count - 1]
        least_shrinkage = larger(1.0 - values[count], 1e-9)
        error = larger(in_weight + (magnitude(missed[1]) + magnitude(missed[2]) / low) / least_shrinkage, error)
    return error
