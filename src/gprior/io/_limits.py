"""How large a file may be. Each limit is checked before the memory that it guards is taken."""

from gprior.errors import InputError

MOST_BYTES = 2_000_000_000
MOST_CELLS = 250_000_000
MOST_SHEET_CELLS = 50_000_000
MOST_COLUMNS = 200_000
# Real tables compress by a factor of 3 to 50. Small files may expand by any factor.
MOST_EXPANSION = 200
FREELY_EXPANDED_BYTES = 100_000_000

_USE_PARQUET = "Save a table this large as Parquet, which is read in blocks."


def check_size(size: int) -> None:
    if size > MOST_BYTES:
        raise InputError(f"The file is larger than the limit of {MOST_BYTES / 1e9:g} GB. {_USE_PARQUET}")


def check_expansion(packed: int, expanded: int) -> None:
    check_size(expanded)
    if expanded > max(FREELY_EXPANDED_BYTES, MOST_EXPANSION * packed):
        raise InputError(
            f"The file expands to more than {MOST_EXPANSION} times its size, which is the limit. "
            "If it really is a table, save it as uncompressed CSV or as Parquet."
        )


def check_shape(rows: int, columns: int) -> None:
    if columns > MOST_COLUMNS:
        raise InputError(f"The table has {columns:,} columns, and the limit is {MOST_COLUMNS:,}.")
    if rows * columns > MOST_CELLS:
        raise InputError(
            f"The table has {rows:,} rows of up to {columns:,} cells, and the limit is {MOST_CELLS:,} cells. "
            + _USE_PARQUET
        )


def check_sheet_extent(rows: int, columns: int) -> None:
    if rows * columns > MOST_SHEET_CELLS:
        raise InputError(
            f"A sheet reaches row {rows:,} and column {columns:,}, and the limit is {MOST_SHEET_CELLS:,} "
            "cells. Delete any stray cell far from the table, or save the table as CSV."
        )
