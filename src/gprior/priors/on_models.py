"""Priors over models. They count terms, and each reduces to a few arrays that add up to a log prior."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol

import numpy as np

from gprior.errors import InputError, did_you_mean
from gprior.priors.base import number, require


class Candidates(Protocol):
    """What a prior over models needs to know of the terms."""

    @property
    def names(self) -> tuple[str, ...]: ...

    @property
    def nu(self) -> int: ...

    def mean_size_polynomial(self) -> np.ndarray:
        """The mean size when each eligible term enters with probability t, as coefficients of powers of t."""

    def log_counts(self) -> np.ndarray:
        """The log number of allowed models of each size."""


@dataclass(frozen=True)
class LogPrior:
    """With m terms in and E eligible, the log prior is, up to a constant,

    by_included[m] + by_excluded[E - m] + by_eligible[E] + odds summed over the m + eligible summed over the E.
    """

    by_included: np.ndarray
    by_excluded: np.ndarray
    by_eligible: np.ndarray
    odds: np.ndarray
    eligible: np.ndarray
    rate_shapes: tuple[float, float] | None = None  # the Beta prior on the inclusion rate, if it has one
    rate: float | None = None  # the inclusion rate, if it is fixed

    @classmethod
    def of(cls, terms: int, **parts: Any) -> "LogPrior":
        by_size = {name: np.zeros(terms + 1) for name in ("by_included", "by_excluded", "by_eligible")}
        by_term = {name: np.zeros(terms) for name in ("odds", "eligible")}
        fields: dict[str, Any] = {**by_size, **by_term, **parts}
        return cls(**fields)

    def by_size(self, included: Any, eligible: Any) -> np.ndarray:
        excluded = np.maximum(eligible - included, 0)
        return self.by_included[included] + self.by_excluded[excluded] + self.by_eligible[eligible]


class ModelPrior:
    """A prior over models."""

    name: ClassVar[str] = ""

    def log_prior(self, terms: Candidates) -> LogPrior:
        raise NotImplementedError


@dataclass(frozen=True)
class Uniform(ModelPrior):
    """Every allowed model alike."""

    name = "uniform"

    def __str__(self) -> str:
        return self.name

    def log_prior(self, terms: Candidates) -> LogPrior:
        return LogPrior.of(len(terms.names), rate=0.5)


@dataclass(frozen=True)
class Bernoulli(ModelPrior):
    """Each term enters with this probability, independently.

    Give `mean_size` instead, or a probability for each term: a mapping by name, or a sequence in order.
    `others` is for the terms that a mapping leaves out.
    """

    name = "bernoulli"
    probability: float | Mapping[str, float] | Sequence[float] | None = None
    mean_size: float | None = None
    others: float = 0.5

    def __post_init__(self) -> None:
        given: Any = self.probability
        if self.mean_size is not None:
            require("The mean size", self.mean_size)
            if given is not None:
                raise InputError("bernoulli takes a probability or a mean size, not both.")
        elif hasattr(given, "items"):
            given = dict(given.items())
            for name, value in [*given.items(), ("the other terms", self.others)]:
                require(f"The prior probability of {name!r}", value, high=1)
        else:
            given = 0.5 if given is None else tuple(given) if np.ndim(given) else given
            for value in given if isinstance(given, tuple) else [given]:
                require("The probability in bernoulli(probability)", value, high=1)
        object.__setattr__(self, "probability", given)

    def __str__(self) -> str:
        if self.mean_size is not None:
            return f"bernoulli(mean_size={number(self.mean_size)})"
        given = self.probability
        return "bernoulli(by term)" if isinstance(given, Mapping | Sequence | None) else f"bernoulli({number(given)})"

    def log_prior(self, terms: Candidates) -> LogPrior:
        count, given = len(terms.names), self.probability
        if isinstance(given, Mapping):
            for name in given.keys() - set(terms.names):
                hint = did_you_mean(str(name), terms.names)
                raise InputError(f"The model prior names {name!r}, which is not a candidate term.{hint}")
            given = [given.get(name, self.others) for name in terms.names]
        if isinstance(given, Sequence):
            if len(given) != count:
                raise InputError(f"The model prior has {len(given)} probabilities for {count} candidate terms.")
            out = np.log1p(-np.array(given))
            return LogPrior.of(count, odds=np.log(given) - out, eligible=out)
        if given is None:
            powers = np.polynomial.Polynomial(terms.mean_size_polynomial())
            given = 1 / (1 + _odds_against(self.mean_size or 0.0, count, lambda odds: powers(1 / (1 + odds))))
        sizes = np.arange(count + 1)
        inside, outside = sizes * math.log(given), sizes * math.log1p(-given)
        return LogPrior.of(count, by_included=inside, by_excluded=outside, rate=float(given))


@dataclass(frozen=True)
class BetaBinomial(ModelPrior):
    """The inclusion rate is Beta(1, b), with b set by this mean size. The default is Beta(1, 1).

    Where (nu - 1)/2 is a smaller mean size than Beta(1, 1) gives, the default takes that. Any Beta(a, b) may be
    given instead.
    """

    name = "beta-binomial"
    mean_size: float | None = None
    a: float = 1
    b: float | None = None

    def __post_init__(self) -> None:
        if self.mean_size is not None and self.b is not None:
            raise InputError("beta-binomial takes a mean size or b, not both.")
        for name, value in {"The mean size": self.mean_size, "a": self.a, "b": self.b}.items():
            if value is not None:
                require(f"{name} in beta-binomial", value)

    def __str__(self) -> str:
        arguments = [] if self.mean_size is None else [number(self.mean_size)]
        arguments += [f"a={number(self.a)}"] * (self.a != 1 or self.b is not None)
        arguments += [] if self.b is None else [f"b={number(self.b)}"]
        return f"{self.name}({', '.join(arguments)})" if arguments else self.name

    def log_prior(self, terms: Candidates) -> LogPrior:
        count, a, b = len(terms.names), self.a, self.b
        if b is None:
            powers = terms.mean_size_polynomial()
            steps = np.arange(powers.size - 1)

            def mean_size(b: float) -> float:
                return powers[1:] @ np.cumprod((a + steps) / (a + b + steps))

            if self.mean_size is None and mean_size(1.0) <= (terms.nu - 1) / 2:
                b = 1.0
            else:
                b = _odds_against(self.mean_size or (terms.nu - 1) / 2, count, mean_size)

        def log_rising(start: float) -> np.ndarray:
            return np.concatenate([[0.0], np.cumsum(np.log(start + np.arange(count)))])

        parts = {
            "by_included": log_rising(a),
            "by_excluded": log_rising(b),
            "by_eligible": -log_rising(a + b),
        }
        return LogPrior.of(count, **parts, rate_shapes=(a, b))


@dataclass(frozen=True, init=False)
class SizeWeights(ModelPrior):
    """A weight for each size from 0 up, shared equally among the models of that size."""

    name = "size-weights"
    weights: tuple[float, ...]

    def __init__(self, *weights: Any) -> None:
        try:
            values = np.ravel(np.array(weights, dtype=float))
        except (TypeError, ValueError):
            raise InputError(f"Size weights must be numbers, not {weights!r}.") from None
        if not (np.isfinite(values).all() and (values >= 0).all() and values.any()):
            raise InputError("Size weights must be finite and not negative, and one must be positive.")
        object.__setattr__(self, "weights", tuple(values.tolist()))

    def __str__(self) -> str:
        return f"{self.name}({', '.join(map(number, self.weights))})"

    def log_prior(self, terms: Candidates) -> LogPrior:
        count = len(terms.names)
        if len(self.weights) > count + 1:
            raise InputError(f"There are {len(self.weights)} size weights, but the sizes run from 0 to {count}.")
        weights, counts = np.zeros(count + 1), terms.log_counts()
        weights[: len(self.weights)] = self.weights
        possible = (weights > 0) & (counts > -np.inf)
        if not possible.any():
            raise InputError("The size weights are zero for every size that a model can have.")
        by_included = np.full(count + 1, -np.inf)
        by_included[possible] = np.log(weights[possible]) - counts[possible]
        return LogPrior.of(count, by_included=by_included)


def _odds_against(target: float, count: int, mean_size: Callable[[float], float]) -> float:
    """The positive argument at which a falling mean size meets the target, by bisection of its log."""
    if target >= count:
        raise InputError(f"A prior mean size of {target:g} needs more than the {count} candidate terms.")
    low, high = -50.0, 50.0
    for _ in range(58):
        middle = (low + high) / 2
        low, high = (middle, high) if mean_size(math.exp(middle)) > target else (low, middle)
    return math.exp(low)
