"""Distribution functions, quantiles and densities of mixtures of one shifted and scaled shape."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

_CELLS, _KNEE = 2**13, 4.0  # on each side of zero; half of them lie within the knee
_MOST_STEPS = 200


class Shape:
    """A distribution function, tabulated evenly in x / (knee + |x|): far faster than the special function."""

    def __init__(self, distribution: Callable[[np.ndarray], np.ndarray]) -> None:
        squeezed = np.linspace(-1, 1, 2 * _CELLS + 1)[1:-1]
        self._points = _KNEE * squeezed / (1 - np.abs(squeezed))
        self._values = np.concatenate([[0.0], distribution(self._points), [1.0]])
        self._slopes = np.diff(self._values, append=1.0)

    def __call__(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The distribution function, and its slope to about three digits."""
        stretch = _CELLS / (_KNEE + np.abs(x))
        position = x * stretch + _CELLS
        cell = position.astype(np.intp)
        slopes = self._slopes.take(cell, mode="clip")
        values = self._values.take(cell, mode="clip") + (position - cell) * slopes
        return values, slopes * stretch * stretch * (_KNEE / _CELLS)

    def quantile(self, probability: float) -> float:
        cell = int(np.clip(np.searchsorted(self._values, probability), 2, self._points.size))
        return float(np.interp(probability, self._values[cell - 1 : cell + 1], self._points[cell - 2 : cell]))


@lru_cache(maxsize=8)
def student(nu: int) -> Shape:
    from scipy.special import stdtr

    return Shape(lambda x: stdtr(nu, x))


class Quantile(NamedTuple):
    value: np.ndarray
    density: np.ndarray
    below: np.ndarray  # each component's probability below the value


@dataclass(frozen=True)
class Mixture:
    """One mixture a row, all with the same weights."""

    weights: np.ndarray
    centres: np.ndarray
    scales: np.ndarray

    def quantile(self, shape: Shape, probability: float) -> Quantile:
        """By Newton's method, which falls back on bisection."""
        standard = shape.quantile(probability)
        own = self.centres + standard * self.scales
        low, high = own.min(axis=1), own.max(axis=1)
        mean = self.centres @ self.weights
        value = mean + standard * np.sqrt((self.scales**2 + (self.centres - mean[:, None]) ** 2) @ self.weights)
        value = np.clip(value, low, high)
        found = Quantile(np.empty_like(value), np.empty_like(value), np.empty_like(own))
        rows, centres, precisions = np.arange(len(value)), self.centres, 1 / self.scales
        for steps_left in reversed(range(_MOST_STEPS)):
            below, slopes = shape((value[:, None] - centres) * precisions)
            excess = below @ self.weights - probability
            density = np.maximum((slopes * precisions) @ self.weights, 1e-300)
            low, high = np.where(excess < 0, value, low), np.where(excess < 0, high, value)
            newton = value - excess / density
            # The last step, which is not checked, squares what is left of the error.
            close = np.abs(excess) < 2e-3 * min(probability, 1 - probability)
            inside = (newton >= low) & (newton <= high)
            done = (close & inside) | (high - low <= 1e-14 * np.abs(value)) | (steps_left == 0)
            value = np.where(inside & (close | (steps_left % 8 > 0)), newton, (low + high) / 2)
            for whole, part in zip(found, (value, density, below), strict=True):
                whole[rows[done]] = part[done]
            if done.all():
                break
            if done.any():
                rows, value, low, high = rows[~done], value[~done], low[~done], high[~done]
                centres, precisions = centres[~done], precisions[~done]
        return found

    def log_density(self, nu: int, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Of Student t components at one x a row; and each component's density over the mixture's."""
        standard = (x[:, None] - self.centres) / self.scales
        logs = -(nu + 1) / 2 * np.log1p(standard**2 / nu) - np.log(self.scales)
        peak = logs.max(axis=1)
        densities = np.exp(np.maximum(logs - peak[:, None], -650))
        total = densities @ self.weights
        constant = math.lgamma((nu + 1) / 2) - math.lgamma(nu / 2) - math.log(nu * math.pi) / 2
        return constant + peak + np.log(total), densities / total[:, None]
