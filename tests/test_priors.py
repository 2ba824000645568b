from dataclasses import dataclass
from pathlib import Path

import mpmath
import numpy as np
import pandas as pd
import pytest
from scipy import special

import gprior as gp
from gprior import priors
from gprior.priors.on_g import log_beta
from gprior.search import scoring

REFERENCE = pd.read_csv(Path(__file__).parent / "reference" / "bayes_factors.csv")
MIXTURES = [name for name in REFERENCE.prior.unique() if isinstance(priors.as_prior(name), priors.Mixture)]
CRIME = gp.datasets.uscrime()


def log_bf(prior, n, p, k, r):
    return scoring.evaluate(priors.as_prior(prior), priors.Setting(n, p), np.array([k]), np.array([r]))[:, 0]


@pytest.mark.parametrize("name", REFERENCE.prior.unique())
def test_bayes_factors_and_shrinkage_match_mpmath(name):
    for row in REFERENCE[REFERENCE.prior == name].itertuples():
        value, complement, spread = log_bf(name, row.n, row.p, row.k, row.one_minus_r2)
        assert value == pytest.approx(row.log_bf, abs=1e-9)
        assert 1 - complement == pytest.approx(row.shrinkage, abs=1e-9)
        assert 1 - complement - spread == pytest.approx(row.shrinkage_sq, abs=1e-9)


@pytest.mark.parametrize("name", [*MIXTURES, "beta(0.01, 300)", "benchmark(50)", "zellner-siow(0.354)"])
@pytest.mark.parametrize(("n", "p"), [(12, 5), (72, 41), (71, 4088)])
def test_every_density_integrates_to_one(name, n, p):
    rule = scoring.rule_for(priors.as_prior(name), priors.Setting(n, p), 0, 1.0)
    assert special.logsumexp(rule.nodes[0]) == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize("name", [*MIXTURES, "eb-local"])
@pytest.mark.parametrize(("n", "noise"), [(9, 1.0), (60, 30.0), (60, 1e-4), (20_000, 3.0)])
def test_the_kernels_tables_agree_with_direct_quadrature(name, n, noise):
    random = np.random.default_rng(n)
    X = random.normal(size=(n, 7))
    fit = gp.bma_xy(X, X[:, 0] - X[:, 1] + noise * random.normal(size=n), prior=name)
    # top_models integrates afresh for each model, while the normalising sum went through the tables.
    assert fit.top_models(128).prob.sum() == pytest.approx(1, abs=2e-8)


def test_log_beta_keeps_its_digits_for_large_shapes():
    for b, c in [(1.7e7, 1.0), (1.7e5, 0.01), (2e3, 3e3), (5.0, 0.5)]:
        assert log_beta(b, c) == pytest.approx(float(mpmath.log(mpmath.beta(b, c))), rel=1e-13)


@pytest.mark.parametrize(
    ("own", "built_in"),
    [
        (lambda g: -1.5 * np.log1p(g) + 7, "hyper-g(3)"),
        (lambda g: -1.5 * np.log(g) - 47 / (2 * g), "zellner-siow"),
        (lambda g: -(1 + 1 / 225) * np.log1p(g), "hyper-g-ric"),
        (lambda g: -0.5 * np.log(g) - np.log1p(g), "horseshoe"),
        (priors.Custom(lambda g: -np.log1p(g), upper=225), "bottolo-richardson"),
        (lambda g: np.where(g < 225, -np.log1p(g), -np.inf), "bottolo-richardson"),
    ],
)
def test_a_users_density_equals_the_built_in_one(own, built_in):
    ours, theirs = gp.bma("y ~ .", CRIME, prior=own), gp.bma("y ~ .", CRIME, prior=built_in)
    assert ours.log_evidence == pytest.approx(theirs.log_evidence, abs=1e-7)
    np.testing.assert_allclose(ours.coefficients(), theirs.coefficients(), atol=1e-7)


