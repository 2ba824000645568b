"""The samplers' stated errors must be true, and their stopping honest."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from arviz_stats.base import array_stats

import gprior as gp
from gprior.search import chains, convergence

LARGE = json.loads((Path(__file__).parent / "reference" / "large_exact.json").read_text())
GROWTH = gp.datasets.growth()
SLOW_MC3 = pytest.param("mc3", marks=pytest.mark.slow)


def hard_problem(name):
    random, n = np.random.default_rng(5), 60
    X, noise, options = random.normal(size=(n, 18)), random.normal(size=n), {}
    if name == "near-duplicates":
        X[:, 1], X[:, 3] = X[:, 0] + 1e-4 * X[:, 1], X[:, 2] + 0.02 * X[:, 3]
        y = 2 * X[:, 0] + X[:, 2] + noise
    elif name == "pair":
        X[:, 1] = X[:, 0] + 0.01 * X[:, 1]
        y, options = 48 * (X[:, 1] - X[:, 0]) + noise, {"prior": 1e4, "model_prior": "bernoulli(0.1)"}
    elif name == "two modes":
        # Two disjoint sets of four columns have nearly the same sum, and no mixture of them does.
        X[:, 7] = X[:, :4].sum(axis=1) - X[:, 4:7].sum(axis=1) + 0.01 * X[:, 7]
        y, options = X[:, :4].sum(axis=1) + 0.1 * noise, {"prior": 1e6, "model_prior": "bernoulli(0.1)"}
    else:
        y, options = noise, {"prior": "hyper-g-ric"}
    return X, y, options


def assert_honest(fits, pip, log_evidence):
    middling = (pip > 0.01) & (pip < 0.99)
    assert middling.sum() >= 2 and all(fit.converged for fit in fits)
    scores = np.array([((fit.pip - pip) / fit.pip_se)[middling] for fit in fits])
    assert 0.7 < np.sqrt(np.mean(scores**2)) < 1.3
    scores = np.array([(fit.log_evidence - log_evidence) / fit.log_evidence_se for fit in fits[:12]])
    assert 0.4 < np.sqrt(np.mean(scores**2)) < 1.8


@pytest.mark.parametrize("method", ["gibbs", SLOW_MC3, gp.BAS(models=30)], ids=["gibbs", "mc3", "bas"])
@pytest.mark.parametrize("name", ["near-duplicates", "pair", "two modes", "noise"])
def test_errors_are_honest_on_hard_problems(name, method):
    X, y, options = hard_problem(name)
    if name == "noise":
        X[:, 0] += 0.6 * y
    exact = gp.bma_xy(X, y, **options)
    fits = [gp.bma_xy(X, y, method=method, tolerance=0.01, seed=seed, **options) for seed in range(40)]
    assert_honest(fits, exact.pip, exact.log_evidence)


@pytest.mark.parametrize("method", ["gibbs", "mc3", "bas"])
def test_pure_noise_under_the_fattest_tail(method):
    X, y, options = hard_problem("noise")
    exact, fit = gp.bma_xy(X, y, **options), gp.bma_xy(X, y, method=method, **options)
    assert fit.converged and ((fit.pip - exact.pip).abs() < 4 * fit.pip_se).all()


@pytest.mark.parametrize("method", ["gibbs", "mc3", gp.BAS(models=4000)], ids=["gibbs", "mc3", "bas"])
@pytest.mark.parametrize("case", LARGE, ids=["ozone", "growth"])
def test_errors_are_honest_on_real_data(case, method, request):
    data = (
        GROWTH if case["data"] == "fls.csv" else pd.read_csv(request.getfixturevalue("shared") / "data" / case["data"])
    )
    fits = [gp.bma("y ~ .", data, method=method, tolerance=0.01, seed=seed, **case["options"]) for seed in range(16)]
    assert_honest(fits, pd.Series(case["pip"]), case["log_evidence"])


def test_adaptive_sampling_accounts_for_the_mass_it_has_not_seen():
    fit, truth = gp.bma("y ~ .", GROWTH, method=gp.BAS(models=2000), **LARGE[1]["options"]), pd.Series(LARGE[1]["pip"])
    seen = fit._posterior.seen
    assert len(seen.distinct) == len(seen) >= 2000
    assert np.abs(seen.pip() - truth).max() > 0.05
    assert (fit.pip - truth).abs().max() < 0.008


@pytest.mark.parametrize(
    "prior", ["robust", "intrinsic", "maruyama-george", "bottolo-richardson", "benchmark", "eb-local", "bic"]
)
def test_mc3_serves_every_kind_of_prior(prior):
    data = gp.datasets.uscrime()[["y", "M", "So", "LF", "U1", "U2", "Time", "Pop", "NW"]]
    exact, fit = gp.bma("y ~ .", data, prior=prior), gp.bma("y ~ .", data, prior=prior, method="mc3", tolerance=0.003)
    assert ((fit.pip - exact.pip).abs() < 4.5 * fit.pip_se).all()


def test_mc3_reports_acceptance_and_models_visited():
    fit = gp.bma("y ~ M + Ed + U1 + Time + LF", gp.datasets.uscrime(), method="mc3")
    assert fit.diagnostics().models_visited == 32
    tried, accepted = fit._posterior.run.history.moves[-1]
    assert 0.3 < accepted / tried < 0.6


def test_sampled_moments_match_exact_ones():
    crime = gp.datasets.uscrime()
    exact, fit = gp.bma("y ~ .", crime), gp.bma("y ~ .", crime, method="gibbs", tolerance=0.0005)
    sd = exact.coefficients().sd
    assert ((fit.coefficients() - exact.coefficients())[["mean", "sd"]].abs().max(axis=1) < 0.01 * sd).all()
    np.testing.assert_allclose(fit.covariance() / np.outer(sd, sd), exact.covariance() / np.outer(sd, sd), atol=0.02)
    np.testing.assert_allclose(fit.size_distribution, exact.size_distribution, atol=0.005)
    assert list(fit.top_models(5).terms) == list(exact.top_models(5).terms)


def estimates_and_errors(fit, new):
    """Each kind of sampled summary, as its values and their stated errors."""
    frames = {
        "coefficients": fit.coefficients(with_se=True),
        "given inclusion": fit.coefficients(conditional=True, standardized=True, with_se=True),
        "few rows": fit.predict_interval(new[:5], level=None, with_se=True),
        "many rows": fit.predict_interval(new, level=None, kind="mean", with_se=True),
    }
    found = {(name, part): (f[part], f[f"{part}_se"]) for name, f in frames.items() for part in ("mean", "sd")}
    terms = ["Po1", "Po2", "U1", "GDP", "Pop"]
    return found | {
        "sizes": (fit.size_distribution[5:13], fit.size_distribution_se[5:13]),
        "joint": fit.joint_inclusion(terms, with_se=True),
        "conditional": fit.conditional_inclusion(terms, with_se=True),
        "jointness": fit.jointness("ley-steel", terms, with_se=True),
    }


def test_the_errors_of_other_summaries_are_honest():
    crime = gp.datasets.uscrime()
    new = pd.concat([crime] * 100)
    truth = estimates_and_errors(gp.bma("y ~ .", crime, keep="Pop"), new)
    fits = [gp.bma("y ~ .", crime, keep="Pop", method="gibbs", tolerance=0.01, seed=seed) for seed in range(20)]
    runs = [estimates_and_errors(fit, new) for fit in fits]
    for name, (exact, no_error) in truth.items():
        gaps, errors = np.array([(run[name][0] - exact, run[name][1]) for run in runs]).swapaxes(0, 1)
        moving = errors > 1e-12
        assert np.nanmax(no_error) == 0 and np.nanmax(np.abs(gaps[~moving]), initial=0) < 1e-9, name
        # Many rows get a rough error, which treats every quantity as mixing as slowly as the size.
        least = 0.4 if "many rows" in name else 0.7
        assert least < np.sqrt(np.mean((gaps[moving] / errors[moving]) ** 2)) < 1.3, name


def test_eb_global_when_sampled():
    crime = gp.datasets.uscrime()
    exact, fit = (gp.bma("y ~ .", crime, prior="eb-global", method=method) for method in ("exact", "gibbs"))
    assert fit.g == pytest.approx(exact.g, rel=0.02)
    for g in (exact.g * 0.999, exact.g * 1.001):
        assert gp.bma("y ~ .", crime, prior=g).log_evidence < exact.log_evidence


def test_the_route_for_thousands_of_columns_finds_planted_terms():
    random = np.random.default_rng(0)
    X = random.normal(size=(100, 3000))
    X[:, 11] = X[:, 10] + 0.01 * X[:, 11]
    y = X[:, 10] - X[:, 700] + X[:, 2999] + random.normal(size=100) / 2
    fit = gp.bma_xy(X, y, tolerance=0.01)
    assert fit.converged and fit._posterior.problem.data.gram.size == 0
    few = gp.bma_xy(X[:, [10, 11, 700, 2999]], y, max_size=3)
    np.testing.assert_allclose(fit.pip.iloc[[10, 11, 700, 2999]], few.pip, atol=0.04)
    assert fit.pip.drop(["x10", "x11", "x700", "x2999"]).max() < 0.3


def test_the_table_of_bayes_factors_grows_with_the_models():
    random = np.random.default_rng(0)
    X = random.normal(size=(400, 160))
    fit = gp.bma_xy(X, X[:, :70].sum(axis=1) + 0.01 * random.normal(size=400), tolerance=0.02)
    assert fit.converged and fit.pip[:70].min() > 0.999 and fit.pip[70:].mean() < 0.05


@pytest.mark.parametrize("method", ["gibbs", "mc3", "bas"])
def test_the_same_digits_on_any_number_of_threads(method):
    one, three = (gp.bma("y ~ .", GROWTH, method=method, tolerance=0.02, threads=count) for count in (1, 3))
    pd.testing.assert_frame_equal(one.coefficients(), three.coefficients(), check_exact=True)
    assert one.log_evidence == three.log_evidence
    assert not one.pip.equals(gp.bma("y ~ .", GROWTH, method=method, tolerance=0.02, seed=1).pip)


def test_a_short_run_says_so_and_can_be_continued():
    short = gp.bma("y ~ .", GROWTH, method=gp.Gibbs(chains=3, iterations=200, burn_in=50))
    assert not short.converged and "converge" in str(short.summary()).splitlines()[0].lower()
    before, longer = short.pip, short.resume(tolerance=0.005)
    assert longer.converged and longer.pip_se.max() < 0.005 and short.pip.equals(before)


def test_a_time_limit_ends_the_run():
    fit = gp.bma("y ~ .", GROWTH, method=gp.Gibbs(time_limit=0.05), tolerance=1e-6)
    assert not fit.converged and "time limit" in fit.diagnostics().stopped


def test_ctrl_c_returns_the_work_so_far(monkeypatch):
    step = chains.Stepper.step

    def interrupted(self, states, plan, workers):
        if plan.done > 2000:
            raise KeyboardInterrupt
        return step(self, states, plan, workers)

    monkeypatch.setattr(chains.Stepper, "step", interrupted)
    fit = gp.bma("y ~ .", GROWTH, tolerance=1e-5, **LARGE[1]["options"])
    assert not fit.converged and fit.diagnostics().stopped == "Ctrl-C"
    assert (fit.pip - pd.Series(LARGE[1]["pip"])).abs().max() < 0.1


@pytest.mark.parametrize(
    ("settings", "cause"),
    [({"chains": 0}, "chains"), ({"iterations": 2.5}, "iterations"), ({"time_limit": 0}, "time_limit")],
)
def test_bad_settings_are_named(settings, cause):
    with pytest.raises(gp.InputError, match=cause):
        gp.Gibbs(**settings)


def test_hopeless_searches_are_refused_with_a_way_out():
    X = np.random.default_rng(0).normal(size=(90, 1200))
    with pytest.raises(gp.InputError, match=r"2\^67 models.*years.*gibbs"):
        gp.bma_xy(X[:, 1:68], X[:, 0], method="exact")
    with pytest.raises(gp.InputError, match="'bas' takes at most 1,000"):
        gp.bma_xy(X[:, 1:], X[:, 0], method="bas")


@pytest.mark.parametrize("memory", [0.0, 0.6, 0.97])
@pytest.mark.parametrize("length", [128, 501])
def test_diagnostics_match_arviz(memory, length):
    series = np.random.default_rng(length).normal(size=(4, length, 5))
    for t in range(1, length):
        series[:, t] += memory * series[:, t - 1]
    series[0, :, 0] += 1
    axes = {"chain_axis": 0, "draw_axis": 1}
    np.testing.assert_allclose(convergence.split_rhat(series), array_stats.rhat(series, method="split", **axes))
    np.testing.assert_allclose(convergence.effective_size(series), array_stats.ess(series, method="mean", **axes))
