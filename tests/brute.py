"""The posterior by brute force, straight from the definitions: one least-squares fit a model, SciPy over g."""

from itertools import combinations
from types import SimpleNamespace

import numpy as np
from scipy import integrate, special


def hyper_g(a=3.0, scale=1.0):
    """The density of t = log g when g / (scale + g) is Beta(1, a/2 - 1)."""
    return lambda t: (a / 2 - 1) * np.exp(t - np.log(scale) - a / 2 * np.logaddexp(0, t - np.log(scale)))


def over_g(prior, nu, k, r):
    """log BF, E[s] and E[s^2]. `prior` is a fixed g or a density of log g."""

    def log_bf(t):
        return (nu - k) / 2 * np.logaddexp(0, t) - nu / 2 * np.logaddexp(0, t + np.log(r))

    if not callable(prior):
        return log_bf(np.log(prior)), prior / (1 + prior), (prior / (1 + prior)) ** 2
    t = np.linspace(-45, 90, 2701)
    peak = log_bf(t).max()
    mass = [integrate.trapezoid(np.exp(log_bf(t) - peak) * prior(t) * special.expit(t) ** j, t) for j in range(3)]
    return (peak + np.log(mass[0])) * (k > 0), mass[1] / mass[0], mass[2] / mass[0]


def posterior(
    X, y, prior, model_prior=None, *, terms=None, flat=None, forced=(), weights=None, parents=None, weak=False,
    exclusive=(), max_size=None, dilution=0.0,
):  # fmt: skip
    """`terms` lists each candidate's columns of X. `model_prior(model, eligible)` gives an unnormalised weight."""
    X, y, parents = np.asarray(X, float), np.asarray(y, float), parents or {}
    n, p = X.shape
    terms = terms or [[j] for j in range(p) if j not in forced]
    root = np.sqrt(np.ones(n) if weights is None else np.asarray(weights, float))[:, None]
    base = root * (np.ones((n, 1)) if flat is None else np.column_stack([np.ones(n), flat]))
    both = root * np.column_stack([y, X])
    both = both - base @ np.linalg.lstsq(base, both, rcond=None)[0]
    y, X, nu = both[:, 0], both[:, 1:], n - np.linalg.matrix_rank(base)
    unit = X / np.linalg.norm(X, axis=0)
    rows = []
    for size in range(min(len(terms), len(terms) if max_size is None else max_size) + 1):
        for model in combinations(range(len(terms)), size):
            test = any if weak else all
            eligible = [t for t in range(len(terms)) if t not in parents or test(q in model for q in parents[t])]
            columns = [*forced, *(j for t in model for j in terms[t])]
            k = len(columns)
            if set(model) - set(eligible) or any(len(set(model) & set(s)) > 1 for s in exclusive) or k >= nu:
                continue
            if k and np.linalg.svd(unit[:, columns], compute_uv=False)[-1] < 1e-11:
                continue
            weight = model_prior(model, eligible) if model_prior else 1.0
            if dilution and k:
                blocks = [np.linalg.qr(unit[:, own])[0] for own in [*([j] for j in forced), *(terms[t] for t in model)]]
                weight *= np.linalg.det(np.hstack(blocks).T @ np.hstack(blocks)) ** dilution
            q, triangle = np.linalg.qr(X[:, columns])
            inverse = np.linalg.inv(triangle)
            slopes, r = inverse @ (q.T @ y), np.sum((y - q @ (q.T @ y)) ** 2) / (y @ y)
            log_bf, s, s2 = over_g(prior, nu, k, r)
            mean, second = np.zeros(p), np.zeros((p, p))
            mean[columns] = s * slopes
            scale = (y @ y) * (s - s2 * (1 - r)) / (nu - 2)
            second[np.ix_(columns, columns)] = scale * inverse @ inverse.T + s2 * np.outer(slopes, slopes)
            rows.append((model, weight, log_bf, mean, second, r))
    models, before, log_bf, means, seconds, r = zip(*rows, strict=True)
    before = np.array(before) / sum(before)
    log_evidence = special.logsumexp(log_bf, b=before)
    prob = before * np.exp(np.array(log_bf) - log_evidence)
    included = np.array([[t in model for t in range(len(terms))] for model in models], float)
    mean = prob @ np.array(means)
    return SimpleNamespace(
        models=models, prob=prob, log_bf=np.array(log_bf), r=np.array(r), log_evidence=log_evidence,
        pip=prob @ included, prior_pip=before @ included, joint=(included.T * prob) @ included,
        sizes=np.bincount(included.sum(axis=1).astype(int), prob), mean=mean,
        covariance=np.tensordot(prob, np.array(seconds), 1) - np.outer(mean, mean),
    )  # fmt: skip


def beta_binomial(a=1.0, b=1.0):
    return lambda model, eligible: np.exp(special.betaln(a + len(model), b + len(eligible) - len(model)))


def bernoulli(chances):
    return lambda model, eligible: np.prod([chances[t] if t in model else 1 - chances[t] for t in eligible])
