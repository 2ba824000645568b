"""Cutting the allowed models into cubes, chunks of cubes, and batches of one shape.

A cube is a set of included terms with a set of free ones. Every term that others depend on is decided
first, so within a cube any free term may join, up to the caps on size.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from gprior._kernels.emit import LANES
from gprior.errors import InputError
from gprior.search.space import ModelSpace

MOST_CUBES = 2**22
_ROWS_AT_ONCE = 2**12
_SET_UP = 256  # what setting a cube up costs, in models


@dataclass(frozen=True)
class Cubes:
    included: np.ndarray
    free: np.ndarray

    def __len__(self) -> int:
        return len(self.included)

    def __getitem__(self, rows: np.ndarray | slice) -> "Cubes":
        return Cubes(self.included[rows], self.free[rows])

    @staticmethod
    def join(parts: "list[Cubes]") -> "Cubes":
        return Cubes(np.concatenate([c.included for c in parts]), np.concatenate([c.free for c in parts]))


def _room(space: ModelSpace, included: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How many more terms and columns each model may take."""
    return space.max_terms - included.sum(axis=1), space.max_columns - space.forced.size - included @ space.width


def _fitting(space: ModelSpace, included: np.ndarray) -> np.ndarray:
    terms, columns = _room(space, included)
    return space.width <= np.where(terms > 0, columns, 0)[:, None]


def settle(space: ModelSpace, included: np.ndarray | None = None, done: int = 0) -> Iterator[Cubes]:
    """The largest cubes: one for each allowed choice of the terms that others depend on."""
    included = np.zeros((1, len(space)), bool) if included is None else included
    for position, term in enumerate(space.deciding[done:], start=done):
        if len(included) > _ROWS_AT_ONCE:
            for half in np.array_split(included, 2):
                yield from settle(space, half, position)
            return
        terms, columns = _room(space, included)
        can = (terms > 0) & (columns >= space.width[term]) & ~included[:, space.rivals.get(term, ())].any(axis=1)
        taken = included[can & (included[:, space.parents.get(term, ())].sum(axis=1) >= space.needs(term))]
        taken[:, term] = True
        included = np.concatenate([included, taken])
    free = space.eligible(included) & _fitting(space, included)
    free[:, space.deciding] = False
    yield Cubes(included, free)


def log_choose(n: int) -> np.ndarray:
    steps = np.arange(n)
    return np.concatenate([[0.0], np.cumsum(np.log((n - steps) / (steps + 1)))])


@lru_cache(maxsize=4096)
def _log_subsets(classes: tuple[int, ...], counts: tuple[int, ...], terms: int, columns: int) -> np.ndarray:
    """The log number of subsets of each size up to `terms` that fit in `columns`, given terms by width."""
    singles = counts[0] if classes[:1] == (1,) else 0
    wide = [width for width, count in zip(classes, counts, strict=True) if width > 1 for _ in range(count)]
    # ways[j, c]: subsets of j wide terms with c columns.
    ways = np.full((min(len(wide), terms) + 1, min(sum(wide), columns) + 1), -np.inf)
    ways[0, 0] = 0
    for width in wide:
        ways[1:, width:] = np.logaddexp(ways[1:, width:], ways[:-1, :-width])
    out, choose = np.full(terms + 1, -np.inf), log_choose(singles)
    for j, by_columns in enumerate(np.logaddexp.accumulate(ways, axis=1)):
        more = np.arange(min(singles, terms - j, columns) + 1)
        fitting = by_columns[np.minimum(columns - more, by_columns.size - 1)]
        out[j + more] = np.logaddexp(out[j + more], choose[more] + fitting)
    return out


def _shapes(space: ModelSpace, cubes: Cubes) -> tuple[np.ndarray, np.ndarray]:
    """The widths that occur, and by cube: the room for terms and columns, then the free terms of each width."""
    classes = np.unique(space.width)
    by_width = [cubes.free[:, space.width == width].sum(axis=1) for width in classes]
    return classes, np.column_stack([*_room(space, cubes.included), *by_width])


