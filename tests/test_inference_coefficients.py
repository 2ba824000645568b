"""Coefficients, draws and hyperparameters against brute-force mixtures."""

import pickle

import brute
import numpy as np
import pandas as pd
import pytest
from mixtures import PRIORS, Mixtures, regression
from numpy.testing import assert_allclose
from scipy import special, stats

import gprior as gp

DATA = regression()
X, Y = DATA.drop(columns="y"), DATA["y"]


def fit_of(data=DATA, **options):
    return gp.bma("y ~ .", data, **{"model_prior": "uniform"} | options)


@pytest.mark.parametrize("prior", PRIORS)
def test_intervals_signs_and_densities(prior):
    fit, truth = fit_of(prior=prior), Mixtures(X, Y, PRIORS[prior]).coefficients()
    table = fit.intervals(0.9)
    assert_allclose(table[["lower", "upper"]], [[t.quantile(0.05), t.quantile(0.95)] for t in truth], atol=2e-5)
    assert_allclose(fit.coefficients()[["mean", "sd"]], [t.moments() for t in truth], atol=1e-5)
    assert not table.filter(like="_se").any(axis=None)
    for (name, pip), one in zip(fit.coefficients()["pip"].items(), truth, strict=True):
        # Under eb-local an included coefficient can be zero, and counts as half positive.
        moving = one.weights.sum() / pip
        assert table["prob_positive"][name] == pytest.approx(0.5 + moving * (one.positive() - 0.5), abs=2e-5)
        points = [-0.5, 0.2, 0.9]
        assert_allclose(fit.density(name, points), [one.pdf(x) / pip for x in points], atol=1e-4)


def test_many_models_and_few_rows():
    data = regression(n=10, p=6, seed=3)
    truth = Mixtures(data.iloc[:, :-1], data["y"], brute.hyper_g(3)).coefficients()[:3]
    table = fit_of(data, prior="hyper-g").intervals()[:3]
    assert_allclose(table[["lower", "upper"]], [[t.quantile(0.025), t.quantile(0.975)] for t in truth], atol=1e-4)


def test_flat_kept_weighted_and_constant_columns():
    weights = np.linspace(0.5, 4, 25)
    fit = fit_of(DATA.assign(w=weights, still=2.0), keep=["x0"], weights="w")
    truth = Mixtures(X.iloc[:, 1:], Y, PRIORS["hyper-g/n(3)"], flat=X["x0"], weights=weights)
    found = fit.coefficients().join(fit.intervals())
    expected = [[*t.moments(), t.quantile(0.025), t.quantile(0.975)] for t in truth.coefficients()]
    assert_allclose(found[["mean", "sd", "lower", "upper"]][:5], expected, atol=2e-5)
    assert not found.loc["still", ["pip", "mean", "sd", "lower", "upper"]].any()
    for v in np.random.default_rng(0).normal(size=(3, 6)):
        assert v @ fit.covariance() @ v == pytest.approx(truth.combination(v[2:5], v[:2]).moments()[1] ** 2, 1e-5)
    assert_allclose(fit.draws(100_000).coefficients.cov(), fit.covariance(), rtol=0.03, atol=1e-3)


def test_conditional_and_standardized_moments():
    fit, one = fit_of(), Mixtures(X, Y, PRIORS["hyper-g/n(3)"]).coefficients()[3]
    one.weights /= one.weights.sum()
    assert_allclose(fit.coefficients(conditional=True).loc["x2", ["mean", "sd"]], one.moments(), atol=1e-6)
    scaled = fit_of((DATA - DATA.mean()) / DATA.std())
    assert_allclose(fit.coefficients(standardized=True), scaled.coefficients(), atol=1e-9)


