"""Tables 1 to 4 and Figures 1 to 10 of Ley & Steel (2012), beside the printed values."""

import time
from itertools import product

import numpy as np
import pandas as pd
import printed
from common import NO_SCHOOLING, Run, main, markdown

import gprior as gp
from gprior import theory
from gprior.comparison import LEY_STEEL
from gprior.search.running import Progress

GROWTH = {"n": 72, "p": 41}
SEVEN = "beta-binomial(7)"
REFERENCE = "benchmark(0.01)"
# The paper's rows for hyper-g with a = 3 and 4 are those of a = 5 and 6, so these are run as well.
STAND_FOR = {"hyper-g(5)": "hyper-g(3)", "hyper-g(6)": "hyper-g(4)"}
PRIORS = [*LEY_STEEL, *STAND_FOR]
STYLES = ["-", "--", ":", "-."]


def priors(run: Run) -> None:
    """Table 1, and Figures 1 and 2."""
    ours = theory.properties(**GROWTH, size=7)
    run.table("table1", ours.join(printed.PROPERTIES.add_suffix(" printed")))
    same = ours.loc[printed.PROPERTIES.index, printed.PROPERTIES.columns] == printed.PROPERTIES
    run.say(f"Table 1: {same.sum().sum()} of {same.size} entries agree.")
    figures = {
        "figure1": ("Benchmark priors", [LEY_STEEL[:3]]),
        "figure2": ("Priors on g", [LEY_STEEL[5:10], [REFERENCE, *LEY_STEEL[3:5], *LEY_STEEL[10:14]]]),
    }
    g = np.geomspace(0.1, 1e5, 1000)
    for name, (title, groups) in figures.items():
        with run.figure(name, f"{title}, n = 72, p = 41; the line is at max(n, p²)", len(groups), 2) as axes:
            for group, (left, right) in zip(groups, axes, strict=True):
                panels = [(left, "g", g, 41**2), (right, "shrinkage", g / (1 + g), 41**2 / (1 + 41**2))]
                for axis, of, points, line in panels:
                    logs = theory.density(group, **GROWTH, of=of, points=points, model_prior=SEVEN, log=True)
                    logs.where(logs > -25).plot(ax=axis, style=STYLES * 2, ylabel="log density", legend=of == "g")
                    axis.axvline(line, color="grey", linewidth=0.7)
                left.set_xscale("log")


def penalties(run: Run) -> None:
    """Figures 3 to 6."""
    with run.figure("figure3", "The model prior's penalty for a regressor\nLines are at the fixed rates") as axes:
        for m, style in zip((7, 20.5), STYLES, strict=False):
            curve = theory.prior_penalty("model_prior", **GROWTH, model_prior=f"beta-binomial({m})")
            curve.plot(ax=axes[0, 0], style=style, label=f"m = {m}", legend=True, ylabel="density")
            fixed = theory.penalties(72, m / 41, n=72)["model_prior"]
            axes[0, 0].axvline(fixed, color="grey", linestyle=style, linewidth=0.7)
    titles = {"figure4": ("complexity", "a regressor"), "figure5": ("lack_of_fit", "R² of 0.75, not 0.8")}
    for name, (kind, cause) in titles.items():
        with run.figure(name, f"The Bayes factor's penalty for {cause}\nLines are at g = n and g = p²") as axes:
            for prior, style in zip((REFERENCE, "hyper-g/n(3)", "zellner-siow"), STYLES, strict=False):
                curve = theory.prior_penalty(kind, prior, **GROWTH)
                curve.plot(ax=axes[0, 0], style=style, label=prior, legend=True, ylabel="density")
            for g, style in zip((72, 41**2), STYLES, strict=False):
                fixed = theory.penalties(g, 0.5, n=72)[kind]
                axes[0, 0].axvline(fixed, color="grey", linestyle=style, linewidth=0.7)
    title = "Log odds of 10 regressors at equal fit; bold for a random rate and g, thin for fixed"
    with run.figure("figure6", title, 1, 2) as axes:
        for axis, (n, p) in zip(axes[0], [(72, 41), (1190, 26)], strict=True):
            for m, style in zip((7, p / 2, 2 * p / 3), STYLES, strict=False):
                random = theory.posterior_odds(10, REFERENCE, n=n, p=p, model_prior=f"beta-binomial({m})")
                random.plot(ax=axis, style=f"k{style}", linewidth=2.2, label=f"m = {m:.3g}", legend=True)
                fixed = theory.posterior_odds(10, "bric", n=n, p=p, model_prior=f"bernoulli({m / p})")
                fixed.plot(ax=axis, style=f"k{style}", linewidth=0.7, label="_", title=f"n = {n}, p = {p}")


