"""Finding the row of names, and what each column holds, from the first rows of a grid."""

from collections import Counter
from dataclasses import dataclass

from gprior.errors import InputError
from gprior.io._cells import Cell, as_text, is_number, is_word, quoted_row, read_number
from gprior.io._grid import Grid
from gprior.io._options import Options, option

# The layout is judged on this many columns at most, so that very wide files stay quick.
_JUDGED_COLUMNS = 300
_SAMPLED_ROWS = 12


@dataclass(frozen=True)
class Layout:
    names: list[str]
    first_row: int
    numeric_columns: set[int]
    text_columns: set[int]
    # The decimal marks that the first rows of data prove.
    marks: set[str]


def find_layout(grid: Grid, options: Options, notes: list[str]) -> Layout:
    head = grid.head(options.header_row or 0)
    skipped = set(options.skip_rows)
    rows = {
        index: row[:_JUDGED_COLUMNS]
        for index, row in enumerate(head[: options.last_row])
        if row.count("") < len(row) and index + 1 not in skipped
    }
    if not rows:
        raise InputError("The table is empty.")
    if options.header_row is None:
        header = _find_header(rows, grid)
    else:
        header = options.header_row - 1
        if header >= 0 and header not in rows:
            raise InputError(f"{option('header_row', header + 1)} names a row that is empty or past the end.")
    if title := [index for index in rows if index < header]:
        count = "1 row" if len(title) == 1 else f"{len(title)} rows"
        notes.append(f"Set aside {count} above the names on {grid.place(header)}, from {quoted_row(rows[title[0]])}.")
    below = {index: row for index, row in rows.items() if index > header}
    if below and not "".join(map(as_text, below[min(below)])).strip("-–—=_"):
        notes.append(f"Set aside the dashes on {grid.place(min(below))}.")
        del below[min(below)]
    if not below:
        raise InputError(f"There are no rows of data below the names on {grid.place(header)}.")
    data = list(below.values())
    used, numeric = _column_kinds(data)
    first_row = min(below)
    if header >= 0 and _is_second_header(data[0], numeric):
        raise InputError(
            f"Both {grid.place(header)} and {grid.place(first_row)} ({quoted_row(data[0])}) hold words above "
            f"columns of numbers. Give {option('skip_rows', first_row + 1)} if the second holds units, or "
            f"{option('header_row', first_row + 1)} if it holds the names."
        )
    if header >= 0:
        names = [" ".join(as_text(cell).split()) for cell in head[header]]
    else:
        names = [f"V{index + 1}" for index in range(len(head[first_row]))]
    sample = _spread(data)
    numbers = [read_number(cell) for row in sample for cell in row if cell != ""]
    return Layout(
        names=names,
        first_row=first_row,
        numeric_columns=numeric | set(range(_JUDGED_COLUMNS, len(names))),
        text_columns=set(used) - numeric,
        marks={number.proven_mark for number in numbers if number and number.proven_mark},
    )


def _spread(rows: list[list[Cell]]) -> list[list[Cell]]:
    return rows[:: max(1, len(rows) // _SAMPLED_ROWS)]


def _column_kinds(rows: list[list[Cell]]) -> tuple[list[int], set[int]]:
    """The columns that the rows fill, and those of them that hold mostly numbers."""
    # Titles and notes fill a cell or two, and say nothing about the columns.
    filled = [len(row) - row.count("") for row in rows]
    enough = sorted(filled)[len(rows) * 3 // 4] / 2
    numbers: Counter[int] = Counter()
    words: Counter[int] = Counter()
    for row in _spread([row for row, count in zip(rows, filled, strict=True) if count > enough]):
        for index, cell in enumerate(row):
            if is_number(cell):
                numbers[index] += 1
            elif is_word(cell):
                words[index] += 1
    return sorted(numbers | words), {index for index in numbers if numbers[index] >= words[index]}


def _cells_in(row: list[Cell], columns: set[int]) -> list[Cell]:
    return [cell for index, cell in enumerate(row) if index in columns and cell != ""]


def _is_second_header(row: list[Cell], numeric: set[int]) -> bool:
    cells = _cells_in(row, numeric)
    return not any(map(is_number, cells)) and sum(map(is_word, cells)) >= max(2, len(numeric) / 2)


def _find_header(rows: dict[int, list[Cell]], grid: Grid) -> int:
    """Of the rows above the first row of data, the one that names most columns."""
    used, numeric = _column_kinds(list(rows.values())[1:] or list(rows.values()))
    # A saved row index has no name, and its column must not count against the header.
    to_name = set(used[1:] or used)

    def coverage(index: int) -> int:
        return len(_cells_in(rows[index], to_name))

    above: list[int] = []
    for index, row in rows.items():
        cells = _cells_in(row, numeric)
        is_data = sum(map(is_number, cells)) > len(numeric) / 2 and not any(map(is_word, cells))
        if is_data and coverage(index) > len(to_name) / 2 and not str(row[0]).endswith(":"):
            break
        above.append(index)
    # A short header is a row of names without the row index, or is reported as ragged later.
    candidates = [index for index in above if len(rows[index]) - rows[index].count("") > len(to_name) / 2]
    header = None
    for index in candidates:
        if header is None:
            header = index
        elif not any(map(is_number, rows[index])) and any(map(is_word, _cells_in(rows[index], numeric))):
            starts_block = index - 1 not in rows
            if coverage(index) > coverage(header) or (coverage(index) == coverage(header) and starts_block):
                header = index
    if header is not None and not _holds_measurements(rows[header], numeric):
        return header
    first = next((index for index in rows if index not in above), min(rows)) if header is None else header
    raise InputError(
        f"No row of column names was found: {grid.place(first)} ({quoted_row(rows[first])}) looks like "
        f"data. Give {option('header_row', first + 1)} if it holds the names, or {option('header_row', 0)} "
        "if there are none."
    )


def _holds_measurements(row: list[Cell], numeric: set[int]) -> bool:
    """Years can be names, but this is data with gaps or a stray word in it."""
    cells = _cells_in(row, numeric)
    if any(map(is_number, cells)) and not any(map(is_word, cells)):
        return True
    numbers = [read_number(cell) for cell in row if cell != ""]
    return sum(bool(number and min(number.values.values()) % 1) for number in numbers) > len(numbers) / 2
