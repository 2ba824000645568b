"""Timing, data and the R peer, for the benchmarks."""

import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from gprior.search import scoring

DATA = Path(__file__).parents[2] / "shared" / "data"
BAS_PRIORS = {"uip": 'prior="g-prior", alpha=nrow(d)', "hyper-g/n(3)": 'prior="hyper-g-n", alpha=3'}
BAS_MODEL_PRIORS = {"uniform": "modelprior=uniform()", "beta-binomial": "modelprior=beta.binomial(1, 1)"}


def shared_data(name):
    """A third-party data set with its response renamed y, or None with a message."""
    if not (DATA / name).exists():
        print(f"Skipping {name}: it is not in {DATA}.")
        return None
    data = pd.read_csv(DATA / name)
    return data.rename(columns={data.columns[0]: "y"})


def synthetic(n, p, seed=1):
    """Correlated columns, of which five matter."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(n, p)) + 0.6 * random.normal(size=(n, 1))
    y = X[:, :5] @ np.array([1, -0.8, 0.6, 0.4, -0.2]) + 1.5 * random.normal(size=n)
    return pd.DataFrame(np.column_stack([y, X]), columns=["y", *(f"x{j}" for j in range(p))])


def seconds(call, repeats=3, clock=time.perf_counter):
    """The best of some runs. Tables of Bayes factors are forgotten each time, as for a first analysis."""
    times = []
    for _ in range(repeats):
        scoring.forget()
        start = clock()
        call()
        times.append(clock() - start)
    return min(times)


def has_bas():
    found = (
        shutil.which("Rscript")
        and not subprocess.run(["Rscript", "-e", "library(BAS)"], capture_output=True).returncode
    )
    if not found:
        print("R with the package BAS was not found, so there is nothing to compare with.")
    return bool(found)


def run_bas(code, data):
    """Run R code with the frame as `d`. Returns the rows of numbers that it prints."""
    with tempfile.TemporaryDirectory() as folder:
        data.to_csv(Path(folder) / "d.csv", index=False)
        script = f'suppressMessages(library(BAS)); d <- read.csv("d.csv"); {code}'
        printed = subprocess.run(
            ["Rscript", "-e", script], cwd=folder, capture_output=True, text=True, check=True
        ).stdout
    return np.array([line.split() for line in printed.splitlines()], dtype=float)
