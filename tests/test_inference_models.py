"""Models, events, jointness, the least-squares check and diagnostics."""

import brute
import numpy as np
import pytest
from mixtures import regression
from numpy.testing import assert_allclose

import gprior as gp

DATA = regression()
TRUTH = brute.posterior(DATA.iloc[:, :-1], DATA["y"], 25.0, brute.beta_binomial(1, 3))


def fit_of(data=DATA, **options):
    return gp.bma("y ~ .", data, **{"prior": "uip", "model_prior": "beta-binomial(1)"} | options)


def chance(holds):
    return sum(p for model, p in zip(TRUTH.models, TRUTH.prob, strict=True) if holds(*(j in model for j in range(4))))


def test_inclusion_and_sizes():
    fit = fit_of(DATA.assign(still=0))
    table = fit.inclusion()
    assert_allclose(table["prior_pip"], [0.25] * 4 + [0])
    assert_allclose(table["inclusion_bf"], [*(3 * TRUTH.pip / (1 - TRUTH.pip)), np.nan])
    assert_allclose(fit.size_distribution, TRUTH.sizes)
    assert_allclose(fit.prior_size_distribution, np.array([15, 10, 6, 3, 1]) / 35)
    assert (fit.mean_size, fit.prior_mean_size) == pytest.approx((TRUTH.pip.sum(), 1))
    assert (fit.n_models, fit.g, fit.prior, fit.log_evidence_se) == (16, 25, "uip", 0)
    chosen = fit_of(prior="eb-global")
    assert chosen.prior == "eb-global"
    assert_allclose(chosen.pip, fit_of(prior=chosen.g).pip)


def test_top_and_named_models():
    fit, order = fit_of(), np.argsort(-TRUTH.prob)
    top = fit.top_models(100)
    assert list(top["terms"]) == [tuple(f"x{j}" for j in TRUTH.models[i]) for i in order]
    expected = np.column_stack([TRUTH.prob, TRUTH.log_bf, 1 - TRUTH.r])
    assert_allclose(top[["prob", "log_bf", "r2"]], expected[order], atol=1e-9)
    assert_allclose(top["prob"] @ fit.model_coefficients(16), fit.coefficients()["mean"])
    one, two = TRUTH.models.index((0,)), TRUTH.models.index((1, 3))
    assert fit.model_probability(["x3", "x1"]) == pytest.approx(TRUTH.prob[two])
    table = fit.compare_models({"one": ["x0"], "two": ["x1", "x3"]})
    assert table["bayes_factor"]["two"] == pytest.approx(np.exp(TRUTH.log_bf[two] - TRUTH.log_bf[one]))
    assert_allclose(table["prob_in_list"], TRUTH.prob[[one, two]] / TRUTH.prob[[one, two]].sum())
    assert fit_of(max_size=1).model_probability(["x0", "x1"]) == 0


@pytest.mark.parametrize(
    ("event", "holds"),
    [
        ("not x0", lambda a, b, c, d: not a),
        ("x1 and not x0", lambda a, b, c, d: b and not a),
        ("x0 or not(x0)", lambda a, b, c, d: True),
        ("x0 or x1 and not `and (so) on`", lambda a, b, c, d: a or (b and not d)),
        ("not ((x0 or x1) and x2)", lambda a, b, c, d: not ((a or b) and c)),
    ],
)
def test_events(event, holds):
    data = DATA.rename(columns={"x3": "and (so) on"})
    assert fit_of(data).event_probability(event, with_se=True) == pytest.approx((chance(holds), 0))
    value, error = fit_of(data, method="gibbs", tolerance=0.01).event_probability(event, with_se=True)
    assert abs(value - chance(holds)) <= 4 * error + 1e-12 < 0.03


def test_events_of_transformed_and_kept_terms():
    fit = gp.bma("y ~ x0 * x1 + I(x2**2)", DATA, keep="x0")
    both = fit.joint_inclusion()
    assert fit.event_probability("(I(x2 ** 2) and x1:x0) and x0") == pytest.approx(both["x0:x1"].iloc[2:].min())
    assert fit.event_probability("x0:x1 and not x1") == fit.event_probability("not x0") == 0
    assert_allclose(both["x0"], fit.pip)


def test_jointness():
    fit = fit_of()
    assert_allclose(fit.joint_inclusion(), TRUTH.joint)
    cells = ((1, 1), (1, 0), (0, 1), (0, 0))
    a, b, c, d = (chance(lambda *included, cell=cell: included[1:3] == cell) for cell in cells)
    assert fit.conditional_inclusion().loc["x1", "x2"] == pytest.approx(a / (a + c))
    with_, without = (a + 0.5) * (d + 0.5), (b + 0.5) * (c + 0.5)
    measures = {
        "doppelhofer-weeks": np.log(a * d / (b * c)),
        "ley-steel": a / (b + c),
        "ley-steel-star": a / (1 - d),
        "yule": np.tanh(np.log(a * d / (b * c)) / 2),
        "yule-modified": (with_ - without) / (with_ + without - 0.5),
    }
    for measure, value in measures.items():
        assert_allclose(fit.jointness(measure, ["x2", "x1"]), [[np.nan, value], [value, np.nan]])
    assert fit_of(exclusive=[["x0", "x1"]]).jointness("yule").loc["x0", "x1"] == -1


