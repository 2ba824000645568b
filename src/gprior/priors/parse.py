"""The string form of priors, which Python, the command line and saved files share."""

import inspect
import re
from collections.abc import Mapping
from numbers import Real
from typing import Any, TypeVar

import numpy as np

from gprior.errors import InputError, did_you_mean
from gprior.priors.base import GPrior
from gprior.priors.custom import Custom
from gprior.priors.on_g import Fixed
from gprior.priors.on_models import Bernoulli, ModelPrior, SizeWeights

DEFAULT_PRIOR = "hyper-g/n(3)"
DEFAULT_MODEL_PRIOR = "beta-binomial"
_CALL = re.compile(r"([^()]*)(?:\(([^()]*)\))?")
Kind = TypeVar("Kind")


def catalogue(base: type[Kind]) -> dict[str, type[Kind]]:
    """Every subclass that gives itself a name, by that name. Defining one is all that registers it."""
    found: dict[str, type[Kind]] = {}
    for kind in base.__subclasses__():
        own = {vars(kind)["name"]: kind} if vars(kind).get("name") else {}
        found = {**found, **own, **catalogue(kind)}
    return found


def as_prior(given: Any) -> GPrior:
    """A prior on g from its string form, a number, a prior, or a function that gives a log density."""
    if isinstance(given, GPrior):
        return given
    if isinstance(given, Real):
        return Fixed(given)  # type: ignore[arg-type]
    if isinstance(given, str):
        try:
            value = float(given)
        except ValueError:
            return _parse(given, GPrior, "prior on g")
        return Fixed(value)
    if callable(given) and not isinstance(given, type):
        return Custom(given)
    raise InputError(f"prior must be a name such as {DEFAULT_PRIOR!r}, a number or a prior object, not {given!r}.")


def as_model_prior(given: Any) -> ModelPrior:
    """A prior over models from its string form, a prior, probabilities by term, or weights by size."""
    if isinstance(given, ModelPrior):
        return given
    if isinstance(given, str):
        return _parse(given, ModelPrior, "model prior")
    if isinstance(given, Mapping):
        return Bernoulli(given)
    if isinstance(given, list | tuple | np.ndarray):
        return SizeWeights(given)
    raise InputError(f"model_prior must be a name such as 'beta-binomial(7)' or a prior object, not {given!r}.")


def _parse(text: str, base: type[Kind], what: str) -> Kind:
    known = catalogue(base)
    call = _CALL.fullmatch(text.strip())
    if not call:
        raise InputError(f"Cannot read the {what} {text!r}: write name or name(number).")
    name = call[1].strip().lower()
    if name not in known:
        hint = did_you_mean(name, known) or f" Choose from: {', '.join(known)}."
        raise InputError(f"Unknown {what} {call[1].strip()!r}.{hint}")
    arguments, keywords = [], {}
    for part in (call[2] or "").split(",") if (call[2] or "").strip() else []:
        key, _, digits = part.rpartition("=")
        try:
            value = float(digits)
        except ValueError:
            raise InputError(f"In the {what} {text!r}, {digits.strip()!r} is not a number.") from None
        if key:
            keywords[key.strip()] = value
        else:
            arguments.append(value)
    signature = inspect.signature(known[name])
    try:
        signature.bind(*arguments, **keywords)
        if base is ModelPrior and len(arguments) > 1 and known[name] is not SizeWeights:
            raise TypeError("name all numbers but the first, as in beta-binomial(a=2, b=5)")
    except TypeError as error:
        takes = ", ".join(signature.parameters) or "no numbers"
        raise InputError(f"The {what} {text!r} takes {takes}: {error}.") from None
    return known[name](*arguments, **keywords)
