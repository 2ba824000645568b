"""Searching under several priors on g at once, by enumeration or by sampling."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from gprior.search import convergence
from gprior.search.exact import enumerate_models
from gprior.search.method import Search
from gprior.search.models import Models
from gprior.search.posterior import Posterior
from gprior.search.problem import Problem
from gprior.search.reweighting import ReweightedPosterior, blend_of, reweight, reweighted_error
from gprior.search.riders import enumerate_together
from gprior.search.running import clock
from gprior.search.settings import Gibbs
from gprior.search.sharing import evidence_series, sample_together


@dataclass(frozen=True, eq=False)
class Together:
    posteriors: list[Posterior]
    shared: list[ReweightedPosterior]  # from one set of chains, if there was one; these give the Bayes factors

    @cached_property
    def samples(self) -> list[tuple[Models, Callable[[np.ndarray], np.ndarray]]]:
        """A weighted sample for each prior, at the cost of one, and its `standard_error`."""
        lead = self.posteriors[0]
        if not lead.is_exact or len(self.posteriors) < 3:
            return [(posterior.sample, posterior.standard_error) for posterior in self.posteriors]
        problems = [posterior.problem for posterior in self.posteriors]
        blend = blend_of([p.prior for p in problems], -np.array([p.log_mass[0] for p in self.posteriors]))
        base = enumerate_models(lead.problem.under(blend), lead.workers, lead.seed)
        return [(models, partial(reweighted_error, base, models)) for models, _ in reweight(base, problems)]

    @cached_property
    def _relative(self) -> tuple[np.ndarray, np.ndarray]:
        return evidence_series(self.shared)

    def _log_mass(self, place: int) -> tuple[float, float]:
        if not self.shared:
            return self.posteriors[place].log_mass
        (mass, error), (log_ratios, series) = self.shared[0].base.log_mass, self._relative
        return mass + log_ratios[place], float(np.hypot(error, convergence.estimate(series[..., [place]]).error[0]))

    def log_evidence(self, place: int) -> tuple[float, float]:
        (mass, error), (prior, prior_error) = self._log_mass(place), self.posteriors[0].before_data.log_mass
        return mass - prior, float(np.hypot(error, prior_error))

    def log_ratio(self, place: int, other: "Together", other_place: int) -> tuple[float, float]:
        """The log Bayes factor of one prior here against one there, and its standard error."""
        if other is self and place == other_place:
            return 0.0, 0.0
        if other is self and self.shared:
            log_ratios, series = self._relative
            error = convergence.estimate(series[..., [place]] - series[..., [other_place]]).error[0]
            return log_ratios[place] - log_ratios[other_place], float(error)
        # Under one model prior, its normalising constant cancels.
        measure = Together._log_mass if other is self else Together.log_evidence
        (top_mass, top_error), (bottom_mass, bottom_error) = measure(self, place), measure(other, other_place)
        return top_mass - bottom_mass, float(np.hypot(top_error, bottom_error))


def search_together(problems: Sequence[Problem], search: Search) -> Together:
    sampler = search.sampler_for(problems[0])
    problems = [search.resolve(problem) for problem in problems]
    if sampler is None:
        return Together(enumerate_together(problems, search.workers, search.seed), [])
    if len(problems) == 1:
        return Together([search.run(problems[0])], [])
    deadline = clock() + sampler.time_limit
    shared = sample_together(problems, sampler, search.tolerance, search.seed, search.workers)
    if shared[0].base.stopped == "Ctrl-C":
        return Together(list(shared), shared)
    # A prior that the shared chains serve poorly gets chains of its own.
    as_asked = isinstance(sampler, Gibbs) and sampler.iterations is None
    posteriors: list[Posterior] = []
    for column in shared:
        interrupted = any(getattr(posterior, "stopped", "") == "Ctrl-C" for posterior in posteriors)
        left = deadline - clock()
        if interrupted or left <= 0 or (as_asked and column.converged):
            posteriors.append(column)
        else:
            own = replace(search, method=replace(sampler, time_limit=left)).run(column.problem)
            posteriors.append(own if own.converged or not as_asked else min(own, column, key=lambda p: p.pip_se.max()))
    return Together(posteriors, shared)
