import brute
import numpy as np
import pytest
from scipy import integrate, special, stats

import gprior as gp
from gprior import theory

GROWTH = {"n": 72, "p": 41}
G = np.geomspace(0.01, 1e6, 30)


@pytest.fixture(scope="module")
def data():
    return gp.simulate.model1(40, seed=1).data[["y", "x1", "x2", "x5", "x7", "x11"]]


def test_densities_equal_scipys():
    known = {
        "benchmark(0.1)": stats.betaprime(168.1, 0.1),
        "hyper-g/n(4)": stats.betaprime(1, 1, scale=72),
        "zellner-siow": stats.invgamma(0.5, scale=36),
        "robust": stats.pareto(0.5, loc=-1, scale=73 / 4),
    }
    of_g = theory.density(list(known), **GROWTH, points=G, size=3)
    of_log = theory.density(list(known), **GROWTH, of="log_g", points=np.log(G), size=3)
    for prior, distribution in known.items():
        assert of_g[prior].tolist() == pytest.approx(distribution.pdf(G), rel=1e-9, abs=1e-300)
        assert of_log[prior].tolist() == pytest.approx(distribution.pdf(G) * G, rel=1e-9, abs=1e-300)
    s = G / (1 + G)
    found = theory.density("horseshoe", **GROWTH, of="shrinkage", points=s, log=True)["horseshoe"]
    assert found.tolist() == pytest.approx(stats.beta(0.5, 0.5).logpdf(s))
    far = theory.density("hyper-g-ric", **GROWTH, of="log_g", points=[1e4]).squeeze()
    assert far == pytest.approx(np.exp(-1e4 / 41**2) / 41**2)


def test_a_model_specific_prior_is_averaged_over_sizes():
    sizes = np.arange(42)
    chances = stats.betabinom(41, 1, 34 / 7).pmf(sizes)
    found = theory.density(["forte", "maruyama-george"], **GROWTH, points=G, model_prior="beta-binomial(7)")
    forte = stats.pareto(0.5, loc=-1, scale=73 / (sizes + 3)).pdf(G[:, None])
    maruyama = stats.betaprime((71 - sizes) / 2 - 0.25, 0.25).pdf(G[:, None])
    assert pytest.approx(np.array([forte, maruyama]) @ chances, rel=1e-8) == found.to_numpy().T


def test_properties_follow_the_papers_conditions():
    priors = ["benchmark(1)", "benchmark(1.5)", "hyper-g(4)", "hyper-g(5)", "bottolo-richardson", "forte", "uip"]
    table = theory.properties(priors, **GROWTH, size=7)
    assert table["has_mean"].tolist() == [False, True, False, True, True, False, True]
    assert table["avoids_paradox"].tolist() == [True, True, True, True, False, True, False]
    assert table.loc["forte", ["lower", "tail"]].tolist() == pytest.approx([73 / 10 - 1, 0.5])
    assert table.loc["bottolo-richardson", "upper"] == 41**2
    # The paradox is avoided only where c is below (n - 1 - k) / 2.
    assert theory.properties(["beta(1, 31)", "beta(1, 33)"], **GROWTH, size=7)["avoids_paradox"].tolist() == [1, 0]
    assert theory.properties("bic", **GROWTH)[["tail", "has_mean"]].isna().all(axis=None)


@pytest.mark.parametrize("method", ["exact", "gibbs"])
def test_the_marginal_likelihood_of_g_equals_brute_force(data, method):
    curve = theory.along_g("y ~ .", data, [300, 1, 20], model_prior="uniform", method=method, tolerance=0.01)
    known = [brute.posterior(data.drop(columns="y"), data["y"], g) for g in (1, 20, 300)]
    evidence = np.array([each.log_evidence for each in known])
    assert curve.index.tolist() == [1, 20, 300] and curve["converged"].all()
    assert curve["log_evidence"].tolist() == pytest.approx(evidence, abs=1e-8 if method == "exact" else 0.1)
    assert (abs(curve["likelihood"] - np.exp(evidence - evidence.max())) < 4 * curve["likelihood_se"] + 1e-8).all()
    assert (abs(curve["pip"] - np.array([each.pip for each in known])) < 4 * curve["pip_se"] + 1e-3).all(axis=None)


