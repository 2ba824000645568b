"""What a prior on g must say about itself."""

import math
from dataclasses import dataclass, fields
from numbers import Real
from typing import ClassVar

import numpy as np

from gprior.errors import InputError


@dataclass(frozen=True)
class Setting:
    """The sizes that a prior may depend on: rows, candidate columns, and columns under the flat prior."""

    n: int
    p: int
    k0: int = 1

    @property
    def nu(self) -> int:
        return self.n - self.k0

    @property
    def benchmark(self) -> float:
        return float(max(self.n, self.p**2))


def require(name: str, value: object, low: float = 0.0, high: float = math.inf) -> None:
    """Refuse a parameter that is not a number strictly between the limits."""
    if isinstance(value, bool) or not isinstance(value, Real) or not low < float(value) < high:
        limits = f"above {low:g}" if high == math.inf else f"between {low:g} and {high:g}"
        raise InputError(f"{name} must be a number {limits}, not {value!r}.")


def number(value: float) -> str:
    """The shortest text that reads back as the same number."""
    return repr(float(value)).removesuffix(".0")


@dataclass(frozen=True)
class GPrior:
    """A prior on g. Its fields are the arguments in its string form, and its docstring is its help."""

    name: ClassVar[str] = ""
    model_specific: ClassVar[bool] = False  # whether it depends on the model's size
    has_evidence: ClassVar[bool] = True  # whether it yields a marginal likelihood, to compare with others
    consistent: ClassVar[bool | None] = None  # whether the true model wins as n grows; None if not known

    def __str__(self) -> str:
        arguments = ", ".join(number(getattr(self, field.name)) for field in fields(self))
        name = self.name or type(self).__name__
        return f"{name}({arguments})" if arguments else name

    def diverges(self, k: int, setting: Setting) -> bool:
        """Whether the Bayes factor of k columns grows without bound as their fit becomes perfect."""
        return True


@dataclass(frozen=True)
class PointPrior(GPrior):
    """One value of g for all models."""

    def value(self, setting: Setting) -> float:
        raise NotImplementedError

    def diverges(self, k: int, setting: Setting) -> bool:
        return False


@dataclass(frozen=True)
class Criterion(GPrior):
    """An information criterion in place of a Bayes factor, with no shrinkage."""

    has_evidence = False

    def penalty(self, setting: Setting) -> float:
        """What each column takes from the log Bayes factor."""
        raise NotImplementedError


@dataclass(frozen=True)
class Mixture(GPrior):
    """A density on g. Subclasses give `log_density`, and `support` if it is truncated."""

    def support(self, k: int, setting: Setting) -> tuple[float, float]:
        return 0.0, math.inf

    def log_density(self, log_excess: np.ndarray, k: int, setting: Setting) -> np.ndarray:
        """log p(g | k) at g = lower + exp(log_excess), which is at log g unless the support starts above 0.

        Some priors put half their mass above 1e500, and some are infinite at their lower end; this argument
        is exact at both.
        """
        raise NotImplementedError

    def tail(self, k: int, setting: Setting) -> float:
        """The c for which the density falls like g^-(1 + c); infinite if it falls faster."""
        if self.support(k, setting)[1] < math.inf:
            return math.inf
        near, far = self.log_density(np.array([300.0, 600.0]), k, setting)
        return float((near - far) / 300 - 1) if far > -math.inf else math.inf

    def diverges(self, k: int, setting: Setting) -> bool:
        return self.tail(k, setting) <= (setting.nu - k) / 2 + 1e-9
