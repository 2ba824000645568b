import pandas as pd
import pytest

from gprior import datasets


@pytest.mark.parametrize(("name", "file_name"), [("growth", "fls.csv"), ("uscrime", "uscrime.csv")])
def test_equals_the_reference_copy(shared, name, file_name):
    reference = pd.read_csv(shared / "data" / file_name)
    pd.testing.assert_frame_equal(datasets.NAMES[name](), reference, rtol=1e-14, atol=0)


@pytest.mark.parametrize(
    ("name", "shape", "first"), [("growth", (72, 42), 0.01369), ("uscrime", (47, 16), 6.673297967767654)]
)
def test_each_call_gives_a_fresh_frame_with_the_response_first(name, shape, first):
    spoiled = datasets.NAMES[name]()
    spoiled.iloc[0, 0] = -1.0
    frame = datasets.NAMES[name]()
    assert (frame.shape, frame.columns[0]) == (shape, "y")
    assert frame.iloc[0, 0] == pytest.approx(first, rel=1e-14)
