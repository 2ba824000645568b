"""Settings for the samplers, for those who want more than a tolerance."""

from dataclasses import dataclass
from numbers import Integral
from typing import ClassVar

from gprior.errors import InputError
from gprior.priors.base import require


def require_count(name: str, value: object, least: int, most: int = 2**62) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or not least <= int(value) <= most:
        limits = f"of at least {least}" if most == 2**62 else f"from {least} to {most:,}"
        raise InputError(f"{name} must be a whole number {limits}, not {value!r}.")


@dataclass(frozen=True)
class Sampler:
    """With `iterations`, each chain runs that long after `burn_in`; without, until the tolerance is met.

    A run ends with the first step that passes `time_limit` seconds, compilation aside.
    """

    name: ClassVar[str]
    chains: int = 4
    iterations: int | None = None
    burn_in: int | None = None
    time_limit: float = 600.0

    def __post_init__(self) -> None:
        require_count("chains", self.chains, 1, 256)
        if self.iterations is not None:
            require_count("iterations", self.iterations, 16)
        if self.burn_in is not None:
            require_count("burn_in", self.burn_in, 0)
        if self.time_limit != float("inf"):
            require("time_limit", self.time_limit)


class Gibbs(Sampler):
    """The default sampler, with g integrated out. An iteration is a scan over all the terms."""

    name = "gibbs"


class MC3(Sampler):
    """Ley & Steel's sampler over the model and g. An iteration is one proposed model."""

    name = "mc3"


@dataclass(frozen=True)
class BAS(Sampler):
    """Adaptive sampling of `models` models without replacement. Gibbs chains weigh what it has not seen."""

    name = "bas"
    models: int = 2**16

    def __post_init__(self) -> None:
        super().__post_init__()
        require_count("models", self.models, 1, 2**22)


SAMPLERS: dict[str, type[Sampler]] = {kind.name: kind for kind in (Gibbs, MC3, BAS)}