def test_a_criterion_on_one_model_gives_the_t_interval():
    fit = fit_of(prior="bic", keep=list(X), keep_prior="g")
    ols = fit.ols()
    assert_allclose(fit.coefficients()["mean"], ols.params)
    # The posterior has nu degrees of freedom where least squares has nu - k.
    half = stats.t(24).ppf(0.975) * ols.bse * np.sqrt(20 / 24)
    assert_allclose(fit.intervals()["upper"], ols.params + half, atol=1e-5)
    assert fit.hyperparameters().loc["log_g"].isna().all()
    assert fit.hyperparameters().loc["shrinkage", "median"] == 1


@pytest.mark.parametrize("method", ["gibbs", "bas"])
def test_stated_errors_are_the_real_ones(method):
    data = regression(n=40, p=10, seed=1, slopes=(0.6, -0.4, 0.3))
    columns = ["lower", "upper", "prob_positive"]
    settings = gp.Gibbs(iterations=400) if method == "gibbs" else gp.BAS(iterations=400, models=64)
    truth, ratios = fit_of(data).intervals(), []
    for seed in range(8):
        table = fit_of(data, method=settings, seed=seed).intervals()
        errors = table[[f"{name}_se" for name in columns]].to_numpy()
        ratios += list((table - truth)[columns].to_numpy()[errors > 0] / errors[errors > 0])
    assert 0.6 < np.sqrt(np.mean(np.square(ratios))) < 1.4


def test_columns_that_no_draw_holds_still_get_a_sign_and_a_density():
    data = regression(n=60, p=10, seed=2, slopes=(2, -2))
    options = {"model_prior": "bernoulli(0.0002)", "prior": "uip"}
    exact, sampled = fit_of(data, **options), fit_of(data, method=gp.Gibbs(iterations=200), **options)
    assert exact.pip.iloc[2:].max() < 1e-3
    assert_allclose(sampled.intervals()["prob_positive"], exact.intervals()["prob_positive"], atol=2e-3)
    curve = exact.density("x5")
    assert_allclose(sampled.density("x5", curve.index), curve, atol=0.01)
    assert np.trapezoid(curve, curve.index) == pytest.approx(1, abs=1e-3)


def test_calibration_with_data_from_the_prior():
    random, n, g, runs = np.random.default_rng(5), 20, 8.0, 250
    x = random.normal(size=(n + 1, 3)) + 0.5 * random.normal(size=(n + 1, 1))
    x -= x[:n].mean(axis=0)
    records = []
    for _ in range(runs):
        included, slopes = random.random(3) < 0.5, np.zeros(3)
        triangle = np.linalg.qr(x[:n, included], mode="r")
        slopes[included] = np.sqrt(g) * np.linalg.solve(triangle, random.normal(size=included.sum()))
        y = 1 + x @ slopes + random.normal(size=n + 1)
        fit = gp.bma_xy(x[:n], y[:n], prior=g, model_prior="uniform")
        ends, new = fit.intervals(0.6), fit.predict_interval(x[n:], 0.6).iloc[0]
        low, high, true = ends["lower"].to_numpy(), ends["upper"].to_numpy(), np.append(1, slopes)
        # An end that falls on the mass at zero is passed less often than the level says.
        misses = np.append((true < low)[low != 0], (true > high)[high != 0])
        records.append((fit.pip.to_numpy(), included, misses, new["lower"] < y[n] < new["upper"]))
    pips, included, misses, covered = (np.hstack(part) for part in zip(*records, strict=True))
    assert misses.mean() == pytest.approx(0.2, abs=0.03)
    assert covered.mean() == pytest.approx(0.6, abs=0.08)
    for band in (pips < 0.33, (pips >= 0.33) & (pips < 0.8), pips >= 0.8):
        assert included[band].mean() == pytest.approx(pips[band].mean(), abs=1.3 / np.sqrt(band.sum()))


