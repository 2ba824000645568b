"""The container: a NumPy .npz file, with a JSON header among its arrays."""

import json
import os
import zipfile
from pathlib import Path
from typing import IO, Any

import numpy as np

from gprior._files import PathLike, replacing
from gprior.errors import InputError

FORMAT, VERSION = "gprior fit", 1
# Fits are written uncompressed, so only a file that something else has packed can expand at all.
MOST_EXPANSION, FREELY_EXPANDED_BYTES = 50, 100_000_000

Header = dict[str, Any]
Arrays = dict[str, np.ndarray]
Parts = dict[str, tuple[Header, Arrays]]


def write(path: PathLike, parts: Parts) -> None:
    _require_path(path)
    header = {"format": FORMAT, "version": VERSION, "parts": {name: part[0] for name, part in parts.items()}}
    text = json.dumps(header, default=lambda number: number.item())
    arrays: dict[str, Any] = {"header": np.frombuffer(text.encode(), np.uint8)}
    arrays |= {f"{part}.{name}": array for part, (_, own) in parts.items() for name, array in own.items()}
    with replacing(path) as scratch, scratch.open("wb") as file:
        np.savez(file, **arrays)


def read(path: PathLike) -> Parts:
    _require_path(path)
    shown = repr(os.fspath(path))
    try:
        file = Path(path).expanduser().open("rb")
    except OSError as error:
        raise InputError(f"Cannot read {shown}: {error.strerror}.") from error
    try:
        with file:
            return _read(file, shown)
    except InputError:
        raise
    except Exception as error:  # zipfile, its codecs, NumPy and json each fail in many ways of their own
        raise InputError(f"The saved fit {shown} is truncated or damaged: {error}.") from error


def _require_path(path: object) -> None:
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"Give the path of a file, not a {type(path).__name__}.")


def _read(file: IO[bytes], shown: str) -> Parts:
    foreign = f"{shown} is not a saved gprior fit"
    start = file.read(2)
    if start != b"PK":
        raise InputError(f"{foreign}: it is {'not an .npz file' if start else 'empty'}.")
    with zipfile.ZipFile(file) as archive:
        names = archive.namelist()
        if "header.npy" not in names:
            raise InputError(f"{foreign}: it has no header.")
        expanded = sum(member.file_size for member in archive.infolist())
        if expanded > max(FREELY_EXPANDED_BYTES, MOST_EXPANSION * os.fstat(file.fileno()).st_size):
            raise InputError(
                f"{shown} expands to {expanded / 1e6:,.0f} MB, more than {MOST_EXPANSION} times its size, "
                "which no saved fit does."
            )
        try:
            header = json.loads(_array(archive, "header.npy").tobytes())
        except (json.JSONDecodeError, UnicodeDecodeError):
            header = None
        if not isinstance(header, dict) or header.get("format") != FORMAT:
            raise InputError(f"{foreign}: its header is another program's.")
        if header["version"] > VERSION:
            raise InputError(
                f"{shown} is from a newer gprior: its format is version {header['version']}, "
                f"and this one reads up to version {VERSION}. Upgrade gprior."
            )
        parts: Parts = {part: (values, {}) for part, values in header["parts"].items()}
        for member in set(names) - {"header.npy"}:
            part, _, name = member.removesuffix(".npy").partition(".")
            parts[part][1][name] = _array(archive, member)
        return parts


def _array(archive: zipfile.ZipFile, member: str) -> np.ndarray:
    if archive.getinfo(member).compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        # zipfile expands its other codecs whole, whatever size the member declares.
        raise ValueError(f"{member} is compressed in a way that .npz files are not")
    with archive.open(member) as stream:
        array = np.lib.format.read_array(stream, allow_pickle=False)
        # The checksum is verified only at the member's end.
        if stream.read(1) or not array.itemsize:
            raise ValueError(f"{member} does not have its stated size")
    return array
