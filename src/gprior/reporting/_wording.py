"""What a result says, in plain words."""

import math
from typing import TYPE_CHECKING, Any

from gprior._display.numbers import bounded, fixed, significant
from gprior._display.text import counted, joined
from gprior.reporting._selection import has_chains, prior_name, with_role
from gprior.search.sampled import RHAT_LIMIT

if TYPE_CHECKING:
    from gprior.comparison import Comparison
    from gprior.result import Fit
    from gprior.validation import Validation

SAMPLER_NAMES = {"gibbs": "Gibbs sampling", "mc3": "MC3 sampling", "bas": "adaptive sampling (BAS)"}
PROVISIONAL = "Not converged: these figures are provisional."


def largest_error(fit: "Fit") -> str:
    return significant(fit.pip_se.max(), 2)


def why_not_converged(fit: "Fit") -> str:
    if not has_chains(fit):
        return stopped_short("for this prior")
    posterior: Any = fit._posterior
    diagnostics, reasons = fit.diagnostics(), []
    if diagnostics.stopped:
        reasons.append(f"the run was ended by {diagnostics.stopped}")
    if fit.pip_se.max() >= diagnostics.tolerance:
        reasons.append(
            f"the largest standard error of an inclusion probability is {largest_error(fit)}, "
            f"against a tolerance of {diagnostics.tolerance:g}"
        )
    if posterior.rhat >= RHAT_LIMIT:
        reasons.append(f"the chains disagree (split R-hat {significant(posterior.rhat)}, limit {RHAT_LIMIT})")
    return (
        f"NOT CONVERGED: {'; '.join(reasons) or 'the sampler stopped short of its tolerance'}. These results "
        "are provisional. Let it run on with fit.resume(), or fit again with a longer time limit, more "
        "iterations or a looser tolerance."
    )


def stopped_short(where: str) -> str:
    return (
        f"NOT CONVERGED: the sampler stopped short of its target {where}. These results are provisional. "
        "Run again with a longer time limit, more iterations or a looser tolerance."
    )


def comparison_not_converged(comparison: "Comparison") -> str:
    short = [prior_name(label) for label, fit in comparison.fits.items() if not fit.converged]
    return stopped_short(f"under {joined(short)}" if short else "for the Bayes factors between priors")


def term_counts(fit: "Fit") -> str:
    design = fit._design
    candidates, kept = with_role(design, "candidate"), with_role(design, "flat", "forced")
    columns = sum(len(design.term(name).columns) for name in candidates)
    parts = [counted(len(candidates), "candidate") + f" in {columns:,} columns" * (columns != len(candidates))]
    if kept:
        parts.append(f"kept in every model: {joined(kept)}")
    if effects := design._plan.layout.effects:
        parts.append(f"absorbed effects: {joined(effects)}")
    return "; ".join(parts)


def observations(fit: "Fit") -> str:
    weights = fit._design._plan.layout.weights
    return f"{fit.n_obs:,}" + f", weighted by {weights}" * (weights is not None)


def prior_on_g(fit: "Fit") -> str:
    if fit.g is None:
        return fit.prior
    value = f"g = {fit.g:,.6g}"
    return value if fit._specification.prior.name in ("", "fixed") else f"{fit.prior}, so {value}"


def restrictions(fit: "Fit") -> list[str]:
    """What shapes the model space, besides the model prior."""
    specification, found = fit._specification, []
    if fit._posterior.problem.space.parents:
        found.append(f"{specification.heredity} heredity")
    if specification.max_size is not None:
        found.append(f"at most {counted(specification.max_size, 'term')}")
    found += [f"at most one of {joined(names)}" for names in specification.exclusive]
    return found + [f"dilution to the power {specification.dilution:g}"] * bool(specification.dilution)


def search(fit: "Fit") -> str:
    if fit.n_models is not None:
        return f"exact, over all {counted(fit.n_models, 'model')}"
    return f"{SAMPLER_NAMES[fit.method]}; largest standard error of a PIP {largest_error(fit)}"


def with_error(value: float, error: float) -> str:
    if not error:
        return fixed(value, 3)
    decimals = min(max(1 - math.floor(math.log10(error)), 0), 4) if math.isfinite(error) else 1
    return f"{fixed(value, decimals)} (standard error {bounded(error, decimals, math.inf)})"


def size(value: float) -> str:
    return f"{fixed(value, 2)} terms"


def verdict(comparison: "Comparison") -> list[str]:
    """Which priors the data support, and which terms depend on the choice among them."""
    count, supported = len(comparison.fits), comparison.supported()
    factors = comparison.bayes_factors().dropna()
    if factors.empty:
        support = "No prior here has a marginal likelihood, so the verdict covers them all."
    elif count == 1:
        support = "Only one prior was given, so the verdict covers only that."
    else:
        support = (
            f"The data favour the prior {prior_name(factors.idxmax())}. They support {len(supported)} of the "
            f"{count} priors, counting those whose evidence is within a factor of 10 of the highest."
        )
    design = next(iter(comparison.fits.values()))._design
    table = comparison.verdict().loc[with_role(design, "candidate")]
    table = table.sort_values(["lowest", "highest"], ascending=False)
    holds, flips, absent = (table[table["verdict"] == word] for word in ("holds", "flips", "absent"))
    ranges = [f"{name} ({low:.2f} to {high:.2f})" for name, low, high, _ in flips.itertuples()]
    return [
        support,
        f"Inclusion probability at least 0.5 under every supported prior: {joined(list(holds.index), 25)}."
        if len(holds)
        else "No term has an inclusion probability of at least 0.5 under every supported prior.",
        f"Above or below 0.5, depending on the prior: {joined(ranges, 25)}."
        if ranges
        else "No term crosses 0.5 from one supported prior to another.",
        *[f"Below 0.5 under every supported prior: {counted(len(absent), 'term')}."] * bool(len(absent)),
    ]


def winners(validation: "Validation") -> list[str]:
    """Whether averaging predicts better than the most probable model."""
    sentences = []
    for label, scores in validation.scores.groupby("prior", sort=False):
        gain = (scores["best"] - scores["average"]).dropna()
        sentences.append(
            f"Under {prior_name(label)}, the average predicts better than the best model in "
            f"{(gain > 1e-10).sum():,} of {counted(len(gain), 'split')}; its mean score is "
            f"{'lower' if gain.mean() >= 0 else 'higher'} by {significant(abs(gain.mean()), 2)}."
        )
    return sentences
