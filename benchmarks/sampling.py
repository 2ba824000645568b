"""Core-seconds for equal error beside BAS's MCMC, in the same run: python benchmarks/sampling.py

The error is the root mean square, over terms, of the spread of the inclusion probabilities between seeds.
Monte Carlo variance falls as 1 / time, so each sampler's time is scaled to an error of 0.001.
"""

import argparse
import time

import numpy as np
from common import BAS_MODEL_PRIORS, BAS_PRIORS, has_bas, run_bas, seconds, shared_data

import gprior as gp

CASES = {
    "ozone35.csv": ("uip", "uniform"),
    "sdm.csv": ("hyper-g/n(3)", "beta-binomial"),
    "boston103.csv": ("hyper-g/n(3)", "beta-binomial"),
}


def cost(times, pips):
    error = np.sqrt(np.var(pips, axis=0, ddof=1).mean())
    return np.mean(times), error, np.mean(times) * (error / 0.001) ** 2


def gprior_cost(data, prior, model_prior, seeds):
    times, pips = [], []
    for seed in range(seeds + 1):
        options = {"prior": prior, "model_prior": model_prior, "seed": seed, "threads": 1, "progress": False}
        times.append(seconds(lambda o=options: pips.append(gp.bma("y ~ .", data, **o).pip), 1, time.process_time))
    # The first run loads the compiled code.
    return cost(times[1:], pips[1:])


def bas_cost(data, prior, model_prior, seeds, iterations):
    code = f"""for (seed in 1:{seeds}) {{
        set.seed(seed)
        t <- system.time(f <- bas.lm(y ~ ., d, {BAS_PRIORS[prior]}, {BAS_MODEL_PRIORS[model_prior]}, method="MCMC",
            MCMC.iterations={iterations}, burnin.iterations={iterations // 20}, n.models={iterations}, pivot=FALSE))
        cat(t[1] + t[2], f$probne0.MCMC[-1], "\\n") }}"""
    rows = run_bas(code, data)
    return cost(rows[:, 0], rows[:, 1:])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", nargs="+", choices=CASES, default=CASES)
    parser.add_argument("--seeds", type=int, default=8)
    parser.add_argument("--bas-iterations", type=int, default=1_000_000)
    arguments, peer = parser.parse_args(), has_bas()
    for name in arguments.data:
        priors = CASES[name]
        if (data := shared_data(name)) is None:
            continue
        costs = {"gprior": gprior_cost(data, *priors, arguments.seeds)}
        if peer:
            costs["BAS"] = bas_cost(data, *priors, arguments.seeds, arguments.bas_iterations)
        for sampler, (took, error, scaled) in costs.items():
            ratio = scaled / costs["gprior"][2]
            print(f"{name:14} {sampler:7} {took:6.2f} s, error {error:.5f}; to 0.001: {scaled:8.2f} s ({ratio:,.0f} x)")


if __name__ == "__main__":
    main()
