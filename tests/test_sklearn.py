import importlib
import pickle
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import gprior as gp
from gprior.sklearn import BMARegressor, BMASelector

PRECISIONS = {
    f"check_sample_weight_equivalence_on_{kind}_data": "Weights are precisions, not counts."
    for kind in ("dense", "sparse")
}


@pytest.fixture(scope="module")
def sample():
    random = np.random.default_rng(2)
    X = pd.DataFrame(random.normal(size=(80, 4)), columns=["a", "Intercept", "y", "weights"])
    return X, 3 + 2 * X["a"] - X["y"] + random.normal(size=80), random.uniform(0.5, 2, 80)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("kind", [BMARegressor, BMASelector])
def test_check_estimator(kind):
    check_estimator(kind(), expected_failed_checks=PRECISIONS)


@pytest.mark.parametrize("weighted", [False, True])
def test_one_column_under_a_fixed_g_by_hand(sample, weighted):
    X, y, w = sample
    x, w, g, nu = X["Intercept"].to_numpy(), w if weighted else np.ones(80), 5, 79
    model = BMARegressor(prior=g, model_prior="uniform").fit(x[:, None], y, w if weighted else None)

    x_mean, y_mean = np.average(x, weights=w), np.average(y, weights=w)
    sxx, sxy, syy = w @ (x - x_mean) ** 2, w @ ((x - x_mean) * (y - y_mean)), w @ (y - y_mean) ** 2
    r2, s = sxy**2 / sxx / syy, g / (1 + g)
    factor = (1 + g) ** ((nu - 1) / 2) * (1 + g * (1 - r2)) ** (-nu / 2)
    pip, slope = factor / (1 + factor), s * sxy / sxx
    noise = np.array([1, 1 - s * r2]) * syy / (nu - 2)
    variance = noise @ [1 - pip, pip] * (1 + 1 / w.sum())
    variance += (3 - x_mean) ** 2 * (pip * s * noise[1] / sxx + pip * (1 - pip) * slope**2)

    assert (model.pip_[0], model.coef_[0]) == pytest.approx((pip, pip * slope))
    mean, sd = model.predict([[3.0]], return_std=True)
    assert (mean[0], sd[0]) == pytest.approx((y_mean + pip * slope * (3 - x_mean), variance**0.5))


def test_names_groups_kept_and_constant_columns(sample):
    X, y, _ = sample
    X = X.assign(one=1.0)
    model = BMARegressor(keep="weights", groups={"pair": ["a", "y"]}).fit(X, y)
    assert model.pip_[[0, 2, 3, 4]] == pytest.approx([1, 1, 1, 0])
    assert model.coef_ == pytest.approx([2, 0, -1, 0, 0], abs=0.3)
    assert model.predict(X) == pytest.approx(model.fit_.predict(X).to_numpy())
    assert pickle.loads(pickle.dumps(model)).predict(X) == pytest.approx(model.predict(X))


def test_in_a_pipeline_and_a_search(sample):
    X, y, _ = sample
    pipeline = make_pipeline(BMASelector(), LinearRegression()).fit(X, y)
    assert list(pipeline[0].get_feature_names_out()) == ["a", "y"]
    assert BMASelector(threshold=0).fit(X, y).get_support().all()
    search = GridSearchCV(BMARegressor(n_jobs=-1), {"prior": [0.01, "uip"]}, cv=3).fit(X, y)
    assert search.best_params_ == {"prior": "uip"}


def test_a_perfect_fit_falls_back_only_under_the_default_prior(sample):
    X = sample[0]
    with pytest.warns(UserWarning, match="uip"):
        model = BMARegressor().fit(X, 2 * X["a"])
    assert model.fit_.prior == "uip"
    assert "perfectly" in model.fit_.notes[-1]
    assert model.coef_[0] == pytest.approx(2 * 80 / 81)
    with pytest.raises(gp.InputError, match="perfectly"):
        BMARegressor(prior="hyper-g/n(3)").fit(X, 2 * X["a"])


def test_an_unconverged_sampler_warns(sample):
    with pytest.warns(ConvergenceWarning):
        BMARegressor(method=gp.MC3(iterations=64), tolerance=1e-6).fit(*sample)


def test_bad_threshold(sample):
    with pytest.raises(gp.InputError, match="threshold"):
        BMASelector(1.5).fit(*sample)


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "sklearn.base", None)
    monkeypatch.delitem(sys.modules, "gprior.sklearn")
    with pytest.raises(gp.InputError, match=r"pip install '\.\[sklearn\]'"):
        importlib.import_module("gprior.sklearn")