@pytest.mark.parametrize("prior", ["hyper-g(3)", "zellner-siow"])
def test_hyperparameters_and_their_draws(prior):
    fit, truth = fit_of(prior=prior), Mixtures(X, Y, PRIORS[prior])
    table, levels = fit.hyperparameters(0.8), [0.5, 0.1, 0.9]
    grid, place = np.unique(np.log(truth.g).round(6), return_inverse=True)
    log_g = np.interp(levels, np.cumsum(np.bincount(place, truth.weights)), grid + 0.05)
    assert_allclose(table.iloc[0, :4], [*log_g, truth.weights @ np.log(truth.g)], atol=3e-3)
    assert_allclose(table.iloc[1, :4], [*special.expit(log_g), truth.weights @ (1 - 1 / (1 + truth.g))], atol=3e-4)
    variance = stats.invgamma(12, scale=truth.residual / 2)
    assert_allclose([truth.weights @ variance.cdf(x**2) for x in table.iloc[2, :3]], levels, atol=1e-5)
    draws = fit.draws(60_000, seed=1)
    assert_allclose(np.quantile(draws.log_g, levels), log_g, atol=0.04)
    assert_allclose([*np.quantile(draws.sigma, levels), draws.sigma.mean()], table.iloc[2, :4], atol=5e-3)
    assert_allclose(draws.model.mean(), fit.pip, atol=0.01)
    assert ((draws.coefficients.iloc[:, 1:] != 0).to_numpy() == draws.model.to_numpy()).all()


def test_the_null_model_keeps_the_prior_on_g_however_far_its_tail():
    fit = fit_of(regression(n=50, p=41), prior="hyper-g-ric", max_size=0)
    # 1 / (1 + g) is Beta(1 / p^2, 1).
    expected = -(41**2) * np.log([0.5, 0.975, 0.025])
    assert_allclose(fit.hyperparameters().iloc[0, :3], expected, rtol=2e-3)


def test_the_inclusion_rate():
    fit = fit_of(model_prior="beta-binomial(1)")
    rate, sizes = fit.hyperparameters().loc["inclusion_rate"], np.arange(5)
    given = stats.beta(1 + sizes, 3 + 4 - sizes)
    assert_allclose([fit.size_distribution @ given.cdf(x) for x in rate[:3]], [0.5, 0.025, 0.975], atol=1e-8)
    assert rate["mean"] == pytest.approx(fit.size_distribution @ given.mean())
    assert fit_of(model_prior="bernoulli(0.3)").hyperparameters().loc["inclusion_rate", "upper"] == 0.3


@pytest.mark.parametrize(("method", "chains"), [("exact", 1), ("gibbs", 4)])
def test_arviz_reads_the_draws(method, chains):
    from arviz_stats.base import array_stats

    fit = fit_of(method=method, tolerance=0.01)
    tree = fit.draws(4000).to_arviz()
    assert tree.posterior["coefficients"].shape == (chains, 4000 // chains, 5)
    drawn = tree.posterior["coefficients"]
    assert_allclose(drawn.mean(("chain", "draw")).to_series(), fit.coefficients()["mean"], atol=0.04)
    sizes = array_stats.ess(drawn.sel(column="x1").to_numpy(), chain_axis=0, draw_axis=1)
    assert sizes > (3000 if method == "exact" else 1000)


@pytest.mark.parametrize("method", ["exact", "gibbs"])
def test_a_fit_pickles(method):
    fit = fit_of(method=method, tolerance=0.01)
    before = fit.intervals()
    copy = pickle.loads(pickle.dumps(fit))
    pd.testing.assert_frame_equal(copy.intervals(), before)
    assert repr(copy) == f"<Fit of 'y': 25 rows, 4 terms, {method}>"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda fit: fit.intervals(95), "level must be a number between 0 and 1"),
        (lambda fit: fit.hyperparameters(0), "level must be"),
        (lambda fit: fit.density("x00"), "Did you mean 'x0'"),
        (lambda fit: fit.density("still"), "zero in every model"),
        (lambda fit: fit.density("x0", ["a"]), "finite numbers"),
        (lambda fit: fit.draws(0), "count must be"),
        (lambda fit: fit.draws(10**9), "Ask for fewer"),
        (lambda fit: fit.draws(seed=-1), "seed must be"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(gp.InputError, match=message):
        call(fit_of(DATA.assign(still=1.0)))