def test_a_forbidden_median_model_becomes_the_nearest_allowed():
    random = np.random.default_rng(0)
    data = regression(n=60, p=2, slopes=(2, -2))
    data = data.assign(total=data["x0"] + data["x1"], noise=random.normal(size=60))
    fit = fit_of(data)
    assert (fit.pip[:3] > 0.5).all()
    assert set(fit.median_model()) == set(fit.pip.nlargest(2).index) or np.ptp(fit.pip[:3]) < 1e-9
    assert len(fit.median_model()) == 2
    assert fit.model_probability(fit.median_model()) > 0.2
    assert sum("median probability model is not allowed" in note for note in fit.notes) == 1
    assert fit_of().median_model() == tuple(f"x{j}" for j in np.flatnonzero(TRUTH.pip > 0.5))


@pytest.mark.parametrize("absorb", [[], ["firm"], ["firm", "year", "sector"]])
def test_ols_matches_the_sandwich_formulas(absorb):
    rows = np.arange(25)
    data = DATA.assign(firm=rows % 4, sector=rows % 2, year=rows // 9, study=rows // 5, w=1 + rows / 10)
    fit = gp.bma("y ~ x0 + x1 + x2", data, keep="x0", weights="w", absorb=absorb or None)
    dummies = [data[name] == level for name in absorb[:2] for level in range(1, data[name].max() + 1)]
    root = np.sqrt(data["w"].to_numpy())
    x, y = root[:, None] * np.column_stack([np.ones(25), data[["x0", "x2"]], *dummies]), root * data["y"].to_numpy()
    bread, free = np.linalg.inv(x.T @ x), 25 - x.shape[1]
    slopes = bread @ x.T @ y
    scores = x * (y - x @ slopes)[:, None] @ bread
    variances = {
        "classical": np.diag(bread) * np.sum((y - x @ slopes) ** 2) / free,
        "robust": (scores**2).sum(axis=0) * 25 / free,
        "cluster": (scores.reshape(5, 5, -1).sum(axis=1) ** 2).sum(axis=0) * 5 / 4 * 24 / free,
    }
    for cov, variance in variances.items():
        found = fit.ols(["x2"], cov, "study" if cov == "cluster" else None)
        assert_allclose(found.params[["x0", "x2"]], slopes[1:3])
        assert_allclose(found.bse[["x0", "x2"]], np.sqrt(variance[1:3]))


@pytest.mark.parametrize("settings", [gp.Gibbs(chains=3, iterations=4000), gp.MC3(chains=3, iterations=40_000)])
def test_diagnostics_and_resuming(settings):
    fit = fit_of(method=settings, prior="hyper-g", tolerance=1e-5)
    found, exact = fit.diagnostics(), fit_of(prior="hyper-g")
    assert (found.chains, found.models_visited, found.tolerance) == (3, 16, 1e-5)
    assert found.iterations == pytest.approx(settings.iterations, rel=0.01)
    assert "iterations" in found.stopped
    assert found.terms["rhat"].between(0.99, 1.05).all()
    assert_allclose(found.terms["ess"] * fit.pip_se**2, fit.pip * (1 - fit.pip))
    assert found.acceptance.between(0, 1).all()
    assert ("g-step" in found.acceptance) == (settings.name == "mc3")
    assert_allclose(found.traces().groupby("chain")["size"].mean(), exact.mean_size, atol=0.15)
    agreement, best = found.agreement(5), exact.top_models(5)["prob"]
    assert_allclose(agreement["exact"], best / best.sum())
    assert_allclose(agreement["frequency"], agreement["exact"], atol=0.03)
    longer = fit.resume(iterations=3 * settings.iterations)
    assert longer.diagnostics().iterations == pytest.approx(4 * found.iterations, rel=0.01)
    assert longer.pip_se.max() < 0.75 * fit.pip_se.max()
    assert fit.diagnostics().iterations == found.iterations


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda fit: fit.model_probability(["x0", "X1"]), "Unknown term 'X1'. Did you mean 'x1'"),
        (lambda fit: fit.model_probability(["still"]), "No model holds 'still'"),
        (lambda fit: fit.compare_models([["x0"]]), "a mapping"),
        (lambda fit: fit.top_models(0), "count must be"),
        (lambda fit: fit.event_probability("x0 and"), "needs a term at its end"),
        (lambda fit: fit.event_probability("x0 & x1"), "needs 'and' or 'or' before '&'"),
        (lambda fit: fit.event_probability("(x0 or x1"), r"needs '\)'"),
        (lambda fit: fit.event_probability("`x0"), "unclosed backtick"),
        (lambda fit: fit.event_probability("not " * 500 + "x0"), "nested"),
        (lambda fit: fit.event_probability("print(1)"), "Unknown term"),
        (lambda fit: fit.jointness("yules"), "Did you mean 'yule'"),
        (lambda fit: fit.ols(cov="cluster"), "need cluster"),
        (lambda fit: fit.ols(cluster="still"), "two clusters"),
        (lambda fit: fit.ols(cluster="study"), "study"),
        (lambda fit: fit.ols("average"), "model must be"),
        (lambda fit: fit.diagnostics(), "exact fit"),
        (lambda fit: fit.resume(), "exact fit"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(gp.InputError, match=message):
        call(fit_of(DATA.assign(still=1.0)))
