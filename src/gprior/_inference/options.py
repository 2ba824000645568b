"""Checks on the arguments of a fit's methods."""

from collections.abc import Collection

import numpy as np

from gprior.errors import InputError, did_you_mean, listed
from gprior.priors.base import require


def require_choice(name: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        hint = did_you_mean(str(value), choices)
        raise InputError(f"{name} must be one of {listed(choices)}, not {value!r}.{hint}")


def tails(level: float) -> np.ndarray:
    """The probabilities below the two ends of an equal-tailed interval."""
    require("level", level, high=1)
    return np.array([1 - level, 1 + level]) / 2