def _runs(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """An order that brings equal rows together, and where each run of them starts."""
    order = np.lexsort(keys.T)
    return order, np.flatnonzero(np.append(True, np.diff(keys[order], axis=0).any(axis=1)))


def log_counts(space: ModelSpace, stop_above: float = np.inf) -> np.ndarray:
    """The log number of allowed models of each size. It may stop counting once the total passes a limit."""
    out, seen = np.full(len(space) + 1, -np.inf), 0
    for cubes in settle(space):
        classes, shapes = _shapes(space, cubes)
        order, starts = _runs(shapes)
        for (terms, columns, *counts), repeats in zip(
            shapes[order[starts]].tolist(), np.diff(starts, append=len(cubes)), strict=True
        ):
            sizes = slice(space.max_terms - terms, space.max_terms + 1)
            subsets = _log_subsets(tuple(classes.tolist()), tuple(counts), terms, columns)
            out[sizes] = np.logaddexp(out[sizes], subsets + np.log(repeats))
        seen += len(cubes)
        if np.logaddexp.reduce(out) > np.log(stop_above):
            break
        if seen > MOST_CUBES:
            raise TooTangled(
                f"Heredity and exclusive sets leave over {MOST_CUBES:,} patterns of parents and rivals, too many "
                "to count or enumerate. Use a sampler, and a model prior other than size weights."
            )
    return out


class TooTangled(InputError):
    """The constraints allow too many patterns to go through."""


@lru_cache(maxsize=4)
def _at_most(terms: int) -> np.ndarray:
    """[q, b]: the subsets of q things with at most b members."""
    table = np.ones((terms + 1, terms + 1))
    for q in range(1, terms + 1):
        table[q, 1:] = table[q - 1, 1:] + table[q - 1, :-1]
    return table


def volume(space: ModelSpace, cubes: Cubes) -> np.ndarray:
    """The models in each cube; more than that where wide terms meet the cap on columns."""
    return _at_most(len(space))[cubes.free.sum(axis=1), np.minimum(*_room(space, cubes.included))]


def widest_first(space: ModelSpace) -> np.ndarray:
    """Among equals, the most certain come first, which gathers the posterior's weight into few subtrees."""
    return np.lexsort((-space.width,) if space.leaning is None else (-np.abs(space.leaning), -space.width))


def split(space: ModelSpace, cubes: Cubes, target: float) -> Cubes:
    """Decide further terms until no cube has more than `target` models."""
    done, rank = [], len(space) - np.argsort(widest_first(space))
    while len(cubes):
        large = volume(space, cubes) > target
        done.append(cubes[~large])
        left = cubes[large]
        if not len(left):
            break
        chosen = np.arange(len(left)), (left.free * rank).argmax(axis=1)
        left.free[chosen] = False
        included = left.included.copy()
        included[chosen] = True
        cubes = Cubes.join([left, Cubes(included, left.free & _fitting(space, included))])
    return Cubes.join(done)


def chunks(space: ModelSpace, target: float) -> Iterator[Cubes]:
    """The whole space in chunks of about `target` models, in an order that depends on nothing else."""

    def cut(cubes: Cubes) -> Iterator[Cubes]:
        largest = volume(space, cubes).max()
        if largest > target * _ROWS_AT_ONCE or (largest > target and len(cubes) > 1):
            pieces = split(space, cubes, largest / 256) if len(cubes) == 1 else cubes
            large = volume(space, pieces) > target
            for i in np.flatnonzero(large):
                yield from cut(pieces[i : i + 1])
            pieces = pieces[~large]
        else:
            pieces = split(space, cubes, target)
        work = volume(space, pieces) + _SET_UP
        numbers = (np.cumsum(work) - work) // min(target, 1e18)
        for rows in np.split(np.arange(len(pieces)), np.flatnonzero(np.diff(numbers)) + 1) if len(pieces) else []:
            yield pieces[rows]

    for cubes in settle(space):
        yield from cut(cubes)


def batch(space: ModelSpace, cubes: Cubes, kind: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Cubes of one kind and shape, eight to a row, with -1 where a row falls short.

    They may differ in their free terms of one column. The second result is how many each lacks, against its row.
    """
    classes, shapes = _shapes(space, cubes)
    singles = cubes.free[:, space.width == 1].sum(axis=1)
    if 1 in classes:
        shapes[:, 2] = cubes.included[:, space.width == 1].sum(axis=1)
    # A subtree is light only if it is in every lane, so cubes of like weight go together.
    by_singles = np.lexsort(
        (-singles,) if space.leaning is None else (cubes.included @ space.leaning.round(), -singles)
    )
    order, starts = _runs(np.column_stack([shapes, kind])[by_singles])
    lengths = np.diff(starts, append=len(cubes))
    slots = -(-lengths // LANES) * LANES
    places = np.arange(len(cubes)) + np.repeat(np.cumsum(slots) - slots - starts, lengths)
    rows = np.full(slots.sum(), -1)
    rows[places] = order = by_singles[order]
    spare = np.zeros(len(cubes), np.int64)
    spare[order] = singles[rows[places - places % LANES]] - singles[order]
    return rows.reshape(-1, LANES), spare


def smallest_cube(space: ModelSpace) -> float:
    """Setting a cube up takes a triangle over its terms. Under a tight cap, that is a lot beside its models."""
    return max(2**7, len(space) ** 2 / 2 if 2 * space.max_terms < len(space) else 0)
