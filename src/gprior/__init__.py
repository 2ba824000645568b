"""Bayesian model averaging and variable selection in linear regression."""

from importlib import import_module
from typing import Any

from gprior.errors import InputError

__version__ = "0.2.0"

# Names load on first use, so that `gprior --help` imports neither numba nor pandas.
_HOMES = {
    "bma": "gprior.api",
    "bma_xy": "gprior.api",
    "Fit": "gprior.result",
    "load": "gprior.saving",
    "compare_priors": "gprior.comparison",
    "Comparison": "gprior.comparison",
    "validate": "gprior.validation",
    "Validation": "gprior.validation",
    "read_table": "gprior.io",
    "side_by_side": "gprior.reporting",
    "Gibbs": "gprior.search",
    "MC3": "gprior.search",
    "BAS": "gprior.search",
}
_SUBMODULES = ("datasets", "priors", "simulate", "theory")

__all__ = ["InputError", *_HOMES, *_SUBMODULES]


def __getattr__(name: str) -> Any:
    if name in _SUBMODULES:
        return import_module(f"gprior.{name}")
    if name in _HOMES:
        return getattr(import_module(_HOMES[name]), name)
    raise AttributeError(f"module 'gprior' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(__all__)
