"""Several priors on g in one exact pass."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from gprior.errors import InputError
from gprior.search.exact import ExactPosterior, enumerate_models
from gprior.search.models import Models, Moments
from gprior.search.posterior import DRAWS, Posterior
from gprior.search.problem import Problem
from gprior.search.running import Workers


class RiderPosterior(Posterior):
    """Inclusion, means and evidence come from the shared pass. Anything more takes a pass of its own."""

    method = "exact"

    def __init__(self, problem: Problem, lead: ExactPosterior, place: int) -> None:
        self.problem, self.workers, self.seed = problem, lead.workers, lead.seed
        self._sums, self._shift = lead.tally.pairs[:, 2 * place : 2 * place + 2], lead.shifts[place]

    @property
    def in_range(self) -> bool:
        """Whether its weights fitted in a double, on the scale that was guessed for them."""
        return bool(np.isfinite(self._sums).all() and self._sums[0, 1] > 1e-150)

    @cached_property
    def _own(self) -> ExactPosterior:
        return enumerate_models(self.problem, self.workers, self.seed)

    @property
    def pip(self) -> np.ndarray:
        return np.minimum(self._sums[self.problem.space.first, 1] / self._sums[0, 1], 1)

    @property
    def pip_se(self) -> np.ndarray:
        return np.zeros(len(self.problem.space))

    @property
    def mean(self) -> np.ndarray:
        return 0.0 - self._sums[1:, 0] / self._sums[0, 1]

    @property
    def log_mass(self) -> tuple[float, float]:
        return float(np.log(self._sums[0, 1]) + self._shift), 0.0

    @property
    def moments(self) -> Moments:
        return self._own.moments

    @property
    def covariance(self) -> np.ndarray:
        return self._own.covariance

    @property
    def sizes(self) -> np.ndarray:
        return self._own.sizes

    @property
    def sample(self) -> Models:
        return self._own.sample

    def joint(self, terms: np.ndarray) -> np.ndarray:
        return self._own.joint(terms)

    def best(self, count: int) -> Models:
        return self._own.best(count)

    def draws(self, count: int = DRAWS, seed: int | None = None) -> Models:
        return self._own.draws(count, seed)

    def standard_error(self, values: np.ndarray) -> np.ndarray:
        return self._own.standard_error(values)

    def search_prior(self) -> Posterior:
        return self._own.search_prior()

    def to_state(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        return self._own.to_state()


def enumerate_together(problems: Sequence[Problem], workers: Workers, seed: int) -> list[Posterior]:
    """A posterior for each problem. They differ only in the prior on g."""
    found: list[Posterior | None] = [None] * len(problems)
    # Without a known best fit there is no bound on a rider's weights.
    if len(problems) > 1 and not problems[0].saturated:
        try:
            found[0] = lead = enumerate_models(problems[0], workers, seed, riders=problems[1:])
        except InputError:
            pass  # Ratios between these priors are too sharp to tabulate; any other fault shows again below.
        else:
            for place, problem in enumerate(problems[1:], start=1):
                rider = RiderPosterior(problem, lead, place)
                found[place] = rider if rider.in_range else None
    return [known or enumerate_models(problem, workers, seed) for known, problem in zip(found, problems, strict=True)]
