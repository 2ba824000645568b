"""The result of a fit. It is thin: `_inference` computes and `reporting` presents."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from gprior._design import Design
from gprior._files import PathLike
from gprior._specification import Specification
from gprior.search.posterior import Posterior

if TYPE_CHECKING:
    from gprior.reporting import FitPlots, Summary


class Fit:
    """The posterior over models and coefficients. Nothing is computed until it is asked for."""

    def __init__(
        self, design: Design, specification: Specification, posterior: Posterior, notes: Sequence[str]
    ) -> None:
        self._design, self._specification, self._posterior = design, specification, posterior
        self.notes = list(notes)
        self.n_obs = design.n_obs
        self.is_exact = posterior.is_exact
        self.method = posterior.method
        self.converged = posterior.converged

    def _by_term(self, candidates: np.ndarray, kept: float, name: str) -> pd.Series:
        roles = np.array([term.role for term in self._design.terms])
        values = np.where(roles == "constant", 0.0, kept)
        values[roles == "candidate"] = candidates
        return pd.Series(values, pd.Index([term.name for term in self._design.terms], name="term"), name=name)

    @property
    def pip(self) -> pd.Series:
        """Each term's posterior inclusion probability."""
        return self._by_term(self._posterior.pip, 1.0, "pip")

    @property
    def pip_se(self) -> pd.Series:
        """The Monte Carlo standard error of `pip`; 0 when exact."""
        return self._by_term(self._posterior.pip_se, 0.0, "pip_se")

    @property
    def log_evidence(self) -> float:
        """log sum P(M) BF(M)."""
        return self._posterior.log_evidence[0]

    def summary(self) -> "Summary":
        """The main results, for printing or for a notebook."""
        from gprior import reporting

        return reporting.summary(self)

    def table(self, kind: str = "coefficients", **options: Any) -> Any:
        """A table to publish, as text, HTML, Markdown, LaTeX, CSV or Excel."""
        from gprior import reporting

        return reporting.table(self, kind, **options)

    @cached_property
    def plot(self) -> "FitPlots":
        from gprior import reporting

        return reporting.FitPlots(self)

    def to_html(self, path: PathLike | None = None, **options: Any) -> str:
        """One self-contained report, also written to `path` if that is given."""
        from gprior import reporting

        return reporting.report(self, path, **options)
