"""Random model spaces against brute force, and the invariances that every fit must have."""

from math import comb

import brute
import numpy as np
import pandas as pd
import pytest

import gprior as gp
from gprior.priors import Bernoulli, BetaBinomial
from gprior.search.counted import CountedPrior


def random_case(seed):
    """A frame, a formula, options, and the same problem spelt out for brute force."""
    random = np.random.default_rng(seed)

    def sometimes(chance):
        return random.random() < chance

    n, mains = int(random.choice([11, 25, 60])), int(random.integers(4, 9))
    columns = random.normal(size=(n, mains)) + random.normal(size=(n, 1)) * random.random()
    if sometimes(0.25):
        columns[:, -1] = columns[:, 0] - 2 * columns[:, 1] if sometimes(0.5) else columns[:, 2]
    data = pd.DataFrame(columns, columns=[f"x{j}" for j in range(mains)])
    blocks, parents, options, reference = {name: data[[name]].to_numpy() for name in data}, {}, {}, {}
    if sometimes(0.4):
        data["f"] = random.permutation(np.resize(list("abc"), n))
        blocks["f"] = pd.get_dummies(data.f, drop_first=True).to_numpy(float)
    for first, second in [("x0", "x1"), ("x1", "x2")][: random.choice([0, 0, 1, 2])]:
        blocks[f"{first}:{second}"] = blocks[first] * blocks[second]
        parents[f"{first}:{second}"] = first, second
    names = list(blocks)
    data["y"] = columns[:, 0] * random.normal() + columns[:, 1] * columns[:, 2] / 2 + random.normal(size=n)

    X, ends = np.hstack(list(blocks.values())), np.cumsum([block.shape[1] for block in blocks.values()])
    reference["terms"] = [list(range(end - blocks[name].shape[1], end)) for name, end in zip(names, ends, strict=True)]
    options["heredity"] = str(random.choice(["strong", "weak", "none"]))
    if options["heredity"] != "none":
        reference["parents"] = {names.index(child): [*map(names.index, pair)] for child, pair in parents.items()}
        reference["weak"] = options["heredity"] == "weak"
    if sometimes(0.4):
        data["kept"] = random.normal(size=n)
        options |= {"keep": ["kept"], "keep_prior": "g" if sometimes(0.5) else "flat"}
        if options["keep_prior"] == "g":
            X, reference["forced"] = np.column_stack([X, data.kept]), [X.shape[1]]
        else:
            reference["flat"] = data.kept
    if sometimes(0.3):
        options["weights"] = reference["weights"] = random.uniform(0.2, 3, n)
    if sometimes(0.3):
        options["exclusive"], reference["exclusive"] = [["x0", "x3"], ["x2", "x3"]], [[0, 3], [2, 3]]
    if sometimes(0.35):
        options["max_size"] = reference["max_size"] = int(random.integers(1, 7))
    if sometimes(0.3):
        options["dilution"] = reference["dilution"] = float(random.choice([0.5, 1]))
    chances = random.uniform(0.1, 0.9, len(names))
    options["model_prior"], model_prior = [
        ("uniform", None),
        (BetaBinomial(a=2, b=3), brute.beta_binomial(2, 3)),
        ("bernoulli(0.3)", brute.bernoulli([0.3] * len(names))),
        (dict(zip(names, chances, strict=True)), brute.bernoulli(chances)),
    ][random.integers(4)]
    options["prior"], prior = [("uip", n), ("hyper-g/n(3)", brute.hyper_g(3, n))][random.integers(2)]
    formula = "y ~ " + " + ".join(names + options.get("keep", []))
    return data, formula, options, names, brute.posterior(X, data.y, prior, model_prior, **reference)


@pytest.mark.parametrize("seed", range(80))
def test_enumeration_matches_brute_force(seed):
    data, formula, options, names, truth = random_case(seed)
    fit = gp.bma(formula, data, **options)
    np.testing.assert_allclose(fit.pip[names], truth.pip, atol=1e-8)
    np.testing.assert_allclose(fit.prior_pip[names], truth.prior_pip, atol=1e-8)
    np.testing.assert_allclose(fit.joint_inclusion().loc[names, names], truth.joint, atol=1e-8)
    np.testing.assert_allclose(fit.size_distribution[: truth.sizes.size], truth.sizes, atol=1e-8)
    assert fit.log_evidence == pytest.approx(truth.log_evidence, abs=1e-8)
    np.testing.assert_allclose(fit.top_models(10**4).prob, np.sort(truth.prob)[::-1], atol=1e-8)
    columns = [column for name in names for column in fit._design.term(name).columns]
    count = len(columns)
    np.testing.assert_allclose(fit.coefficients()["mean"][columns], truth.mean[:count], atol=1e-7)
    np.testing.assert_allclose(fit.covariance().loc[columns, columns], truth.covariance[:count, :count], atol=1e-7)


