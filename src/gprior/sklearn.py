"""Estimators for scikit-learn pipelines. They need the extra `sklearn`."""

import warnings
from numbers import Real
from typing import Any, Self

import numpy as np

from gprior._specification import PerfectFitError
from gprior.api import bma_xy
from gprior.errors import InputError, missing_extra
from gprior.priors import DEFAULT_MODEL_PRIOR, DEFAULT_PRIOR

try:
    from joblib import effective_n_jobs
    from sklearn.base import BaseEstimator, RegressorMixin
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.feature_selection import SelectorMixin
    from sklearn.utils import check_random_state
    from sklearn.utils.validation import check_is_fitted, validate_data
except ImportError as error:
    raise missing_extra("sklearn", "gprior.sklearn") from error

__all__ = ["BMARegressor", "BMASelector"]

_FEWEST_ROWS = 4


class _Averaging(BaseEstimator):
    def __init__(
        self,
        *,
        prior: Any = None,
        model_prior: Any = DEFAULT_MODEL_PRIOR,
        keep: Any = None,
        keep_prior: str = "flat",
        groups: Any = None,
        exclusive: Any = None,
        max_size: int | None = None,
        dilution: float = 0.0,
        method: Any = "auto",
        tolerance: float = 0.002,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.prior, self.model_prior = prior, model_prior
        self.keep, self.keep_prior, self.groups, self.exclusive = keep, keep_prior, groups, exclusive
        self.max_size, self.dilution = max_size, dilution
        self.method, self.tolerance, self.random_state, self.n_jobs = method, tolerance, random_state, n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Average over the subsets of X's columns. `sample_weight` holds precisions, not counts."""
        X, y = validate_data(
            self, X, y, dtype=[np.float64, np.float32], y_numeric=True, ensure_min_samples=_FEWEST_ROWS
        )
        names = list(getattr(self, "feature_names_in_", [f"x{place}" for place in range(X.shape[1])]))
        options = self._options() | {"names": names}
        if sample_weight is not None:
            options["weights"] = np.asarray(sample_weight, dtype=float)
            if not np.any(options["weights"]):
                raise InputError("Every sample weight is zero.")
        try:
            fit = bma_xy(X, y, prior=DEFAULT_PRIOR if self.prior is None else self.prior, **options)
        except PerfectFitError:
            if self.prior is not None:
                raise
            fit = bma_xy(X, y, prior="uip", **options)
            fit.notes.append(f"Some columns fit y perfectly, so the prior is uip in place of {DEFAULT_PRIOR}.")
            warnings.warn(fit.notes[-1], stacklevel=2)
        if not fit.converged:
            warnings.warn("The sampler stopped short of its tolerance.", ConvergenceWarning, stacklevel=2)
        self.fit_ = fit
        table = fit.coefficients()
        by_column = table.iloc[1:].reindex(names, fill_value=0.0)
        self.intercept_ = float(table["mean"].iloc[0])
        self.coef_, self.pip_ = by_column["mean"].to_numpy(copy=True), by_column["pip"].to_numpy(copy=True)
        return self

    def _options(self) -> dict[str, Any]:
        shared = "model_prior keep keep_prior groups exclusive max_size dilution method tolerance"
        seed = self.random_state
        if seed is None or isinstance(seed, np.random.RandomState):
            seed = int(check_random_state(seed).randint(2**31))
        threads = None if self.n_jobs is None else effective_n_jobs(self.n_jobs)
        return {name: getattr(self, name) for name in shared.split()} | {"seed": seed, "threads": threads}

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


class BMARegressor(RegressorMixin, _Averaging):
    """Linear regression, averaged over all subsets of the features.

    The parameters are those of `gprior.bma`, with `random_state` for its seed and `n_jobs` for its threads
    (all cores if None). `prior=None` is hyper-g/n(3), or uip, with a warning, where the fit is perfect.
    Features are named by a frame's columns, or else x0, x1 and so on.

    Attributes:
        coef_, intercept_: Posterior means.
        pip_: Each feature's inclusion probability.
        fit_: The whole `gprior.Fit`.
    """

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """The predictive means; with `return_std`, also the sd of a new observation whose weight is 1."""
        check_is_fitted(self)
        X = validate_data(self, X, reset=False)
        mean = X @ self.coef_ + self.intercept_
        if not return_std:
            return mean
        return mean, self.fit_.predict_interval(X, level=None, weights=np.ones(len(X)))["sd"].to_numpy()


class BMASelector(SelectorMixin, _Averaging):
    """Keeps the features whose inclusion probability is at least `threshold`.

    The other parameters, and the attributes, are those of `BMARegressor`.
    """

    def __init__(
        self,
        threshold: float = 0.5,
        *,
        prior: Any = None,
        model_prior: Any = DEFAULT_MODEL_PRIOR,
        keep: Any = None,
        keep_prior: str = "flat",
        groups: Any = None,
        exclusive: Any = None,
        max_size: int | None = None,
        dilution: float = 0.0,
        method: Any = "auto",
        tolerance: float = 0.002,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        # scikit-learn reads the parameters from this signature, so they cannot be inherited.
        self.__dict__.update({name: value for name, value in locals().items() if name != "self"})

    def _options(self) -> dict[str, Any]:
        if not isinstance(self.threshold, Real) or not 0 <= float(self.threshold) <= 1:
            raise InputError(f"threshold must be a number from 0 to 1, not {self.threshold!r}.")
        return super()._options()

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return self.pip_ >= self.threshold
