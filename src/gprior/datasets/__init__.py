"""Example data, with the response `y` first. NOTICE.md, beside this file, gives credit and licences."""

from __future__ import annotations

from collections.abc import Callable
from importlib.resources import files
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

__all__ = ["NAMES", "growth", "uscrime"]


def growth() -> pd.DataFrame:
    """Growth of 72 countries over 1960-1992, with 41 candidate regressors (Fernández, Ley & Steel 2001)."""
    return _load("growth.csv")


def uscrime() -> pd.DataFrame:
    """Crime in 47 US states in 1960, with 15 candidate regressors (Ehrlich 1973), in logs except `So`."""
    import numpy as np

    raw = _load("uscrime.csv").rename(columns={"M.F": "M_F"})
    logs = raw.drop(columns="So").apply(np.log)
    return logs.assign(So=raw["So"])[["y", *raw.columns.drop("y")]]


NAMES: dict[str, Callable[[], pd.DataFrame]] = {"growth": growth, "uscrime": uscrime}


def _load(file_name: str) -> pd.DataFrame:
    import pandas as pd  # Late, so that the command line's help can list NAMES without it.

    with files(__name__).joinpath(file_name).open("rb") as stream:
        return pd.read_csv(stream)
