"""The command line. Until a command runs, nothing here imports NumPy, pandas or numba."""

import gc
import sys
from collections.abc import Sequence

from cyclopts import CycloptsError, UnusedCliTokensError

from gprior.cli._commands import app
from gprior.cli._console import BAD_INPUT, INTERRUPTED, complain, prepare_streams
from gprior.cli._outputs import command_line
from gprior.errors import InputError, listed

__all__ = ["main", "run"]


def run() -> int:
    """`main` as a whole process, in which collecting garbage among the imports would be a sixth of a short run."""
    gc.set_threshold(100_000)
    status = main()
    gc.freeze()
    return status


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status."""
    tokens = list(sys.argv[1:] if arguments is None else arguments)
    command_line.set(["gprior", *tokens])
    prepare_streams()
    try:
        command, given, _ = app.parse_args(tokens, print_error=False, exit_on_error=False)
        return command(*given.args, **given.kwargs) or 0
    except UnusedCliTokensError as error:
        extra = listed(error.unused_tokens or ())
        complain(f"Did not expect {extra}. Put commas between the items of a list, and quotes around spaces.")
    except CycloptsError as error:
        error.verbose = False
        named = [token for token in tokens[:1] if token in app and not token.startswith("-")]
        complain(f"{str(error).rstrip()} See '{' '.join(['gprior', *named])} --help'.")
    except InputError as error:
        complain(str(error))
    except MemoryError:
        complain("There is not enough memory for this. Use fewer columns or rows, or a Parquet file.")
    except KeyboardInterrupt:
        return INTERRUPTED
    return BAD_INPUT