@pytest.mark.parametrize("method", ["gibbs", "mc3", "bas"])
@pytest.mark.parametrize("seed", range(30))
def test_samplers_match_brute_force(seed, method):
    data, formula, options, names, truth = random_case(seed)
    fit = gp.bma(formula, data, method=method, tolerance=0.004, **options)
    searched = not isinstance(fit._posterior.before_data, CountedPrior)
    assert fit.converged
    assert (np.abs(fit.pip[names] - truth.pip) < 5 * fit.pip_se[names] + 2e-4).all()
    assert (np.abs(fit.prior_pip[names] - truth.prior_pip) < (0.02 if searched else 1e-12)).all()
    assert abs(fit.log_evidence - truth.log_evidence) < 5 * fit.log_evidence_se + 1e-3
    assert fit.top_models(1).log_bf.iloc[0] == pytest.approx(truth.log_bf[truth.prob.argmax()], abs=1e-7)


@pytest.mark.parametrize(("copies", "columns", "seed"), [(3, 14, 1), (3, 18, 2), (2, 19, 3), (2, 20, 4)])
def test_with_repeated_rows_no_model_is_larger_than_their_rank(copies, columns, seed):
    random = np.random.default_rng(seed)
    X = np.tile(random.normal(size=(9, columns)), (copies, 1))
    y, options = random.normal(size=9 * copies), {"prior": 1.0, "model_prior": "uniform", "tolerance": 0.004}
    fits = [gp.bma_xy(X, y, method=method, **options) for method in ("exact", "gibbs", "mc3")]
    for fit in fits:
        assert fit.size_distribution[8] > 0.05 and fit.size_distribution[9:].sum() == 0
        assert ((fit.pip - fits[0].pip).abs() <= 4 * fit.pip_se).all()


@pytest.mark.parametrize(
    ("extra", "options"),
    [
        ("", {}),
        (" + GDP60:Mining", {"dilution": 1}),
        (" + I(Area - Age)", {}),
        ("", {"max_size": 7}),
        (" + C(Brit + 2 * French)", {}),
    ],
)
def test_skipping_branches_changes_no_draw(extra, options):
    data = gp.datasets.growth()
    posterior = gp.bma(f"y ~ {' + '.join(data.columns[1:22])} + GDP60 + Mining{extra}", data, **options)._posterior
    quick, (chunks, branches, _) = posterior.draws(3000, seed=1), posterior.weights
    assert sum(map(len, branches.values())) > 20
    posterior.weights = posterior.weights._replace(branches={})
    np.testing.assert_array_equal(quick.words, posterior.draws(3000, seed=1).words)
    assert np.abs(quick.pip() - posterior.pip).max() < 0.04 and chunks.sum() == pytest.approx(posterior.tally.mass)


@pytest.mark.parametrize("max_size", [None, 5])
def test_counting_the_prior_matches_a_pass_when_many_sets_are_collinear(max_size):
    random = np.random.default_rng(1)
    X = np.tile(random.normal(size=(9, 14)), (3, 1))
    X[:, 3] = X[:, 0] - X[:, 1]
    posterior = gp.bma_xy(X, random.normal(size=27), max_size=max_size)._posterior
    counted, summed = posterior.before_data, posterior.search_prior()
    assert isinstance(counted, CountedPrior)
    for name in CountedPrior._fields:
        np.testing.assert_allclose(getattr(counted, name), getattr(summed, name), atol=1e-10)


@pytest.mark.parametrize("seed", range(6))
def test_draws_from_an_exact_fit_follow_the_posterior(seed):
    data, formula, options, names, truth = random_case(seed)
    draws = gp.bma(formula, data, **options)._posterior.draws(40_000)
    counts = pd.Series([tuple(sorted(map(names.index, terms))) for terms in draws.terms()]).value_counts()
    assert set(counts.index) <= set(truth.models)
    found = np.array([counts.get(model, 0) for model in truth.models])
    assert (np.abs(found - 40_000 * truth.prob) < 5 * np.sqrt(40_000 * truth.prob) + 3).all()


def noisy(n, p, seed=0):
    random = np.random.default_rng(seed)
    data = pd.DataFrame(random.normal(size=(n, p)), columns=[f"x{j}" for j in range(p)])
    return data.assign(y=data.x0 - data.x1 / 2 + random.normal(size=n))


