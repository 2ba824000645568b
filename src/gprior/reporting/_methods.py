"""The methods paragraph, written for a paper."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from gprior import __version__
from gprior._display.text import counted, joined
from gprior.priors import Criterion, GPrior, Mixture
from gprior.reporting import _wording as wording
from gprior.reporting._selection import has_chains, with_role
from gprior.reporting._sources import OF_PRIOR, Bibliography

if TYPE_CHECKING:
    from gprior.comparison import Comparison
    from gprior.result import Fit


def of_fit(fit: "Fit", sensitivity: "Comparison | None", sources: Bibliography) -> str:
    sentences = [*_setting(fit, sources), _coefficient_prior(fit, sources), *_model_priors([fit], sources)]
    sentences.append(_search(fit, sources))
    if sensitivity is not None:
        sentences.append(f"To check sensitivity, we repeated the analysis under {_priors(sensitivity, sources)}")
    return " ".join([*sentences, f"Computations used gprior {__version__}."])


def of_comparison(comparison: "Comparison", sources: Bibliography) -> str:
    fits = list(comparison.fits.values())
    search = (
        _search(fits[0], sources)
        if comparison.is_exact
        else "The models were sampled by Markov chain Monte Carlo; the largest Monte Carlo standard error of an "
        f"inclusion probability was {comparison.pip_se.max(axis=None):.4f}."
        + " The sampler did not converge."
        * (not comparison.converged)
    )
    sentences = [
        *_setting(fits[0], sources),
        f"The slopes had a g-prior{sources.cite('zellner')}, and we ran the analysis under "
        f"{_priors(comparison, sources)}",
        *_model_priors(fits, sources),
        search,
        f"Computations used gprior {__version__}.",
    ]
    return " ".join(sentences)


def _setting(fit: "Fit", sources: Bibliography) -> list[str]:
    design, layout = fit._design, fit._design._plan.layout
    always = ["the intercept", *with_role(design, "flat"), *(f"fixed effects for {e}" for e in layout.effects)]
    sentences = [
        f"We used Bayesian model averaging{sources.cite('hoeting')} over normal linear regressions of "
        f"{fit.response} on subsets of {counted(len(with_role(design, 'candidate')), 'candidate term')}, with "
        f"{fit.n_obs:,} observations.",
        f"Every model included {joined(always)}, under a flat prior, and the prior on the log of the error "
        "variance was flat.",
    ]
    if forced := with_role(design, "forced"):
        sentences.append(f"Every model also included {joined(forced)}, under the same prior as the candidates.")
    if layout.weights is not None:
        sentences.append(f"Each observation's error variance was inversely proportional to {layout.weights}.")
    if any(len(term.columns) > 1 for term in design.terms if term.role == "candidate"):
        sentences.append("The columns of a factor, spline or group entered and left the model together.")
    return sentences


def _cited(prior: GPrior, sources: Bibliography) -> str:
    name = f"g = {prior}" if prior.name == "fixed" else str(prior)
    return name + sources.cite(OF_PRIOR.get(prior.name, ""))


def _coefficient_prior(fit: "Fit", sources: Bibliography) -> str:
    prior = fit._specification.prior
    source = sources.cite(OF_PRIOR.get(prior.name, ""))
    if isinstance(prior, Criterion):
        return f"Models were weighted by their {fit.prior.upper()}{source}, with no shrinkage of the slopes."
    if isinstance(prior, Mixture):
        choice = f"the {fit.prior} prior on g{source}"
    elif fit.g is None:
        choice = f"g estimated in each model by empirical Bayes{source}"
    elif not prior.has_evidence:
        choice = f"g = {fit.g:,.6g}, chosen by empirical Bayes to maximise the marginal likelihood{source}"
    else:
        choice = f"g fixed at {fit.g:,.6g}" + f", the {fit.prior.upper()} choice{source}" * bool(source)
    return f"The slopes had a g-prior{sources.cite('zellner')}, with {choice}."


def _model_priors(fits: Sequence["Fit"], sources: Bibliography) -> list[str]:
    def described(fit: "Fit") -> str:
        shapes = fit._posterior.problem.log_prior.rate_shapes
        name = fit.model_prior
        if shapes is not None:
            name = (
                f"beta-binomial{sources.cite('ley2009')}, with a Beta({shapes[0]:.4g}, {shapes[1]:.4g}) inclusion rate"
            )
        return f"{name}, which gives a mean size of {wording.size(fit.prior_mean_size)}"

    sentences = [f"The prior over models was {'; and in turn '.join(dict.fromkeys(map(described, fits)))}."]
    if limits := wording.restrictions(fits[0]):
        limits[0] += sources.cite("chipman") if limits[0].endswith(" heredity") else ""
        sentences.append(f"It was subject to {joined(limits)}.")
    return sentences


def _priors(comparison: "Comparison", sources: Bibliography) -> str:
    priors = {str(fit._specification.prior): fit._specification.prior for fit in comparison.fits.values()}
    names = joined([_cited(prior, sources) for prior in priors.values()], len(priors))
    compared = comparison.log_evidence.count() > 1
    return f"{names}." + (f" We compared the priors by Bayes factors{sources.cite('ley2012')}." if compared else "")


def _search(fit: "Fit", sources: Bibliography) -> str:
    if fit.n_models is not None:
        return f"We enumerated all {counted(fit.n_models, 'model')}, so the model probabilities are exact."
    name, *works = {
        "gibbs": ("Gibbs sampling", "george"),
        "mc3": ("Markov chain Monte Carlo model composition", "madigan", "ley2012"),
        "bas": ("adaptive sampling without replacement", "clyde"),
    }[fit.method]
    how = ", reweighting chains that several priors shared"
    if has_chains(fit):
        run = fit.diagnostics()
        how = ", with Gibbs sampling to weigh the models not seen," * (fit.method == "bas")
        how += f" in {counted(run.chains, 'chain')} of {run.iterations:,} iterations"
    return (
        f"We explored the models by {name}{sources.cite(*works)}{how}. The largest Monte Carlo standard error of "
        f"an inclusion probability was {wording.largest_error(fit)}."
        + " The sampler did not converge."
        * (not fit.converged)
    )
