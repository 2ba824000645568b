"""What goes in the HTML report, and in what order."""

from typing import TYPE_CHECKING, Any

from gprior import __version__
from gprior._display.document import Alert, Bullets, Facts
from gprior._display.report import Code, Part, Picture, page
from gprior._files import PathLike, replacing
from gprior.errors import InputError
from gprior.priors import DEFAULT_PRIOR, Fixed, as_prior
from gprior.reporting import _call, _findings, _methods, _summaries
from gprior.reporting import _wording as wording
from gprior.reporting._selection import family, has_chains, room_for
from gprior.reporting._sources import Bibliography
from gprior.reporting._tables import table
from gprior.search.method import Search
from gprior.search.planning import relative_cost
from gprior.search.settings import Gibbs

if TYPE_CHECKING:
    from gprior.comparison import Comparison
    from gprior.result import Fit

COMMON_PRIORS = (DEFAULT_PRIOR, "benchmark(0.01)", "zellner-siow", "uip", "ric")
_TOLERANCE, _TIME_LIMIT = 0.01, 15  # the limit is for the shared chains, and again for each prior that they fail
_MOST_ENUMERATED = 2**26  # plain models; beyond this, sampling to the tolerance is quicker
_CAPTIONS = {
    "fit": {
        "inclusion": "Inclusion probabilities of the candidate terms, before and after the data.",
        "coefficients": "Model-averaged coefficients, in standard deviations of the response per standard "
        "deviation of the column. An interval can end at zero, the value in the models that leave the term out.",
        "density": "The posterior of the leading coefficient, in the models that include its term.",
        "models": "The most probable models, up to 100. Each column is a model, as wide as its probability, and "
        "the colours give the signs of its coefficients.",
        "size": "The number of candidate terms in the model, before and after the data.",
        "jointness": "Jointness of the leading uncertain terms. A positive pair tends to enter together; in a "
        "negative pair, each stands in for the other.",
        "predictions": "Observed against predicted values, on the rows that were fitted. Predictions of new rows "
        "are usually less accurate.",
        "residuals": "Residuals of the model average. A curve or a funnel speaks against the linear model with "
        "constant variance.",
        "convergence": "The size of the model along each chain. Chains that agree overlap and show no trend.",
        "agreement": "Visits to the best models against their exact odds. The points approach the line as the "
        "models are visited more often; where each is rare, they scatter widely.",
    },
    "comparison": {
        "inclusion": "How far each inclusion probability moves across the priors.",
        "grid": "Inclusion probability of each term under each prior.",
        "bayes_factors": "The support that the data give each prior.",
    },
}


def report(
    result: Any, path: PathLike | None = None, call: str | None = None, sensitivity: "bool | Comparison" = True
) -> str:
    """One self-contained HTML page for a Fit or a Comparison, also written to `path` if that is given.

    Args:
        call: Shown in place of the Python call that is rebuilt from the result.
        sensitivity: For a fit: True refits under a few common priors, False does not, or give a Comparison.
    """
    if family(result) not in _CAPTIONS:
        raise InputError("A report is of a fit or a comparison. A validation has summary(), table() and plot.")
    if path is None:
        return _page(result, call, sensitivity)
    with replacing(path) as scratch:
        scratch.touch()  # so that a bad path is refused before the work
        html = _page(result, call, sensitivity)
        scratch.write_text(html, encoding="utf-8")
    return html


def _page(result: Any, call: str | None, sensitivity: "bool | Comparison") -> str:
    sources = Bibliography()
    if family(result) == "fit":
        comparison, excuse = _sensitivity(result, sensitivity)
        title = f"Bayesian model averaging for {result.response}"
        sections = _fit_sections(result, comparison, excuse, sources)
        methods, code = _methods.of_fit(result, comparison, sources), _call.of_fit(result)
    else:
        title, sections = f"Priors compared for {result.response}", _comparison_sections(result)
        methods, code = _methods.of_comparison(result, sources), _call.of_comparison(result)
    sections |= {
        "Notes on the data": [Bullets(result.notes) if result.notes else "No row or column was set aside."],
        "Methods": [methods, Bullets(sources.entries(), "References")],
        "To reproduce": [Code(code if call is None else call)],
    }
    byline = f"{result.n_obs:,} observations · gprior {__version__}"
    return page(title, byline, _summaries.alerts(result), sections)


