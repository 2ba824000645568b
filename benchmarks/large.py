"""The large runs, with their time and peak memory: python benchmarks/large.py {ozone,growth,riboflavin,wide,rows}"""

import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from common import seconds, shared_data, synthetic

import gprior as gp

EXACT = json.loads((Path(__file__).parents[1] / "tests" / "reference" / "large_exact.json").read_text())


def enumerate_all(data, case, checkpoint=None):
    fit = gp.bma("y ~ .", data, method="exact", checkpoint=checkpoint, **case["options"])
    print(fit.summary())
    print(f"Largest error in an inclusion probability: {(fit.pip - pd.Series(case['pip'])).abs().max():.1e}")
    print(f"Error in the log evidence: {fit.log_evidence - case['log_evidence']:.1e}")


def ozone():
    if (data := shared_data("ozone35.csv")) is not None:
        enumerate_all(data, EXACT[0])


def growth():
    enumerate_all(gp.datasets.growth(), EXACT[1], checkpoint="growth.checkpoint")


def riboflavin():
    if (data := shared_data("riboflavin.csv.gz")) is not None:
        fits = []
        for seed in (0, 1):
            took = seconds(lambda seed=seed: fits.append(gp.bma("y ~ .", data, tolerance=0.01, seed=seed)), 1)
            print(f"Seed {seed}: {took:.0f} s")
        one, two = fits
        scores = ((one.pip - two.pip) / np.hypot(one.pip_se, two.pip_se))[one.pip + two.pip > 0.02]
        print(f"Two seeds; converged: {one.converged}, {two.converged}; {len(scores)} terms above 0.01")
        print(f"Differences in standard errors: rms {np.sqrt((scores**2).mean()):.2f}, most {scores.abs().max():.2f}")


def wide():
    random = np.random.default_rng(0)
    X, planted = random.normal(size=(500, 20_000)), np.arange(10) * 1999
    fit = gp.bma_xy(X, X[:, planted].sum(axis=1) / 2 + random.normal(size=500), tolerance=0.01)
    print(f"Converged: {fit.converged}; least pip of the ten planted terms {fit.pip.iloc[planted].min():.3f}")
    print(f"Largest of the others: {np.delete(fit.pip, planted).max():.3f}")


def rows():
    import pyarrow
    import pyarrow.parquet

    for millions in (1, 10):
        with tempfile.TemporaryDirectory() as folder:
            path, schema = Path(folder) / "rows.parquet", pyarrow.Schema.from_pandas(synthetic(1, 40))
            with pyarrow.parquet.ParquetWriter(path, schema) as writer:
                for seed in range(10 * millions):
                    writer.write_table(pyarrow.Table.from_pandas(synthetic(100_000, 40, seed), schema))
            start = time.perf_counter()
            subprocess.run(
                [sys.executable, "-m", "gprior", "fit", path, "--response", "y"], check=True, capture_output=True
            )
            peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
            print(f"gprior fit on {millions} million rows: {time.perf_counter() - start:.1f} s, {peak:.0f} MB")


if __name__ == "__main__":
    runs = {run.__name__: run for run in (ozone, growth, riboflavin, wide, rows)}
    if len(sys.argv) != 2 or sys.argv[1] not in runs:
        sys.exit(__doc__)
    began = time.perf_counter()
    runs[sys.argv[1]]()
    print(
        f"All: {time.perf_counter() - began:.1f} s, {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB"
    )
