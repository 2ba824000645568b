"""Models a second beside BAS, in the same run: python benchmarks/enumeration.py [COLUMNS...]

Given numbers of columns, it times only plain spaces of those sizes.
"""

import sys

import numpy as np
from common import BAS_PRIORS, has_bas, run_bas, seconds

import gprior as gp

GROWTH = gp.datasets.growth()
TWENTY = GROWTH.iloc[:, :21]


def bas_seconds(prior):
    """On 20 columns, the best of three: bas.lm alone, and with coef()."""
    code = f"""for (i in 1:3) {{
        t <- system.time(f <- bas.lm(y ~ ., d, {BAS_PRIORS[prior]}, modelprior=uniform(), n.models=2^20,
                                     method="deterministic", pivot=FALSE))[3]
        cat(t, t + system.time(coef(f))[3], "\\n") }}"""
    return run_bas(code, TWENTY).min(axis=0)


def plain_spaces(sizes):
    return {f"{size} columns": ("y ~ .", GROWTH.iloc[:, : size + 1], {"method": "exact"}) for size in sizes}


def all_spaces():
    random, names = np.random.default_rng(0), list(GROWTH.columns[1:])
    factors = {f"f{i}": random.choice(list("abc"), len(GROWTH)) for i in range(25)}
    mains = " + ".join(["GDP60", "LifeExp", "Mining", "YrsOpen", "EquipInv", "Popg"])
    return {
        **plain_spaces([27, 30, 33]),
        "three factors and 25 columns": ("y ~ .", GROWTH.iloc[:, :26].assign(**dict(list(factors.items())[:3])), {}),
        "25 factors": ("y ~ .", GROWTH[["y"]].assign(**factors), {}),
        "heredity": (f"y ~ ({mains})**2 + {' + '.join(names[:8])} + Age + Buddha + Catholic + Hindu", GROWTH, {}),
        "dilution": ("y ~ .", GROWTH.iloc[:, :29], {"dilution": 1.0}),
        "QR route (a duplicate column)": ("y ~ .", GROWTH.iloc[:, :26].assign(copy=GROWTH.Area), {}),
        "41 columns, max_size=8": ("y ~ .", GROWTH, {"max_size": 8}),
    }


def main(sizes):
    peer = has_bas()
    for prior in BAS_PRIORS:
        alone, with_coef = bas_seconds(prior) if peer else (np.nan, np.nan)
        bas_rate = 2**20 / alone
        print(f"\n{prior}: BAS does {bas_rate:,.0f} models a second; {with_coef:.2f} s with coef() on 20 columns")

        def fit(formula, data, prior=prior, **options):
            result = gp.bma(formula, data, prior=prior, model_prior="uniform", progress=False, **options)
            result.coefficients()
            return result

        small = seconds(lambda fit=fit: fit("y ~ .", TWENTY), 7)
        print(f"  {'20 columns, the whole call':32} {small * 1e3:8.1f} ms  {with_coef / small:8,.0f} x BAS")
        for name, (formula, data, options) in (plain_spaces(sizes) or all_spaces()).items():
            fits = []

            def run(formula=formula, data=data, options=options, fit=fit, fits=fits):
                fits.append(fit(formula, data, **options))

            took = seconds(run, 1)
            rate = fits[0].n_models / (took if took > 15 else min(took, seconds(run)))
            print(f"  {name:32} {rate / 1e6:8,.0f} M/s {rate / bas_rate:8,.0f} x BAS")

    if not sizes:
        compare_sixteen()


def compare_sixteen():
    print("\nSixteen priors, as a multiple of one fit under hyper-g/n(3)")
    for columns in (15, 20, 25, 28):
        data = GROWTH.iloc[:, : columns + 1]
        one = seconds(lambda data=data: gp.bma("y ~ .", data, progress=False).coefficients())
        sixteen = seconds(lambda data=data: gp.compare_priors("y ~ .", data, progress=False).mean)
        print(f"  {columns} columns: {sixteen:.3f} s against {one:.3f} s, {sixteen / one:.1f} times")


if __name__ == "__main__":
    main([int(size) for size in sys.argv[1:]])
