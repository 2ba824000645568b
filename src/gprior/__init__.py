"""Bayesian model averaging and variable selection in linear regression."""

from importlib import import_module
from typing import Any

from gprior.errors import InputError

__version__ = "0.1.0"

# Names load on first use, so that `gprior --help` imports neither numba nor pandas.
_HOMES = {"read_table": "gprior.io"}
_SUBMODULES = ("datasets", "priors")

__all__ = ["InputError", "read_table"]


def __getattr__(name: str) -> Any:
    if name in _SUBMODULES:
        return import_module(f"gprior.{name}")
    if name in _HOMES:
        return getattr(import_module(_HOMES[name]), name)
    raise AttributeError(f"module 'gprior' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(__all__)
