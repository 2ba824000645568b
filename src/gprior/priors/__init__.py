"""Priors on g and over models. Each has a string form too: `HyperGN(3)` is "hyper-g/n(3)"."""

from gprior.priors.base import Criterion, GPrior, Mixture, PointPrior, Setting
from gprior.priors.custom import Custom
from gprior.priors.on_g import (
    AIC,
    BIC,
    BRIC,
    RIC,
    UIP,
    Benchmark,
    Beta,
    BetaShrinkage,
    BottoloRichardson,
    EBGlobal,
    EBLocal,
    Fixed,
    Forte,
    HannanQuinn,
    Horseshoe,
    HorseshoeN,
    HyperG,
    HyperGN,
    HyperGRIC,
    HyperGUIP,
    Intrinsic,
    MaruyamaGeorge,
    Robust,
    ZellnerSiow,
)
from gprior.priors.on_models import Bernoulli, BetaBinomial, ModelPrior, SizeWeights, Uniform
from gprior.priors.parse import DEFAULT_MODEL_PRIOR, DEFAULT_PRIOR, as_model_prior, as_prior, catalogue

__all__ = [
    "AIC", "BIC", "BRIC", "DEFAULT_MODEL_PRIOR", "DEFAULT_PRIOR", "RIC", "UIP", "Benchmark", "Bernoulli", "Beta",
    "BetaBinomial", "BetaShrinkage", "BottoloRichardson", "Criterion", "Custom", "EBGlobal", "EBLocal", "Fixed",
    "Forte", "GPrior", "HannanQuinn", "Horseshoe", "HorseshoeN", "HyperG", "HyperGN", "HyperGRIC", "HyperGUIP",
    "Intrinsic", "MaruyamaGeorge", "Mixture", "ModelPrior", "PointPrior", "Robust", "Setting", "SizeWeights",
    "Uniform", "ZellnerSiow", "as_model_prior", "as_prior", "catalogue",
]  # fmt: skip
