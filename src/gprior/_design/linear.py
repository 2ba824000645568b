"""Small pieces of linear algebra that the layer shares."""

import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

import numpy as np

EPSILON = float(np.finfo(float).eps)
_SMALLEST_THREADED_CELLS = 4096  # BLAS does not split less work than this


def norms(matrix: np.ndarray) -> np.ndarray:
    """Column norms, right even where the squares would overflow or underflow."""
    with np.errstate(over="ignore", under="ignore"):
        result = np.sqrt(np.einsum("ij,ij->j", matrix, matrix))
    extreme = (result < 1e-140) | (result > 1e140)
    if extreme.any():
        result[extreme] = np.hypot.reduce(matrix[:, extreme], axis=0, initial=0.0)
    return result


def qr_upper(matrix: np.ndarray) -> np.ndarray:
    return np.asarray(np.linalg.qr(matrix, mode="r"))


def triangle(matrix: np.ndarray) -> np.ndarray:
    """A matrix with the same cross-products and no more rows than columns."""
    return qr_upper(matrix) if matrix.shape[0] > matrix.shape[1] else matrix


class Span:
    """The span of the columns added so far, by Gram-Schmidt done twice: `columns @ inverse = basis`."""

    def __init__(self, rows: int, capacity: int) -> None:
        capacity = min(rows, capacity)
        self._basis = np.zeros((rows, capacity), order="F")
        self._inverse = np.zeros((capacity, capacity), order="F")
        self.size = 0

    @property
    def inverse(self) -> np.ndarray:
        return self._inverse[: self.size, : self.size]

    def regress(self, target: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The slopes and residuals of a column, or of several, on the columns added."""
        basis = self._basis[:, : self.size]
        first = basis.T @ target
        residual = target - basis @ first
        second = basis.T @ residual
        residual -= basis @ second
        return self.inverse @ (first + second), residual

    def add(self, slopes: np.ndarray, residual: np.ndarray) -> None:
        """Add the column for which `regress` gave these."""
        length = np.linalg.norm(residual)
        self._basis[:, self.size] = residual / length
        self._inverse[: self.size, self.size] = -slopes / length
        self._inverse[self.size, self.size] = 1 / length
        self.size += 1


@cache
def _blas_libraries(scipy_is_loaded: bool) -> Any:
    """SciPy brings a BLAS of its own, so the search is made again once it is loaded."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


class _ThreadLimit:
    """The limit is global to the process, so it is lifted only when its last user leaves."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._limits = ExitStack()

    @contextmanager
    def __call__(self, cells: int) -> Iterator[None]:
        if cells < _SMALLEST_THREADED_CELLS:
            yield
            return
        with self._lock:
            libraries = _blas_libraries("scipy.linalg" in sys.modules)
            self._limits.enter_context(libraries.limit(limits=1, user_api="blas"))
            self._users += 1
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                if not self._users:
                    self._limits.close()


# Keeps the digits independent of the number of BLAS threads.
one_blas_thread = _ThreadLimit()