@pytest.mark.parametrize(("n", "p", "max_size"), [(200, 70, 2), (30, 70, 2), (60, 18, 3), (7, 14, None)])
def test_capped_spaces_match_brute_force(n, p, max_size):
    data = noisy(n, p)
    fit = gp.bma("y ~ .", data, prior="uip", model_prior="uniform", max_size=max_size)
    truth = brute.posterior(data.drop(columns="y"), data.y, n, max_size=max_size)
    assert fit.is_exact and fit.n_models == len(truth.models)
    np.testing.assert_allclose(fit.pip, truth.pip, atol=1e-9)
    np.testing.assert_allclose(fit.covariance().iloc[1:, 1:], truth.covariance, atol=1e-8)
    np.testing.assert_allclose(fit.top_models(150).prob, np.sort(truth.prob)[::-1][:150], atol=1e-9)


def test_weights_that_span_more_than_a_double_are_rescaled():
    data = noisy(50_000, 8)
    data["y"] += data.iloc[:, 2:8].sum(axis=1)
    fit = gp.bma("y ~ .", data, prior="uip", model_prior="uniform", max_size=2)
    truth = brute.posterior(data.drop(columns="y"), data.y, 50_000, max_size=2)
    np.testing.assert_allclose(fit.pip, truth.pip, atol=1e-8)
    assert fit.log_evidence == pytest.approx(truth.log_evidence, abs=1e-7)


def test_auto_counts_only_the_allowed_models():
    fit = gp.bma("y ~ (x0 + x1 + x2 + x3 + x4 + x5 + x6 + x7 + x8)**2", noisy(80, 9), max_size=6)
    assert fit.is_exact and len(fit.pip) == 45
    # Choose j main effects, then interactions among them.
    assert fit.n_models == sum(comb(9, j) * comb(comb(j, 2), i) for j in range(7) for i in range(7 - j))


@pytest.mark.parametrize("heredity", ["strong", "weak"])
@pytest.mark.parametrize("model_prior", ["beta-binomial(2.5)", Bernoulli(mean_size=2.5)])
def test_a_stated_mean_size_is_met_under_heredity(heredity, model_prior):
    fit = gp.bma("y ~ x0 * x1 * x2 + x3", noisy(40, 4), heredity=heredity, model_prior=model_prior)
    assert fit.prior_mean_size == pytest.approx(2.5, abs=1e-9)
    # The generative prior needs no renormalising.
    assert fit._posterior.before_data.log_mass[0] == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize("method", ["exact", "gibbs"])
@pytest.mark.parametrize("formula", ["y ~ .", "y ~ x0 * x1 + x2 + x3 + x4"])
def test_size_weights_are_the_prior_on_size(formula, method):
    fit = gp.bma(formula, noisy(40, 5), model_prior=[1, 0, 2, 0, 5], method=method)
    exact = gp.bma(formula, noisy(40, 5), model_prior=[1, 0, 2, 0, 5])
    np.testing.assert_allclose(exact.prior_size_distribution[:5], np.array([1, 0, 2, 0, 5]) / 8, atol=1e-12)
    assert ((fit.pip - exact.pip).abs() <= 5 * fit.pip_se + 1e-4).all()


def test_the_default_model_prior_shrinks_with_few_rows():
    fit = gp.bma("y ~ .", noisy(9, 12))
    same = gp.bma("y ~ .", noisy(9, 12), model_prior="beta-binomial(3.5)")
    np.testing.assert_allclose(fit.pip, same.pip, atol=1e-12)


def test_a_quartic_in_years_equals_its_orthogonal_form():
    random, year = np.random.default_rng(1), np.arange(1985.0, 2025)
    t = (year - 2005) / 20
    data = pd.DataFrame({"y": t**4 - t**2 + 0.03 * random.normal(size=40), "z": random.normal(size=40)})
    formula = "y ~ z + t + I(t**2) + I(t**3) + I(t**4)"
    # Under strong heredity the origin of t does not matter.
    raw, centred = gp.bma(formula, data.assign(t=year)), gp.bma(formula, data.assign(t=t))
    assert centred.pip.iloc[-1] > 0.9
    np.testing.assert_allclose(raw.pip, centred.pip, atol=1e-6)
    np.testing.assert_allclose(raw.coefficients().loc["z"], centred.coefficients().loc["z"], rtol=1e-5)
    for method in ("gibbs", "mc3"):
        sampled = gp.bma(formula, data.assign(t=year), method=method, tolerance=0.005)
        assert ((sampled.pip - centred.pip).abs() < 5 * sampled.pip_se + 1e-3).all()


