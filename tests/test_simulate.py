import numpy as np
import pandas as pd
import pytest

import gprior as gp
from gprior.simulate import model1, model2, model3

ROWS = 100_000


@pytest.mark.parametrize(
    ("design", "intercept", "slopes", "sigma"),
    [
        (model1, 4, {"x1": 2, "x5": -1, "x7": 1.5, "x11": 1, "x13": 0.5}, 2.5),
        (model2, 1, {}, 2.5),
        (model3, 1, {f"x{i}": 1 for i in range(1, 8)}, 2),
    ],
)
def test_least_squares_recovers_the_papers_equations(design, intercept, slopes, sigma):
    data, terms = design(ROWS, seed=1)
    X = data.drop(columns="y")
    found, squares, *_ = np.linalg.lstsq(np.column_stack([np.ones(ROWS), X]), data["y"])
    assert terms == tuple(slopes)
    assert found == pytest.approx([intercept, *(slopes.get(name, 0) for name in X)], abs=0.06)
    assert np.sqrt(squares[0] / ROWS) == pytest.approx(sigma, rel=0.01)
    assert X.mean().abs().max() < 1e-12


def test_correlations_are_the_printed_ones():
    mixed = model1(ROWS).data.corr()
    assert mixed.loc[["x1", "x6", "x12"], "x11"].tolist() == pytest.approx([0.153, 0, 0.74], abs=0.01)
    equal = model3(ROWS, 12).data.drop(columns="y").corr().to_numpy()
    assert equal[np.triu_indices(12, 1)] == pytest.approx(0.5, abs=0.01)


def test_the_seed_fixes_the_data():
    pd.testing.assert_frame_equal(model3(50, 80, seed=3).data, model3(50, 80, seed=3).data)
    assert not model1(seed=3).data.equals(model1(seed=4).data)


@pytest.mark.parametrize(("options", "name"), [({"n": 1}, "n"), ({"p": 6}, "p"), ({"seed": -1}, "seed")])
def test_bad_sizes_are_refused(options, name):
    with pytest.raises(gp.InputError, match=f"^{name} must be a whole number"):
        model3(**options)
