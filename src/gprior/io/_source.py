"""Opening a file: its compression and its format, both told from its first bytes."""

import bz2
import gzip
import lzma
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import Any

from gprior.errors import InputError, listed
from gprior.io._limits import check_expansion, check_size

_ZIP = b"PK\x03\x04"
_COMPRESSIONS: dict[bytes, Any] = {b"\x1f\x8b": gzip, b"\xfd7zXZ\x00": lzma} | {
    b"BZh%d1AY" % level: bz2 for level in range(1, 10)
}
_SIGNATURES = {
    "parquet": (b"PAR1\x15",),
    "workbook": (_ZIP, b"\xd0\xcf\x11\xe0"),
    "stata": (
        b"<stata_dta>",
        *(bytes([release, order, 1]) for release in range(102, 116) for order in (1, 2)),
    ),
    "r": (b"RDX2\n", b"RDX3\n", b"X\n\x00\x00\x00"),
}
_BINARY_SUFFIXES = {".parquet": "parquet", ".dta": "stata", ".rds": "r", ".rda": "r", ".rdata": "r"}
_OTHER_SUFFIXES = {
    *(".json", ".jsonl", ".xml", ".html", ".pdf", ".docx", ".numbers", ".xlsb", ".sav", ".sas7bdat", ".xpt"),
    *(".mat", ".npy", ".npz", ".pkl", ".feather", ".arrow", ".h5", ".sqlite", ".zst", ".7z", ".tar"),
}
_OTHER_SIGNATURES = (b"%PDF-", b"<?xml", b"<!doctype", b"<html", b"<table", b'{"', b'[{"', b"{\n", b"[\n")
UNSUPPORTED = (
    "This format is not supported. Save the table as CSV, Excel (xlsx, xls), OpenDocument (ods), Stata, "
    "Parquet or R data."
)


@contextmanager
def reading(kind: str) -> Iterator[None]:
    """Turn whatever a format's library raises on a damaged file into one plain message."""
    try:
        yield
    except (InputError, KeyboardInterrupt, SystemExit, GeneratorExit):
        raise
    except BaseException as error:  # A panic in a library written in Rust is not an Exception.
        reason = str(error).partition("\n")[0][:200] or type(error).__name__
        raise InputError(f"It cannot be read as {kind}, and may be truncated or damaged ({reason}).") from error


def load(path: Path) -> tuple[str, bytes, Path | None]:
    """The file's format; its unpacked bytes, unless it is Parquet; and its path, if reading that gives them again."""
    if path.is_dir():
        raise InputError("This is a directory. Name a file in it.")
    suffix = path.suffix.lower()
    try:
        with path.open("rb", buffering=0) as stream:
            if suffix in _OTHER_SUFFIXES:
                raise InputError(UNSUPPORTED)
            if stream.seekable():  # A pipe can be read only once.
                if stream.read(8).startswith(_SIGNATURES["parquet"]):
                    return "parquet", b"", None
                stream.seek(0)
            check_size(path.stat().st_size)
            data = _unpack(saved := stream.read())
            again = path.absolute() if data is saved and stream.seekable() else None
    except OSError as error:
        raise InputError(f"The file cannot be opened: {error.strerror}.") from error
    if not data or data.isspace():
        raise InputError("The file is empty.")
    for kind, signatures in _SIGNATURES.items():
        if data.startswith(signatures):
            return kind, data, again
    if data[:16].lower().startswith(tuple(signature.lower() for signature in _OTHER_SIGNATURES)):
        raise InputError(UNSUPPORTED)
    return _BINARY_SUFFIXES.get(suffix, "text"), data, again


def _unpack(data: bytes) -> bytes:
    packed = BytesIO(data)
    for signature, module in _COMPRESSIONS.items():
        if data.startswith(signature):
            with reading("a compressed file"), module.open(packed) as stream:
                return _expand(stream, packed)
    if not data.startswith(_ZIP):
        return data
    with reading("a workbook or zip archive"), zipfile.ZipFile(packed) as archive:
        check_expansion(len(data), sum(member.file_size for member in archive.infolist()))
        names = [name for name in archive.namelist() if not name.endswith("/") and "__MACOSX" not in name]
        if "[Content_Types].xml" in names or "content.xml" in names:
            return data
        if len(names) != 1:
            raise InputError(f"The archive holds {len(names)} files: {listed(names)}. Unpack the table first.")
        with archive.open(names[0]) as stream:
            return _expand(stream, packed)


def _expand(stream: Any, packed: BytesIO) -> bytes:
    expanded = BytesIO()
    while piece := stream.read(1 << 22):
        expanded.write(piece)
        check_expansion(packed.tell(), expanded.tell())
    return expanded.getvalue()
