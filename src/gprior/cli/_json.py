"""Results as strict JSON, in which a number that is not finite is null."""

import json
import math
from typing import Any

import numpy as np
import pandas as pd

_TOP_MODELS = 10


def _plain(value: Any) -> Any:
    if isinstance(value, pd.DataFrame | pd.Series | dict):
        nested: dict[str, Any] = {}
        for key, item in value.items():
            # A label of several levels, such as (model prior, prior), becomes as many objects.
            *outer, inner = key if isinstance(key, tuple) else (key,)
            place = nested
            for level in outer:
                place = place.setdefault(str(level), {})
            place[str(inner)] = _plain(item)
        return nested
    if isinstance(value, np.ndarray | np.generic):
        return _plain(value.tolist())
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if isinstance(value, str | int) else None if pd.isna(value) else str(value)


def dumps(content: dict[str, Any]) -> str:
    return json.dumps(_plain(content), allow_nan=False, indent=2)


def _attributes(result: Any, names: str) -> dict[str, Any]:
    return {name: getattr(result, name) for name in f"response n_obs converged notes {names}".split()}


def of_fit(fit: Any) -> dict[str, Any]:
    coefficients = fit.coefficients(with_se=True)
    return {
        **_attributes(fit, "prior g model_prior method is_exact n_models pip pip_se"),
        **coefficients[["mean", "sd", "mean_se", "sd_se"]],
        **_attributes(fit, "log_evidence log_evidence_se mean_size mean_size_se prior_mean_size size_distribution"),
        "top_models": fit.top_models(_TOP_MODELS).to_dict("records"),
    }


def of_comparison(comparison: Any) -> dict[str, Any]:
    return {
        **_attributes(comparison, "is_exact pip pip_se mean sd mean_se sd_se log_evidence log_evidence_se"),
        **_attributes(comparison, "mean_size_se median_log_g_se"),
        **comparison.overview(),
        "verdict": comparison.verdict().to_dict("index"),
    }


def of_validation(validation: Any) -> dict[str, Any]:
    by_prior = validation.scores.groupby("prior", sort=False)
    return {
        **_attributes(validation, "n_splits"),
        "overview": validation.overview().to_dict("index"),
        "scores": {prior: scores.to_dict("list") for prior, scores in by_prior},
        "stability": validation.stability().to_dict("index"),
    }


CONTENTS = {"fit": of_fit, "comparison": of_comparison, "validation": of_validation}
