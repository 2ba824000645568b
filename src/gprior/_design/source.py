"""Any table, in memory or streamed, as a sequence of pandas frames of bounded size."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from gprior._design.limits import block_rows
from gprior.errors import InputError, did_you_mean, listed


@dataclass
class Chunk:
    """Consecutive rows as the user gave them."""

    frame: pd.DataFrame
    places: Mapping[str, int]
    extras: Mapping[str, pd.Series]
    start: int

    def series(self, name: str) -> pd.Series:
        if name in self.extras:
            return self.extras[name].iloc[self.start : self.start + len(self.frame)]
        return self.frame.iloc[:, self.places[name]]


class Source:
    """A table, and any columns that were passed beside it (`extras`: y, weights, absorbed ids)."""

    def __init__(self, data: Any, names: Sequence[str] | None = None) -> None:
        self._is_stream = callable(getattr(data, "blocks", None)) and hasattr(data, "columns")
        self._data = data if self._is_stream else _as_frame(data)
        labels = self._data.columns
        labels = labels.tolist() if isinstance(labels, pd.Index) else list(labels)
        if names is not None and len(names) != len(labels):
            raise InputError(f"X has {len(labels)} columns where {len(names)} are expected: {listed(names)}.")
        self.columns = [str(label) for label in (labels if names is None else names)]
        self.places = {name: place for place, name in enumerate(self.columns)}
        if len(self.places) < len(self.columns):
            repeated = [name for name, count in Counter(self.columns).items() if count > 1]
            raise InputError(f"Duplicate column names: {listed(repeated)}. Give each column its own name.")
        self.extras: dict[str, pd.Series] = {}
        self._index = data.index if isinstance(data, pd.DataFrame) else None

    @classmethod
    def of_arrays(cls, X: Any, names: Sequence[str] | None) -> "Source":
        """X may also be an array or nested lists, whose columns are x0, x1, ... unless named."""
        if not is_positional(X):
            return cls(X, names)
        frame = _as_matrix(X)
        source = cls(frame, [f"x{place}" for place in range(frame.shape[1])] if names is None else names)
        source._index = X.index if isinstance(X, pd.Series) else None
        return source

    def __contains__(self, name: str) -> bool:
        return name in self.places or name in self.extras

    def require(self, name: str, purpose: str = "") -> str:
        if name not in self:
            raise InputError(f"The data have no column {name!r}{purpose}.{did_you_mean(name, self.columns)}")
        return name

    def attach(self, name: str, values: Any) -> str:
        """Add a column, under `name` or a free variant of it, which is returned."""
        series = _as_series(values, name)
        if not self._is_stream and len(series) != len(self._data):
            raise InputError(f"{name!r} has {len(series):,} values for {len(self._data):,} rows of data.")
        labelled = isinstance(values, pd.Series | pd.DataFrame)
        if labelled and self._index is not None and not self._index.equals(series.index):
            raise InputError(
                f"The index of {name!r} differs from that of the data, so their rows may not match. "
                "Align them, or pass a NumPy array to match by position."
            )
        while name in self:
            name = f"({name})"
        self.extras[name] = series
        return name

    def chunks(self) -> Iterator[Chunk]:
        step = max(block_rows(len(self.columns)), 4096)
        start = 0
        for table in self._data.blocks() if self._is_stream else [self._data]:
            for first in range(0, len(table), step):
                frame = table if len(table) <= step else table[first : first + step]
                frame = self._to_pandas(frame, start)
                self._check_extras(start + len(frame), finished=False)
                yield Chunk(frame, self.places, self.extras, start)
                start += len(frame)
        self._check_extras(start, finished=True)

    def column(self, name: str) -> np.ndarray:
        return np.concatenate([chunk.series(name).to_numpy() for chunk in self.chunks()])

    def _check_extras(self, rows: int, finished: bool) -> None:
        for name, series in self.extras.items():
            if len(series) < rows or (finished and len(series) > rows):
                raise InputError(f"{name!r} has {len(series):,} values, which is not one for each row.")

    def _to_pandas(self, frame: Any, start: int) -> pd.DataFrame:
        numbering = pd.RangeIndex(start, start + len(frame))
        if not isinstance(frame, pd.DataFrame):
            columns = {place: _from_narwhals(column) for place, column in enumerate(frame.iter_columns())}
            return pd.DataFrame(columns, index=numbering, copy=False)
        # Blocks that each count from 0 have no labels of their own.
        if self._is_stream and frame.index.equals(pd.RangeIndex(len(frame))):
            return frame.set_axis(numbering)
        return frame


def is_positional(data: Any) -> bool:
    """Whether the data are an array or nested lists, whose columns have no names."""
    named = hasattr(data, "columns") or isinstance(data, Mapping) or _is_record_array(data)
    return not named and getattr(data, "name", None) in (None, "")


def _as_matrix(values: Any) -> pd.DataFrame:
    """An array or nested lists as a frame. One dimension is one column."""
    if hasattr(values, "toarray"):
        raise InputError("Sparse matrices are not supported; convert with .toarray().")
    if isinstance(values, pd.Series):
        return values.to_frame()
    try:
        array = np.asanyarray(values)
        if array.dtype.kind in "US":  # NumPy would turn the numbers in mixed lists into text
            array = np.asarray(values, dtype=object)
    except ValueError:
        raise InputError("The rows of X have different lengths.") from None
    if array.ndim not in (1, 2):
        raise InputError(f"X must have two dimensions, rows and columns; it has {array.ndim}.")
    return pd.DataFrame(array[:, None] if array.ndim == 1 else array, copy=False)


def _as_series(values: Any, name: str) -> pd.Series:
    if isinstance(values, pd.Series):
        return values.copy()
    if isinstance(values, pd.DataFrame) and values.shape[1] == 1:
        return values.iloc[:, 0].copy()
    try:
        array = values if isinstance(values, np.ma.MaskedArray) else np.asarray(values)
    except ValueError:
        raise InputError(f"{name!r} must have one value for each row.") from None
    if array.ndim != 1 and array.shape[1:] != (1,):
        raise InputError(f"{name!r} must have one value for each row; its shape is {array.shape}.")
    return pd.Series(values if isinstance(values, list) and array.ndim == 1 else array.ravel(), copy=True)


def _is_record_array(data: Any) -> bool:
    return isinstance(data, np.ndarray) and data.dtype.names is not None


def _as_frame(data: Any) -> Any:
    """A pandas or narwhals frame. Both slice by rows with `[a:b]`."""
    if isinstance(data, pd.DataFrame):
        frame = data.copy(deep=False)  # under copy-on-write, later edits by the user do not reach it
        # Slicing a float index is by label in older pandas.
        return frame if frame.index.dtype.kind != "f" else frame.set_axis(frame.index.astype(object))
    if isinstance(data, pd.Series):
        return data.to_frame()
    if isinstance(data, Mapping) or _is_record_array(data):
        try:
            one_row = isinstance(data, Mapping) and all(np.ndim(value) == 0 for value in data.values())
            return pd.DataFrame([data] if one_row else data)
        except ValueError as error:
            raise InputError(f"The columns do not form a table: {error}.") from None
    import narwhals as nw

    frame = nw.from_native(data, pass_through=True, allow_series=True)
    if isinstance(frame, nw.LazyFrame):
        return frame.collect()
    if isinstance(frame, nw.Series):
        return frame.to_frame()
    if not isinstance(frame, nw.DataFrame):
        raise InputError(f"The data must be a data frame or a dict of columns, not {type(data).__name__}.")
    return frame


def _from_narwhals(column: Any) -> Any:
    """Column by column, since polars' own `to_pandas` needs pyarrow."""
    import narwhals as nw

    if column.dtype == nw.Enum:
        return pd.Categorical(column.to_numpy(), categories=list(column.dtype.categories))
    if column.dtype == nw.Categorical:
        return pd.Categorical(column.to_numpy())
    values = column.to_numpy()
    return values if values.ndim == 1 else pd.array(column.to_list(), dtype=object)
