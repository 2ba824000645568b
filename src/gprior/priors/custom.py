"""A user's own density on g."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from gprior.errors import InputError
from gprior.priors.base import Mixture, Setting
from gprior.priors.rule import make_rule

# The function is called only where a double can hold g^2. Past that it is continued as a power of g.
_REACH = 300.0


@dataclass(frozen=True)
class Custom(Mixture):
    """Any proper density on g, from a NumPy function of g that returns its log, up to a constant."""

    function: Callable[[np.ndarray], np.ndarray]
    lower: float = 0.0
    upper: float = math.inf
    label: str = "custom"
    _log_mass: float = field(default=0.0, init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        if not 0 <= self.lower < self.upper:
            raise InputError(f"A density on g needs 0 <= lower < upper, not {self.lower} and {self.upper}.")
        anywhere = Setting(100, 10)
        for end, sign in {"its lower end": -1, "infinity": 1}.items():
            far = sign * _REACH * np.array([1.0, 2.0])
            inner, outer = self.log_density(far, 0, anywhere) + far
            if (sign < 0 or self.upper == math.inf) and outer > -math.inf and outer > inner - 1e-8:
                raise InputError(f"The density {self.label!r} is improper: its integral diverges at {end}.")
        log_mass = np.logaddexp.reduce(make_rule(self, anywhere, 0, 0, 1e-30).nodes[0], axis=None)
        object.__setattr__(self, "_log_mass", float(log_mass))

    def __str__(self) -> str:
        return self.label

    def support(self, k: int, setting: Setting) -> tuple[float, float]:
        return self.lower, self.upper

    def log_density(self, log_excess: np.ndarray, k: int, setting: Setting) -> np.ndarray:
        # Above a positive lower end, g itself cannot tell a smaller excess from none.
        nearest = math.log(self.lower) - 25 if self.lower else -_REACH
        inside = np.clip(log_excess, nearest, _REACH)
        values = self._call(inside)
        beyond = (inside != log_excess) & (values > -np.inf)
        if beyond.any():
            step = np.sign(inside - log_excess)[beyond]
            slope = values[beyond] - self._call(inside[beyond] + step)
            values[beyond] += slope * np.abs(log_excess - inside)[beyond]
        return values - self._log_mass

    def _call(self, log_excess: np.ndarray) -> np.ndarray:
        g = np.minimum(self.lower + np.exp(log_excess), np.nextafter(self.upper, 0))
        try:
            with np.errstate(all="ignore"):
                values = np.array(np.broadcast_to(self.function(g), g.shape), dtype=float)
        except (TypeError, ValueError) as error:
            raise InputError(f"The density {self.label!r} must take a NumPy array of g: {error}") from error
        bad = np.isnan(values) | (values == np.inf)
        if bad.any():
            raise InputError(f"The log density {self.label!r} is {values[bad][0]} at g = {g[bad][0]:.6g}.")
        return values
