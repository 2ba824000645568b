"""Every feature through every interface, on small and large inputs: python benchmarks/surface.py [WORD ...]

Words pick the sections whose names contain them. The data are synthetic, and nothing was tuned to them.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from common import seconds, synthetic

import gprior as gp
from gprior.sklearn import BMARegressor

SIZES = [(100, 12), (1000, 25), (10_000, 25), (1_000_000, 20), (200, 60), (2000, 600), (500, 2000)]
FOLDER = tempfile.TemporaryDirectory()
FILES = Path(FOLDER.name)


def command(*words):
    subprocess.run([sys.executable, "-m", "gprior", *map(str, words)], check=True, capture_output=True)


def timed(calls, repeats=1):
    return {name: seconds(call, repeats) for name, call in calls.items()}


def interfaces(n, p):
    data, path = synthetic(n, p), FILES / "data.parquet"
    X, y = data.to_numpy()[:, 1:], data.y.to_numpy()
    data.to_parquet(path)
    return timed(
        {
            "formula": lambda: gp.bma("y ~ .", data, progress=False).coefficients(),
            "arrays": lambda: gp.bma_xy(X, y, progress=False).coefficients(),
            "scikit-learn": lambda: BMARegressor().fit(X, y),
            "command line": lambda: command("fit", path, "--response", "y"),
        }
    )


def options(n, p):
    random, data = np.random.default_rng(0), synthetic(n, p)
    factor, units = random.choice(list("abcde"), n), random.integers(n // 10, size=n)

    def fit(formula="y ~ .", data=data, **options):
        return lambda: str(gp.bma(formula, data, progress=False, **options).summary())

    return timed(
        {
            "plain": fit(),
            **{prior: fit(prior=prior) for prior in ("robust", "eb-local", "eb-global")},
            "factor": fit(data=data.assign(f=factor)),
            "heredity": fit("y ~ . + (x0 + x1 + x2)**2"),
            "absorb": fit(data=data.assign(unit=units), absorb="unit"),
            "dilution": fit(dilution=0.5),
            "collinear": fit(data=data.assign(total=data.x0 + data.x1)),
            "max_size": fit(max_size=4),
            **{method: fit(method=method) for method in ("gibbs", "mc3", "bas")},
        }
    )


def results(n, p):
    data = synthetic(n, p)
    fit, new = gp.bma("y ~ .", data, progress=False), synthetic(1000, p, seed=2)
    return timed(
        {
            "summary": lambda: str(fit.summary()),
            "intervals": fit.intervals,
            "hyperparameters": fit.hyperparameters,
            "draws": fit.draws,
            "jointness": lambda: fit.jointness(terms=list(fit.pip.index[:20])),
            "predict": lambda: fit.predict(new),
            "predict_interval": lambda: fit.predict_interval(new),
            "log_score": lambda: fit.log_score(new),
            "save": lambda: fit.save(FILES / "fit.npz"),
            "load": lambda: gp.load(FILES / "fit.npz"),
            "report": fit.to_html,
            "compare_priors": lambda: str(gp.compare_priors("y ~ .", data, progress=False).summary()),
            "validate": lambda: gp.validate("y ~ .", data, folds=5, progress=False),
        }
    )


def start_up():
    gp.datasets.uscrime().to_csv(FILES / "uscrime.csv", index=False)
    large = synthetic(130_000, 40)
    large.to_csv(FILES / "large.csv", index=False)
    calls = {
        "gprior --help": lambda: command("--help"),
        "gprior fit uscrime.csv": lambda: command("fit", FILES / "uscrime.csv", "--response", "y"),
        "import numba, pandas, formulaic": lambda: subprocess.run(
            [sys.executable, "-c", "import numba, pandas, formulaic"]
        ),
        "read_table, 100 MB": lambda: gp.read_table(FILES / "large.csv"),
        "pandas.read_csv, 100 MB": lambda: pd.read_csv(FILES / "large.csv"),
    }
    return timed(calls, repeats=3)


def main():
    for method in ("exact", "gibbs", "mc3", "bas"):
        gp.bma("y ~ .", synthetic(50, 8), method=method).to_html()
    usual = [(100, 12), (1000, 25), (200, 60), (1000, 300)]
    sections = {interfaces: SIZES, options: usual, results: usual, start_up: [()]}
    for section, sizes in sections.items():
        if any(word in section.__name__ for word in sys.argv[1:] or [""]):
            table = pd.DataFrame({" x ".join(f"{count:,}" for count in size): section(*size) for size in sizes})
            print(f"\n{section.__name__}, in seconds\n{table.to_string(float_format='{:.3f}'.format)}", flush=True)


if __name__ == "__main__":
    main()
