"""Reaching a Dask cluster."""

import logging
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from typing import Any

from gprior.errors import InputError, missing_extra

PATIENCE = 4  # seconds


@contextmanager
def connected(address: str) -> Iterator[Any]:
    try:
        from distributed import Client, KilledWorker
    except ImportError as error:
        raise missing_extra("dask", "--scheduler") from error
    if not address.strip():
        raise InputError("--scheduler needs an address, such as tcp://127.0.0.1:8786.")
    # Dask would log, with a traceback, each failure that it also raises.
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    try:
        client = Client(address, timeout=PATIENCE, set_as_default=False)
    except Exception as error:  # a malformed address and a foreign server each fail in ways of their own
        raise InputError(f"Cannot reach a Dask scheduler at {address!r}: {str(error).rstrip('.')}.") from error
    with client:
        try:
            client.wait_for_workers(1, timeout=PATIENCE)
        except TimeoutError:
            raise InputError(
                f"The Dask scheduler at {address!r} has no workers. Start one with 'dask worker'."
            ) from None
        try:
            yield client
        except (CancelledError, KilledWorker, OSError) as error:
            raise InputError(f"The Dask cluster at {address!r} failed during the run: {error}") from error
