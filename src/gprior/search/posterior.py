"""What any search returns. All inference is written against this, whether the search was exact or not."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any

import numpy as np

from gprior.search.counted import CountedPrior, count_prior
from gprior.search.models import Models, Moments
from gprior.search.problem import Problem
from gprior.search.running import Workers

DRAWS = 20_000


class Posterior(ABC):
    """Arrays by term cover the candidates, in `problem.space.names`; by column, `problem.factor[:, 1:]`."""

    problem: Problem
    workers: Workers
    seed: int
    method: str
    converged: bool = True

    @property
    def is_exact(self) -> bool:
        return self.method == "exact"

    @property
    @abstractmethod
    def pip(self) -> np.ndarray: ...

    @property
    @abstractmethod
    def pip_se(self) -> np.ndarray: ...

    @property
    @abstractmethod
    def moments(self) -> Moments: ...

    @property
    @abstractmethod
    def covariance(self) -> np.ndarray: ...

    @property
    @abstractmethod
    def sizes(self) -> np.ndarray:
        """The probability of each number of candidate terms, from 0 to `space.max_terms`."""

    @property
    @abstractmethod
    def log_mass(self) -> tuple[float, float]:
        """The log of the sum of exp(Models.log_weight) over all models, and its standard error."""

    @abstractmethod
    def joint(self, terms: np.ndarray) -> np.ndarray:
        """The probability that each pair of these terms is included."""

    @abstractmethod
    def best(self, count: int) -> Models:
        """The most probable models, best first; fewer if no more exist or were visited."""

    @abstractmethod
    def draws(self, count: int = DRAWS, seed: int | None = None) -> Models:
        """`count` equally weighted models: independent draws if exact, else evenly spaced along the chains."""

    @property
    @abstractmethod
    def sample(self) -> Models:
        """Distinct weighted models that stand for the posterior wherever no exact sum exists."""

    @abstractmethod
    def standard_error(self, values: np.ndarray) -> np.ndarray:
        """The Monte Carlo error of `sample.weights @ values`, given a row of values for each model there."""

    @abstractmethod
    def search_prior(self) -> "Posterior":
        """The same kind of search with every Bayes factor set to 1."""

    @abstractmethod
    def to_state(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """Plain data from which `restore` rebuilds this."""

    @property
    def mean(self) -> np.ndarray:
        """`moments.mean`, which may be had for less."""
        return self.moments.mean

    @cached_property
    def before_data(self) -> "Posterior | CountedPrior":
        """The prior over the allowed models: its `pip`, `sizes` and `log_mass`."""
        # With more columns than rows, the collinear sets are not all known, and only a pass meets the others.
        if self.is_exact and self.problem.saturated:
            return self.search_prior()
        return count_prior(self.problem) or self.search_prior()

    @property
    def log_evidence(self) -> tuple[float, float]:
        (mass, error), (prior_mass, prior_error) = self.log_mass, self.before_data.log_mass
        return mass - prior_mass, float(np.hypot(error, prior_error))

    def probability(self, models: Models) -> np.ndarray:
        return np.minimum(np.exp(np.minimum(models.log_weight - self.log_mass[0], 1)), 1)
