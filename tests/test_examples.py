import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

HERE = Path(__file__).parent


def run(script, folder, *options):
    command = [sys.executable, HERE.parent / "examples" / f"{script}.py", "--quick", "--output", folder, *options]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return folder / f"{script}_quick"


def test_ley_and_steel(tmp_path):
    folder = run("ley_steel", tmp_path)
    assert {path.stem for path in folder.glob("*.png")} == {f"figure{number}" for number in range(1, 10)}
    digest = (folder / "digest.md").read_text(encoding="utf-8")
    assert "56 of 56 entries agree" in digest and "Skipped sdm" in digest and "could not be obtained" in digest
    ours = pd.read_csv(folder / "table4.csv", index_col=0)["fls"]
    known = pd.read_csv(HERE / "reference" / "prior_comparison.csv", index_col=0)["fls"]
    for prior in ("hyper-g(3)", "forte", "uip"):
        assert ours[prior] == pytest.approx(known[prior], rel=0.2)
    null = pd.read_csv(folder / "table2.csv", index_col=["model", "prior"]).loc[2, "percent"]
    assert null["benchmark(1)"] > 3 * null["hyper-g(4)"]


def test_forte(tmp_path):
    folder = run("forte", tmp_path)
    terms = pd.read_csv(folder / "appendix_terms.csv")
    assert terms["pip"].tolist() == pytest.approx(terms["pip printed"].tolist(), abs=1e-7)
    for name in ("probabilities", "bayes_factors"):
        models = pd.read_csv(folder / f"appendix_{name}.csv")
        assert models["gprior"].tolist() == pytest.approx(models["printed"].tolist(), rel=1e-4)


def test_fortes_sampling_scenario(tmp_path, shared):
    folder = run("forte", tmp_path, "--data", shared / "data", "--only", "sampling")
    last = pd.read_csv(folder / "figure1.csv").groupby("sampler").last()
    assert (last["largest gap"] < 5 * last["largest pip_se"]).all()
    assert (folder / "figure3.png").exists()
