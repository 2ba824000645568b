"""Appendix A, and the exact and sampling scenarios, of Forte, García-Donato & Steel, beside the printed values."""

import json
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import printed
from common import NO_SCHOOLING, Run, main, markdown

import gprior as gp

UNIT = {"prior": "uip", "model_prior": "uniform"}
# Inclusion probabilities over all 2^35 models of the ozone data; method="exact" gives them again in minutes.
ENUMERATED = Path(__file__).parents[1] / "tests" / "reference" / "large_exact.json"


def appendix(run: Run) -> None:
    """The crime data, summarised as in Appendix A."""
    crime = gp.datasets.uscrime()
    fit = gp.bma("y ~ .", crime, **UNIT)
    terms = fit.coefficients().loc[printed.CRIME.index].join(printed.CRIME.add_suffix(" printed"))
    run.table("appendix_terms", terms.rename_axis("term"), 7)
    gaps = {name: (terms[name] - terms[f"{name} printed"]).abs() for name in printed.CRIME}
    run.say(
        f"Inclusion probabilities differ from those printed by at most {gaps['pip'].max():.1e}. The printed means, "
        f"from 3,000 draws, are within {(gaps['mean'] / terms['sd']).max():.2f} posterior standard deviations."
    )
    cauchy = gp.bma("y ~ .", crime, prior="zellner-siow", model_prior="uniform")
    cases = {
        "probabilities": (fit.top_models(10), printed.CRIME_MODELS),
        "bayes_factors": (cauchy.top_models(6), printed.CRIME_ZELLNER_SIOW),
    }
    for name, (top, theirs) in cases.items():
        ours = top["prob"] if name == "probabilities" else np.exp(top["log_bf"])
        table = pd.DataFrame({"gprior": ours, "r2": top["r2"]}).set_axis(top["terms"].map(" ".join))
        table.insert(1, "printed", pd.Series(theirs))
        run.table(f"appendix_{name}", table, 8)
        gap = (table["gprior"] / table["printed"] - 1).abs().max()
        run.say(
            f"The best {len(top)} models are {'' if list(table.index) == list(theirs) else 'not '}those printed, "
            f"in order. Their {name.replace('bayes_', 'Bayes ')} differ by a relative {gap:.1e} at most."
        )
    for kind in fit.plot.kinds[: 2 if run.quick else None]:
        fit.plot.save(kind, run.output / f"appendix_{kind}.png")
    with run.figure("appendix_prediction", "The predictive density for the first state") as axes:
        y = np.linspace(5.7, 7.7, 100)
        axes[0, 0].plot(y, fit.predict_density(crime.iloc[[0] * y.size].assign(y=y)))
        axes[0, 0].axvline(crime["y"].iloc[0], color="black", label="observed")
        axes[0, 0].legend()


def exact(run: Run) -> None:
    """Their Table 4: the time to enumerate."""
    crime, shaped = gp.datasets.uscrime(), gp.simulate.model3(1190, 26).data
    cases = {
        "crime-uip": ("Crime, g = n", crime, "uip"),
        "crime-zellner-siow": ("Crime, Zellner-Siow", crime, "zellner-siow"),
        "schooling-uip": ("n = 1190, p = 26, g = n; simulated data for gprior", shaped, "uip"),
    }
    # A fit of other sizes loads the compiled code, and leaves no table that a timed fit could reuse.
    for prior in ("uip", "zellner-siow"):
        gp.bma("y ~ .", gp.simulate.model3(40, 16).data, prior=prior)
    table = printed.SECONDS.add_suffix(" printed")
    table.insert(0, "gprior", np.nan)
    for case, (_, data, prior) in cases.items():
        start = time.perf_counter()
        gp.bma("y ~ .", data, prior=prior, model_prior="uniform", method="exact", threads=1)
        table.loc[case, "gprior"] = time.perf_counter() - start
    run.say(f"Seconds on one thread; those printed are from another computer. {NO_SCHOOLING}")
    run.say(run.table("table4", table.rename({case: details[0] for case, details in cases.items()})))


def estimates(data: pd.DataFrame, sampler: type, seconds: float) -> Iterator[tuple[float, gp.Fit]]:
    """The time so far and the fit, as the chains double in length."""
    iterations = 64 * (data.shape[1] if sampler is gp.MC3 else 1)
    start = time.perf_counter()
    fit = gp.bma("y ~ .", data, method=sampler(iterations=iterations), threads=1, progress=False, **UNIT)
    for step in range(30):
        fit.pip  # noqa: B018  (computed on demand, and part of the time)
        yield (elapsed := time.perf_counter() - start), fit
        if step and elapsed > seconds:
            return
        fit = fit.resume(iterations=iterations * 2**step, threads=1)


def sampling(run: Run) -> None:
    """Their Figures 1 to 3: how fast the inclusion probabilities settle."""
    ozone = next(case["pip"] for case in json.loads(ENUMERATED.read_text()) if case["data"] == "ozone35.csv")
    samplers = (gp.Gibbs, gp.MC3, gp.BAS)
    for sampler in samplers:
        gp.bma("y ~ .", gp.datasets.uscrime(), method=sampler(iterations=64), **UNIT)  # loads the compiled code
    figures, ends = {"ozone35": "figure1", "sdm": "figure2", "boston103": "figure3"}, {}
    for name, data in run.read(*figures):
        rows = []
        for sampler in samplers:
            before = None
            for seconds, fit in estimates(data, sampler, 0.1 if run.quick else 2):
                base = pd.Series(ozone) if name == "ozone35" else before
                if base is not None:
                    rows.append((sampler.name, seconds, (fit.pip - base).abs().max(), fit.pip_se.max()))
                before = fit.pip
        table = pd.DataFrame(rows, columns=["sampler", "seconds", "largest gap", "largest pip_se"])
        run.table(figures[name], table.set_index("sampler"))
        ends[name] = table.groupby("sampler", sort=False).last()
        against = "the exact values" if name == "ozone35" else "chains half as long"
        with run.figure(figures[name], f"{name}: the largest gap from {against}") as axes:
            for label, part in table.groupby("sampler", sort=False):
                part.plot("seconds", "largest gap", ax=axes[0, 0], loglog=True, marker="o", label=label)
    if ends:
        run.say("At the end of each run, on one thread: the gap from the exact values (ozone35), or from half as long.")
        run.say(markdown(pd.concat(ends, names=["data"]), 2))
    run.say("Printed: a gap of 0.01 on the ozone data within 150 s, and convergence on Boston within 600 s.")


if __name__ == "__main__":
    # The timings go first, before any other part has cached the tables that they need.
    main("forte", __doc__, {part.__name__: part for part in (exact, appendix, sampling)})
