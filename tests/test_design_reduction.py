"""The reduced data and new rows, against least squares on dense dummies."""

import json

import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_limits

from gprior import InputError
from gprior._design import Design, design, from_arrays, from_formula, training

NUMBERS = ["a", "b", "c"]


def panel(rows=150, seed=2):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(3, 2, (rows, 5)), columns=["y", *NUMBERS, "k"])
    return frame.assign(
        w=rng.uniform(0.2, 5, rows),
        firm=rng.integers(0, 12, rows),
        year=rng.integers(2000, 2005, rows),
        g=rng.choice(list("pqr"), rows),
    )


def joined(blocks, name):
    return np.concatenate([getattr(block, name) for block in blocks])


def reloaded(fit):
    header, arrays = fit.to_state()
    assert all(array.dtype != object for array in arrays.values())
    return Design.from_state(json.loads(json.dumps(header, allow_nan=False)), arrays)


class Stream:
    def __init__(self, frame, size):
        self.frame, self.size, self.columns = frame, size, list(frame.columns)

    def blocks(self):
        for start in range(0, len(self.frame), self.size):
            yield self.frame.iloc[start : start + self.size].reset_index(drop=True)


@pytest.mark.parametrize("absorb", [[], ["firm"], ["year", "firm"], ["firm", "year", "g"]])
@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize("streamed", [False, True])
def test_against_dense_least_squares(absorb, weights, streamed, monkeypatch):
    data = panel()
    if streamed:
        monkeypatch.setattr(training, "MOST_CACHED_CELLS", 0)
    source = Stream(data, 17) if streamed else data
    fit = from_formula("y ~ a + k + b + c", source, keep="k", weights=weights, absorb=absorb)

    w = data.w.to_numpy() if weights else np.ones(len(data))
    root = np.sqrt(w)[:, None]
    dummies = [pd.get_dummies(data[name], drop_first=True).to_numpy(float) for name in absorb]
    # Centred dummies make the intercept the effects' weighted mean.
    flat = np.column_stack([np.ones(len(data)), data.k, *(d - w @ d / w.sum() for d in dummies)])
    values = data[["y", *NUMBERS]].to_numpy()
    slopes = np.linalg.lstsq(root * flat, root * values)[0]
    residual = values - flat @ slopes
    covariance = np.linalg.inv(flat.T @ (w[:, None] * flat))

    assert (fit.n_obs, fit.n_flat, fit.flat_columns) == (len(data), flat.shape[1], ("Intercept", "k"))
    assert fit.factor.shape == (4, 4)
    assert fit.factor.flags.c_contiguous
    scaled = fit.factor * fit.scale
    np.testing.assert_allclose(scaled.T @ scaled, residual.T @ (w[:, None] * residual), rtol=1e-10)
    np.testing.assert_allclose(fit.flat_slopes, slopes[:2], atol=1e-11)
    np.testing.assert_allclose(fit.flat_covariance, covariance[:2, :2], atol=1e-13)
    if not weights:
        assert (fit.spread["k"], fit.response_spread) == pytest.approx((data.k.std(), data.y.std()))
    for blocks in [fit.rows(response=True), fit.rows(data, response=True), reloaded(fit).rows(response=True)]:
        blocks = list(blocks)
        np.testing.assert_allclose(joined(blocks, "z") * fit.scale[1:], residual[:, 1:], atol=1e-11)
        np.testing.assert_allclose(joined(blocks, "y") - joined(blocks, "offset"), residual[:, 0], atol=1e-11)
        np.testing.assert_allclose(joined(blocks, "leverage"), np.sum(flat @ covariance * flat, 1), rtol=1e-10)
        np.testing.assert_array_equal(joined(blocks, "weights"), w)
        np.testing.assert_array_equal(joined(blocks, "index"), data.index)


