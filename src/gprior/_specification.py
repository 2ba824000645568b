"""The options that define a model, checked before any data are read."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from gprior._design import Design
from gprior.errors import InputError, listed
from gprior.priors import GPrior, ModelPrior, as_model_prior, as_prior
from gprior.priors.base import require
from gprior.search.models import Models
from gprior.search.posterior import Posterior
from gprior.search.problem import HEREDITIES, Problem, make_space
from gprior.search.settings import require_count


class PerfectFitError(InputError):
    """Some columns reproduce the response, and the prior's Bayes factor for them is infinite."""


@dataclass(frozen=True)
class Specification:
    prior: GPrior
    model_prior: ModelPrior
    heredity: str
    exclusive: tuple[tuple[str, ...], ...]
    max_size: int | None
    dilution: float

    @classmethod
    def of(
        cls,
        prior: Any,
        model_prior: Any,
        heredity: str | None = "strong",
        exclusive: Sequence[Any] | None = None,
        max_size: int | None = None,
        dilution: float = 0.0,
    ) -> "Specification":
        heredity = heredity or "none"
        if heredity not in HEREDITIES:
            raise InputError(f"heredity must be one of {listed(HEREDITIES)}, not {heredity!r}.")
        if max_size is not None:
            require_count("max_size", max_size, 0)
        if dilution != 0:
            require("dilution, unless 0,", dilution, high=100)
        sets = list(exclusive or ())
        if sets and all(isinstance(name, str) for name in sets):
            sets = [sets]
        if isinstance(exclusive, str) or not all(isinstance(names, list | tuple | set | frozenset) for names in sets):
            raise InputError(f"exclusive must be a list of lists of terms, not {exclusive!r}.")
        rivals = tuple(tuple(sorted(map(str, names))) for names in sets)
        size = None if max_size is None else int(max_size)
        return cls(as_prior(prior), as_model_prior(model_prior), heredity, rivals, size, float(dilution))

    def problem(self, design: Design, like: Problem | None = None) -> Problem:
        """`like` may be a problem that differs only in the prior on g, whose work is then shared."""
        if not design.columns:
            raise InputError("There is no candidate regressor: every term is kept, constant or left out.")
        space = like.space if like else make_space(design, self.heredity, self.exclusive, self.max_size)
        problem = (
            like.under(self.prior) if like else Problem.of(design, space, self.prior, self.model_prior, self.dilution)
        )
        if space.forced.size and not like and not Models.named(problem, [[]]).full_rank[0]:
            kept = [term.name for term in design.terms if term.role == "forced"]
            raise InputError(f"The kept terms {listed(kept, 20)} are collinear, so no model has full rank.")
        exact = set(design.perfect_fit)
        needed = [term for term in design.terms if term.role == "candidate" and exact.intersection(term.columns)]
        if exact and len(needed) <= space.max_terms:
            self._refuse_if_divergent(design, problem, design.perfect_fit)
        return problem

    def check_fit(self, design: Design, posterior: Posterior) -> None:
        """With more columns than rows, only the search can come upon a perfect fit."""
        problem = posterior.problem
        if problem.saturated:
            best = posterior.best(1)
            if best.r[0] <= problem.rank_floor[0]:
                self._refuse_if_divergent(design, problem, [design.columns[i - 1] for i in best.layout.columns])

    def _refuse_if_divergent(self, design: Design, problem: Problem, columns: Sequence[str]) -> None:
        if self.prior.diverges(len(columns), problem.setting):
            raise PerfectFitError(
                f"The columns {listed(columns, 20)} fit {design.response!r} perfectly, so their Bayes factor under "
                f"{self.prior} is infinite. Leave one of them out, or use a fixed g such as prior='uip'."
            )
