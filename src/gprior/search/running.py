"""Running independent jobs on threads or on a user's executor, with results in a fixed order."""

import os
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, TypeVar

from gprior._kernels.jit import seconds_compiling
from gprior.errors import InputError
from gprior.search.settings import require_count

Result = TypeVar("Result")
_AHEAD_ON_A_CLUSTER = 1024
_THREAD = threading.local()


@dataclass(frozen=True)
class Workers:
    threads: int | None = None
    executor: Any = None  # a concurrent.futures executor or a Dask client
    progress: bool = True

    def __post_init__(self) -> None:
        if self.threads is not None:
            require_count("threads", self.threads, 1, 4096)
        if self.executor is not None and not hasattr(self.executor, "submit"):
            raise InputError(f"executor must be a concurrent.futures executor or a Dask client, not {self.executor!r}.")

    def local(self) -> "Workers":
        """For work that comes after the fit, when the user may have closed the executor."""
        return Workers(self.threads, None, self.progress)

    def map(self, function: Callable[..., Result], jobs: Iterable[tuple[Any, ...]]) -> Iterator[Result]:
        """function(*job) for each job, in order, with a bounded number in flight."""
        if self.executor is not None:
            is_dask = hasattr(self.executor, "get_executor")
            executor = self.executor.get_executor(pure=False) if is_dask else self.executor
            yield from _in_order(executor, function, iter(jobs), _AHEAD_ON_A_CLUSTER)
            return
        threads, remaining = self.threads or _usable_cores(), iter(jobs)
        first = list(islice(remaining, 2))
        if threads == 1 or len(first) < 2:
            yield from (function(*job) for job in chain(first, remaining))
            return
        abandoned = threading.Event()
        pool = ThreadPoolExecutor(threads, initializer=setattr, initargs=(_THREAD, "abandoned", abandoned))
        try:
            yield from _in_order(pool, function, chain(first, remaining), 3 * threads)
        finally:
            abandoned.set()
            pool.shutdown(wait=False, cancel_futures=True)


ALONE = Workers(threads=1, progress=False)


def stop_if_abandoned() -> None:
    """For long jobs to call now and then, as Python cannot exit until their threads do."""
    if hasattr(_THREAD, "abandoned") and _THREAD.abandoned.is_set():
        raise CancelledError


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _in_order(executor: Any, function: Callable[..., Result], jobs: Iterator[Any], ahead: int) -> Iterator[Result]:
    pending: deque[Future[Result]] = deque()
    try:
        for job in jobs:
            pending.append(executor.submit(function, *job))
            while pending and (len(pending) >= ahead or pending[0].done()):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()


def duration(seconds: float) -> str:
    for unit, length in (("years", 31_557_600), ("days", 86_400), ("hours", 3600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:,.0f} {unit}" if seconds < 1e6 * length else f"{seconds / length:.0e} {unit}"
    return f"{seconds:.0f} s"


def clock() -> float:
    """Seconds that leave out compiling, which would eat into time limits and inflate estimates."""
    return time.monotonic() - seconds_compiling()


class Progress:
    """One line on standard error, once a run has lasted long enough to need it."""

    def __init__(self, enabled: bool) -> None:
        self._live = sys.stderr is not None and (sys.stderr.isatty() or "ipykernel" in sys.modules)
        self._start = clock()
        self._next = 2.0 if enabled else float("inf")
        self._width = 0

    @property
    def elapsed(self) -> float:
        return clock() - self._start

    def show(self, text: str, fraction_done: float) -> None:
        if self.elapsed < self._next or not 0 < fraction_done < 1:
            return
        line = f"{text}, about {duration(self.elapsed * max(1 / fraction_done - 1, 0))} left"
        # A log file gets a line now and then, at growing intervals.
        self._next = self.elapsed + (0.25 if self._live else min(max(self.elapsed, 5), 120))
        self._width = max(self._width, len(line))
        print(f"\r{line:{self._width}}" if self._live else line + "\n", end="", file=sys.stderr, flush=True)

    def __enter__(self) -> "Progress":
        return self

    def __exit__(self, *failure: object) -> None:
        if self._live and self._width:
            print("\r" + " " * self._width, end="\r", file=sys.stderr, flush=True)
