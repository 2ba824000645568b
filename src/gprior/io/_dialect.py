"""How a text file is written: its encoding and its separator."""

import codecs
import csv
from collections import Counter
from io import BytesIO

import numpy as np
from charset_normalizer import from_bytes

from gprior.errors import InputError
from gprior.io._cells import is_number
from gprior.io._limits import MOST_COLUMNS
from gprior.io._options import option
from gprior.io._source import UNSUPPORTED

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
# Judging the encoding on all of a large file would take as long as parsing it.
_JUDGED_BYTES = 4_000_000
_PIECE_BYTES = 1 << 18


def as_utf8(data: bytes, encoding: str | None, notes: list[str]) -> bytes:
    if encoding is None:
        # Cut at a line end and at an even length, which splits no character in any of the three.
        stop = (data.find(b"\n", _JUDGED_BYTES) + 1) // 2 * 2 or len(data)
        readings = from_bytes(data[:stop], cp_isolation=["utf_8", "utf_16", "cp1252"])
        # Almost any bytes read as Windows-1252, so that is the last choice.
        best = min(readings, key=lambda reading: reading.encoding == "cp1252", default=None)
        if best is None:
            raise InputError(
                f"It is not text in UTF-8, UTF-16 or Windows-1252. If it is text, give {option('encoding')}. "
                f"If not: {UNSUPPORTED}"
            )
        encoding = best.encoding
        if encoding == "cp1252":
            notes.append(f"Read the text as Windows-1252. If it looks garbled, give {option('encoding')}.")
    try:
        if codecs.lookup(encoding).name != "utf-8":
            data = data.decode(encoding).encode()
    except LookupError as error:
        raise InputError(f"{option('encoding', encoding)} is not a known encoding.") from error
    except UnicodeError as error:
        raise undecodable(error) from error
    if b"\0" in data:
        raise InputError(f"It holds zero bytes, so it is damaged or is not text. {UNSUPPORTED}")
    return data.removeprefix(codecs.BOM_UTF8)


def undecodable(error: UnicodeError) -> InputError:
    return InputError(f"The text cannot be decoded ({error}). Give its encoding, as in {option('encoding', 'cp1252')}.")


def count_byte(data: bytes, byte: bytes, offset: int) -> int:
    return sum(int(np.count_nonzero(piece == byte[0])) for piece in _pieces(data, offset))


def count_outside_quotes(data: bytes, separator: str, offset: int) -> tuple[int, bool]:
    """How many separators lie outside quotes, and whether any line end lies inside them."""
    if data.find(b'"', offset) < 0:
        return count_byte(data, separator.encode(), offset), False
    count, has_line_end, starts_quoted = 0, False, 0
    for piece in _pieces(data, offset):
        is_quote = piece == ord('"')
        quoted = _running_parity(is_quote, starts_quoted)
        starts_quoted ^= int(np.count_nonzero(is_quote)) % 2
        count += int(np.bitwise_count(_as_bits(piece == ord(separator)) & ~quoted).sum())
        has_line_end |= bool((_as_bits(piece == ord("\n")) & quoted).any())
    return count, has_line_end


def _pieces(data: bytes, offset: int) -> list[np.ndarray]:
    """Views that are small enough to stay in the processor's cache."""
    array = np.frombuffer(data, dtype=np.uint8)
    return [array[start : start + _PIECE_BYTES] for start in range(offset, len(data), _PIECE_BYTES)]


def _as_bits(flags: np.ndarray) -> np.ndarray:
    packed = np.packbits(flags, bitorder="little").tobytes()
    return np.frombuffer(packed + bytes(-len(packed) % 8), dtype="<u8").copy()


def _running_parity(flags: np.ndarray, initial: int) -> np.ndarray:
    """A running exclusive-or, 64 flags to a word: first within each word, then across them."""
    words = _as_bits(flags)
    words[0] ^= np.uint64(initial)
    for shift in (1, 2, 4, 8, 16, 32):
        words ^= words << shift
    words[1:] ^= -np.bitwise_xor.accumulate(words[:-1] >> 63)
    return words


def checked_separator(given: str) -> str:
    separator = _SEPARATOR_NAMES.get(given, given)
    if not isinstance(separator, str) or len(separator.encode()) != 1 or separator in '"\r\n':
        raise InputError(f'separator must be one ASCII character, "tab" or "space", not {given!r}.')
    return separator


def find_separator(data: bytes) -> str:
    """The one that splits most lines alike and, among equals, leaves most numbers whole."""
    lines: list[str] = []
    size = 0
    for line in BytesIO(data):
        if line.strip():
            lines.append(line[: MOST_COLUMNS * 30].decode(errors="ignore").rstrip("\r\n"))
            size += len(line)
            if len(lines) >= 60 or (size > 100_000 and len(lines) >= 4):
                break
    for candidates in (",;\t|", " "):
        scores = {separator: _score(lines, separator) for separator in candidates}
        best = max(scores, key=scores.__getitem__)
        alike, numbers = scores[best]
        # Spaces also part the words of a title or a label, so they must leave numbers.
        if alike > len(lines) / 4 and (numbers or best != " "):
            return best
    return ","


def _score(lines: list[str], separator: str) -> tuple[int, float]:
    split = [line.strip(" ") for line in lines if separator in line]
    try:
        rows = [next(csv.reader([line], delimiter=separator, skipinitialspace=True)) for line in split]
    except csv.Error:
        return 0, 0.0
    lengths = Counter(len(row) for row in rows if len(row) > 1)
    if not lengths:
        return 0, 0.0
    length, alike = lengths.most_common(1)[0]
    fields = [field for row in [row for row in rows if len(row) == length][-5:] for field in row[:20]]
    return alike, sum(is_number(field.strip()) for field in fields) / len(fields)
