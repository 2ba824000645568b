"""Kinds of frames and columns, missing values, and new data."""

from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

from gprior import InputError
from gprior._design import from_arrays, from_formula

AWKWARD = Path(__file__).parent / "awkward"


@pytest.fixture
def data():
    rng = np.random.default_rng(6)
    frame = pd.DataFrame(rng.normal(size=(40, 3)), columns=["y", "a", "b"])
    return frame.assign(flag=rng.random(40) < 0.5, g=list("qprq") * 10, count=rng.integers(0, 9, 40))


def as_polars(frame):
    return pl.DataFrame(frame.to_dict("list"))


@pytest.mark.parametrize(
    "convert",
    [
        lambda d: d.to_dict("list"),
        lambda d: d.convert_dtypes(),
        lambda d: d.astype(object),
        lambda d: d.astype(str),
        lambda d: d.astype({"g": pd.CategoricalDtype(["unused", "p", "q", "r"])}),
        lambda d: d.set_axis(np.linspace(0, 1, 40)),
        as_polars,
        lambda d: as_polars(d).lazy(),
        lambda d: as_polars(d).cast({"g": pl.Categorical}),
        lambda d: as_polars(d).cast({"g": pl.Enum(["p", "q", "r", "unused"])}),
    ],
)
def test_every_kind_of_frame_agrees(data, convert):
    expected, design = from_formula("y ~ .", data), from_formula("y ~ .", convert(data))
    assert design.columns == ("a", "b", "flag", "g[q]", "g[r]", "count")
    np.testing.assert_array_equal(design.factor, expected.factor)
    np.testing.assert_array_equal(next(expected.rows(convert(data))).z, next(expected.rows()).z)


@pytest.mark.parametrize("convert", [lambda d: d, lambda d: d.convert_dtypes(), lambda d: d.astype(object)])
def test_missing_values(data, convert):
    gappy = convert(data.assign(g=data.g.mask(data.index < 2), count=data["count"].mask(data.index == 9)))
    design = from_formula("y ~ .", gappy)
    assert design.notes == ("Dropped 3 of 40 rows for missing values in 'g' (2), 'count' (1).",)
    np.testing.assert_array_equal(design.factor, from_formula("y ~ .", data.drop(index=[0, 1, 9])).factor)
    np.testing.assert_array_equal(design.training_column("a"), data.a.drop(index=[0, 1, 9]))
    assert from_formula("y ~ a", gappy, missing="raise").n_obs == 40
    with pytest.raises(InputError, match=r"'count' \(row 9\)"):
        from_formula("y ~ .", gappy, missing="raise")


def test_costly_missing_values(shared):
    data = pd.read_csv(shared / "data" / "obice.csv")
    with pytest.raises(InputError, match="costliest columns: 'TipoObeso'"):
        from_formula(f"{data.columns[0]} ~ .", data)
    assert from_formula(f"{data.columns[0]} ~ .", data, missing="drop").n_obs == 108


def test_zero_weights_drop_their_rows():
    data = pd.read_csv(AWKWARD / "zero_weights.csv")
    design = from_formula("y ~ .", data, weights="w")
    assert design.n_obs == 30
    np.testing.assert_array_equal(design.factor, from_formula("y ~ .", data[data.w > 0], weights="w").factor)
    assert next(design.rows(data.drop(columns="w"))).weights is None
    np.testing.assert_array_equal(next(design.rows(data[:2], weights=[3, 4])).weights, [3, 4])


def test_labels_are_left_out(data):
    labelled = data.assign(name=[None, *(f"unit {row}" for row in range(39))])
    design = from_formula("y ~ .", labelled)
    assert (design.n_obs, len(design.terms)) == (40, 5)
    assert "'name'" in design.notes[0]
    with pytest.raises(InputError, match="label"):
        from_formula("y ~ name", labelled)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda d: d.assign(a=d.a.astype(object).mask(d.index == 7, "n/a")), {}, "'a'.*row 7.*'n/a'"),
        (lambda d: d.assign(day=pd.date_range("2020", periods=40)), {}, "'day' holds dates"),
        (lambda d: d.assign(day=pd.date_range("2020", periods=40).date), {}, "'day' holds dates"),
        (lambda d: d.assign(z=[[1]] * 40), {}, "'z' holds lists"),
        (lambda d: d.rename(columns={"b": "a"}), {}, "Duplicate column names: 'a'"),
        (lambda d: d.assign(a=np.nan), {"missing": "drop"}, "too few"),
        (lambda d: d[:0], {}, "too few"),
        (lambda d: d, {"weights": "a"}, "negative.*'a'.*row"),
        (lambda d: d, {"weights": np.ones(39)}, "39 values for 40 rows"),
        (lambda d: d, {"absorb": np.arange(40)}, "too few"),
        (lambda d: d, {"absorb": "G"}, "Did you mean 'g'"),
        (lambda d: d.to_numpy(), {}, "data frame"),
    ],
)
def test_refusals(data, change, options, message):
    with pytest.raises(InputError, match=message):
        from_formula("y ~ .", change(data), **options)


def test_new_rows(data):
    design = from_formula("y ~ a*g + scale(b) + C(count)", data)
    expected = next(design.rows()).z[[5]]
    for row in [data.iloc[[5], ::-1].assign(extra=None), data.loc[5], data.loc[5].to_dict()]:
        np.testing.assert_allclose(next(design.rows(row)).z, expected, atol=1e-15)
    for changed, message in [
        (data.assign(g="z"), "new level 'z'"),
        (data.assign(count=99), "new level '99'"),
        (data.assign(g=None), "missing values in 'g'"),
        (data.assign(b=np.inf), "infinite"),
        (data.drop(columns="a"), "lack the column 'a'"),
    ]:
        with pytest.raises(InputError, match=message):
            list(design.rows(changed))


def test_arrays(data):
    X, y = data[["a", "b"]], data.y
    expected = from_formula("y ~ a + b", data)
    for given in [X, X.to_numpy(), X.to_numpy().tolist(), as_polars(X)]:
        design = from_arrays(given, y)
        np.testing.assert_array_equal(design.factor, expected.factor)
        for new in [given, X.to_numpy(), X.set_axis(design.columns, axis=1).iloc[:, ::-1]]:
            np.testing.assert_array_equal(next(design.rows(new)).z, next(expected.rows()).z)
    assert from_arrays(X.to_numpy(), list(y)).columns == ("x0", "x1")
    assert from_arrays(X.to_numpy(), y, names=["y", "z"]).columns == ("y", "z")
    assert from_arrays(data.drop(columns="y"), y).term("g").columns == ("g[q]", "g[r]")
    np.testing.assert_array_equal(next(design.rows(X, response=True, y=y)).y, y)
    with pytest.raises(InputError, match="index"):
        from_arrays(X, y[::-1])
    with pytest.raises(InputError, match="3 columns where 2"):
        design.rows(np.ones((4, 3)))


def test_later_edits_do_not_reach_the_fit(data):
    X = data[["a", "b"]].to_numpy(copy=True)
    design = from_arrays(X, data.y)
    before = next(design.rows()).z
    X[:] = 0
    np.testing.assert_array_equal(next(design.rows()).z, before)