def _sensitivity(fit: "Fit", wanted: "bool | Comparison") -> tuple["Comparison | None", str]:
    """The comparison of priors, or why there is none."""
    from gprior.comparison import Comparison, compare_design

    if isinstance(wanted, Comparison):
        same = (wanted.response, wanted.n_obs) == (fit.response, fit.n_obs)
        if not (same and set(wanted.pip.index) == set(fit.pip.index)):
            raise InputError("The comparison given as sensitivity is not of this fit's response, rows and terms.")
        return wanted, ""
    if not isinstance(wanted, bool):
        raise InputError(f"sensitivity must be True, False or a result of compare_priors, not {wanted!r}.")
    if not wanted:
        return None, "Sensitivity to the prior was not checked."
    own, posterior = fit._specification.prior, fit._posterior
    priors = [own.g if isinstance(own, Fixed) else own, *(p for p in COMMON_PRIORS if as_prior(p) != own)]
    quick = fit.n_models is not None and fit.n_models * relative_cost(posterior.problem) <= _MOST_ENUMERATED
    method = "exact" if quick else Gibbs(time_limit=_TIME_LIMIT)
    try:
        search = Search(method, _TOLERANCE, posterior.seed, posterior.workers.local())
        return compare_design(fit._design, fit._specification, search, priors), ""
    except InputError as error:
        return None, f"Sensitivity to the prior could not be checked. {error}"


def _pictures(result: Any, *kinds: str, **options: Any) -> list[Part]:
    captions = _CAPTIONS[family(result)]
    return [Picture(result.plot.render(k, "svg", **options), captions[k]) for k in kinds if k in result.plot.kinds]


def _fit_sections(
    fit: "Fit", comparison: "Comparison | None", excuse: str, sources: Bibliography
) -> dict[str, list[Part]]:
    top = room_for(len(fit.pip))
    findings: list[Part] = [_findings.opening(fit), Bullets(_findings.evidence(fit, sources))]
    if effects := _findings.effects(fit, fit.intervals(0.95)):
        findings.append(Bullets(effects, f"Association with {fit.response}, holding the other terms fixed"))
    sensitivity: list[Part] = [excuse]
    if comparison is not None:
        rough = (
            "The check of other priors is provisional: its sampler stopped short, with standard errors of up to "
            f"{comparison.pip_se.max(axis=None):.3f}. For a closer one, run compare_priors and pass the result as "
            "sensitivity."
        )
        alerts = [] if comparison.converged else [Alert(rough)]
        verdict = [*_findings.doubts(fit, comparison), *wording.verdict(comparison)]
        findings += [Bullets(verdict, "Does the prior matter?"), *alerts]
        sensitivity = [
            "The same data under other priors. A conclusion that holds under every prior that the data support "
            "does not rest on the choice among them.",
            *alerts,
            table(comparison, "overview"),
            table(comparison, "inclusion", top=top),
            *_pictures(comparison, "inclusion"),
        ]
    return {
        "Findings": findings,
        "Terms": [_summaries.fit_facts(fit), *_pictures(fit, "inclusion"), table(fit, "inclusion", top=top)],
        "Coefficients": [table(fit, "intervals", top=top), *_pictures(fit, "coefficients", "density")],
        "Models": [table(fit, "models", most_terms=30), *_pictures(fit, "models", "size", "jointness")],
        "Sensitivity to the prior": sensitivity,
        "Diagnostics": _diagnostics(fit),
    }


def _diagnostics(fit: "Fit") -> list[Part]:
    parts: list[Part] = ["Every model was visited, so the inclusion probabilities have no Monte Carlo error."]
    if not fit.is_exact:
        parts = [f"This fit shares its chains with other priors: {wording.search(fit)}."]
    if has_chains(fit):
        run = fit.diagnostics()
        facts = {
            "Converged": "yes" if fit.converged else "no",
            "Method": wording.search(fit),
            "Tolerance": f"{run.tolerance:g}",
            "Chains": f"{run.chains}, of {run.iterations:,} iterations each",
        }
        parts = [Facts(facts), table(fit, "diagnostics", top=10), *_pictures(fit, "convergence", "agreement")]
    fitted = [*_pictures(fit, "predictions", level=None), *_pictures(fit, "residuals")]
    fitted = fitted or ["The rows were not saved with this fit, so residuals are not shown."]
    return [*parts, table(fit, "hyperparameters"), *fitted]


def _comparison_sections(comparison: "Comparison") -> dict[str, list[Part]]:
    top = room_for(len(comparison.pip))
    return {
        "Findings": [Bullets(wording.verdict(comparison)), _summaries.comparison_facts(comparison)],
        "Priors": [table(comparison, "overview"), *_pictures(comparison, "bayes_factors")],
        "Terms": [
            *_pictures(comparison, "inclusion"),
            table(comparison, "verdict", top=top),
            *_pictures(comparison, "grid"),
            table(comparison, "inclusion", top=top),
        ],
    }
