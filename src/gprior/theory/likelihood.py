"""Section 4: what the data say about g."""

from typing import Any

import numpy as np
import pandas as pd

from gprior._design import from_formula
from gprior.api import notes_on, sort_options
from gprior.comparison import compare_design
from gprior.errors import InputError
from gprior.priors import Setting
from gprior.theory.common import as_points


def along_g(formula: str, data: Any, g: Any = None, **options: Any) -> pd.DataFrame:
    """The marginal likelihood of g, equation (10), and the inclusion probabilities, at each fixed g.

    The columns are `log_evidence`; `likelihood`, relative to the best g here; `likelihood_se`; `mean_size`;
    `converged`; and `pip` and `pip_se`, each with a column a term. `attrs["notes"]` has the fit's notes. The
    default grid has 24 values from 1/2 to ten times max(n, p^2). The options are those of `bma`.
    """
    for option in ("prior", "checkpoint"):
        if options.get(option) is not None:
            raise InputError(f"along_g has no option {option}.")
    data_options, specification, search = sort_options(options)
    design = from_formula(formula, data, **data_options)
    if g is None:
        g = np.geomspace(0.5, 10 * Setting(design.n_obs, len(design.columns)).benchmark, 24)
    grid = np.unique(as_points(g, "g", low=0))
    both = compare_design(design, specification, search, grid.tolist(), notes=notes_on(data))
    curves = {
        "log_evidence": both.log_evidence,
        "likelihood": both.bayes_factors(),
        "likelihood_se": both.bayes_factors_se(),
        "mean_size": both.mean_size,
        "converged": pd.Series(both.converged, both.labels),
    }
    parts = {name: curve.to_frame("") for name, curve in curves.items()}
    frame = pd.concat(parts | {"pip": both.pip.T, "pip_se": both.pip_se.T}, axis=1)
    frame = frame.set_axis(pd.Index(grid, name="g"))
    frame.attrs["notes"] = both.notes
    return frame
