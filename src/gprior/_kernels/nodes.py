"""What happens at one node of the enumeration tree, for eight sub-problems at once.

A node holds a packed lower triangle over y (index 0) and the undecided columns. The last column is decided
next, so what remains is always a leading part of the same storage. There are two routes:

- Cross-products, given the included columns. Taking a column is a rank-one update; leaving it is free.
- The safe route keeps their L D L' factor and never forms them. Taking is free; leaving is a sweep of
  square-root-free Givens rotations (Gentleman 1973), as accurate as QR.

Either way, taking column c leaves in row c the slopes l of the rest on c, and 1 / pivot on the diagonal.

On the way back a node's *sums* hold, over the models below it with weights w and v = (1, -slopes):

    c = sum w (E[s] - E[s^2] R^2) / (nu - 2)     m = sum w E[s] v     T = sum w E[s^2] v v' + covariance
    inclusion[0] = sum w              inclusion[a] = sum w over the models with column a

They are stored as c and then, for each index a, row a of T followed by a pair (m[a], inclusion[a]) for each
prior in the pass. Taking column c adds a row: m[c] = -l.m, T[c, :] = -T l, T[c, c] = l'T l + c / pivot.
"""

from gprior._kernels.jit import inline, routine
from gprior._kernels.lanes import Lanes, Pointer, at, broadcast, if_above, lanes_above

_TINY = 1e-100


@inline
def row(a: int) -> int:
    """Where row a starts in a packed triangle."""
    return a * (a + 1) >> 1


@inline
def sums_row(a: int, priors: int) -> int:
    return 1 + row(a) + 2 * priors * a


@inline
def residual_without(node: Pointer, size: int) -> Lanes:
    """From a factored triangle: r with all the columns below `size` left out."""
    residual = node[0]
    for a in range(1, size):
        residual += node[row(a) + a] * node[row(a)] * node[row(a)]
    return residual


@inline
def copy_node(source: Pointer, target: Pointer, size: int, gap: int, safe: bool) -> None:
    """Copy a triangle, leaving columns 1 to `gap` out of the model."""
    if gap == 0:
        for i in range(row(size)):
            target[i] = source[i]
        return
    target[0] = residual_without(source, gap + 1) if safe else source[0]
    for a in range(1, size - gap):
        target[row(a)] = source[row(a + gap)]
        for b in range(1, a + 1):
            target[row(a) + b] = source[row(a + gap) + b + gap]


@inline
def take(node: Pointer, c: int, floor: Lanes, safe: bool) -> Lanes:
    """Take column c into the model, in place, and return its pivot."""
    last = at(node, row(c))
    pivot = last[c]
    inverse = if_above(pivot, floor, 1.0 / pivot, 0.0)
    last[c] = inverse
    if not safe:
        for a in range(c - 1, -1, -1):
            slope = last[a] * inverse
            target = at(node, row(a))
            for b in range(a + 1):
                target[b] -= slope * last[b]
            last[a] = slope
    return pivot


@inline
def rotate_in(node: Pointer, size: int, values: Pointer, weight: Lanes) -> None:
    """Add weight * values values' to a factored triangle. `values` is used up."""
    for a in range(size - 1, -1, -1):
        target = at(node, row(a))
        lead, before = values[a], target[a]
        after = before + weight * lead * lead
        inverse = if_above(after, _TINY, 1.0 / after, 0.0)
        cosine = if_above(after, _TINY, before * inverse, 1.0)
        sine = weight * lead * inverse
        target[a] = after
        weight *= cosine
        for b in range(a):
            value, slope = values[b], target[b]
            values[b] = value - lead * slope
            target[b] = cosine * slope + sine * value


@inline
def rotate_in_rows(source: Pointer, target: Pointer, size: int, gap: int, top: int, values: Pointer) -> None:
    """Leave the columns from `size` to `top` out of a copy made by `copy_node`, and not out of its source."""
    for a in range(size, top):
        if lanes_above(source[row(a) + a], _TINY):
            values[0] = source[row(a)]
            for b in range(1, size - gap):
                values[b] = source[row(a) + b + gap]
            rotate_in(target, size - gap, values, source[row(a) + a])


@inline
def gain_row(node: Pointer, sums: Pointer, c: int, priors: int) -> None:
    """Extend a node's sums by the column c that all its models took."""
    slopes, new = at(node, row(c)), at(sums, sums_row(c, priors))
    for a in range(c):
        old, slope = at(sums, sums_row(a, priors)), slopes[a]
        entry = 0.0 - old[a] * slope
        for b in range(a):
            entry -= old[b] * slopes[b]
            new[b] -= old[b] * slope
        new[a] = entry
    diagonal = sums[0] * slopes[c]
    for a in range(c):
        diagonal -= slopes[a] * new[a]
    new[c] = diagonal
    for pair in range(1, 2 * priors, 2):
        mean = broadcast(0.0)
        for a in range(c):
            mean -= slopes[a] * sums[sums_row(a, priors) + a + pair]
        new[c + pair] = mean
        new[c + pair + 1] = sums[2 + pair]


@routine
def add_sums(child: Pointer, parent: Pointer, size: int, gap: int, priors: int) -> None:
    """Add a child's sums to its parent's, undoing the `gap` of `copy_node`."""
    for i in range(sums_row(1 if gap else size, priors)):
        parent[i] += child[i]
    if gap:
        for a in range(1, size - gap):
            source, target = at(child, sums_row(a, priors)), at(parent, sums_row(a + gap, priors))
            target[0] += source[0]
            for b in range(1, a + 1 + 2 * priors):
                target[b + gap] += source[b]


@inline
def add_joint(sums: Pointer, joint: Pointer, c: int, gap: int, priors: int) -> None:
    """Credit the pairs of column c, just gained, with itself and each column below."""
    target = at(joint, row(c + gap) + gap)
    for a in range(1, c + 1):
        target[a] += sums[sums_row(a, priors) + a + 2]
