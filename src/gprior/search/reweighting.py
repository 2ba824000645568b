"""Several priors on g from one set of chains.

The chains sample under a blend of the priors, with shares adapted so that each posterior is well covered.
The data enter a Bayes factor only through (k, r), so reweighting a draw to any of the priors is cheap.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from gprior.errors import InputError
from gprior.priors import GPrior
from gprior.search import convergence
from gprior.search.chains import History
from gprior.search.models import Models
from gprior.search.posterior import DRAWS, Posterior
from gprior.search.problem import Problem
from gprior.search.running import Progress, Workers
from gprior.search.sampled import RHAT_LIMIT, SampledPosterior, WeightedPosterior
from gprior.search.sampling import carry_on, sample_models
from gprior.search.scoring import Blend
from gprior.search.settings import Gibbs, Sampler

EVIDENCE_TOLERANCE = 3  # the relative error allowed in each prior's evidence, in units of the tolerance
_PILOT, _MOST_PILOTS = 512, 6
_ROUND = 2**16  # iterations a chain
_ROUGH = 0.003  # the shared chains' own tolerance, which only sets how many draws are stored
_BATCHES = 64


def blend_of(priors: Sequence[GPrior], log_shares: np.ndarray) -> Blend:
    return Blend(tuple(priors), tuple((log_shares - np.logaddexp.reduce(log_shares)).tolist()))


def reweight(base: Posterior, problems: Sequence[Problem]) -> list[tuple[Models, float]]:
    """For each of the blend's priors: the sample under it, and its log evidence less the blend's."""
    sample, blend = base.sample, base.problem.prior
    assert isinstance(blend, Blend)
    sample.r  # noqa: B018  (fitted once here, and shared by every prior)
    parts = [sample.under(problem, sample.weights) for problem in problems]
    scores = list(base.workers.map(_scores, [(part,) for part in parts]))
    log_ratios = np.array(scores)[:, 0] - blend.mix(scores)[0]
    found = []
    for part, log_ratio in zip(parts, log_ratios, strict=True):
        weights = sample.weights * np.exp(np.maximum(log_ratio - log_ratio.max(), -600))
        models = part.under(part.problem, weights)
        vars(models)["scores"] = part.scores
        found.append((models, float(np.log(weights.sum()) + log_ratio.max())))
    return found


def _scores(models: Models) -> np.ndarray:
    return models.scores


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

    @cached_property
    def pip(self) -> np.ndarray:
        return np.minimum(self.sample.pip(), 1)

    @cached_property
    def _errors(self) -> convergence.Estimate:
        draws, terms, (chains, batches, _) = self.base.chain_draws, len(self.problem.space), self.ratio_series.shape
        (draw, term), length = draws.members, len(draws) // chains
        group = -(-length // _BATCHES)
        batch = (draw % length - length % group) // group
        cells = ((draw // length * batches + batch) * terms + term)[batch >= 0]
        sums = np.bincount(cells, self._ratios[draws.positions[draw[batch >= 0]]], chains * batches * terms)
        return convergence.estimate(sums.reshape(chains, batches, terms) / group - self.ratio_series * self.pip)

    @property
    def pip_se(self) -> np.ndarray:
        return self._errors.error

    @property
    def converged(self) -> bool:  # type: ignore[override]
        rhat = self._errors.rhat[self._errors.spread > self.tolerance / 2].max(initial=1.0)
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
        centred = values - np.tensordot(self.sample.weights, values, 1)
        return self.base.standard_error((centred.T * self._ratios).T)

    def to_state(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        raise InputError("This fit shares its chains with a comparison of priors. Fit it with bma to save it.")


def _columns(base: SampledPosterior, problems: Sequence[Problem], tolerance: float) -> list[ReweightedPosterior]:
    return [ReweightedPosterior(base, *found, tolerance) for found in reweight(base, problems)]


def _run_on(
    base: SampledPosterior, iterations: int, workers: Workers, blended: Problem | None = None
) -> SampledPosterior:
    """A new record, from where the chains are."""
    run = base.fork(settings=replace(base.run.settings, iterations=iterations, burn_in=0))
    history = History.empty(run.states, len(base.problem.space))
    stepper = replace(run.stepper, problem=blended) if blended else run.stepper
    with Progress(workers.progress) as progress:
        return carry_on(replace(run, stepper=stepper, history=history), base.seed, workers, progress)


def sample_together(
    problems: Sequence[Problem], settings: Sampler, tolerance: float, seed: int, workers: Workers
) -> list[ReweightedPosterior]:
    """A posterior for each problem, within the tolerance if that is cheaper than chains of its own."""
    priors, pilot = [problem.prior for problem in problems], Gibbs(settings.chains, _PILOT, 64, settings.time_limit)
    base = sample_models(problems[0].under(blend_of(priors, np.zeros(len(priors)))), pilot, _ROUGH, seed, workers)
    found = _columns(base, problems, tolerance)
    log_shares = np.zeros(len(priors))  # of the blend's posterior, not of its prior
    for _ in range(_MOST_PILOTS):
        log_ratios = np.array([column.log_ratio for column in found])
        reached = np.array(base.problem.prior.log_shares) + log_ratios  # type: ignore[attr-defined]
        settled = np.abs(reached - log_shares + np.logaddexp.reduce(log_shares)).max() < 1.5
        # A posterior that overlaps little with the others gets a larger share.
        log_shares = np.log(np.minimum([column.second_moment for column in found], len(priors)))
        iterations = _PILOT
        if settled:
            error = np.quantile([column.pip_se.max() for column in found], 0.75)
            needed = 2 * _PILOT * (error / tolerance) ** 2
            iterations = int(needed) if 4 * _PILOT < needed < _ROUND else 4 * _PILOT
        base = _run_on(base, iterations, workers, base.problem.under(blend_of(priors, log_shares - log_ratios)))
        found = _columns(base, problems, tolerance)
        if settled or base.stopped == "Ctrl-C":
            break
    return found


def evidence_series(found: list[ReweightedPosterior]) -> tuple[np.ndarray, np.ndarray]:
    """Each prior's log evidence less the blend's, and batch means whose errors are its errors.

    The chains run on until those are small, in rounds whose draws are then let go.
    """
    base, tolerance, problems = found[0].base, found[0].tolerance, [column.problem for column in found]
    scale = np.array([column.log_ratio for column in found])
    series, length = np.concatenate([column.ratio_series for column in found], axis=2), 0
    rounds: list[np.ndarray] = []
    with Progress(base.workers.progress) as progress:
        while base.stopped != "Ctrl-C" and progress.elapsed < base.run.settings.time_limit:
            mean = series.mean(axis=(0, 1))
            needed = (convergence.estimate(series / mean).error.max() / (EVIDENCE_TOLERANCE * tolerance)) ** 2
            if needed < 1:
                break
            progress.show("Sampling for the Bayes factors between priors", 1 / needed * bool(rounds))
            length = length or int(min(base.run.history.done * max(needed, 2), _ROUND))
            base = _run_on(base, length, replace(base.workers, progress=False))
            if base.run.history.done == length:
                parts = [
                    c.ratio_series * np.exp(c.log_ratio - old)
                    for c, old in zip(_columns(base, problems, 1), scale, strict=True)
                ]
                rounds.append(np.concatenate(parts, axis=2))
                series = np.concatenate(rounds, axis=1)
    mean = series.mean(axis=(0, 1))
    return scale + np.log(mean), series / mean
