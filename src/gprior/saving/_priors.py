"""Priors as plain data: a built-in one by its string form, and a user's own by the numbers it gives."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gprior.priors import (
    Bernoulli,
    Criterion,
    EBGlobal,
    EBLocal,
    Fixed,
    GPrior,
    Mixture,
    ModelPrior,
    PointPrior,
    Setting,
    as_model_prior,
    as_prior,
)
from gprior.priors.on_models import Candidates, LogPrior
from gprior.saving._archive import Arrays, Header
from gprior.saving._checks import checked, require
from gprior.saving._density import DensityTable, Tabulated
from gprior.search.problem import Problem

_TRAITS = ("model_specific", "has_evidence", "consistent")


@dataclass(frozen=True)
class _SavedPoint(Fixed):
    label: str

    def __str__(self) -> str:
        return self.label


@dataclass(frozen=True)
class _SavedCriterion(Criterion):
    per_column: float
    label: str

    def __str__(self) -> str:
        return self.label

    def penalty(self, setting: Setting) -> float:
        return self.per_column


@dataclass(frozen=True, eq=False)
class _SavedModelPrior(ModelPrior):
    parts: dict[str, Any]
    label: str

    def __str__(self) -> str:
        return self.label

    def log_prior(self, terms: Candidates) -> LogPrior:
        count = len(terms.names)
        for name in ("by_included", "by_excluded", "by_eligible"):
            checked(self.parts, name, (count + 1,), -np.inf)
        for name in ("odds", "eligible"):
            checked(self.parts, name, (count,))
        return LogPrior(**self.parts)


def _is_built_in(prior: object, sibling: type) -> bool:
    return type(prior).__module__ == sibling.__module__


def pack_prior(prior: GPrior, problem: Problem) -> tuple[Header, Arrays]:
    if _is_built_in(prior, Fixed):
        return {"text": str(prior)}, {}
    header: Header = {"label": str(prior), "traits": {name: getattr(prior, name) for name in _TRAITS}}
    if isinstance(prior, PointPrior):
        return header | {"g": float(prior.value(problem.setting))}, {}
    if isinstance(prior, Criterion):
        return header | {"penalty": float(prior.penalty(problem.setting))}, {}
    if isinstance(prior, Mixture):
        return header, vars(Tabulated.of(prior, problem).table)
    return {"text": EBLocal.name if isinstance(prior, EBLocal) else EBGlobal.name}, {}


def unpack_prior(header: Header, arrays: Arrays) -> GPrior:
    if "text" in header:
        return as_prior(header["text"])
    label = str(header["label"])
    prior: GPrior
    if "g" in header:
        prior = _SavedPoint(header["g"], label)
    elif "penalty" in header:
        require(np.isfinite(header["penalty"]), "penalty")
        prior = _SavedCriterion(float(header["penalty"]), label)
    else:
        prior = Tabulated(DensityTable.from_state(arrays), label)
    for name in _TRAITS:
        object.__setattr__(prior, name, header["traits"][name])
    return prior


def pack_model_prior(prior: ModelPrior, problem: Problem) -> tuple[Header, Arrays]:
    if not _is_built_in(prior, Bernoulli):
        parts = dict(vars(problem.log_prior))
        header = {"label": str(prior), "rate": parts.pop("rate"), "rate_shapes": parts.pop("rate_shapes")}
        return header, {name: np.asarray(values, float) for name, values in parts.items()}
    if isinstance(prior, Bernoulli) and isinstance(prior.probability, dict | tuple):
        return {"probabilities": prior.probability, "others": prior.others}, {}
    return {"text": str(prior)}, {}


def unpack_model_prior(header: Header, arrays: Arrays) -> ModelPrior:
    if "text" in header:
        return as_model_prior(header["text"])
    if "probabilities" in header:
        return Bernoulli(header["probabilities"], others=header["others"])
    shapes = header["rate_shapes"] and tuple(map(float, header["rate_shapes"]))
    rate = header["rate"] and float(header["rate"])
    return _SavedModelPrior(arrays | {"rate": rate, "rate_shapes": shapes}, str(header["label"]))
