"""Right answers from elsewhere: peers, exact arithmetic and printed tables."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

import gprior as gp

HERE = Path(__file__).parent
SMALL = [json.loads(line) for line in (HERE / "reference" / "small_exact.jsonl").read_text().splitlines()]
AWKWARD = sorted(path.stem for path in (HERE / "awkward").glob("*.json"))
REFUSALS = {"constant_response": "'y'.*constant|constant.*'y'", "infinite_value": "x3", "tiny_n2": "[Tt]oo few"}


def assert_close(found, expected, tolerance):
    expected = pd.Series(expected)
    assert ((found[expected.index] - expected).abs() <= tolerance * np.maximum(1, expected.abs())).all()


@pytest.mark.parametrize("case", SMALL, ids=lambda case: f"{case['data']}-{list(case['options'].values())}")
def test_small_exact(case, request):
    bundled = case["data"] == "uscrime.csv"
    data = gp.datasets.uscrime() if bundled else pd.read_csv(request.getfixturevalue("shared") / "data" / case["data"])
    fit, expected = gp.bma(case["formula"], data, **case["options"]), case["expected"]
    found = {
        "pip": fit.pip,
        **fit.coefficients()[["mean", "sd"]],
        "predictive_mean": fit.predict(data[:3]),
        "size_distribution": fit.size_distribution,
    }
    for name in expected.keys() & found.keys():
        assert_close(found[name], expected[name], case["tolerance"])


def awkward_data(name):
    if name != "large_n":
        return pd.read_csv(HERE / "awkward" / f"{name}.csv")
    i = np.arange(1, 100_001)

    def u(a, b, m):
        return ((a * i * i + b * i) % m - (m - 1) / 2) / 65536

    x = pd.DataFrame(
        {"x1": u(17, 3, 100003), "x2": u(101, 7, 100019), "x3": u(313, 11, 100043), "x4": u(797, 13, 100049)}
    )
    return x.assign(y=2 * x.x1 - x.x2 + x.x3 / 128 + u(1231, 19, 100057))


@pytest.mark.parametrize("method", ["exact", "gibbs", "mc3", "bas"])
@pytest.mark.parametrize("name", AWKWARD)
def test_awkward(name, method):
    case, data = json.loads((HERE / "awkward" / f"{name}.json").read_text()), awkward_data(name)
    options = {"model_prior": "uniform", "weights": case.get("weights"), "method": method, "tolerance": 0.004}
    if "expect" in case:
        with pytest.raises(gp.InputError, match=REFUSALS[name]):
            gp.bma("y ~ .", data, **options)
    for prior in case.get("refused_under", []):
        with pytest.raises(gp.InputError, match=r"'x1', 'x2'.*perfectly"):
            gp.bma("y ~ .", data, prior=prior, **options)
    for prior, expected in case.get("priors", {}).items():
        fit = gp.bma("y ~ .", data, prior=prior, **options)
        assert fit.converged
        pip, mean = pd.Series(expected["pip"]), pd.Series(expected["mean"])
        if method != "exact":
            assert ((fit.pip - pip).abs() < 5 * fit.pip_se + 1e-4).all()
            continue
        assert_close(fit.pip, pip, case["tolerance"])
        unit = np.maximum(mean.abs(), pd.Series(case["slope_unit"]))
        assert ((fit.coefficients()["mean"][mean.index] - mean).abs() <= case["tolerance"] * unit).all()
        best = fit.top_models(1).iloc[0]
        assert list(best.terms) == expected["best_model"]
        assert best.prob == pytest.approx(expected["best_prob"], abs=case["tolerance"])
        assert best.log_bf == pytest.approx(expected["best_log_bf"], rel=case["tolerance"])


def test_appendix_a_of_forte_et_al(shared):
    def printed(name):
        return pd.read_csv(shared / "reference" / "published" / f"uscrime_{name}_forte.csv")

    crime = gp.datasets.uscrime()
    fit = gp.bma("y ~ .", crime, prior="uip", model_prior="uniform")
    assert_close(fit.pip, printed("pip").set_index("variable").pip, 1e-7)
    assert [" ".join(terms) for terms in fit.top_models(10).terms] == list(printed("top10").model)
    np.testing.assert_allclose(fit.top_models(10).prob, printed("top10").pmp, atol=1e-7)
    best = gp.bma("y ~ .", crime, prior="zellner-siow", model_prior="uniform").top_models(6)
    assert [" ".join(terms) for terms in best.terms] == list(printed("zellner_siow_bf").model)
    np.testing.assert_allclose(np.exp(best.log_bf), printed("zellner_siow_bf").bf_vs_null, rtol=1e-5)


@pytest.mark.parametrize("method", ["exact", "gibbs", "mc3", "bas"])
def test_the_daylight_saving_meta_analysis(shared, method):
    data = pd.read_csv(shared / "data" / "meta_dst.csv")
    printed = pd.read_csv(shared / "reference" / "published" / "meta_dst_bma.csv", index_col=0).drop("intercept")
    fit = gp.bma("ESTIMATE ~ .", data, prior="uip", model_prior="uniform", method=method, tolerance=0.001)
    found = fit.coefficients().loc[printed.index]
    # The printed figures come from a sampler, good to about 0.002, and are rounded to 0.001.
    np.testing.assert_allclose(found[["pip", "mean", "sd"]], printed[["pip", "post_mean", "post_sd"]], atol=0.004)


@pytest.mark.slow
def test_all_ozone_models(shared):
    case = json.loads((HERE / "reference" / "large_exact.json").read_text())[0]
    fit = gp.bma("y ~ .", pd.read_csv(shared / "data" / case["data"]), method="exact", **case["options"])
    assert fit.n_models == 2**35
    assert_close(fit.pip, case["pip"], 1e-6)
    assert fit.log_evidence == pytest.approx(case["log_evidence"], abs=1e-6)


def test_pandas_polars_and_numpy_agree():
    crime = gp.datasets.uscrime()
    expected = gp.bma("y ~ .", crime).coefficients()
    pd.testing.assert_frame_equal(gp.bma("y ~ .", pl.DataFrame(crime.to_dict("list"))).coefficients(), expected)
    arrays = gp.bma_xy(crime.to_numpy()[:, 1:], crime.y.to_numpy(), names=list(crime.columns[1:]))
    pd.testing.assert_frame_equal(arrays.coefficients(), expected)
