"""Posterior distributions by brute force: every model on the raw columns, and a fine grid of log g."""

from itertools import combinations

import brute
import numpy as np
import pandas as pd
from scipy import optimize, special, stats


def regression(n=25, p=4, seed=0, slopes=(0.8, -0.4)):
    random = np.random.default_rng(seed)
    X = random.normal(size=(n, p)) + 0.6 * random.normal(size=(n, 1)) + np.arange(p)
    y = 3 + X[:, : len(slopes)] @ slopes + random.normal(size=n)
    return pd.DataFrame(X, columns=[f"x{j}" for j in range(p)]).assign(y=y)


class TMixture:
    """With a mass at zero where the scale is zero."""

    def __init__(self, weights, centres, scales, nu):
        moving = scales > 0
        self.at_zero, self.weights = weights[~moving].sum(), weights[moving]
        self.parts = stats.t(nu, centres[moving], scales[moving])

    def cdf(self, x):
        return self.weights @ self.parts.cdf(x) + self.at_zero * (x >= 0)

    def pdf(self, x):
        return self.weights @ self.parts.pdf(x)

    def quantile(self, probability):
        return optimize.brentq(lambda x: self.cdf(x) - probability, -200, 200, xtol=1e-9)

    def positive(self):
        return self.weights @ self.parts.sf(0) / self.weights.sum()

    def moments(self):
        mean = self.weights @ self.parts.mean()
        return mean, np.sqrt(self.weights @ (self.parts.var() + self.parts.mean() ** 2) - mean**2)


class Mixtures:
    """Under a uniform prior on models. `prior` is a fixed g, "eb-local" or a density of log g."""

    def __init__(self, X, y, prior, flat=None, weights=None, models=None):
        X, y = np.asarray(X, float), np.asarray(y, float)
        n, self.p = X.shape
        root = np.sqrt(np.ones(n) if weights is None else np.asarray(weights))[:, None]
        base = root * (np.ones((n, 1)) if flat is None else np.column_stack([np.ones(n), flat]))
        both = root * np.column_stack([y, X])
        self.on_flat, self.flat_inverse = np.linalg.pinv(base) @ both, np.linalg.pinv(base.T @ base)
        y, X = np.split(both - base @ self.on_flat, [1], axis=1)
        y, self.nu = y[:, 0], n - np.linalg.matrix_rank(base)
        every = (m for k in range(self.p + 1) for m in combinations(range(self.p), k))
        self.fits, rows = [], []
        for number, model in enumerate(map(list, models or every)):
            k, inverse = len(model), np.linalg.inv(X[:, model].T @ X[:, model])
            slopes = inverse @ X[:, model].T @ y
            r = np.sum((y - X[:, model] @ slopes) ** 2) / (y @ y)
            if callable(prior):
                t = np.arange(-25, 40, 0.1)
                g, log_prior = np.exp(t), np.log(0.1 * prior(t))
            else:
                local = max((1 - r) / max(k, 1) / (r / (self.nu - k)) - 1, 0)
                g, log_prior = np.array([local if prior == "eb-local" else prior]), 0
            log_weight = log_prior + (self.nu - k) / 2 * np.log1p(g) - self.nu / 2 * np.log1p(g * r)
            residual = y @ y * (1 + g * r) / (1 + g)
            rows.append(np.column_stack(np.broadcast_arrays(number, log_weight, g, residual)))
            self.fits.append((model, slopes, inverse))
        rows = np.concatenate(rows)
        number, log_weight, self.g, self.residual = rows[rows[:, 1] > rows[:, 1].max() - 20].T
        self.number, self.weights = number.astype(int), special.softmax(log_weight)

    def combination(self, x, flat, noise=0.0):
        """Of x'b + flat'a, plus an error of variance noise sigma^2."""
        z, s = x - flat @ self.on_flat[:, 1:], self.g / (1 + self.g)
        fitted, leverage = np.array([(z[m] @ b, z[m] @ v @ z[m]) for m, b, v in self.fits])[self.number].T
        variance = self.residual / self.nu * (s * leverage + flat @ self.flat_inverse @ flat + noise)
        return TMixture(self.weights, flat @ self.on_flat[:, 0] + s * fitted, np.sqrt(variance), self.nu)

    def coefficients(self):
        """The flat ones, then the others."""
        held = len(self.on_flat)
        return [self.combination(unit[held:], unit[:held]) for unit in np.eye(held + self.p)]


PRIORS = {
    "uip": 25.0,
    "eb-local": "eb-local",
    "hyper-g(3)": brute.hyper_g(3),
    "hyper-g/n(3)": brute.hyper_g(3, 25),
    "zellner-siow": lambda t: np.maximum(stats.invgamma(0.5, scale=12.5).pdf(np.exp(t)) * np.exp(t), 1e-300),
}
