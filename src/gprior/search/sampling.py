"""Running chains until the stated accuracy is reached."""

import math
from dataclasses import replace

import numpy as np

from gprior.search.adaptive import AdaptivePosterior, sample_without_replacement
from gprior.search.chains import History, fresh_states
from gprior.search.problem import Problem
from gprior.search.running import Progress, Workers
from gprior.search.sampled import RHAT_LIMIT, Run, SampledPosterior
from gprior.search.settings import BAS, MC3, Sampler
from gprior.search.target import Step
from gprior.search.warmup import LATER_MODES, retuned, warm_up

# Before the first look, each chain gets this much work, within these numbers of iterations.
_FIRST_WORK, _FEWEST, _ENOUGH = 3e7, 256, 4096
# mc3's visit frequencies must have had the chance to see anything as common as the tolerance.
_FIRST_PROPOSALS, _FIRST_PROPOSALS_A_TERM = 2**18, 2**10
_LONG = 3e8  # work a chain


def posterior_class(method: str) -> type[SampledPosterior]:
    return AdaptivePosterior if method == BAS.name else SampledPosterior


def sample_models(
    problem: Problem, settings: Sampler, tolerance: float, seed: int, workers: Workers
) -> SampledPosterior:
    random = np.random.default_rng(seed)
    with Progress(workers.progress) as progress:
        stepper, starts, known = warm_up(problem, settings.chains, random, workers)
        stepper = replace(stepper, with_g=isinstance(settings, MC3))
        states = fresh_states(starts, random, math.log(problem.setting.n))
        run = Run(settings, tolerance, stepper, states, History.empty(states, len(problem.space)), known)

        burn_in = _scans(run, settings.burn_in) if settings.burn_in is not None else _first_length(run) // 8
        pilot, done = np.zeros(len(problem.space)), 0
        while done < burn_in and progress.elapsed < settings.time_limit / 2:
            step = Step(min(burn_in - done, stepper.stride), adapting=True)
            outcomes = stepper.step(states, step, workers)
            states, done = [outcome.state for outcome in outcomes], done + step.iterations
            pilot += np.mean([outcome.record.inclusion[0] for outcome in outcomes], axis=0)
        if isinstance(settings, BAS):
            chances = pilot / done if done else pilot + 0.5
            drawn = sample_without_replacement(problem, chances, settings.models, random)
            known = np.unique(np.concatenate([drawn, known]), axis=0)
        return carry_on(replace(run, states=states, known=known), seed, workers, progress)


def _scans(run: Run, iterations: int) -> int:
    """A user's iterations as the kernel counts them: mc3 makes several proposals in each."""
    return -(-iterations // run.stepper.target.proposals) if run.stepper.with_g else iterations


def _first_length(run: Run) -> int:
    if run.stepper.with_g:
        return _scans(run, _FIRST_PROPOSALS + _FIRST_PROPOSALS_A_TERM * len(run.stepper.problem.space))
    return 2 ** round(math.log2(np.clip(_FIRST_WORK / run.stepper.work, _FEWEST, _ENOUGH)))


def most_draws(tolerance: float) -> int:
    """Enough stored draws that what is averaged over them is about as accurate as the inclusion probabilities."""
    return int(np.clip(0.4 / tolerance**2, 2**15, 2**20))


def carry_on(run: Run, seed: int, workers: Workers, progress: Progress) -> SampledPosterior:
    """Go on for `settings.iterations`, or else until the tolerance is met, time is up, or Ctrl-C."""
    settings, kind = run.settings, posterior_class(run.settings.name)
    fixed = settings.iterations is not None
    goal = run.history.done + max(_scans(run, settings.iterations), 16) if settings.iterations else run.history.done
    goal = goal or _first_length(run)
    began, expected, status = run.history.done, goal, "Sampling"
    try:
        while True:
            while run.history.done < goal:
                if run.history.done >= 16 and progress.elapsed > settings.time_limit:
                    return kind(run, seed, workers.local(), f"the time limit of {settings.time_limit:g} s")
                iterations = min(goal - run.history.done, run.stepper.stride)
                history = run.history.with_room(run.history.done + iterations, most_draws(run.tolerance))
                outcomes = run.stepper.step(run.states, history.next_step(iterations), workers)
                states = [outcome.state for outcome in outcomes]
                run = replace(run, states=states, history=history.extended(outcomes, iterations))
                share = (run.history.done - began) / (max(expected, goal) - began)
                progress.show(status, max(share, progress.elapsed / settings.time_limit))
            posterior = kind(run, seed, workers.local(), "the number of iterations asked for" if fixed else "")
            if fixed or posterior.converged:
                return posterior
            error = posterior.pip_se.max()
            status = f"Sampling: largest pip_se {error:.2g}, aiming for {run.tolerance:g}; R-hat {posterior.rhat:.2f}"
            needed = min(1.1 * (error / run.tolerance) ** 2, 1e9)
            expected = int(goal * needed)
            # Once a run is long, a look costs little beside it, and new jumps may make the forecast too gloomy.
            is_long = goal >= 1024 and goal * run.stepper.work > _LONG
            goal = int(goal * np.clip(needed, 1.25 if posterior.rhat < RHAT_LIMIT else 2, 2 if is_long else 4))
            if is_long and needed > 2 and progress.elapsed < settings.time_limit:
                random = np.random.default_rng([seed, run.history.done])
                found = posterior.chain_draws, posterior.best_visited(LATER_MODES)
                current = np.array([state.words for state in run.states])
                run = replace(run, stepper=retuned(run.stepper, *found, current, random, workers))
    except KeyboardInterrupt:
        if run.history.done < 16:
            raise
        return kind(run, seed, workers.local(), "Ctrl-C")
