"""An ordinary least-squares check of one model, through statsmodels."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from gprior._design import Design
from gprior._inference.options import require_choice
from gprior.errors import InputError, missing_extra

_COVARIANCES = {"classical": "nonrobust", "robust": "HC1", "cluster": "cluster"} | {
    name: name for name in ("HC0", "HC1", "HC2", "HC3")
}
_MOST_DUMMY_CELLS = 2**26


def check(design: Design, terms: Sequence[str], cov: str | None, cluster: Any) -> Any:
    cov = ("classical" if cluster is None else "cluster") if cov is None else cov
    require_choice("cov", cov, _COVARIANCES)
    if (cov == "cluster") != (cluster is not None):
        raise InputError("Clustered errors need cluster, and cluster goes only with cov='cluster' or no cov.")
    try:
        from statsmodels.regression.linear_model import OLS, WLS
    except ImportError:
        raise missing_extra("statsmodels", "ols") from None
    names = [term.name for term in design.terms if term.role in ("flat", "forced") or term.name in terms]
    y, columns, weights = design.matrix(names)
    columns.insert(0, design.intercept_name, 1.0)
    if design.absorbed:
        columns = pd.concat([columns, _dummies(design).set_axis(columns.index)], axis=1)
    model = OLS(y, columns) if weights is None else WLS(y, columns, weights)
    options = None if cluster is None else {"groups": _groups(design, cluster)}
    # The default, a pseudo-inverse, drops directions of columns whose units are far apart.
    return model.fit(method="qr", cov_type=_COVARIANCES[cov], cov_kwds=options, use_t=True)


def _dummies(design: Design) -> pd.DataFrame:
    """Independent columns that, with the intercept, span the absorbed effects."""
    from scipy.linalg import qr

    labels = pd.DataFrame({name: design.training_column(name) for name in design.absorbed}).astype("category")
    if (levels := labels.nunique().sum()) * design.n_obs > _MOST_DUMMY_CELLS:
        raise InputError(
            f"ols needs a column for each absorbed level, and {levels:,} levels on {design.n_obs:,} rows are "
            "too many. Use a package for fixed effects on the terms of median_model()."
        )
    dummies = pd.get_dummies(labels, prefix_sep="=", drop_first=True, dtype=float)
    if len(design.absorbed) == 1:
        return dummies
    _, order = qr(dummies - dummies.mean(), mode="r", pivoting=True)
    return dummies.iloc[:, np.sort(order[: design.n_flat - len(design.flat_columns)])]


def _groups(design: Design, cluster: Any) -> np.ndarray:
    names = [cluster] if isinstance(cluster, str) else cluster
    if isinstance(names, list | tuple) and len(names) in (1, 2):
        columns = [design.training_column(name) for name in names]
    elif np.shape(cluster) == (design.n_obs,):
        columns = [np.asarray(cluster)]
    else:
        raise InputError(f"cluster must name one or two columns, or label each of the {design.n_obs:,} rows used.")
    codes = np.column_stack([pd.factorize(column)[0] for column in columns])
    if codes.min() < 0:
        raise InputError("cluster has missing values in rows that the fit used.")
    if codes.max(axis=0).min() == 0:
        raise InputError("Clustered errors need at least two clusters.")
    return codes
