"""Parquet files, whole or in blocks of rows."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from gprior.errors import InputError, missing_extra
from gprior.io._limits import check_shape
from gprior.io._names import check_distinct
from gprior.io._options import Options
from gprior.io._source import reading
from gprior.io._typed import standardise

STREAMED_ABOVE_CELLS = 5_000_000
BLOCK_CELLS = 2_000_000
# The read buffers of all columns together. With them, pyarrow need not load a whole row group.
_BUFFER_BYTES = 1 << 24


class ParquetBlocks:
    """A Parquet file that is read a block of rows at a time, as often as needed."""

    def __init__(self, path: Path, options: Options) -> None:
        self._path = path.absolute()
        self._options = options
        with reading("Parquet"), self._open() as file:
            names = file.schema_arrow.names
            self.n_rows: int = file.metadata.num_rows
        check_distinct(names)
        self.columns: list[str] = [name for name in names if not re.fullmatch(r"__index_level_\d+__", name)]
        if not self.n_rows or not self.columns:
            raise InputError("There are no rows of data.")
        check_shape(1, len(self.columns))
        notes = ["Set aside a saved row index."] if len(self.columns) < len(names) else []
        self.attrs: dict[str, Any] = {"notes": notes}

    def blocks(self) -> Iterator[pd.DataFrame]:
        """Frames of consecutive rows, indexed by their number in the file, from 1."""
        width = len(self.columns)
        start = 1
        with reading("Parquet"), self._open(buffer_size=max(4096, _BUFFER_BYTES // width)) as file:
            for batch in file.iter_batches(max(1, BLOCK_CELLS // width), columns=self.columns, use_threads=False):
                block = self._as_frame(batch)
                block.index = pd.RangeIndex(start, start + len(block))
                start += len(block)
                yield block

    def read(self) -> pd.DataFrame:
        """The whole table."""
        check_shape(self.n_rows, len(self.columns))
        with reading("Parquet"), self._open() as file:
            frame = self._as_frame(file.read(columns=self.columns))
        frame.index = pd.RangeIndex(1, len(frame) + 1)
        frame.attrs = {"notes": list(self.attrs["notes"])}
        return frame

    def _as_frame(self, table: Any) -> pd.DataFrame:
        # Without pandas' metadata a named index, such as a panel's country and year, stays among the columns.
        return standardise(table.replace_schema_metadata().to_pandas(), self._options)

    def _open(self, buffer_size: int = 0) -> Any:
        try:
            from pyarrow import parquet
        except ImportError as error:
            raise missing_extra("parquet", "Reading Parquet") from error
        return parquet.ParquetFile(self._path, buffer_size=buffer_size, pre_buffer=False)
