"""Wrote the version 1 files beside it. Run it only to add the files of a new version; the old ones stay."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

import gprior as gp
from gprior.saving import VERSION

HERE = Path(__file__).parent
NEW = {"a": [0.5, -1.0], "b": [2.0, 0.7], "c": [0.1, 1.2], "region": ["north", "west"]}

random = np.random.default_rng(1)
data = pd.DataFrame({"a": random.normal(size=40), "b": random.uniform(0.5, 3, 40), "c": random.normal(size=40)})
data["region"] = random.choice(["north", "south", "west"], 40)
data["y"] = 1 + 0.5 * data.a + 0.6 * np.log(data.b) + 0.7 * (data.region == "west") + random.normal(size=40)
formula = "y ~ a + log(b) + poly(c, 2) + region"
fits = {
    "exact": gp.bma(formula, data),
    "sampled": gp.bma(formula, data, prior="uip", method=gp.Gibbs(chains=2, iterations=128), tolerance=0.05),
}
for name, fit in fits.items():
    path = HERE / f"{name}_v{VERSION}.npz"
    fit.save(path)
    np.savez_compressed(path, **dict(np.load(path)))  # only to keep the repository small
    expected = {
        "new": NEW,
        "pip": fit.pip.to_dict(),
        "coefficients": fit.coefficients()[["mean", "sd"]].to_dict(),
        "predictions": fit.predict(pd.DataFrame(NEW)).tolist(),
    }
    path.with_suffix(".json").write_text(json.dumps(expected, indent=1) + "\n")
