"""The commands. Their docstrings are their help, and each imports the library only when it runs."""

from typing import Annotated, Literal

from cyclopts import App, Parameter

from gprior import __version__
from gprior.cli import _names
from gprior.cli._console import show
from gprior.cli._inputs import load_fit, prepared, read_data
from gprior.cli._options import (
    OUTPUT,
    PRIORS,
    SEARCH,
    DataFile,
    Effort,
    Method,
    Model,
    Names,
    Reading,
    Report,
    Save,
    SavedFit,
    Sensitivity,
    Shown,
)
from gprior.cli._outputs import Outputs, check_paths
from gprior.errors import InputError

app = App(
    name="gprior",
    version=__version__,
    help="""Bayesian model averaging and variable selection in linear regression.

For example:

  gprior fit example:growth --response y

  gprior fit data.xlsx --response growth --ignore country --report report.html

  gprior compare example:uscrime --response y

  gprior fit --help

Exit status: 0 when done, 2 for bad input, 3 if a sampler did not converge, 130 if interrupted.""",
    help_format="plaintext",
    default_parameter=Parameter(negative=(), show_default=False, json_dict=False, json_list=False),
)

_Prior = Annotated[str | None, Parameter(group=PRIORS)]
_Priors = Annotated[list[str] | None, Parameter(group=PRIORS)]
_MODEL, _EFFORT, _METHOD, _SHOWN, _READING = Model(), Effort(), Method(), Shown(), Reading()


@app.command(sort_key=1)
def fit(
    file: DataFile,
    /,
    *,
    model: Model = _MODEL,
    prior: _Prior = None,
    model_prior: _Prior = None,
    method: Method = _METHOD,
    effort: Effort = _EFFORT,
    checkpoint: Annotated[str | None, Parameter(group=SEARCH, metavar="FILE")] = None,
    shown: Shown = _SHOWN,
    report: Report = None,
    sensitivity: Sensitivity = True,
    save: Save = None,
    reading: Reading = _READING,
) -> int:
    """Average over the linear models of a response.

    For example:

      gprior fit example:growth --response y

      gprior fit data.dta --response wage --keep age --absorb state --table wage.tex

      gprior fit data.csv --formula "y ~ (a + b + c)**2" --prior uip --save fit.npz

    Args:
        prior: The prior on g: a number, or a name from 'gprior priors'. The default is hyper-g/n(3).
        model_prior: The prior over models, such as uniform or "beta-binomial(7)". The default is beta-binomial.
        checkpoint: A file in which an enumeration keeps its work. The same command then resumes from it.
    """
    from gprior.api import bma

    outputs = Outputs.checked("fit", shown, [file], report=report, save=save, checkpoint=checkpoint)
    given = {"prior": prior, "model_prior": model_prior, "checkpoint": checkpoint}
    with prepared(file, reading, model, method, effort, given) as (formula, data, options):
        return outputs.deliver(bma(formula, data, **options), sensitivity)


@app.command(sort_key=2)
def compare(
    file: DataFile,
    /,
    *,
    model: Model = _MODEL,
    prior: Annotated[_Priors, Parameter(alias="--priors")] = None,
    model_prior: _Priors = None,
    method: Method = _METHOD,
    effort: Effort = _EFFORT,
    shown: Shown = _SHOWN,
    report: Report = None,
    reading: Reading = _READING,
) -> int:
    """Fit under many priors, and show which findings hold under all of them.

    For example:

      gprior compare example:uscrime --response y

      gprior compare data.csv --response y --prior "uip,benchmark(0.01)" --model-prior uniform,beta-binomial

    Args:
        prior: The priors on g, with commas between. The default is Ley & Steel's sixteen.
        model_prior: One prior over models or several, each of which meets every prior on g.
    """
    from gprior.comparison import compare_priors

    outputs = Outputs.checked("comparison", shown, [file], report=report)
    several = _names.split_all(model_prior)
    given = {"model_prior": several if len(several) > 1 else next(iter(several), None)}
    with prepared(file, reading, model, method, effort, given) as (formula, data, options):
        return outputs.deliver(compare_priors(formula, data, _names.split_all(prior) or None, **options))


