"""The Python call that reproduces a result, rebuilt from its design and specification."""

from collections.abc import Callable
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from gprior._design import Design
from gprior._design.formula import product_name
from gprior.api import bma
from gprior.errors import InputError
from gprior.priors import Custom, as_model_prior, as_prior
from gprior.reporting._selection import has_chains

if TYPE_CHECKING:
    from gprior.comparison import Comparison
    from gprior.result import Fit


class _Source(str):
    """Code, which stands in a call without quotes."""

    def __repr__(self) -> str:
        return str(self)


def of_fit(fit: "Fit") -> str:
    specification = fit._specification
    priors = {
        "prior": _prior(specification.prior, as_prior),
        "model_prior": _prior(specification.model_prior, as_model_prior),
    }
    function = "bma_xy" if fit._design.formula is None else "bma"
    return _call(f"fit = gp.{function}", fit, priors)


def of_comparison(comparison: "Comparison") -> str:
    fits = list(comparison.fits.values())
    on_g = list(dict.fromkeys(_prior(fit._specification.prior, as_prior) for fit in fits))
    on_models = list(dict.fromkeys(_prior(fit._specification.model_prior, as_model_prior) for fit in fits))
    priors = {"priors": on_g, "model_prior": on_models if comparison.labels.nlevels > 1 else on_models[0]}
    return _call("comparison = gp.compare_priors", fits[0], priors)


def _call(start: str, fit: "Fit", priors: dict[str, Any]) -> str:
    design, specification, defaults = fit._design, fit._specification, bma.__kwdefaults__ or {}
    options = {
        **_data_options(design),
        "heredity": specification.heredity,
        "exclusive": [list(names) for names in specification.exclusive] or None,
        "max_size": specification.max_size,
        "dilution": specification.dilution,
    }
    # Priors and the search are always spelt out, so that the call outlives a change of defaults.
    given = priors | {name: value for name, value in options.items() if value != defaults[name]} | _search(fit)
    if design.formula is None:
        names = design._plan.array_columns or []
        unnamed = names == [f"x{place}" for place in range(len(names))]
        inputs = "X, y," + "  # X is a frame that bears the names" * (not unnamed)
    else:
        inputs = f"{design.formula!r}, data,"
    lines = [inputs, *(f"{name}={value!r}," for name, value in given.items())]
    return "\n".join(["import gprior as gp", "", f"{start}(", *(f"    {line}" for line in lines), ")"])


def _prior(prior: Any, read: Callable[[str], Any]) -> str:
    """Its string form where that reads back as the same prior, and otherwise the call to its class."""
    try:
        if read(str(prior)) == prior:
            return str(prior)
    except InputError:
        pass
    if isinstance(prior, Custom) or not type(prior).__module__.startswith("gprior."):
        return _Source("your_prior")
    return _Source(f"gp.priors.{prior!r}")


def _data_options(design: Design) -> dict[str, Any]:
    plan = design._plan

    def column(name: str, variable: str) -> str:
        return _Source(variable) if name in plan.attached else name

    members = {unit.name: [product_name(plan.products[place]) for place in unit.members] for unit in plan.units}
    effects = [column(name, f"effect{place}") for place, name in enumerate(plan.layout.effects, 1)]
    return {
        "keep": [unit.name for unit in plan.units if unit.kept] or None,
        "keep_prior": plan.keep_prior,
        "groups": {name: own for name, own in members.items() if own != [name]} or None,
        "weights": plan.layout.weights and column(plan.layout.weights, "weights"),
        "absorb": effects or None,
        # The option is not stored, but where rows were dropped this one gives the same fit.
        "missing": "drop" if any("for missing values" in note for note in design.notes) else "auto",
    }


def _search(fit: "Fit") -> dict[str, Any]:
    posterior: Any = fit._posterior
    if fit.is_exact:
        return {"method": "exact", "seed": posterior.seed}
    if not has_chains(fit):
        return {"method": fit.method, "tolerance": posterior.tolerance, "seed": posterior.seed}
    settings = posterior.run.settings
    usual = asdict(type(settings)())
    changed = ", ".join(f"{name}={value!r}" for name, value in asdict(settings).items() if value != usual[name])
    method = _Source(f"gp.{type(settings).__name__}({changed.replace('=inf', '=1e999')})") if changed else fit.method
    return {"method": method, "tolerance": posterior.run.tolerance, "seed": posterior.seed}