def test_rank_of_disconnected_and_nested_effects():
    data = panel(300)
    data = data.assign(year=data.year + 10 * (data.firm < 6), sector=data.firm // 3, age=data.year - data.firm)
    for absorb in [["firm", "year"], ["firm", "sector"], ["sector", "year", "firm"], ["firm", "year", "age"]]:
        dummies = np.hstack([pd.get_dummies(data[name]).to_numpy(float) for name in absorb])
        assert from_formula("y ~ a", data, absorb=absorb, weights="w").n_flat == np.linalg.matrix_rank(dummies)
    fit = from_formula("y ~ a + sector", data, absorb=["firm", "year"])
    assert fit.term("sector").role == "constant"
    with pytest.raises(InputError, match="do not connect"):
        list(fit.rows({"a": 1.0, "sector": 0, "firm": 0, "year": 2001}))


def test_thousands_of_levels():
    rng = np.random.default_rng(3)
    first, second = np.repeat(np.arange(4000), 5), rng.integers(0, 600, 20000)
    fit = from_arrays(rng.normal(size=(20000, 2)), rng.normal(size=20000), absorb=[first, second])
    blocks = list(fit.rows())
    assert fit.n_flat == 4599
    assert joined(blocks, "leverage").sum() == pytest.approx(4599)
    assert np.abs(np.bincount(second, joined(blocks, "z")[:, 0])).max() < 1e-13


def test_wide_data_keep_their_rows():
    rng = np.random.default_rng(4)
    X, y = rng.normal(size=(12, 300)), rng.normal(size=12)
    X[:, 200] = 5 - 3 * X[:, 7]
    X[:, 100] = (X[:, 9] * 1.7).astype(np.float32)
    fit = from_arrays(X, y)
    assert fit.factor.shape == (12, 301)
    np.testing.assert_allclose(fit.factor.T @ fit.factor, np.corrcoef(np.column_stack([y, X]).T), atol=1e-13)
    assert fit.dependencies == ((8, 201), (10, 101))


def test_split_equals_a_fit_on_the_other_rows():
    data, test = panel(), np.arange(0, 150, 7)
    formula, options = "y ~ bs(a, df=4) + b*g + k", {"keep": "k", "weights": "w", "absorb": "firm"}
    expected = from_formula(formula, data.drop(index=test), **options)
    fit = from_formula(formula, data, **options)
    for part, held_out in [fit.split(test), reloaded(fit).split(test)]:
        np.testing.assert_allclose(part.factor, expected.factor, atol=1e-12)
        for name in ["z", "offset", "leverage", "y", "weights"]:
            wanted = joined(expected.rows(data.iloc[test], response=True), name)
            np.testing.assert_allclose(joined(held_out, name), wanted, atol=1e-12)
        np.testing.assert_array_equal(part.training_column("firm").astype(int), data.firm.drop(index=test))


def test_saved_design_does_what_the_original_did(monkeypatch):
    data = panel().set_axis(pd.date_range("2020", periods=150, tz="Europe/Prague"))
    fit = from_formula("exp(y/9) ~ poly(a, 2)*C(g, 'q') + ns(b, knots=[2, 4]) + I(c > 3)", data)
    loaded = reloaded(reloaded(fit))
    assert (loaded.terms, loaded.formula, loaded.spread) == (fit.terms, fit.formula, fit.spread)
    np.testing.assert_array_equal(joined(loaded.rows(data[:1]), "z"), joined(fit.rows(data[:1]), "z"))
    assert loaded.matrix(["I(c>3)"])[0].index.equals(data.index)
    with pytest.raises(InputError, match="only the columns it used"):
        loaded.training_column("firm")
    header, arrays = fit.to_state()
    with pytest.raises(InputError, match="damaged"):
        Design.from_state(header, arrays | {"reduced.scale": np.ones(2)})
    monkeypatch.setattr(design, "MOST_SAVED_CELLS", 10)
    with pytest.raises(InputError, match="not saved"):
        reloaded(fit).rows()


def test_digits_do_not_depend_on_blas_threads():
    rng = np.random.default_rng(5)
    X, y = rng.normal(size=(3000, 200)), rng.normal(size=3000)
    factors = []
    for threads in (1, 2):
        with threadpool_limits(threads):
            factors.append(from_arrays(X, y).factor)
    np.testing.assert_array_equal(*factors)
