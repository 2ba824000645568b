"""The main results of a fit, a comparison or a validation. Nothing here needs draws of coefficients."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from gprior._display.document import Alert, Block, Bullets, Facts, Summary
from gprior._display.numbers import significant
from gprior.reporting import _fit_tables, _prior_tables
from gprior.reporting import _wording as wording
from gprior.reporting._selection import family, prior_name, room_for

if TYPE_CHECKING:
    from gprior.comparison import Comparison
    from gprior.result import Fit
    from gprior.validation import Validation


def summary(result: Any) -> Summary:
    notes = [Bullets(result.notes, "Notes")] if result.notes else []
    return Summary([*alerts(result), *_BODIES[family(result)](result), *notes])


def alerts(result: Any) -> list[Alert]:
    reason: Callable[[Any], str] = {
        "fit": wording.why_not_converged,
        "comparison": wording.comparison_not_converged,
        "validation": lambda _: wording.stopped_short("in some splits"),
    }[family(result)]  # type: ignore[assignment]
    return [] if result.converged else [Alert(reason(result))]


def _data_facts(fit: "Fit") -> dict[str, str]:
    facts = {"Response": fit.response, "Observations": wording.observations(fit), "Terms": wording.term_counts(fit)}
    limits = wording.restrictions(fit)
    return facts | ({"Model space": "; ".join(limits)} if limits else {})


def _model_prior(fit: "Fit") -> str:
    return f"{fit.model_prior}; mean size {wording.size(fit.prior_mean_size)}"


def fit_facts(fit: "Fit") -> Facts:
    is_bayesian = fit._specification.prior.has_evidence
    facts = {
        "Prior on g": wording.prior_on_g(fit),
        "Model prior": _model_prior(fit),
        "Method": wording.search(fit),
        "Log evidence": wording.with_error(fit.log_evidence, fit.log_evidence_se)
        + ("" if is_bayesian else ", not comparable with that of other priors"),
        "Posterior size": f"{wording.size(fit.mean_size)} on average",
    }
    return Facts(_data_facts(fit) | facts)


def comparison_facts(comparison: "Comparison") -> Facts:
    fits = list(comparison.fits.values())
    method = wording.search(fits[0])
    if not comparison.is_exact:
        error = significant(comparison.pip_se.max(axis=None), 2)
        method = f"sampling; largest standard error of a PIP {error}"
    facts = {"Model prior": " / ".join(dict.fromkeys(map(_model_prior, fits))), "Method": method}
    return Facts(_data_facts(fits[0]) | facts)


def _of_fit(fit: "Fit") -> list[Block]:
    return [
        fit_facts(fit),
        _fit_tables.main(fit, room_for(len(fit.pip)), most_columns=12),
        _fit_tables.models(fit, top=5, most_terms=20),
    ]


def _of_comparison(comparison: "Comparison") -> list[Block]:
    return [
        comparison_facts(comparison),
        _prior_tables.overview(comparison),
        _prior_tables.inclusion(comparison, top=room_for(len(comparison.pip)), percent=True),
        Bullets(wording.verdict(comparison), "Verdict"),
    ]


def _of_validation(validation: "Validation") -> list[Block]:
    facts = {
        "Response": validation.response,
        "Observations": f"{validation.n_obs:,}",
        "Splits": f"{validation.n_splits:,}; the first holds out {len(validation.held_out(0)):,} of the rows",
        "Priors on g": "; ".join(map(prior_name, validation.labels)),
    }
    return [
        Facts(facts),
        _prior_tables.scores(validation),
        Bullets(wording.winners(validation)),
        _prior_tables.stability(validation, top=room_for(validation.pip.shape[1], 20, 15)),
    ]


_BODIES: dict[str, Callable[[Any], list[Block]]] = {
    "fit": _of_fit,
    "comparison": _of_comparison,
    "validation": _of_validation,
}
