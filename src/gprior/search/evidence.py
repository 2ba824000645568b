"""The posterior's normalising constant, from chains.

The constant is one model's weight divided by its probability. That probability is often far too small to
count, so it is taken as a product: hold more and more terms at the model's values, and at each stage count
how often the next few agree with it too (after Chib 1995).
"""

from dataclasses import replace

import numpy as np

from gprior.search import convergence
from gprior.search.chains import Stepper, fresh_states
from gprior.search.models import Models, blocks, unpack
from gprior.search.running import Workers
from gprior.search.target import State, Step

_SHARE = 0.2  # of draws that should agree at each stage; near the best for a given effort
_MOST_DRAWS = 4096


def log_mass(
    stepper: Stepper,
    anchor: Models,
    pip: np.ndarray,
    starts: np.ndarray,
    iterations: int,
    seed: int,
    workers: Workers,
) -> tuple[float, float]:
    """The estimate and its standard error, from chains at `starts` that run `iterations` a stage."""
    random, wanted = np.random.default_rng([seed, 1]), anchor.included()[0]
    # The least certain terms go first, while every jump is still open.
    remaining = np.argsort(np.where(wanted, pip, 1 - pip), kind="stable")
    frozen = np.zeros(wanted.size, bool)
    total, variance = float(anchor.log_weight[0]), 0.0
    while remaining.size:
        stepper = replace(stepper, with_g=False, frozen=frozen.copy())
        draws = _run(stepper, fresh_states(starts, random), iterations, workers)
        flat = draws.reshape(-1, draws.shape[2])
        agreeing = np.concatenate([_agreeing(flat[rows], anchor, remaining) for rows in blocks(len(flat), wanted.size)])
        count = max(int(np.quantile(agreeing, 1 - _SHARE, method="lower")), 1)
        hits = (agreeing >= count).reshape(*draws.shape[:2], 1)
        if not hits.any():
            return np.nan, np.inf
        share, error, *_ = convergence.estimate(hits.astype(float))
        total, variance = total - np.log(share[0]), variance + (error[0] / share[0]) ** 2
        starts = random.choice(flat[hits.ravel()], len(starts))
        frozen[remaining[:count]], remaining = True, remaining[count:]
    return float(total), float(np.sqrt(variance))


def _agreeing(words: np.ndarray, anchor: Models, order: np.ndarray) -> np.ndarray:
    """For each model, how many terms in this order agree with the anchor before one does not."""
    differs = unpack(words ^ anchor.words, len(anchor.problem.space))[:, order]
    return np.where(differs.any(axis=1), differs.argmax(axis=1), order.size)


def _run(stepper: Stepper, states: list[State], iterations: int, workers: Workers) -> np.ndarray:
    thin, done, parts = -(-iterations // _MOST_DRAWS), 0, []
    while done < iterations:
        step = Step(min(iterations - done, stepper.stride), done, thin=thin)
        outcomes = stepper.step(states, step, workers)
        states, done = [outcome.state for outcome in outcomes], done + step.iterations
        parts.append([outcome.record.draws for outcome in outcomes])
    return np.concatenate(parts, axis=1)
