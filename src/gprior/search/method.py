"""Choosing between enumeration and sampling, and running the choice."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gprior._files import PathLike
from gprior.errors import InputError, did_you_mean, listed
from gprior.priors import EBGlobal, Fixed
from gprior.priors.base import require
from gprior.search import adaptive, exact
from gprior.search.cubes import TooTangled
from gprior.search.empirical import best_g
from gprior.search.planning import relative_cost
from gprior.search.posterior import Posterior
from gprior.search.problem import Problem
from gprior.search.running import Progress, Workers, duration
from gprior.search.sampled import SampledPosterior
from gprior.search.sampling import carry_on, posterior_class, sample_models
from gprior.search.settings import BAS, SAMPLERS, Gibbs, Sampler, require_count

AUTO_MODELS = 2**30
_MODELS_A_SECOND = 5e8  # about what two cores do with plain columns; used only to refuse or avoid long runs
_AUTO_SECONDS, _MOST_SECONDS = 600, 200 * 86_400
_MOST_MODELS = 2**60


@dataclass(frozen=True)
class Search:
    """How to search: `method` is "auto", "exact" or a sampler's settings."""

    method: str | Sampler
    tolerance: float
    seed: int
    workers: Workers
    checkpoint: PathLike | None = None

    def __post_init__(self) -> None:
        require("tolerance", self.tolerance, high=1)
        require_count("seed", self.seed, 0)
        names = ["auto", "exact", *SAMPLERS]
        if not isinstance(self.method, Sampler) and self.method not in names:
            hint = did_you_mean(str(self.method), names)
            raise InputError(
                f"method must be one of {listed(names)} or a sampler's settings, not {self.method!r}.{hint}"
            )
        if isinstance(self.method, str) and self.method in SAMPLERS:
            object.__setattr__(self, "method", SAMPLERS[self.method]())

    def sampler_for(self, problem: Problem) -> Sampler | None:
        """The sampler to use, or None to enumerate."""
        if self.method == "exact" or not problem.space.max_terms:
            _require_enumerable(problem, self.workers)
            return None
        if self.method == "auto" and _quick_to_enumerate(problem):
            return None
        if self.checkpoint is not None:
            raise InputError(
                "checkpoint is for enumeration, and this fit would be sampled. Set method='exact', "
                "or save a sampled fit and resume that."
            )
        if isinstance(self.method, BAS) and len(problem.space) > adaptive.MOST_TERMS:
            raise InputError(f"method='bas' takes at most {adaptive.MOST_TERMS:,} terms. Use method='gibbs'.")
        return self.method if isinstance(self.method, Sampler) else Gibbs()

    def resolve(self, problem: Problem) -> Problem:
        """The problem with eb-global, if that is its prior, replaced by the g that it chooses."""
        if not isinstance(problem.prior, EBGlobal):
            return problem
        return problem.under(Fixed(best_g(problem, replace(self, checkpoint=None).run)))

    def run(self, problem: Problem) -> Posterior:
        sampler = self.sampler_for(problem)
        problem = self.resolve(problem)
        if sampler is None:
            return exact.enumerate_models(problem, self.workers, self.seed, self.checkpoint)
        return sample_models(problem, sampler, self.tolerance, self.seed, self.workers)


def _seconds(problem: Problem, count: float) -> float:
    return count * relative_cost(problem) / _MODELS_A_SECOND


def _quick_to_enumerate(problem: Problem) -> bool:
    if problem.setting.p > exact.MOST_COLUMNS:
        return False
    try:
        count = problem.model_count(stop_above=1.001 * AUTO_MODELS)
    except TooTangled:
        return False
    return count <= AUTO_MODELS and _seconds(problem, count) < _AUTO_SECONDS


def _require_enumerable(problem: Problem, workers: Workers) -> None:
    count = problem.model_count(stop_above=_MOST_MODELS)
    way_out = "Use method='gibbs', or cap the model size with max_size."
    seconds = count / _MODELS_A_SECOND if count > _MOST_MODELS else _seconds(problem, count)
    if count > _MOST_MODELS or (seconds > _MOST_SECONDS and workers.executor is None):
        raise InputError(
            f"method='exact' would visit at least 2^{np.log2(count):.0f} models, which would take "
            f"some {duration(seconds)} on two cores. {way_out}"
        )
    if problem.setting.p > exact.MOST_COLUMNS:
        raise InputError(f"method='exact' takes at most {exact.MOST_COLUMNS} columns. Use method='gibbs'.")


def resume(
    posterior: Posterior,
    tolerance: float | None,
    iterations: int | None,
    time_limit: float | None,
    workers: Workers,
) -> Posterior:
    """Let a sampled posterior's chains go on, and leave the original as it is."""
    if not isinstance(posterior, SampledPosterior):
        raise InputError("Only a fit from its own sampler can be resumed; an exact fit is already complete.")
    run = posterior.run
    tolerance = run.tolerance if tolerance is None else tolerance
    require("tolerance", tolerance, high=1)
    limit = run.settings.time_limit if time_limit is None else time_limit
    settings = replace(run.settings, iterations=iterations, time_limit=limit)
    with Progress(workers.progress) as progress:
        return carry_on(posterior.fork(settings=settings, tolerance=tolerance), posterior.seed, workers, progress)


def restore(problem: Problem, header: dict[str, Any], arrays: dict[str, np.ndarray]) -> Posterior:
    """The inverse of `Posterior.to_state`."""
    kind = exact.ExactPosterior if header["method"] == "exact" else posterior_class(header["method"])
    return kind.from_state(problem, header, arrays)
