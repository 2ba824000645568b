"""Constant columns, collinearity and perfect fits, judged against stored precision."""

from fractions import Fraction
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from gprior import InputError
from gprior._design import from_arrays, from_formula

AWKWARD = Path(__file__).parent / "awkward"
STORAGE = {
    "float64": lambda x: x,
    "float32": lambda x: x.astype(np.float32).astype(float),
    "float32 as text": lambda x: x.astype(np.float32).astype(str).astype(float),
    "three decimals": lambda x: x.round(3),
    "six digits": lambda x: np.char.mod("%.6g", x).astype(float),
}


def residual(design, column, others):
    return np.linalg.qr(design.factor[:, [*others, column]], mode="r")[-1, -1] ** 2


def parts_and_total(seed):
    rng = np.random.default_rng(seed)
    values = rng.normal(20, [3, 10, 5, 4, 1, 1], (60, 6))
    return np.column_stack([values[:, :3].sum(axis=1), values])


@pytest.mark.parametrize("storage", STORAGE)
@pytest.mark.parametrize("seed", range(4))
def test_total_is_collinear_in_any_order(storage, seed):
    values = STORAGE[storage](parts_and_total(seed))
    design = from_arrays(values[:, :-1], values[:, -1])
    assert design.dependencies == ((1, 2, 3, 4),)
    assert "'x0', 'x1', 'x2', 'x3'" in design.notes[0]
    for column in range(1, 5):
        others = [other for other in range(1, 5) if other != column]
        assert residual(design, column, others) <= design.rank_floor[column]
        for fewer in combinations(others, 2):
            assert residual(design, column, [*fewer, 5, 6]) > design.rank_floor[column]


@pytest.mark.parametrize("storage", STORAGE)
def test_total_as_response_or_beside_kept_parts(storage):
    values = STORAGE[storage](parts_and_total(7))
    design = from_arrays(values[:, 1:], values[:, 0])
    assert design.perfect_fit == ("x0", "x1", "x2")
    assert residual(design, 0, [1, 2, 3]) <= design.rank_floor[0]
    X, y = values[:, :-1], values[:, -1]
    assert from_arrays(X, y, keep=["x1", "x2", "x3"]).term("x0").role == "constant"
    assert from_arrays(X, y, keep="x1").dependencies == ((1, 2, 3),)
    assert from_arrays(X, y, keep=["x0", "x1", "x2", "x3"]).n_flat == 4


def test_small_real_difference_is_not_rounding():
    values = parts_and_total(0)
    values[:, 0] += np.random.default_rng(9).normal(0, 1e-6, 60)
    assert not from_arrays(values[:, :-1], values[:, -1]).dependencies


@pytest.mark.parametrize("step", [1, 0.25, 0.1, 1 / 12])
def test_quartic_in_years_has_full_rank(step):
    year = np.round(1990 + step * np.arange(round(30 / step)), 2)
    data = pd.DataFrame({"y": np.random.default_rng(0).normal(size=len(year)), "t": year})
    written = from_formula("y ~ t + I(t**2) + I(t**3) + I(t**4)", data)
    stored = from_formula("y ~ .", data.assign(t2=year**2, t3=year**3, t4=year**4))
    for design in (written, stored):
        assert not design.dependencies
        for column in range(1, 5):
            assert residual(design, column, {1, 2, 3, 4} - {column}) > design.rank_floor[column]


def test_huge_mean_against_exact_fractions():
    data = pd.read_csv(AWKWARD / "huge_mean_x.csv")
    design = from_formula("y ~ .", data)
    exact = [Fraction(value) for value in data.x1]
    centred = np.array([float(value - sum(exact) / len(exact)) for value in exact])
    assert design.scale[1] == pytest.approx(np.linalg.norm(centred), rel=1e-14)
    np.testing.assert_allclose(next(design.rows(data)).z[:, 0] * design.scale[1], centred, atol=1e-14)
    assert 1e-24 < design.rank_floor[1] < 1e-10
    assert design.rank_floor[3] == pytest.approx(1e-24, abs=0)


def test_extreme_units_change_nothing():
    values = parts_and_total(1)[:, 1:]
    plain = from_arrays(values[:, :-1], values[:, -1])
    scaled = from_arrays(values[:, :-1] * [1e200, 1e-200, 1, 1, 1], values[:, -1])
    np.testing.assert_allclose(scaled.factor, plain.factor, atol=1e-13)


def test_constants():
    data = pd.read_csv(AWKWARD / "constant_column.csv")
    dust = np.where(np.arange(len(data)) % 2, 0.1 + 0.2, 0.3)
    design = from_formula("y ~ .", data.assign(dust=dust, zero=0, one_level="a"), keep="zero")
    assert [t.name for t in design.terms if t.role == "constant"] == ["const", "dust", "zero", "one_level"]
    assert design.columns == ("x1", "x2", "x3", "x4")


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("constant_response", "'y' is constant"),
        ("tiny_n2", "too few"),
        ("infinite_value", "'x3' is infinite"),
    ],
)
def test_refusals(name, message):
    with pytest.raises(InputError, match=message):
        from_formula("y ~ .", pd.read_csv(AWKWARD / f"{name}.csv"))


@pytest.mark.parametrize(("name", "count"), [("ozone35", 0), ("boston103", 0), ("diabetes64", 0), ("bike_hourly", 1)])
def test_rank_of_real_data(shared, name, count):
    data = pd.read_csv(shared / "data" / f"{name}.csv")
    assert len(from_formula(f"{data.columns[0]} ~ .", data).dependencies) == count
