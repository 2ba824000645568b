"""Stata and R files, whose columns already have names and types."""

from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from gprior.errors import InputError, listed, missing_extra
from gprior.io._names import check_distinct, match_name
from gprior.io._options import Options, option
from gprior.io._source import reading


def read_stata(data: bytes, options: Options, notes: list[str]) -> pd.DataFrame:
    if data.startswith(b"<stata_dta>") and b"</stata_dta>" not in data[-64:]:
        raise InputError("The Stata file is truncated.")
    # Dates stay the numbers that Stata itself would regress on.
    with reading("a Stata file"), pd.read_stata(BytesIO(data), iterator=True) as reader:
        frame = reader.read(convert_dates=False, convert_categoricals=False)
        label_sets = reader.value_labels()
        # pandas has no public way to tell which set of labels a column uses.
        sets_used = dict(zip(frame.columns, reader._lbllist, strict=True))
    factors, numbers = [], []
    for name, label_set in sets_used.items():
        if not pd.api.types.is_numeric_dtype(frame[name]):
            frame[name] = frame[name].mask(frame[name] == "")
        elif labels := label_sets.get(label_set):
            codes = np.sort(frame[name].dropna().unique())
            # A dummy is the same term either way, and a few labels on a scale do not make it a factor.
            is_factor = len(codes) > 2 and all(code in labels for code in codes)
            if options.value_labels == "labels" or (options.value_labels == "auto" and is_factor):
                frame[name] = _as_factor(frame[name], codes, labels)
                factors.append(name)
            elif options.value_labels == "auto":
                numbers.append(name)
    if factors:
        notes.append(
            f"Read as factors, by their value labels: {listed(factors)}. "
            f"{option('value_labels', 'codes')} reads them as numbers."
        )
    if numbers:
        notes.append(
            f"Read as numbers, without their value labels (two values, or some unlabelled): "
            f"{listed(numbers)}. Any code for a missing answer among them counts as a number."
        )
    return standardise(frame, options)


def _as_factor(column: pd.Series, codes: np.ndarray, labels: dict[int, str]) -> pd.Series:
    levels = [labels.get(code, f"{code:.15g}") for code in codes]
    if len(set(levels)) < len(levels):
        levels = [f"{level} ({code:.15g})" for level, code in zip(levels, codes, strict=True)]
    return column.astype(pd.CategoricalDtype(codes)).cat.rename_categories(levels)


def read_r(data: bytes, options: Options, notes: list[str]) -> pd.DataFrame:
    try:
        import pyreadr
    except ImportError as error:
        raise missing_extra("r", "Reading R data") from error
    with TemporaryDirectory() as folder:
        # pyreadr reads only from a path. It gets the bytes whose expansion has been checked.
        unpacked = Path(folder, "data")
        unpacked.write_bytes(data)
        with reading("R data"):
            objects = pyreadr.read_r(str(unpacked))
    if not objects:
        raise InputError("The file holds no data frame.")
    tables = [name for name, frame in objects.items() if frame.shape[1] > 1] or list(objects)
    if options.sheet is not None and None not in objects:
        tables = [match_name(str(options.sheet), objects, kind="object")]
    if len(tables) > 1:
        raise InputError(f"The file holds the tables {listed(tables)}. Choose one, as in {option('sheet', tables[0])}.")
    if others := [name for name in objects if name != tables[0]]:
        notes.append(f"Read the object {tables[0]!r}, and not {listed(others)}.")
    frame = objects[tables[0]]
    if not isinstance(frame.index, pd.RangeIndex) and not all(str(name).isdigit() for name in frame.index):
        notes.append("Set aside the row names.")
    return standardise(frame.reset_index(drop=True), options)


def standardise(frame: pd.DataFrame, options: Options) -> pd.DataFrame:
    """Distinct names, and types that are safe in arithmetic. Floats keep their precision."""
    frame.columns = [str(name) for name in frame.columns]
    check_distinct(frame.columns)
    if frame.empty:
        raise InputError("There are no rows of data.")
    for name, dtype in frame.dtypes.items():
        if dtype.kind in "iu" and dtype.itemsize < 8:  # The square of an int8 would wrap around.
            frame[name] = frame[name].astype(np.int64)
        elif pd.api.types.is_object_dtype(dtype):
            # Whole numbers and truth values arrive as objects when some are missing.
            kind = pd.api.types.infer_dtype(frame[name])
            if kind in ("integer", "boolean", "decimal", "floating", "mixed-integer-float"):
                frame[name] = frame[name].astype(float)
    if options.missing_values:
        codes = pd.to_numeric(pd.Series(options.missing_values), errors="coerce").dropna()
        frame = frame.mask(frame.isin([*options.missing_values, *codes]))
    return frame
