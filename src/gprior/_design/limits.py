"""The sizes past which input is refused or handled differently."""

from gprior.errors import InputError

MOST_COLUMNS = 50_000
MOST_FACTORS_IN_A_TERM = 10
MOST_CROSSED_LEVELS = 8_000  # of all absorbed effects but the largest: they need one dense square matrix
MOST_CACHED_CELLS = 5_000_000  # larger data are read again from their source when needed
MOST_SAVED_CELLS = 20_000_000


def block_rows(width: int) -> int:
    """Rows to handle at once: few enough to stay in cache, enough to repay the work done for each column."""
    return max(512, 2**19 // max(width, 1))


def check_width(count: int, what: str) -> None:
    if count > MOST_COLUMNS:
        raise InputError(f"{what} gives {count:,} columns or more; the limit is {MOST_COLUMNS:,}.")
