"""Standard output and error, and the exit statuses."""

import io
import os
import sys

from gprior._display.text import printable
from gprior.errors import InputError

BAD_INPUT, NOT_CONVERGED, INTERRUPTED = 2, 3, 130


def prepare_streams() -> None:
    """A name that the terminal cannot encode is then spelt out in escapes."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")


def show(text: str, end: str = "\n") -> bool:
    """Print to standard output, and say whether anything still reads it. Files get written either way."""
    try:
        print(text, end=end, flush=True)
    except OSError as error:
        # Python flushes once more as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):
            raise InputError(f"Cannot write to standard output: {error.strerror}.") from error
        return False
    return True


def tell(message: str) -> None:
    print(printable(" ".join(message.splitlines())), file=sys.stderr, flush=True)


def complain(message: str) -> None:
    tell(f"gprior: error: {message}")