def analyse(model: int, n: int, p: int, replicate: int, quick: bool) -> tuple[np.ndarray, bool, float]:
    """One simulated data set: by prior, the mean size and the true model's probability in percent."""
    start = time.thread_time()
    simulate = getattr(gp.simulate, f"model{model}")
    seed = 1000 * printed.DESIGNS.index((model, n, p)) + replicate
    data, terms = simulate(n, p, seed=seed) if model == 3 else simulate(n, seed=seed)
    options = {"tolerance": 0.03 if quick else 0.01, "threads": 1, "progress": False}
    both = gp.compare_priors("y ~ .", data, PRIORS, f"beta-binomial({p / 2})", **options)
    percent = [100 * fit.model_probability(terms) for fit in both.fits.values()]
    return np.column_stack([both.mean_size, percent]), both.converged, time.thread_time() - start


def simulations(run: Run) -> None:
    """Tables 2 and 3."""
    count = 2 if run.quick else 100
    # Equal n and p share their tables of Bayes factors, so they go together.
    designs = [(1, 50, 15), (2, 50, 15), (3, 100, 40)] if run.quick else printed.DESIGNS
    ordered = sorted(designs, key=lambda design: design[::-1])
    jobs = [(*design, replicate, run.quick) for design, replicate in product(ordered, range(count))]
    found: dict[tuple, list] = {design: [] for design in designs}
    with run.workers() as workers, Progress(True) as progress:
        for done, (job, result) in enumerate(zip(jobs, workers.map(analyse, jobs), strict=True), start=1):
            found[job[:3]].append(result)
            progress.show(f"{done} of {len(jobs)} data sets", done / len(jobs))

    tables, overview = {}, {}
    for design, results in found.items():
        values, converged, seconds = map(np.array, zip(*results, strict=True))
        table = tables[design] = beside_printed(values, printed.SIMULATIONS[design])
        # The printed medians come from other data sets, and so carry the same error again.
        errors = 2**0.5 * table[["size_se", "percent_se"]].to_numpy()
        gaps = np.abs(table[["size", "percent"]].to_numpy() - table[["size printed", "percent printed"]].to_numpy())
        rounding = np.column_stack([np.full(len(table), 0.05), printed_rounding(design)])
        far = table.index[(gaps > 3 * errors + rounding).any(axis=1)]
        overview[design] = {
            "median gap in size": np.median(gaps[:16, 0]),
            "median gap in %": np.median(gaps[:16, 1]),
            "beyond 3 standard errors": ", ".join(far),
            "not converged": int((~converged).sum()),
            "CPU s": seconds.sum(),
        }
    names = ["model", "n", "p"]
    every = pd.concat(tables, names=names)
    third = every.index.get_level_values("model") == 3
    for name, part in {"table2": every[~third], "table3": every[third]}.items():
        run.table(name, part)
        cells = part.apply(lambda row: "{:.1f}, {:.2g} ({:.1f}, {:.2g})".format(*row.iloc[[0, 3, 2, 5]]), axis=1)
        wide = cells.unstack(names, sort=False).rename_axis(columns=[None] * 3)
        wide.columns = [f"Model {model}, n = {n}, p = {p}" for model, n, p in wide.columns]
        run.say(f"Table {name[-1]}: medians over {count} data sets of the mean size and the true model's %, (printed).")
        run.say(markdown(wide).replace("1e+02", "100"))
    run.say("hyper-g(5) and hyper-g(6) are set beside the rows printed for a = 3 and a = 4.")
    run.say(markdown(pd.DataFrame(list(overview.values()), pd.MultiIndex.from_tuples(overview, names=names)), 2))


def printed_rounding(design: tuple[int, int, int]) -> np.ndarray:
    """Half a unit of the last digit printed for the true model's probability."""
    percent = printed.SIMULATIONS[design]["percent"]
    return np.full(len(PRIORS), 0.5 if percent.min() > 5 else 0.05 if percent.max() > 0.05 else 0.005)


def beside_printed(values: np.ndarray, theirs: pd.DataFrame) -> pd.DataFrame:
    """Medians over the data sets, with their bootstrap errors."""
    resamples = np.random.default_rng(0).choice(values, (400, len(values)))
    medians, errors = np.median(values, axis=0), np.median(resamples, axis=1).std(axis=0)
    theirs = theirs.loc[[STAND_FOR.get(prior, prior) for prior in PRIORS]]
    columns = {}
    for place, name in enumerate(theirs):
        columns |= {name: medians[:, place], f"{name}_se": errors[:, place], f"{name} printed": theirs[name].array}
    return pd.DataFrame(columns, pd.Index(PRIORS, name="prior"))