def test_a_very_narrow_density_acts_as_a_fixed_g():
    narrow = gp.bma("y ~ .", CRIME, prior=lambda g: -(np.log(g / 47) ** 2) / 2e-8)
    np.testing.assert_allclose(narrow.pip, gp.bma("y ~ .", CRIME, prior="uip").pip, atol=1e-7)


def test_a_new_prior_is_one_small_class():
    @dataclass(frozen=True)
    class Exponential(priors.Mixture):
        mean: float

        def log_density(self, log_excess, k, setting):
            return -np.exp(np.minimum(log_excess, 600)) / self.mean - np.log(self.mean)

    expected = mpmath.quad(
        lambda g: (1 + g) ** 21.5 * (1 + 0.3 * g) ** -23 * mpmath.exp(-g / 20) / 20, [0, 20, 200, 4000]
    )
    assert log_bf(Exponential(20), 47, 15, 3, 0.3)[0] == pytest.approx(float(mpmath.log(expected)), abs=1e-9)
    assert gp.bma("y ~ .", CRIME, prior=Exponential(20)).prior == "Exponential(20)"


@pytest.mark.parametrize("text", [*REFERENCE.prior.unique(), "12.5", "bic", "eb-global", "beta(2, 0.5)"])
def test_string_forms_read_back(text):
    prior = priors.as_prior(text)
    assert priors.as_prior(str(prior)) == prior == priors.as_prior(f" {text.upper()} ")


@pytest.mark.parametrize(
    "text",
    [
        "uniform",
        "bernoulli(0.2)",
        "bernoulli(mean_size=3)",
        "beta-binomial(7)",
        "beta-binomial(a=2, b=5)",
        "size-weights(1, 0, 2)",
    ],
)
def test_model_prior_strings_read_back(text):
    assert str(priors.as_model_prior(text)) == text


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"prior": "hyperg"}, "Did you mean 'hyper-g'"),
        ({"prior": "zelner-siow"}, "zellner-siow"),
        ({"prior": "hyper-g(2)"}, "above 2"),
        ({"prior": "hyper-g(x)"}, "'x' is not a number"),
        ({"prior": "uip(3)"}, "takes no numbers"),
        ({"prior": "beta(1)"}, "takes b, c"),
        ({"prior": -1}, "fixed g"),
        ({"prior": "nan"}, "fixed g"),
        ({"prior": True}, "fixed g"),
        ({"prior": None}, "prior must be"),
        ({"prior": lambda g: -np.log1p(g)}, "improper.*infinity"),
        ({"prior": lambda g: -2 * np.log(g)}, "improper.*lower end"),
        ({"prior": lambda g: np.log(5 - g)}, "is nan"),
        ({"model_prior": "betabinomial"}, "beta-binomial"),
        ({"model_prior": "bernoulli(1)"}, "between 0 and 1"),
        ({"model_prior": "beta-binomial(15)"}, "15 candidate terms"),
        ({"model_prior": "beta-binomial(1, 2)"}, "a=2, b=5"),
        ({"model_prior": {"Edd": 0.3}}, "'Edd'.*Did you mean 'Ed'"),
        ({"model_prior": [1] * 17}, "17 size weights"),
        ({"model_prior": [0, 0, 1], "max_size": 1}, "zero for every size"),
        ({"max_size": -1}, "max_size"),
        ({"dilution": -1}, "dilution"),
        ({"heredity": "strict"}, "heredity"),
        ({"method": "gibs"}, "Did you mean 'gibbs'"),
        ({"tolerance": 0}, "tolerance"),
        ({"threads": 0}, "threads"),
        ({"seed": -1}, "seed"),
        ({"executor": 3}, "executor"),
    ],
)
def test_bad_options_are_named(options, cause):
    with pytest.raises(gp.InputError, match=cause):
        gp.bma("y ~ .", CRIME, **options)
