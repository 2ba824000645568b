"""The options that commands share. One left as None is not passed on, so the library's default holds."""

from dataclasses import dataclass
from typing import Annotated, Literal

from cyclopts import Group, Parameter

from gprior.datasets import NAMES

EXAMPLE = "example:"
MODEL, PRIORS, SEARCH, OUTPUT, READING = map(
    Group.create_ordered, ("Model", "Priors", "Search", "Output", "Reading the file")
)

DataFile = Annotated[
    str,
    Parameter(
        help="Delimited text, a workbook, Stata, Parquet or R data; or "
        + " or ".join(EXAMPLE + name for name in NAMES)
        + "."
    ),
]
SavedFit = Annotated[str, Parameter(help="A fit that --save wrote.")]
Save = Annotated[
    str | None, Parameter(group=OUTPUT, metavar="FILE", help="Save the fit, for predict, report and resume.")
]
Report = Annotated[str | None, Parameter(group=OUTPUT, metavar="FILE", help="Write a self-contained HTML report.")]
Sensitivity = Annotated[
    bool,
    Parameter(
        group=OUTPUT, negative="--no-sensitivity", help="Whether the report also fits other priors, which takes longer."
    ),
]


@Parameter(name="*", group=READING)
@dataclass(frozen=True, kw_only=True)
class Reading:
    sheet: str | None = None
    "A sheet's name or position, or an object in an R file."
    separator: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None
    "The character between cells, or tab or space."
    decimal: str | None = None
    "The decimal mark: a point or a comma."
    encoding: str | None = None
    "The text's encoding, if it is not UTF-8, UTF-16 or Windows-1252."
    header_row: int | None = None
    "The row of column names, counted from 1; 0 if there is none."
    last_row: int | None = None
    "The last row of data."
    skip_rows: Annotated[list[str] | None, Parameter(metavar="ROWS")] = None
    "Rows to leave out, as in 2,7."
    missing_values: Annotated[list[str] | None, Parameter(allow_leading_hyphen=True, metavar="CODES")] = None
    "The spellings or codes of a missing value, as in NA,-999."
    value_labels: Literal["auto", "codes", "labels"] | None = None
    "How Stata's labelled columns are read."


Names = Annotated[list[str] | None, Parameter(metavar="NAMES")]


@Parameter(name="*", group=MODEL)
@dataclass(frozen=True, kw_only=True)
class Model:
    response: Annotated[str | None, Parameter(metavar="NAME")] = None
    "The column to explain. Every other column is a candidate."
    formula: str | None = None
    'In place of --response, such as "y ~ (a + b + c)**2 + log(d)".'
    ignore: Names = None
    "Columns to leave out, as in id,year."
    keep: Names = None
    "Terms that are in every model."
    keep_prior: Literal["flat", "g"] | None = None
    "Kept terms are treated like the intercept (flat, the default) or shrunk like the others (g)."
    groups: Annotated[list[str] | None, Parameter(metavar="NAME=TERMS")] = None
    "Terms that enter and leave together, as in region=north,south. Repeat it for each group."
    exclusive: Annotated[list[str] | None, Parameter(metavar="TERMS")] = None
    "Terms of which at most one may enter. Repeat it for each set."
    heredity: Literal["strong", "weak", "none"] | None = None
    "Whether an interaction needs all its margins (the default), one, or none."
    max_size: int | None = None
    "The most candidate terms in a model."
    dilution: float | None = None
    "Multiplies a model's prior by the determinant of its columns' correlations to this power."
    weights: Annotated[str | None, Parameter(metavar="NAME")] = None
    "A column of precision weights."
    absorb: Names = None
    "Columns whose levels are fixed effects."
    missing: Literal["auto", "drop", "raise"] | None = None
    "By default incomplete rows are dropped, unless they are over a fifth."
    probabilities: Annotated[list[str] | None, Parameter(group=PRIORS, metavar="TERM=P")] = None
    "Prior inclusion probabilities, as in a=0.9,b=0.2. Other terms get that of --model-prior bernoulli(p), or 0.5."


@Parameter(name="*", group=SEARCH)
@dataclass(frozen=True, kw_only=True)
class Effort:
    tolerance: float | None = None
    "A sampler runs until every inclusion probability's standard error is below this: 0.002, or 0.01 in validate."
    iterations: int | None = None
    "Run each chain this long, in place of running to the tolerance."
    time_limit: Annotated[float | None, Parameter(metavar="SECONDS")] = None
    "The longest that a sampler may run; 600 by default."
    threads: int | None = None
    "All cores by default. The results do not depend on it."
    quiet: bool = False
    "Show no progress on standard error."


@Parameter(name="*", group=SEARCH)
@dataclass(frozen=True, kw_only=True)
class Method:
    method: Literal["auto", "exact", "gibbs", "mc3", "bas"] = "auto"
    "auto enumerates up to 2^30 models and samples beyond. A sampler's setting, such as --chains, makes it gibbs."
    chains: int | None = None
    "4 by default."
    burn_in: int | None = None
    "Iterations to discard from each chain."
    bas_models: int | None = None
    "The models that --method bas samples without replacement."
    seed: int | None = None
    "0 by default."
    scheduler: Annotated[str | None, Parameter(metavar="ADDRESS")] = None
    "Run on the Dask cluster with this scheduler, such as tcp://127.0.0.1:8786."


@Parameter(name="*", group=OUTPUT)
@dataclass(frozen=True, kw_only=True)
class Shown:
    json: bool = False
    "Print one JSON object in place of the summary."
    table: Annotated[list[str] | None, Parameter(metavar="[KIND=]FILE")] = None
    "Write a table as .txt, .html, .md, .tex, .csv or .xlsx. Repeat it for more."
    plot: Annotated[list[str] | None, Parameter(metavar="KIND=FILE")] = None
    "Write a figure, as in inclusion=figure.pdf. Repeat it for more."
