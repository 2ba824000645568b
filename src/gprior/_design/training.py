"""The rows that a fit uses: those with a positive weight and no missing value."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from gprior._design.blocks import Block, Layout
from gprior._design.limits import MOST_CACHED_CELLS
from gprior._design.source import Source
from gprior.errors import InputError

_LARGEST_SHARE_DROPPED = 0.2


@dataclass(frozen=True)
class Training:
    """Small data are held as a private copy; large data are read again on each pass."""

    stored: list[Block] | Callable[[], Iterator[Block]]
    count: int
    source: Source | None

    def blocks(self) -> Iterable[Block]:
        return self.stored if isinstance(self.stored, list) else self.stored()

    def subset(self, chosen: np.ndarray) -> "Training":
        """`chosen` is a mask over the rows."""
        read = partial(_select, self, chosen)
        return Training(list(read()) if isinstance(self.stored, list) else read, int(chosen.sum()), self.source)


def screen(source: Source, layout: Layout, missing: str) -> tuple[Training, list[str]]:
    """Find the usable rows, and say in notes what was dropped."""
    gap_counts: Counter[str] = Counter()
    cache: list[Block] | None = []
    total = weightless = used = 0
    for chunk in source.chunks():
        weighted = _with_weight(layout.read(chunk))
        gaps = weighted.gaps()
        if missing == "raise":
            refuse_gaps(weighted, gaps, "missing='raise' refuses them")
        gap_counts.update({name: int(rows.sum()) for name, rows in gaps.items()})
        block = _complete(weighted, gaps)
        total += len(weighted)
        weightless += len(chunk.frame) - len(weighted)
        used += len(block)
        if cache and used * len(layout.names) > MOST_CACHED_CELLS:
            cache = None
        if cache is not None and len(block):
            cache.append(block)

    notes = [f"Dropped {_rows(weightless)} with zero weight."] if weightless else []
    if used < total:
        lost = f"{total - used:,} of {_rows(total)}"
        if not used or (missing == "auto" and total - used > _LARGEST_SHARE_DROPPED * total):
            remedy = ", or pass missing='drop' to fit the complete rows" if used else ""
            raise InputError(
                f"Missing values would drop {lost}{'' if used else ', leaving too few observations'}. "
                f"The costliest columns: {_counts(gap_counts, 8)}. Leave those out{remedy}."
            )
        notes.append(f"Dropped {lost} for missing values in {_counts(gap_counts, 200)}.")
    return Training(partial(_usable, source, layout) if cache is None else cache, used, source), notes


def refuse_gaps(block: Block, gaps: dict[str, np.ndarray], reason: str) -> None:
    if gaps:
        places = [f"{name!r} (row {block.index[int(np.argmax(rows))]})" for name, rows in gaps.items()]
        raise InputError(f"There are missing values in {', '.join(places[:8])}; {reason}.")


def _usable(source: Source, layout: Layout) -> Iterator[Block]:
    for chunk in source.chunks():
        block = _with_weight(layout.read(chunk))
        if len(block := _complete(block, block.gaps())):
            yield block


def _select(training: Training, chosen: np.ndarray) -> Iterator[Block]:
    start = 0
    for block in training.blocks():
        rows = np.flatnonzero(chosen[start : start + len(block)])
        start += len(block)
        if len(rows):
            yield block.take(rows)


def _with_weight(block: Block) -> Block:
    return block if block.weights is None or block.weights.all() else block.take(block.weights != 0)


def _complete(block: Block, gaps: dict[str, np.ndarray]) -> Block:
    return block.take(~np.any(list(gaps.values()), axis=0)) if gaps else block


def _rows(count: int) -> str:
    return f"{count:,} row{'s' * (count != 1)}"


def _counts(counts: Counter[str], most: int) -> str:
    rest = f" and {len(counts) - most:,} more" if len(counts) > most else ""
    return ", ".join(f"{name!r} ({count:,})" for name, count in counts.most_common(most)) + rest
