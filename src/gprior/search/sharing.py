"""One set of chains for several priors on g: how to blend them, and how long to run."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gprior.search import convergence
from gprior.search.chains import History
from gprior.search.problem import Problem
from gprior.search.reweighting import ReweightedPosterior, blend_of, reweight
from gprior.search.running import Progress, Workers, clock
from gprior.search.sampled import SampledPosterior
from gprior.search.sampling import carry_on, most_draws, sample_models
from gprior.search.scoring import Blend
from gprior.search.settings import Gibbs, Sampler

EVIDENCE_TOLERANCE = 3  # the relative error allowed in each prior's evidence, in units of the tolerance
_PILOT, _MOST_PILOTS, _MOST_EXTENSIONS = 512, 6, 5
_ROUND = 2**16  # iterations a chain


def _blend(base: SampledPosterior) -> Blend:
    assert isinstance(base.problem.prior, Blend)
    return base.problem.prior


def _columns(base: SampledPosterior, problems: Sequence[Problem], tolerance: float) -> list[ReweightedPosterior]:
    return [ReweightedPosterior(base, *found, tolerance) for found in reweight(base, problems)]


def _run_on(
    base: SampledPosterior, iterations: int, workers: Workers, seconds: float, log_shares: np.ndarray | None = None
) -> SampledPosterior:
    """Longer chains; or, given other shares for the blend, a new record from where they are."""
    run = base.fork(
        settings=replace(base.run.settings, iterations=iterations, burn_in=0, time_limit=max(seconds, 1e-3))
    )
    if log_shares is not None:
        blended = base.problem.under(blend_of(_blend(base).priors, log_shares))
        history = History.empty(run.states, len(blended.space))
        run = replace(run, stepper=replace(run.stepper, problem=blended), history=history)
    with Progress(workers.progress) as progress:
        return carry_on(run, base.seed, workers, progress)


def sample_together(
    problems: Sequence[Problem], settings: Sampler, tolerance: float, seed: int, workers: Workers
) -> list[ReweightedPosterior]:
    """A posterior for each problem, within the tolerance if that is cheaper than chains of its own."""
    count, pilot = len(problems), Gibbs(settings.chains, _PILOT, 64, settings.time_limit)
    blend, deadline = blend_of([problem.prior for problem in problems], np.zeros(count)), clock() + settings.time_limit
    # The chains' own tolerance only sets how many draws are stored.
    base = sample_models(problems[0].under(blend), pilot, tolerance, seed, workers)
    found = _columns(base, problems, tolerance)
    # Shares in inverse proportion to the evidences give each posterior an equal part of the draws.
    for _ in range(_MOST_PILOTS):
        if base.stopped == "Ctrl-C" or clock() > deadline:
            break
        log_ratios = np.array([column.log_ratio for column in found])
        settled = np.abs(_blend(base).log_shares + log_ratios + np.log(count)).max() < 1.5
        base = _run_on(base, 4 * _PILOT if settled else _PILOT, workers, deadline - clock(), -log_ratios)
        found = _columns(base, problems, tolerance)
        if settled:
            break
    for _ in range(_MOST_EXTENSIONS):
        # Sharing pays for a prior whose weights are even enough for the stored draws, and cost less than the company.
        most = min(1 + most_draws(tolerance) * tolerance**2, count / 3)
        errors = [column.pip_se.max() for column in found if column.second_moment < most and not column.converged]
        if not errors or base.stopped == "Ctrl-C" or clock() > deadline:
            break
        more = np.clip(1.2 * (max(errors) / tolerance) ** 2 - 1, 0.5, 9)
        base = _run_on(base, int(more * base.run.history.done), workers, deadline - clock())
        found = _columns(base, problems, tolerance)
    return found


def evidence_series(found: list[ReweightedPosterior]) -> tuple[np.ndarray, np.ndarray]:
    """Each prior's log evidence less the blend's, and batch means whose errors are its errors.

    The chains run on until those are small, in rounds whose draws are then let go.
    """
    base, tolerance, problems = found[0].base, found[0].tolerance, [column.problem for column in found]
    scale = np.array([column.log_ratio for column in found])
    # A posterior that overlaps little with the others now gets a larger share.
    log_shares = np.log(np.minimum([column.second_moment for column in found], len(found))) - scale
    series, length = np.concatenate([column.ratio_series for column in found], axis=2), 0
    rounds: list[np.ndarray] = []
    workers, limit = replace(base.workers, progress=False), base.run.settings.time_limit
    with Progress(base.workers.progress) as progress:
        while base.stopped != "Ctrl-C" and progress.elapsed < limit:
            errors = convergence.estimate(_relative(series, scale, found[0].base)[1]).error
            needed = (errors.max() / (EVIDENCE_TOLERANCE * tolerance)) ** 2
            if needed < 1:
                break
            progress.show("Sampling for the Bayes factors between priors", 1 / needed * bool(rounds))
            length = length or int(min(base.run.history.done * max(needed / 2, 1), _ROUND))
            base = _run_on(base, length, workers, limit - progress.elapsed, log_shares)
            if base.run.history.done == length:
                columns = zip(_columns(base, problems, tolerance), scale, strict=True)
                rounds.append(
                    np.concatenate([c.ratio_series * np.exp(c.log_ratio - old) for c, old in columns], axis=2)
                )
                series = np.concatenate(rounds, axis=1)
    return _relative(series, scale, found[0].base)


def _relative(series: np.ndarray, scale: np.ndarray, base: SampledPosterior) -> tuple[np.ndarray, np.ndarray]:
    """Evidences, over exp(scale) and any common factor, as ratios to that of this blend."""
    mean = series.mean(axis=(0, 1))
    log_evidences = scale + np.log(mean)
    log_evidences -= np.logaddexp.reduce(_blend(base).log_shares + log_evidences)
    parts = np.exp(_blend(base).log_shares + log_evidences)
    return log_evidences, series / mean - (series / mean * parts).sum(axis=2, keepdims=True) + 1
