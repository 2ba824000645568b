"""The three simulation designs of Ley & Steel (2012, Section 7). The regressors are x1, x2, ... and centred."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from gprior.search.settings import require_count

__all__ = ["Simulated", "model1", "model2", "model3"]


class Simulated(NamedTuple):
    data: pd.DataFrame  # the response `y`, then the regressors
    terms: tuple[str, ...]  # those of the model that generated y


def model1(n: int = 50, *, seed: int = 0) -> Simulated:
    """y = 4 + 2 x1 - x5 + 1.5 x7 + x11 + 0.5 x13 + 2.5 e, where x11 to x15 share a mix of x1 to x5."""
    random = _generator(n, seed)
    return _respond(random, _fifteen(random, n), 4, {1: 2, 5: -1, 7: 1.5, 11: 1, 13: 0.5}, 2.5)


def model2(n: int = 50, *, seed: int = 0) -> Simulated:
    """y = 1 + 2.5 e: the null model, with the fifteen regressors of `model1`."""
    random = _generator(n, seed)
    return _respond(random, _fifteen(random, n), 1, {}, 2.5)


def model3(n: int = 50, p: int = 20, *, seed: int = 0) -> Simulated:
    """y = 1 + x1 + ... + x7 + 2 e, where every pair of the p regressors has correlation 0.5."""
    require_count("p", p, 7)
    random = _generator(n, seed)
    regressors = random.standard_normal((n, p)) + random.standard_normal((n, 1))
    return _respond(random, regressors, 1, dict.fromkeys(range(1, 8), 1), 2)


def _generator(n: int, seed: int) -> np.random.Generator:
    require_count("n", n, 2)
    require_count("seed", seed, 0)
    return np.random.default_rng(seed)


def _fifteen(random: np.random.Generator, n: int) -> np.ndarray:
    regressors = random.standard_normal((n, 15))
    regressors[:, 10:] += (regressors[:, :5] * [0.3, 0.5, 0.7, 0.9, 1.1]).sum(axis=1, keepdims=True)
    return regressors


def _respond(
    random: np.random.Generator,
    regressors: np.ndarray,
    intercept: float,
    slopes: Mapping[int, float],
    sigma: float,
) -> Simulated:
    n, p = regressors.shape
    regressors -= regressors.mean(axis=0)
    signal = sum(slope * regressors[:, number - 1] for number, slope in slopes.items())
    y = intercept + signal + sigma * random.standard_normal(n)
    data = pd.DataFrame(np.column_stack([y, regressors]), columns=["y", *(f"x{i + 1}" for i in range(p))])
    return Simulated(data, tuple(f"x{number}" for number in slopes))
