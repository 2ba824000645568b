"""Monte Carlo errors and agreement between chains. Series are arrays by chain, draw and quantity."""

from typing import NamedTuple

import numpy as np

_FOLDS = 4
_POINTS = 128  # a chain, for autocorrelations
_BATCHES_A_CONTROL, _MOST_CONTROLS = 16, 256
# Real controls are nearly uncorrelated, and gain at most a few times. More than that is not believed.
_RIDGE, _MOST_GAIN = 0.05, 2.0


def _halves(series: np.ndarray) -> np.ndarray:
    half = series.shape[1] // 2
    return np.concatenate([series[:, :half], series[:, series.shape[1] - half :]])


def _variances(halves: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The variance within chains, and the estimate of the whole that also counts their differences."""
    length = halves.shape[1]
    within = halves.var(axis=1, ddof=1).mean(axis=0)
    return within, within * (length - 1) / length + halves.mean(axis=1).var(axis=0, ddof=1)


def split_rhat(series: np.ndarray) -> np.ndarray:
    """Split R-hat (Gelman et al. 2013). It is 1 for a quantity that never moves."""
    within, whole = _variances(_halves(series))
    return np.where(whole > 1e-28, np.sqrt(whole / np.maximum(within, 1e-300)), 1.0)


def effective_size(series: np.ndarray) -> np.ndarray:
    """Effective draws for the mean, by Geyer's initial monotone sequence on split chains (Vehtari et al. 2021)."""
    halves = _halves(series)
    chains, length, _ = halves.shape
    within, whole = _variances(halves)
    power = np.abs(np.fft.rfft(halves - halves.mean(axis=1, keepdims=True), 2 * length, axis=1)) ** 2
    covariance = np.fft.irfft(power.mean(axis=0), axis=0)[:length] / length
    moving = whole > 1e-280
    correlation = np.where(moving, 1 - (within - covariance) / np.where(moving, whole, 1), 0)
    correlation[0] = 1
    last = max((length - 1) // 2 - 1, 0)
    even = correlation[0 : 2 * last + 2 : 2]
    pairs = even + correlation[1 : 2 * last + 2 : 2]
    count = np.minimum(np.logical_and.accumulate(pairs > 0, axis=0).sum(axis=0), last)
    summed = (np.minimum.accumulate(pairs, axis=0) * (np.arange(last + 1)[:, None] < count)).sum(axis=0)
    time = 2 * summed - 1 + np.maximum(np.take_along_axis(even, count[None], axis=0)[0], 0)
    return chains * length / np.where(moving, np.maximum(time, 1 / np.log10(chains * length)), 1)


def coarsen(series: np.ndarray, most: int) -> np.ndarray:
    """Means of neighbouring draws, at most `most` a chain. A remainder is left off the start."""
    chains, length, count = series.shape
    group = -(-length // most)
    return series[:, length % group :].reshape(chains, length // group, group, count).mean(axis=2)


class Estimate(NamedTuple):
    mean: np.ndarray
    error: np.ndarray
    rhat: np.ndarray
    spread: np.ndarray  # between the highest and lowest chain's mean


def estimate(series: np.ndarray) -> Estimate:
    mean, spread = series.mean(axis=(0, 1)), np.ptp(series.mean(axis=1), axis=0)
    if series.shape[1] < 8:
        return Estimate(mean, np.full_like(mean, np.inf), np.full_like(mean, np.inf), spread)
    coarse = coarsen(series, _POINTS)
    # Batch means are never negatively correlated to speak of, so apparent gains over independence are noise.
    size = np.minimum(effective_size(coarse), 1.1 * coarse.shape[0] * coarse.shape[1])
    return Estimate(mean, coarse.std(axis=(0, 1), ddof=1) / np.sqrt(size), split_rhat(coarse), spread)


def controlled(series: np.ndarray, controls: np.ndarray) -> Estimate:
    """The estimate after regressing out quantities known to have mean zero (Dellaportas & Kontoyiannis 2012).

    Each quarter of the run is adjusted with slopes fitted to the other three, so that overfitting can add
    noise, which the errors then show, but no bias. R-hat is that of the series as sampled.
    """
    plain = estimate(series)
    chains, length, count = series.shape
    # A control whose mean is zero only thanks to events that the run has not seen would mislead.
    squares = controls**2
    summed = squares.sum(axis=(0, 1))
    steady = (summed > 8 * squares.max(axis=(0, 1), initial=0)) & (controls.sum(axis=(0, 1)) ** 2 < 16 * summed)
    room = min(steady.sum(), chains * length // _BATCHES_A_CONTROL, _MOST_CONTROLS)
    chosen = np.argsort(np.where(steady, -plain.error, 1), kind="stable")[:room]
    if not chosen.size or length < 16:
        return plain
    # The slopes need batches longer than the chain's memory, and enough of them.
    most = max(2 * _BATCHES_A_CONTROL * chosen.size // chains, _POINTS)
    series = coarsen(series, most)
    x = coarsen(controls[:, :, chosen], most).reshape(-1, chosen.size)
    x = x / np.sqrt((x**2).mean(axis=0) + 1e-300)
    y = series.reshape(-1, count).copy()
    folds = np.array_split(np.arange(len(x)), _FOLDS)
    centred = x - x.mean(axis=0), y - y.mean(axis=0)
    parts = [[np.einsum("ia,ib->ab", centred[0][rows], side[rows]) for side in centred] for rows in folds]
    for held, rows in enumerate(folds):
        gram, cross = (sum(part[side] for i, part in enumerate(parts) if i != held) for side in range(2))
        slopes = np.einsum("ab,bc->ac", _inverse(gram + _RIDGE * len(x) * np.eye(chosen.size)), cross)
        y[rows] -= np.einsum("ia,ab->ib", x[rows], slopes)
    adjusted = estimate(y.reshape(series.shape))
    # Going only part of the way keeps the stated error true where the gain is capped.
    before, after = plain.error**2, adjusted.error**2
    left = np.sqrt(np.clip((before / _MOST_GAIN**2 - after) / np.maximum(before - after, 1e-300), 0, 1))
    left = np.where(after < 0.9 * before, left, 1.0)
    error = np.where(left < 1, np.sqrt(after + left**2 * np.maximum(before - after, 0)), plain.error)
    return plain._replace(mean=left * plain.mean + (1 - left) * adjusted.mean, error=error)


def _inverse(matrix: np.ndarray) -> np.ndarray:
    """Of a positive definite matrix, by sweeping. LAPACK's digits would depend on its number of threads."""
    swept = matrix.copy()
    for j in range(len(swept)):
        row, pivot = swept[j].copy(), swept[j, j]
        swept -= np.outer(row, row / pivot)
        swept[j] = swept[:, j] = row / pivot
        swept[j, j] = -1 / pivot
    return -swept
