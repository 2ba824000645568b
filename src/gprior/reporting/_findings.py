"""The opening of a fit's report: what the data say, in plain words."""

from typing import TYPE_CHECKING

import pandas as pd

from gprior._display.numbers import bounded, ratio, significant
from gprior._display.text import counted, joined
from gprior.reporting._selection import leading, with_role
from gprior.reporting._sources import Bibliography

if TYPE_CHECKING:
    from gprior.comparison import Comparison
    from gprior.result import Fit

_MOST_EFFECTS = 8
_SURE_SIGN = 0.975


def opening(fit: "Fit") -> str:
    count = len(with_role(fit._design, "candidate"))
    return (
        f"This analysis asks which of {counted(count, 'candidate term')} help to explain {fit.response}, given "
        f"{fit.n_obs:,} observations. It averages over the regressions that they can form, weighting each by its "
        "posterior probability. A term's posterior inclusion probability (PIP) is the total weight of those that "
        "hold it. The results describe associations, and do not by themselves show causes."
    )


def evidence(fit: "Fit", sources: Bibliography) -> list[str]:
    frame = fit.inclusion().loc[with_role(fit._design, "candidate")]
    frame = frame.loc[leading(frame["pip"])]
    pip = frame["pip"]
    # A probability that the prior supplied is no evidence from the data.
    raised = pip > frame["prior_pip"]
    classes = {
        "Strong evidence (PIP at least 0.95)": pip[raised & (pip >= 0.95)],
        "Moderate evidence (PIP 0.75 to 0.95)": pip[raised & pip.between(0.75, 0.95, "left")],
        "Weak evidence (PIP 0.5 to 0.75)": pip[raised & pip.between(0.5, 0.75, "left")],
        "Probable only because of the prior, which the data do not raise": pip[~raised & (pip >= 0.5)],
    }
    found = [f"{name}: {_with_values(part, 15)}." for name, part in classes.items() if len(part)]
    if len(rest := pip[pip < 0.5]):
        subject = f"The other {counted(len(rest), 'term')}" if found else "All the candidates"
        found.append(
            f"{subject if len(rest) > 1 else 'One term'} {'are' if len(rest) > 1 else 'is'} more likely out than "
            f"in, led by {_with_values(rest.head(3), 3)}. Correlated terms can share their probability, so a "
            "low PIP does not prove that a term is irrelevant."
        )
    best = fit.top_models(1)["prob"].iloc[0]
    found.append(
        f"The models hold {fit.mean_size:.1f} candidate terms on average, against {fit.prior_mean_size:.1f} before "
        f"the data. The best model{' found' * (not fit.is_exact)} has probability {significant(best, 2)}"
        f"{', so no single model can stand for the rest' * bool(best < 0.5)}. The median probability model"
        f"{sources.cite('barbieri')} has {counted(len(fit.median_model()), 'term')}."
    )
    return found


def doubts(fit: "Fit", comparison: "Comparison") -> list[str]:
    """The verdict covers only the supported priors, so it must be said if the fit's own is not among them."""
    factors, supported = comparison.bayes_factors().to_numpy(), comparison.supported()
    return [
        f"The data speak against the prior on which these findings rest: its Bayes factor against the best of "
        f"those compared is {ratio(factor, 1e6, 2)}."
        for (label, other), factor in zip(comparison.fits.items(), factors, strict=True)
        if other._specification == fit._specification and label not in supported and not pd.isna(factor)
    ]


def _with_values(pip: pd.Series, most: int) -> str:
    return joined([f"{name} ({bounded(value, 2)})" for name, value in pip.items()], most)


def effects(fit: "Fit", intervals: pd.DataFrame) -> list[str]:
    """The direction and size of the leading terms that have one coefficient."""
    moments = fit.coefficients()
    found: list[str] = []
    for name in leading(fit.pip[fit.pip >= 0.5]):
        columns = fit._design.term(name).columns
        if len(columns) == 1 and len(found) < _MOST_EFFECTS:
            row = pd.concat([moments.loc[columns[0]], intervals.loc[columns[0]]])
            mean, lower, upper = (significant(row[key], 3, row["sd"]) for key in ("mean", "lower", "upper"))
            positive = row["prob_positive"]
            sign = (
                "positive" if positive > _SURE_SIGN else "negative" if positive < 1 - _SURE_SIGN else "of unclear sign"
            )
            estimate = f"{mean} per unit on average (95% interval {lower} to {upper})".replace("-", "−")
            found.append(f"{columns[0]}: {sign}{' if included' * bool(row['pip'] < _SURE_SIGN)}, {estimate}.")
    return found