@app.command(sort_key=3)
def validate(
    file: DataFile,
    /,
    *,
    splits: int | None = None,
    test_size: float | None = None,
    folds: int | None = None,
    model: Model = _MODEL,
    prior: Annotated[_Priors, Parameter(alias="--priors")] = None,
    model_prior: _Prior = None,
    method: Method = _METHOD,
    effort: Effort = _EFFORT,
    shown: Shown = _SHOWN,
    reading: Reading = _READING,
) -> int:
    """Score predictions of held-out rows, against the best, null and full models.

    For example:

      gprior validate example:uscrime --response y --splits 20

      gprior validate data.csv --response y --folds 10 --prior uip,hyper-g/n --table scores.md

    Args:
        splits: The number of random splits; 50 by default.
        test_size: The rows that each split holds out, as a share (0.15 by default) or a count.
        folds: Cross-validation in this many folds, in place of random splits.
        prior: The priors on g, with commas between. The default is hyper-g/n(3).
        model_prior: The prior over models. The default is beta-binomial.
    """
    from gprior.validation import validate

    if folds is not None and (splits, test_size) != (None, None):
        raise InputError("--folds takes the place of --splits and --test-size. Give one or the other.")
    outputs = Outputs.checked("validation", shown, [file])
    size = int(test_size) if test_size is not None and test_size >= 1 and test_size.is_integer() else test_size
    given = {"model_prior": model_prior, "splits": splits, "test_size": size, "folds": folds}
    with prepared(file, reading, model, method, effort, given) as (formula, data, options):
        return outputs.deliver(validate(formula, data, _names.split_all(prior) or None, **options))


@app.command(sort_key=4)
def predict(
    fit: SavedFit,
    file: DataFile,
    /,
    *,
    level: float = 0.95,
    kind: Literal["observation", "mean"] = "observation",
    model: str = "average",
    copy: Names = None,
    json: Annotated[bool, Parameter(group=OUTPUT)] = False,
    output: Annotated[str | None, Parameter(group=OUTPUT, metavar="FILE")] = None,
    reading: Reading = _READING,
) -> int:
    """Predict new rows from a saved fit, as CSV with the mean, sd and an interval.

    For example:

      gprior predict fit.npz new.csv

      gprior predict fit.npz new.xlsx --copy country --level 0.9 --output predictions.csv

    Args:
        level: The probability in each interval; 0.95 by default.
        kind: Whether the sd and interval are for a new observation (the default) or for its mean.
        model: average (the default), best, median, or the terms of one model with commas between.
        copy: Columns of the new data to print beside the predictions, such as an id.
        json: Print one JSON object in place of CSV.
        output: Write the CSV to this file.
    """
    from gprior.cli._predictions import Predictions

    check_paths([fit, file], [("--output", output, (".csv",))])
    predictions = Predictions.of(load_fit(fit), read_data(file, reading), level, kind, model, copy)
    return predictions.deliver(json, output)


@app.command(sort_key=5)
def report(
    fit: SavedFit,
    /,
    output: Annotated[str | None, Parameter(alias="--report", group=OUTPUT, metavar="FILE")] = None,
    *,
    sensitivity: Sensitivity = True,
    shown: Shown = _SHOWN,
) -> int:
    """Show a saved fit again, and write its report, tables and figures.

    For example:

      gprior report fit.npz report.html

      gprior report fit.npz --table coefficients.tex --plot inclusion=inclusion.pdf

    Args:
        output: Write a self-contained HTML report.
    """
    return Outputs.checked("fit", shown, [fit], report=output).deliver(load_fit(fit), sensitivity)


@app.command(sort_key=6)
def resume(
    fit: SavedFit,
    /,
    *,
    effort: Effort = _EFFORT,
    shown: Shown = _SHOWN,
    report: Report = None,
    sensitivity: Sensitivity = True,
    save: Save = None,
) -> int:
    """Let the chains of a saved, sampled fit run on.

    For example:

      gprior resume fit.npz --tolerance 0.001 --save finer.npz

      gprior resume fit.npz --time-limit 3600 --save longer.npz
    """
    outputs = Outputs.checked("fit", shown, [fit], report=report, save=save)
    further = load_fit(fit, effort).resume(
        tolerance=effort.tolerance, iterations=effort.iterations, time_limit=effort.time_limit, threads=effort.threads
    )
    return outputs.deliver(further, sensitivity)


@app.command(sort_key=7)
def priors() -> None:
    """List the priors on g and over models, with a line on each."""
    from gprior.cli._catalogue import describe_priors

    show(describe_priors())
