from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import gprior as gp
from gprior.comparison import LEY_STEEL
from gprior.search.riders import RiderPosterior

CRIME = gp.datasets.uscrime()
TABLE_4 = pd.read_csv(Path(__file__).parent / "reference" / "prior_comparison.csv", index_col=0)


@pytest.mark.parametrize(
    ("formula", "options"),
    [("y ~ .", {}), ("y ~ M * Ed + Po1 + Po2 + I(Po1 - Po2) + U1", {"dilution": 0.5, "keep": "U1", "keep_prior": "g"})],
)
def test_each_exact_column_equals_its_own_fit(formula, options):
    priors = [*LEY_STEEL, "eb-local", "bic", "eb-global", 30]
    both = gp.compare_priors(formula, CRIME, priors, **options)
    assert list(both.pip.columns) == priors and both.is_exact
    assert sum(isinstance(fit._posterior, RiderPosterior) for fit in both.fits.values()) == len(priors) - 1
    fits = {prior: gp.bma(formula, CRIME, prior=prior, **options) for prior in priors}
    for prior, fit in fits.items():
        np.testing.assert_allclose(both.pip[prior], fit.pip, atol=1e-7)
        np.testing.assert_allclose(both.mean[prior], fit.coefficients()["mean"], atol=1e-6)
        np.testing.assert_allclose(both.sd[prior], fit.coefficients()["sd"], atol=1e-6)
    factors = both.bayes_factors("uip")
    expected = [np.exp(fits[prior].log_evidence - fits["uip"].log_evidence) for prior in LEY_STEEL]
    np.testing.assert_allclose(factors[list(LEY_STEEL)], expected, rtol=1e-6)
    assert factors[["eb-local", "bic", "eb-global"]].isna().all()
    assert both.median_log_g["uip"] == pytest.approx(np.log(47))
    own = fits["hyper-g(3)"].hyperparameters().loc["log_g", "median"]
    assert both.median_log_g["hyper-g(3)"] == pytest.approx(own, abs=0.03)


def test_priors_far_apart_on_many_rows():
    random = np.random.default_rng(0)
    data = pd.DataFrame(random.normal(size=(50_000, 7)), columns=list("yabcdef"))
    data["y"] += data.a + data.b / 70
    both = gp.compare_priors("y ~ .", data)
    for prior in LEY_STEEL:
        np.testing.assert_allclose(both.pip[prior], gp.bma("y ~ .", data, prior=prior).pip, atol=1e-6)


@pytest.mark.parametrize("tolerance", [0.002, 0.01])
def test_sampled_columns_are_within_their_errors(tolerance):
    exact = gp.compare_priors("y ~ .", CRIME)
    both = gp.compare_priors("y ~ .", CRIME, method="gibbs", tolerance=tolerance)
    assert both.converged and both.pip_se.max().max() < tolerance
    scores = ((both.pip - exact.pip) / both.pip_se).to_numpy()[exact.pip.to_numpy() < 0.99]
    assert np.abs(scores).max() < 4.5 and 0.5 < np.sqrt(np.mean(scores**2)) < 1.5
    assert ((both.bayes_factors("uip") - exact.bayes_factors("uip")).abs() <= 4 * both.bayes_factors_se("uip")).all()
    for name in ("mean", "sd", "mean_size", "median_log_g"):
        gap = getattr(both, name) - getattr(exact, name)
        errors = np.hypot(getattr(both, f"{name}_se"), getattr(exact, f"{name}_se")).to_numpy()
        scores = gap.to_numpy()[errors > 0] / errors[errors > 0]
        assert np.abs(scores).max() < 4.5 and np.abs(scores).mean() > 0.1, name
    assert ((both.log_evidence - exact.log_evidence).abs() < 4 * both.log_evidence_se).all()


@pytest.mark.parametrize("name", ["fls", "sdm"])
def test_table_4_recomputed(name, request):
    data = (
        gp.datasets.growth() if name == "fls" else pd.read_csv(request.getfixturevalue("shared") / "data" / "sdm.csv")
    )
    both = gp.compare_priors("y ~ .", data, list(TABLE_4.index), model_prior="beta-binomial(7)")
    assert both.converged
    np.testing.assert_allclose(both.bayes_factors("benchmark(0.01)"), TABLE_4[name], rtol=0.03)


def test_one_time_limit_serves_all_the_priors():
    both = gp.compare_priors("y ~ .", gp.datasets.growth(), ["uip", "ric", 5], method=gp.Gibbs(time_limit=1e-4))
    assert not both.converged and len({id(fit._posterior.base) for fit in both.fits.values()}) == 1
    assert "NOT CONVERGED" in str(both.summary()).upper().splitlines()[0]


def test_crossing_with_model_priors_and_the_verdict():
    both = gp.compare_priors("y ~ .", CRIME, ["uip", 1e9], ["uniform", "bernoulli(0.3)"])
    fits = {label: gp.bma("y ~ .", CRIME, model_prior=label[0], prior=label[1]) for label in both.labels}
    assert len(fits) == 4
    evidence = pd.Series({label: fit.log_evidence for label, fit in fits.items()})
    np.testing.assert_allclose(both.bayes_factors(), np.exp(evidence - evidence.max()), rtol=1e-6)
    assert both.supported() == [("uniform", "uip"), ("bernoulli(0.3)", "uip")]
    assert both.verdict().verdict[["Ineq", "LF", "U2"]].tolist() == ["holds", "absent", "flips"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"priors": []}, "priors is empty"),
        ({"model_prior": []}, "model_prior is empty"),
        ({"priors": ["hyper-g", "uip", "hyper-g(3)"]}, r"twice, as 'hyper-g' and 'hyper-g\(3\)'"),
        ({"prior": "uip"}, "Give a list as priors"),
    ],
)
def test_bad_lists_are_refused(arguments, cause):
    with pytest.raises(gp.InputError, match=cause):
        gp.compare_priors("y ~ .", CRIME, **arguments)


def test_the_reference_must_be_in_the_list_and_have_evidence():
    both = gp.compare_priors("y ~ .", CRIME, ["benchmark", "bic"])
    assert both.bayes_factors("benchmark(0.01)")["benchmark"] == 1
    with pytest.raises(gp.InputError, match="'uip' is not among"):
        both.bayes_factors("uip")
    with pytest.raises(gp.InputError, match="no marginal likelihood"):
        both.bayes_factors("bic")
