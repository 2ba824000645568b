"""Posteriors under several priors on g, from draws under a blend of them.

The data enter a Bayes factor only through (k, r), so reweighting a draw to any of the priors is cheap.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from gprior.errors import InputError
from gprior.priors import GPrior
from gprior.search import convergence
from gprior.search.models import Models
from gprior.search.posterior import DRAWS, Posterior
from gprior.search.problem import Problem
from gprior.search.running import Workers
from gprior.search.sampled import RHAT_LIMIT, SampledPosterior, WeightedPosterior
from gprior.search.scoring import Blend, evaluate

_BATCHES = 64


def blend_of(priors: Sequence[GPrior], log_shares: np.ndarray) -> Blend:
    return Blend(tuple(priors), tuple((log_shares - np.logaddexp.reduce(log_shares)).tolist()))


def reweight(base: Posterior, problems: Sequence[Problem]) -> list[tuple[Models, float]]:
    """For each of the blend's priors: the sample under it, and its log evidence less the blend's."""
    sample, found = base.sample, []
    logs = _log_bayes_factors(sample, problems, base.workers)
    for problem, log_ratio in zip(problems, logs[1:] - logs[0], strict=True):
        weights = sample.weights * np.exp(np.maximum(log_ratio - log_ratio.max(), -600))
        found.append((sample.under(problem, weights), float(np.log(weights.sum()) + log_ratio.max())))
    return found


def _log_bayes_factors(sample: Models, problems: Sequence[Problem], workers: Workers) -> np.ndarray:
    """For models drawn under a blend: a row under it, and then one under each of its priors."""
    blend, order = sample.problem.prior, np.lexsort((sample.r, sample.k))
    assert isinstance(blend, Blend)
    # Sorted once here, they are quick to sort again for every prior.
    k, r = sample.k[order], sample.r[order]
    rows = workers.map(evaluate, [(problem.prior, problem.setting, k, r) for problem in problems])
    parts = [scores[:1] for scores in rows]
    return np.concatenate([blend.mix(parts), *parts])[:, np.argsort(order)]


def reweighted_error(base: Posterior, sample: Models, values: np.ndarray) -> np.ndarray:
    """`Posterior.standard_error` for the base's sample under other weights."""
    centred = values - np.tensordot(sample.weights, values, 1)
    return base.standard_error((centred.T * (sample.weights / base.sample.weights)).T)


class ReweightedPosterior(WeightedPosterior):
    def __init__(self, base: SampledPosterior, sample: Models, log_ratio: float, tolerance: float) -> None:
        self.base, self._sample, self.log_ratio, self.tolerance = base, sample, log_ratio, tolerance
        self.problem, self.workers, self.seed, self.method = sample.problem, base.workers, base.seed, base.method
        self._ratios = sample.weights / base.sample.weights  # their mean over the draws is 1

    @property
    def sample(self) -> Models:
        return self._sample

    @cached_property
    def ratio_series(self) -> np.ndarray:
        """Batch means of the draws' weights, by chain."""
        return convergence.coarsen(self.base.by_chain(self._ratios[self.base.chain_draws.positions]), _BATCHES)

    @property
    def second_moment(self) -> float:
        """Of the weights: how many draws of the blend are worth one of this posterior."""
        return float(self.sample.weights @ self._ratios)

    @property
    def pip(self) -> np.ndarray:
        return np.clip(self._estimate.mean, 0, 1)

    @cached_property
    def _estimate(self) -> convergence.Estimate:
        """The blend's conditional probabilities, which are sharp, plus the change that reweighting the draws makes."""
        history, draws, terms = self.base.run.history, self.base.chain_draws, len(self.problem.space)
        span, chains = max(history.batch, history.thin), len(self.base.run.states)
        shape = chains, history.done // span, -1
        whole = np.s_[:, : shape[1] * span // history.batch]
        inclusion, drift = (part[whole].reshape(*shape, terms).mean(axis=2) for part in history.batch_means(0))
        # Draws after the last whole batch fall in one more, which is dropped.
        chain, place = np.divmod(np.arange(len(draws)), len(draws) // chains)
        batch = chain * (shape[1] + 1) + place * history.thin // span
        excess, (draw, term) = (self._ratios[draws.positions] - 1) * history.thin / span, draws.members
        change = np.bincount(batch[draw] * terms + term, excess[draw], chains * (shape[1] + 1) * terms)
        change = change.reshape(-1, terms) - np.outer(
            np.bincount(batch, excess, change.size // terms), self.sample.pip()
        )
        return convergence.controlled(inclusion + change.reshape(chains, -1, terms)[:, :-1], drift)

    @property
    def pip_se(self) -> np.ndarray:
        return self._estimate.error

    @property
    def converged(self) -> bool:  # type: ignore[override]
        rhat = self._estimate.rhat[self._estimate.spread > self.tolerance / 2].max(initial=1.0)
        # Few effective draws cannot show their own error.
        enough = len(self.base.chain_draws) / self.second_moment > 10 / self.tolerance
        return bool(enough and self.pip_se.max() < self.tolerance and rhat < RHAT_LIMIT)

    @property
    def log_mass(self) -> tuple[float, float]:
        mass, error = self.base.log_mass
        return mass + self.log_ratio, float(np.hypot(error, convergence.estimate(self.ratio_series).error[0]))

    def best(self, count: int) -> Models:
        return self.sample[np.argsort(-self.sample.log_weight.round(9), kind="stable")[:count]]

    def draws(self, count: int = DRAWS, seed: int | None = None) -> Models:
        chosen = np.random.default_rng(self.seed if seed is None else seed).choice(
            len(self.sample), count, p=self.sample.weights
        )
        return Models.equal(self.problem, self.sample.words[chosen])

    def standard_error(self, values: np.ndarray) -> np.ndarray:
        return reweighted_error(self.base, self.sample, values)

    def to_state(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        raise InputError("This fit shares its chains with a comparison of priors. Fit it with bma to save it.")