def test_results_do_not_depend_on_units_order_or_base_level():
    random, data = np.random.default_rng(2), noisy(45, 5)
    data = data.assign(f=random.choice(list("abc"), 45), w=random.uniform(0.5, 2, 45))
    fit = gp.bma("y ~ .", data, weights="w", dilution=0.5)
    changed = data.assign(
        x0=data.x0 * 1e9 + 5e10, y=data.y / 1e4 - 3, w=data.w * 40, f=data.f.map({"a": "z", "b": "b", "c": "c"})
    )
    other = gp.bma("y ~ .", changed.iloc[random.permutation(45), ::-1], weights="w", dilution=0.5)
    np.testing.assert_allclose(other.pip[fit.pip.index], fit.pip, atol=1e-9)
    np.testing.assert_allclose((other.predict(changed) + 3) * 1e4, fit.predict(data), atol=1e-7)


def test_absorbing_equals_keeping_the_dummies():
    random = np.random.default_rng(3)
    data = noisy(90, 6).assign(unit=random.choice(list("abcdefghij"), 90), time=random.choice(list("pqrs"), 90))
    absorbed, kept = gp.bma("y ~ .", data, absorb=["unit", "time"]), gp.bma("y ~ .", data, keep=["unit", "time"])
    terms = absorbed.pip.index
    np.testing.assert_allclose(absorbed.coefficients().loc[terms], kept.coefficients().loc[terms], atol=1e-9)
    np.testing.assert_allclose(absorbed.predict_interval(data[:4]), kept.predict_interval(data[:4]), atol=1e-7)


@pytest.mark.parametrize(
    ("formula", "options", "cause"),
    [
        ("y ~ x0 * x1", {"exclusive": [["x0", "x1"]]}, "'x0:x1' can never enter"),
        ("y ~ .", {"exclusive": [["x0", "x1"]], "keep": ["x0"]}, "'x0' is kept"),
        ("y ~ .", {"exclusive": [["x0", "x9"]]}, "x9"),
        ("y ~ .", {"exclusive": [["x0"]]}, "at least two"),
        ("y ~ x0 * x1", {"keep": ["x0:x1"]}, "Keep those too"),
        ("y ~ x0 + x1 + I(x0 + x1) + x2", {"keep": ["x0", "x1", "I(x0 + x1)"], "keep_prior": "g"}, "collinear"),
        ("y ~ x0", {"keep": ["x0"]}, "no candidate"),
    ],
)
def test_contradictions_are_refused_by_name(formula, options, cause):
    with pytest.raises(gp.InputError, match=cause):
        gp.bma(formula, noisy(30, 4), **options)


def test_a_perfect_fit_among_more_columns_than_rows_is_refused():
    data = noisy(10, 13)
    with pytest.raises(gp.InputError, match=r"'x2', 'x7' fit 'y' perfectly"):
        gp.bma("y ~ .", data.assign(y=data.x2 - 3 * data.x7))


def test_real_data_with_factors_interactions_and_effects(shared):
    def read(name):
        return pd.read_csv(shared / "data" / f"{name}.csv")

    bike = gp.bma("cnt ~ .", read("bike_hourly"))
    assert bike.is_exact and bike.pip["hr"] == pytest.approx(1)
    assert bike.model_probability(list(bike.pip.index)) == 0 and any("workingday" in note for note in bike.notes)

    protein = gp.bma(
        "prot_act4 ~ (.)**2 + I(pH**2) + I(NaCl**2) + I(con**2) + I(temp**2)", read("protein"), tolerance=0.01
    )
    assert protein.converged and protein.pip["det"] > 0.99

    panel = gp.bma("gdp ~ .", read("panel_growth"), absorb=["country", "year"])
    assert panel.pip["lag_gdp"] == pytest.approx(1) and len(panel.pip) == 10

    eis = read("meta_eis")
    fit = gp.bma("eis ~ .", eis, prior="bric", keep=list(eis.columns[1:5]), keep_prior="g")
    printed = pd.read_csv(shared / "reference" / "published" / "meta_eis_bma.csv", index_col=0).pip.drop("intercept")
    assert fit.n_obs == 2526 and (fit.pip - printed).abs().max() < 0.06

    with pytest.raises(gp.InputError, match="missing"):
        gp.bma("IMC ~ .", read("obice"))
    assert gp.bma("IMC ~ .", read("obice"), missing="drop", tolerance=0.02).n_obs == 108
