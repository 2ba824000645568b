"""How kernels are compiled, cached and announced."""

import hashlib
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba.extending
from numba.core import caching, event

# numba's own annotations know neither our options nor that callers omit an intrinsic's typing context.
njit: Any = numba.njit
intrinsic: Any = numba.extending.intrinsic

# Kernels allocate nothing, so numba's reference counting (_nrt) would only slow the inner loops.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}

_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
_STAMP = hashlib.sha256(_SOURCES).hexdigest()[:10]


class _Cache(caching.FunctionCache):
    def load_overload(self, signature: Any, context: Any) -> Any:
        # numba would first import its whole library and SciPy's: a third of a short run, and of no use to a kernel.
        return self._load_overload(signature, context)


def kernel(function: Callable[..., Any]) -> Any:
    """An entry point: cached on disk, and free of the GIL."""
    # numba names the cache after the function and watches only its own file, not its helpers'.
    function.__qualname__ += f"_{_STAMP}"
    compiled = njit(nogil=True, **_OPTIONS)(function)
    try:
        compiled._cache = _Cache(function)
    except RuntimeError:
        _ANNOUNCER.afterwards = "No folder can hold the result; set NUMBA_CACHE_DIR to one that is writable."
    return compiled


def routine(function: Callable[..., Any]) -> Any:
    """A function that only kernels call."""
    return njit(no_cpython_wrapper=True, **_OPTIONS)(function)


def inline(function: Callable[..., Any]) -> Any:
    """A small function that only kernels call, copied into each caller."""
    return njit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)(function)


class _Announcer(event.TimingListener):
    """Explains the wait, once, when a kernel is not in the cache, and times it."""

    announced = False
    afterwards = "Later runs reuse the result."

    def on_start(self, started: event.Event) -> None:
        super().on_start(started)
        if not self.announced and started.data["dispatcher"].py_func.__module__.startswith(__package__):
            self.announced = True
            print(f"gprior is compiling for this processor. {self.afterwards}", file=sys.stderr)


_ANNOUNCER = _Announcer()
event.register("numba:compile", _ANNOUNCER)


def seconds_compiling() -> float:
    return _ANNOUNCER.duration if _ANNOUNCER.done else 0.0
