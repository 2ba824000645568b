"""Predictions against stored references and brute-force mixtures."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from mixtures import PRIORS, Mixtures, regression
from numpy.testing import assert_allclose

import gprior as gp
from gprior._inference.prediction import log_density

DATA, NEW = regression(), regression(n=3, seed=9).set_axis(list("abc"))
X, Y = DATA.drop(columns="y"), DATA["y"]
LINES = (Path(__file__).parent / "reference" / "small_exact.jsonl").read_text().splitlines()
CASES = [case for case in map(json.loads, LINES) if {"predictive_sd", "joint_inclusion"} & set(case["expected"])]


def summary(one):
    return [*one.moments(), one.quantile(0.025), one.quantile(0.975)]


@pytest.mark.parametrize("case", CASES, ids=lambda case: "-".join(map(str, case["options"].values())))
def test_references(case):
    data, expected = gp.datasets.uscrime(), case["expected"]
    fit = gp.bma(case["formula"], data, **case["options"])
    if "joint_inclusion" in expected:
        assert_allclose(fit.joint_inclusion(), expected["joint_inclusion"], atol=case["tolerance"])
    else:
        found = fit.predict_interval(data[:3], level=None)
        assert_allclose(found["mean"], expected["predictive_mean"], rtol=case["tolerance"])
        assert_allclose(found["sd"], expected["predictive_sd"], atol=case["tolerance"])


@pytest.mark.parametrize("prior", PRIORS)
def test_intervals_densities_and_scores(prior):
    fit, truth = gp.bma("y ~ .", DATA, prior=prior, model_prior="uniform"), Mixtures(X, Y, PRIORS[prior])
    for kind, noise in (("mean", 0), ("observation", 1)):
        rows = [truth.combination(x, np.ones(1), noise) for x in NEW[X.columns].to_numpy()]
        assert_allclose(fit.predict_interval(NEW, kind=kind), [summary(row) for row in rows], atol=2e-5)
    densities = [row.pdf(y) for row, y in zip(rows, NEW["y"], strict=True)]
    assert_allclose(fit.predict_density(NEW), densities, rtol=2e-5)
    assert fit.log_score(NEW, with_se=True) == pytest.approx((-np.log(densities).mean(), 0), abs=1e-5)
    (block,) = fit._design.rows(NEW, response=True)
    assert_allclose(log_density(fit._design, fit._posterior.sample, block), np.log(densities), atol=2e-5)


def test_single_models():
    fit = gp.bma("y ~ .", DATA)
    chosen = [("best", fit.top_models(1)["terms"][1]), ("median", fit.median_model()), ([], []), (["x3"], ["x3"])]
    for model, terms in chosen:
        truth = Mixtures(X, Y, PRIORS["hyper-g/n(3)"], models=[X.columns.get_indexer(terms)])
        one = truth.combination(NEW.iloc[0, :4].to_numpy(), np.ones(1), 1)
        assert_allclose(fit.predict_interval(NEW, model=model).loc["a"], summary(one), atol=2e-5)
        assert fit.log_score(NEW[:1], model) == pytest.approx(-np.log(one.pdf(NEW["y"]["a"])), abs=1e-5)
        assert fit.predict_draws(NEW, 20_000, model=model).loc["a"].std() == pytest.approx(one.moments()[1], 0.03)
    assert_allclose(fit.fitted() + fit.residuals(), Y)
    assert_allclose(fit.fitted("best"), fit.predict(DATA, "best"))


@pytest.mark.parametrize("absorb", [[], ["firm"], ["firm", "year"]])
def test_weights_kept_terms_and_absorbed_effects(absorb):
    data = DATA.assign(firm=np.arange(25) % 4, year=np.arange(25) // 9, w=np.linspace(0.5, 3, 25))
    options = {"keep": ["x0"], "weights": "w", "absorb": absorb or None}
    fit = gp.bma("y ~ x0 + x1 + x2 + x3", data, model_prior="uniform", **options)
    flat = pd.get_dummies(data[["x0", *absorb]], columns=absorb, drop_first=True, dtype=float).to_numpy()
    truth = Mixtures(X.iloc[:, 1:], Y, PRIORS["hyper-g/n(3)"], flat=flat, weights=data["w"])
    x, flat, rows = X.to_numpy()[:, 1:], np.column_stack([np.ones(25), flat]), [0, 4, 13]
    expected = [truth.combination(x[i], flat[i], 1 / data["w"][i]) for i in rows]
    assert_allclose(fit.predict_interval(data.loc[rows]), [summary(one) for one in expected], atol=2e-5)
    assert fit.predict_density(data[:1])[0] == pytest.approx(expected[0].pdf(Y[0]), 2e-5)
    unweighted = data.loc[rows].drop(columns="w")
    draws = fit.predict_draws(unweighted, 60_000, kind="mean").T
    assert_allclose(draws.std(), fit.predict_interval(unweighted, kind="mean")["sd"], rtol=0.02)
    # Rows share their errors in the intercept and the effects.
    for i in rows[1:]:
        gap = truth.combination(x[0] - x[i], flat[0] - flat[i])
        assert (draws[0] - draws[i]).std() == pytest.approx(gap.moments()[1], 0.02)
    with pytest.raises(gp.InputError, match="needs its weight"):
        fit.predict_interval(unweighted)
    with pytest.raises(gp.InputError, match="Row 0 has weight 0"):
        fit.log_score(data.assign(w=np.arange(25)))


def test_arrays_take_y_and_weights_beside_new_data():
    weights = np.linspace(1, 2, 25)
    framed = gp.bma("y ~ .", DATA.assign(w=weights), weights="w")
    arrays = gp.bma_xy(X.to_numpy(), Y.to_numpy(), weights=weights)
    score = arrays.log_score(NEW[X.columns].to_numpy(), y=NEW["y"].to_numpy(), weights=[1, 2, 3])
    assert score == pytest.approx(framed.log_score(NEW.assign(w=[1, 2, 3])))


@pytest.mark.parametrize("rows", [3, 30])
def test_a_quartic_in_years_keeps_its_digits(rows):
    random, year = np.random.default_rng(0), np.arange(1980.0, 2020)
    t = (year - 2000) / 10
    y = t + t**2 - t**3 + t**4 + 0.05 * random.normal(size=40)
    formula = "y ~ t + I(t**2) + I(t**3) + I(t**4)"
    raw, centred = pd.DataFrame({"t": year, "y": y}), pd.DataFrame({"t": t, "y": y})
    fit = gp.bma(formula, raw, prior=1e5)
    assert fit.pip.min() > 1 - 1e-9
    expected = gp.bma(formula, centred, prior=1e5).predict_interval(centred[:rows], kind="mean")
    assert_allclose(fit.predict_interval(raw[:rows], kind="mean"), expected, rtol=1e-4)


def test_thousands_of_columns_need_no_covariance():
    random = np.random.default_rng(0)
    x = random.normal(size=(40, 1600))
    y = 2 * x[:, 0] - 2 * x[:, 1] + random.normal(size=40)
    fit = gp.bma_xy(x, y, prior="ric", method=gp.Gibbs(iterations=100))
    draws = fit.predict_draws(x[:12], 4000).T
    found = fit.predict_interval(x[:12], level=0.8)
    assert_allclose(found["sd"], draws.std(), rtol=0.05)
    assert_allclose(found["upper"], draws.quantile(0.9), atol=0.12)
    assert fit.intervals().loc["x1", "upper"] < -1
    assert "covariance" not in vars(fit._posterior)


@pytest.mark.parametrize("kind", ["observation", "mean"])
def test_many_rows_use_fewer_components_and_state_the_error(kind, monkeypatch):
    fit, new = gp.bma("y ~ .", regression(n=40, p=11, seed=1)), regression(n=200, p=11, seed=2)
    few, score = fit.predict_interval(new, kind=kind), fit.log_score(new)
    monkeypatch.setattr("gprior._inference.predictive._WORK", 1)  # as for millions of rows
    many = fit.predict_interval(new, kind=kind, with_se=True)
    assert_allclose(many[["mean", "sd"]], few[["mean", "sd"]])
    errors, stated = (many - few)[["lower", "upper"]].to_numpy(), many[["lower_se", "upper_se"]].to_numpy()
    assert np.abs(errors.T / few["sd"].to_numpy()).max() < 0.05
    # The stated error ignores stratification, so it can be too high where a few models hold the mass.
    assert 0.25 < np.sqrt(np.mean((errors[stated > 0] / stated[stated > 0]) ** 2)) < 1.6
    thinned, error = fit.log_score(new, with_se=True)
    assert abs(thinned - score) < 3 * error < 0.03


def test_the_error_of_a_sampled_score():
    data, new = regression(n=40, p=10, seed=1), regression(n=20, p=10, seed=2)
    truth = gp.bma("y ~ .", data).log_score(new)
    fits = (gp.bma("y ~ .", data, method=gp.Gibbs(iterations=300), seed=seed) for seed in range(20))
    scores, errors = np.transpose([fit.log_score(new, with_se=True) for fit in fits])
    assert 0.6 < np.sqrt(np.mean(((scores - truth) / errors) ** 2)) < 1.5


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda fit: fit.predict(NEW.drop(columns="x1")), "lack the column 'x1'"),
        (lambda fit: fit.log_score(NEW.drop(columns="y")), "lack the column 'y'"),
        (lambda fit: fit.log_score(NEW[:0]), "no rows"),
        (lambda fit: fit.predict_interval(NEW, level=1), "level must be"),
        (lambda fit: fit.predict_interval(NEW, kind="means"), "Did you mean 'mean'"),
        (lambda fit: fit.predict(NEW, model=["x0", "x9"]), "Unknown term 'x9'"),
        (lambda fit: fit.predict(NEW, model="x0"), "a list of terms"),
        (lambda fit: fit.predict(NEW, model=["x0", "I(2 * x0)"]), "collinear"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(gp.InputError, match=message):
        call(gp.bma("y ~ x0 + x1 + I(2 * x0)", DATA))
