"""Global empirical Bayes: the one g that maximises the evidence."""

from collections.abc import Callable

import numpy as np

from gprior.priors import Fixed, HyperG
from gprior.search import scoring
from gprior.search.posterior import Posterior
from gprior.search.problem import Problem

SMALLEST_G = 1e-6  # stands for zero, where the data prefer no effect at all
_STEP = 0.01


def best_g(problem: Problem, search: Callable[[Problem], Posterior]) -> float:
    """A fit under a broad mixture gives the evidence at every g by reweighting. Exact fits then polish the peak."""
    pilot = search(problem.under(HyperG(2.2)))
    sample = pilot.sample
    log_shares = np.log(np.maximum(sample.weights, 1e-300)) - sample.log_bf

    def reweighted(log_g: float) -> float:
        log_bf = scoring.evaluate(Fixed(np.exp(log_g)), problem.setting, sample.k, sample.r)[0]
        return float(np.logaddexp.reduce(log_shares + log_bf))

    low, high = np.log(SMALLEST_G), np.log(problem.setting.nu / sample.r.min())
    for points in (33, 9, 9, 9, 9, 9):
        grid = np.linspace(low, high, points)
        top = int(np.argmax([reweighted(log_g) for log_g in grid]))
        low, peak, high = grid[max(top - 1, 0)], grid[top], grid[min(top + 1, points - 1)]
    for _ in range(8 if pilot.is_exact and peak > np.log(SMALLEST_G) + 1 else 0):
        left, middle, right = (search(problem.under(Fixed(np.exp(peak + i * _STEP)))).log_mass[0] for i in (-1, 0, 1))
        curvature = 2 * middle - left - right
        move = np.clip(_STEP * (right - left) / 2 / curvature, -1, 1) if curvature > 0 else np.sign(right - left)
        peak = max(peak + move, np.log(SMALLEST_G))
        if abs(move) < _STEP:
            break
    return float(np.exp(peak))
