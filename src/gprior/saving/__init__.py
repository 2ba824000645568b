"""A fit as one file of plain data. docs/saving.md describes the format."""

import os
from graphlib import CycleError
from typing import Any

from gprior import __version__
from gprior._design import Design
from gprior._files import PathLike
from gprior._specification import Specification
from gprior.errors import InputError
from gprior.priors import EBGlobal, Fixed
from gprior.result import Fit
from gprior.saving import _archive, _checks, _priors
from gprior.saving._archive import VERSION, Parts
from gprior.search.method import restore

__all__ = ["VERSION", "load", "save"]

_RULES = ("heredity", "exclusive", "max_size", "dilution")
_MALFORMED = (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError, CycleError)


def save(fit: Fit, path: PathLike) -> None:
    """Write a fit to exactly this path. If that fails, an earlier file there stays whole."""
    if not isinstance(fit, Fit):
        raise InputError(f"Only a fit can be saved, not a {type(fit).__name__}.")
    specification, problem = fit._specification, fit._posterior.problem
    about: dict[str, Any] = {name: getattr(specification, name) for name in _RULES}
    about |= {"written_by": __version__, "notes": fit.notes}
    if isinstance(specification.prior, EBGlobal) and isinstance(problem.prior, Fixed):
        about["chosen_g"] = problem.prior.g
    parts = {
        "fit": (about, {}),
        "design": fit._design.to_state(),
        "prior": _priors.pack_prior(specification.prior, problem),
        "model_prior": _priors.pack_model_prior(specification.model_prior, problem),
        "posterior": fit._posterior.to_state(),
    }
    _archive.write(path, parts)


def load(path: PathLike) -> Fit:
    """Read a fit that `Fit.save` wrote. Nothing in the file is run as code."""
    parts = _archive.read(path)
    try:
        return _rebuild(parts)
    except _MALFORMED as error:
        cause = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
        raise InputError(f"The saved fit {os.fspath(path)!r} is damaged: {cause.rstrip('.')}.") from error


def _rebuild(parts: Parts) -> Fit:
    about = parts["fit"][0]
    _checks.require(isinstance(about["notes"], list) and _checks.all_of(str, about["notes"]), "notes")
    design = Design.from_state(*parts["design"])
    _checks.check_design(design)
    specification = Specification.of(
        _priors.unpack_prior(*parts["prior"]),
        _priors.unpack_model_prior(*parts["model_prior"]),
        **{name: about[name] for name in _RULES},
    )
    problem = specification.problem(design)
    if isinstance(specification.prior, EBGlobal):
        problem = problem.under(Fixed(about["chosen_g"]))
    _checks.check_posterior(problem, *parts["posterior"])
    return Fit(design, specification, restore(problem, *parts["posterior"]), about["notes"])
