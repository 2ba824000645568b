"""Bayesian adaptive sampling, corrected for the models that it has not seen.

The sampled models' weights are exact relative to each other, but renormalising over them ignores the rest,
which can be most of the posterior. Here they form one stratum, summed exactly. Chains measure the other: how
much mass lies outside the sample, and what it holds.
"""

from functools import cached_property

import numpy as np

from gprior._kernels.adaptive import draw_distinct
from gprior._kernels.lanes import aligned
from gprior.search import convergence
from gprior.search.models import Models, blocks, keys_of, word_count
from gprior.search.problem import Problem
from gprior.search.sampled import SampledPosterior
from gprior.search.target import RANDOM_WORDS

MOST_TERMS = 1000
_MOST_NODES = 2**24
_ROUNDS = 4


def sample_without_replacement(
    problem: Problem, chances: np.ndarray, count: int, random: np.random.Generator
) -> np.ndarray:
    """Up to `count` distinct models. The chances of inclusion adapt to those drawn so far, in a few rounds."""
    terms = chances.size
    count = min(count, _MOST_NODES // terms, 2**terms)
    words, seen = np.zeros((count, word_count(terms)), np.int64), 0
    streams, log_weights, pilot = aligned(RANDOM_WORDS), np.zeros(0), chances
    streams.view(np.uint64)[:] = random.integers(1, 2**64, RANDOM_WORDS, np.uint64)
    margin = min(0.025, 0.5 / terms)
    for end in sorted({-(-count // 2**halvings) for halvings in range(_ROUNDS)}):
        nodes = end * terms + 2
        tree = np.zeros((nodes, 2), np.int32), np.ones(nodes), np.zeros(terms, np.int64)
        reached = draw_distinct(np.clip(chances, margin, 1 - margin), streams, *tree, words[:end], seen)
        log_weights = np.append(log_weights, Models.equal(problem, words[seen:reached]).log_weight)
        seen = reached
        if log_weights.max() > -np.inf:
            weights = np.exp(log_weights - log_weights.max())
            chances = (pilot + Models(problem, words[:seen], weights / weights.sum()).pip()) / 2
    return words[:seen][log_weights > -np.inf]


class AdaptivePosterior(SampledPosterior):
    @cached_property
    def seen(self) -> Models:
        models = Models.equal(self.problem, self.run.known)
        return models.under(self.problem, np.exp(models.log_weight - models.log_weight.max()))

    @cached_property
    def unseen(self) -> np.ndarray:
        """Which of the chains' draws fall outside the sampled models."""
        return ~np.isin(keys_of(self.chain_draws.words), keys_of(self.run.known))

    @cached_property
    def estimate(self) -> convergence.Estimate:
        # Where the sample holds little of the mass, the chains' conditional probabilities are the sharper estimate.
        chains = super().estimate
        inside, draws = self.seen.pip(), self.chain_draws.included()
        parts = [
            convergence.estimate(self.by_chain(np.where(self.unseen[:, None], draws[:, terms], inside[terms])))
            for terms in blocks(inside.size, len(draws))
        ]
        mean, error, *_ = np.concatenate(parts, axis=1)
        # A few draws outside say little of what is there, and none does not prove that nothing is.
        if len(self.run.known) < self.problem.model_count(2**23):
            error = np.hypot(error, np.maximum(inside, 1 - inside) / len(draws))
        mean, error = np.where(error < chains.error, (mean, error), chains[:2])
        return chains._replace(mean=mean, error=error)

    @cached_property
    def _outside(self) -> Models:
        return Models.equal(self.problem, self.chain_draws.words[self.unseen])

    @cached_property
    def sample(self) -> Models:
        outside, share = self._outside.distinct, self.unseen.mean()
        weights = np.concatenate([self.seen.weights * (1 - share), outside.weights * share])
        return Models(self.problem, np.concatenate([self.seen.words, outside.words]), weights)

    def standard_error(self, values: np.ndarray) -> np.ndarray:
        inside = np.tensordot(self.seen.weights, values[: len(self.seen)], 1)
        positions = np.zeros(len(self.chain_draws), np.int64)
        positions[self.unseen] = 1 + self._outside.positions
        return self._error_along(np.concatenate([inside[None], values[len(self.seen) :]]), positions)

    @cached_property
    def log_mass(self) -> tuple[float, float]:
        share, error, *_ = convergence.estimate(self.by_chain(1.0 - self.unseen))
        if share[0] < 0.02:
            return super().log_mass
        return float(np.logaddexp.reduce(self.seen.log_weight) - np.log(share[0])), float(error[0] / share[0])