def evidence(run: Run) -> None:
    """Table 4 and Figure 9."""
    options = {"model_prior": SEVEN, "tolerance": 0.03 if run.quick else 0.01}
    table = {}
    with run.figure("figure9", "The marginal likelihood of g, with two standard errors") as axes:
        for name, data in run.read("fls", "sdm"):
            start = time.perf_counter()
            both = gp.compare_priors("y ~ .", data, PRIORS, **options)
            table[name] = both.bayes_factors(REFERENCE)
            table[f"{name} se"] = both.bayes_factors_se(REFERENCE)
            table[f"{name} printed"] = printed.BAYES_FACTORS[name]
            seconds = time.perf_counter() - start
            curve = theory.along_g("y ~ .", data, np.geomspace(2, 2000, 8 if run.quick else 31), **options)
            run.table(f"figure9_{name}", curve.drop(columns=["pip", "pip_se"], level=0).droplevel(1, axis=1))
            height, error = curve["likelihood"], 2 * curve["likelihood_se"]
            height.plot(ax=axes[0, 0], logx=True, label=name.upper(), legend=True, ylabel="relative to the best")
            axes[0, 0].fill_between(curve.index, height - error, height + error, alpha=0.3)
            top = height.iloc[height.argmax() - 1 :].iloc[:3]
            square, linear, _ = np.polyfit(np.log(top.index), np.log(top), 2)
            run.say(
                f"{name.upper()}: {len(PRIORS)} priors took {seconds:.1f} s (converged: {both.converged}). The "
                f"likelihood peaks at g = {np.exp(-linear / 2 / square):.1f} (printed {printed.BEST_G[name]})."
            )
    run.say(f"Table 4: Bayes factors against {REFERENCE}. {NO_SCHOOLING}")
    run.say(run.table("table4", pd.DataFrame(table).loc[PRIORS].rename_axis("prior")))


def boxes(axis, values: pd.Series, label: str) -> None:
    by_prior = values.unstack("prior")[list(LEY_STEEL)]
    axis.boxplot(by_prior.to_numpy(), flierprops={"markersize": 2})
    axis.set(ylabel=label, xlabel="prior, numbered as in Table 2")


def splits(run: Run) -> None:
    """Figures 7, 8 and 10."""
    count, scores = 2 if run.quick else 50, {}
    with run.workers() as workers:
        options = {"splits": count, "threads": workers.threads, "executor": workers.executor}
        options["tolerance"] = 0.03 if run.quick else 0.01
        for name, data in run.read("fls", "sdm"):
            # After Figure 7, the paper keeps to one model prior.
            others = ["bernoulli(mean_size=7)", "bernoulli(0.5)", "beta-binomial(20.5)"]
            model_priors = [SEVEN] if run.quick or name == "sdm" else [*others[:2], SEVEN, others[2]]
            figure, title = "figure7" if name == "fls" else "figure10", f"{name.upper()} data, {count} splits"
            with run.figure(figure, title, len(model_priors), 3, (4.8, 3)) as axes:
                for model_prior, row in zip(model_priors, axes, strict=True):
                    start = time.perf_counter()
                    found = gp.validate("y ~ .", data, LEY_STEEL, model_prior=model_prior, **options)
                    run.say(f"{title}, {model_prior}: {time.perf_counter() - start:.0f} s. {' '.join(found.notes)}")
                    boxes(row[0], found.details["median_log_g"], "median log g")
                    boxes(row[1], found.details["models_visited"], "distinct models in 20,000 draws")
                    boxes(row[2], found.details["mean_size"], "mean size")
                    row[1].set_title(model_prior)
                    if model_prior == SEVEN:
                        scores[name] = found.scores
                        found.scores.join(found.details).to_csv(run.output / f"splits_{name}_all.csv")
                        run.table(f"stability_{name}", found.stability())
                        run.say(run.table(f"splits_{name}", found.overview()))
                        run.say(f"Printed: the average predicts best in {printed.AVERAGE_WINS[name]}.")
    with run.figure("figure8", f"The average's log predictive score, {SEVEN}", len(scores)) as axes:
        for (name, frame), axis in zip(scores.items(), axes[:, 0], strict=True):
            boxes(axis, frame["average"], name.upper())
    run.say(NO_SCHOOLING)


if __name__ == "__main__":
    main("ley_steel", __doc__, {part.__name__: part for part in (priors, penalties, evidence, simulations, splits)})