def test_prior_penalties_follow_the_papers_formulas():
    found = theory.prior_penalty("model_prior", **GROWTH, model_prior="beta-binomial(7)")
    odds = np.exp(-found.index.to_numpy())
    assert found.tolist() == pytest.approx(34 / 7 * odds * (1 + odds) ** (-41 / 7))
    cauchy = stats.invgamma(0.5, scale=36)
    low, high = theory.penalties(20, 0.5, n=72), theory.penalties(500, 7 / 41, n=72)
    assert high.tolist() == pytest.approx([np.log(34 / 7), np.log(501) / 2, 35.5 * np.log(126 / 101)])
    for kind in ("complexity", "lack_of_fit"):
        points = np.linspace(low[kind], high[kind], 2001)
        found = theory.prior_penalty(kind, "zellner-siow", **GROWTH, points=points)
        assert integrate.simpson(found, x=points) == pytest.approx(cauchy.cdf(500) - cauchy.cdf(20))
    assert theory.prior_penalty("lack_of_fit", **GROWTH, points=[-1, 0, 8, 1e9]).tolist() == [0, 0, 0, 0]


def test_posterior_penalties_equal_bayes_rule(data):
    fit, X = gp.bma("y ~ .", data, prior="hyper-g/n"), data.drop(columns="y")
    whole = brute.posterior(X, data["y"], brute.hyper_g(3, 40), brute.beta_binomial()).log_evidence
    for kind in ("complexity", "lack_of_fit"):
        points = [theory.penalties(g, 0.5, n=40)[kind] for g in (2, 10, 100)]
        found = theory.posterior_penalty(kind, fit, points=points)
        at = [brute.posterior(X, data["y"], g, brute.beta_binomial()).log_evidence for g in (2, 10, 100)]
        assert (found["posterior"] / found["prior"]).tolist() == pytest.approx(np.exp(np.array(at) - whole), rel=5e-3)


def test_the_posterior_of_the_model_priors_penalty_under_heredity(data):
    fit = gp.bma("y ~ x1 * x2 + x7", data, prior="uip", model_prior="beta-binomial(a=2, b=3)")
    X, rules = data[["x1", "x2", "x7"]].assign(both=data["x1"] * data["x2"]), {"parents": {3: (0, 1)}}
    whole = brute.posterior(X, data["y"], 40, brute.beta_binomial(2, 3), **rules).log_evidence
    found = theory.posterior_penalty("model_prior", fit, points=[-1, 0.5, 2])
    rates = special.expit(-found.index.to_numpy())
    at = [brute.posterior(X, data["y"], 40, brute.bernoulli([rate] * 4), **rules).log_evidence for rate in rates]
    assert (found["posterior"] / found["prior"]).tolist() == pytest.approx(np.exp(np.array(at) - whole))


def test_a_model_specific_penalty_counts_columns_not_terms(data):
    fit = gp.bma("y ~ poly(x1, 3) + x7", data, prior="robust", model_prior="uniform")
    points = np.log1p(G) / 2
    known = stats.pareto(0.5, loc=-1, scale=41 / np.array([1, 2, 4, 5])).pdf(G[:, None]).mean(axis=1)
    assert theory.posterior_penalty("complexity", fit, points=points)["prior"].tolist() == pytest.approx(
        2 * (1 + G) * known
    )


def test_posterior_odds_are_equation_15():
    k, b, c = np.arange(42), 16.81, 0.01
    gamma = special.gammaln
    weights = gamma(k + 1) + gamma(34 / 7 + 41 - k) + gamma(c + k / 2) - gamma(b + c + k / 2)
    found = theory.posterior_odds(10, "benchmark(0.01)", **GROWTH, model_prior="beta-binomial(7)")
    assert found.tolist() == pytest.approx(weights[10] - weights, abs=1e-7)
    flat = theory.posterior_odds(10, 3, **GROWTH, model_prior=f"bernoulli({2 / 3})")
    assert flat.tolist() == pytest.approx(np.zeros(42), abs=1e-12)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: theory.density("uip", **GROWTH), "no density"),
        (lambda: theory.density([], **GROWTH), "empty"),
        (lambda: theory.density(of="delta", **GROWTH), "of must be"),
        (lambda: theory.density(of="shrinkage", points=[1], **GROWTH), "between 0 and 1"),
        (lambda: theory.density(size=42, **GROWTH), "size must be"),
        (lambda: theory.density(model_prior={"x1": 0.2}, **GROWTH), "all terms alike"),
        (lambda: theory.properties(n=2, p=5), "n must be"),
        (lambda: theory.prior_penalty("size", **GROWTH), "kind must be"),
        (lambda: theory.prior_penalty("model_prior", model_prior="uniform", **GROWTH), "no random inclusion rate"),
        (lambda: theory.penalties(5, 0.5, n=72, r2=(0.8, 0.7)), "the lower first"),
        (lambda: theory.along_g("y ~ .", gp.datasets.uscrime(), [0, 1]), "g must be"),
        (lambda: theory.along_g("y ~ .", gp.datasets.uscrime(), prior="uip"), "no option prior"),
    ],
)
def test_bad_input_is_refused_by_name(call, message):
    with pytest.raises(gp.InputError, match=message):
        call()
