"""From coded rows to the terms' roles and the factor that the kernels use."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from gprior._design.coding import Coding
from gprior._design.linear import one_blas_thread, triangle
from gprior._design.plan import Plan, power_of
from gprior._design.precision import ARITHMETIC, NEARLY_COLLINEAR, Rounding
from gprior._design.projection import Projected, Projection
from gprior._design.rank import OVERLAPPING_FLOOR, RankJudge
from gprior._design.training import Training
from gprior.errors import InputError, listed

Role = Literal["candidate", "forced", "flat", "constant"]
_FEWEST_FREE_ROWS = 3  # the posterior variances divide by n - k0 - 2
_MOST_COLLINEAR_NOTES = 10


@dataclass(frozen=True)
class Term:
    name: str
    columns: tuple[str, ...]  # the names of its coefficients
    role: Role
    parents: tuple[str, ...]  # the terms that are its margins, whatever their role
    indices: tuple[int, ...]  # its columns in the factor; none for a flat or constant term


@dataclass(frozen=True)
class Reduced:
    """The data as the posterior sees them. Position 0 is y, and 1..p are the candidate and forced columns."""

    terms: tuple[Term, ...]
    n_obs: int
    n_flat: int  # the rank of X0
    notes: tuple[str, ...]
    factor: np.ndarray  # Z'Z is the cross-products of the weighted, projected, unit-norm columns
    scale: np.ndarray  # the norms divided out
    columns: tuple[str, ...]
    rank_floor: np.ndarray  # a residual sum of squares at or below this is zero
    dependencies: tuple[tuple[int, ...], ...]
    perfect_fit: tuple[str, ...]
    intercept_name: str
    flat_columns: tuple[str, ...]
    flat_slopes: np.ndarray  # E[a | b] = flat_slopes[:, 0] - flat_slopes[:, 1:] @ b
    flat_covariance: np.ndarray  # Cov[a | b, sigma] / sigma^2
    spread: dict[str, float]  # each coefficient's column's weighted standard deviation
    response_spread: float


def require_rows(n_obs: int, n_flat: int) -> None:
    if n_obs - n_flat < _FEWEST_FREE_ROWS:
        held = "the intercept" if n_flat == 1 else f"{n_flat:,} columns in every model"
        raise InputError(
            f"There are too few observations: {n_obs:,} usable, and with {held} a fit needs at least "
            f"{n_flat + _FEWEST_FREE_ROWS:,}."
        )


def reduce(plan: Plan, coding: Coding, training: Training) -> tuple[Reduced, Projection]:
    if plan.layout.effects:
        import scipy.linalg  # noqa: F401  (loaded first, so that the thread limit covers its BLAS too)
    with one_blas_thread(training.count * len(coding.names)):
        reducer = _Reducer(plan, coding, training)
        return reducer.reduced(), reducer.data.projection


class _Reducer:
    def __init__(self, plan: Plan, coding: Coding, training: Training) -> None:
        self._plan, self._names, self._n_obs = plan, coding.names, training.count
        self._notes = list(plan.notes)
        self._owned = {u.name: [c for member in u.members for c in coding.spans[member]] for u in plan.units}
        self._flat_terms = dict.fromkeys(u.name for u in plan.units if u.kept and plan.keep_prior == "flat")
        flat = [column for name in self._flat_terms for column in self._owned[name]]
        # A power is computed from the digits as they stand, so beside it they count as exact.
        nodes = [variable.node for term in plan.products for variable in term if variable.node[0] == "apply"]
        raised = {power_of(node)[0] for node in nodes}
        printed = {column for column, name in coding.copied.items() if ("column", name) not in raised}
        if plan.response.node[0] == "column":
            printed.add(0)
        self.data = Projected(coding, training, plan.layout.effects, flat, printed)
        require_rows(self._n_obs, self.data.rank)
        self._free_rows = self._n_obs - self.data.rank
        self._constant = self.data.is_constant().tolist()
        if self._constant[0]:
            cause = "" if self._never_varies(0) else " once the kept terms and absorbed effects are taken out"
            raise InputError(f"The response {coding.names[0]!r} is constant{cause}: there is nothing to explain.")

    def reduced(self) -> Reduced:
        data, names = self.data, self._names
        terms, chosen = self._terms()
        scale = data.norms[chosen]
        factor = np.ascontiguousarray(triangle(self._unit_columns(chosen)))
        floors = np.clip((4 * data.storage[chosen] / scale) ** 2, ARITHMETIC**2, NEARLY_COLLINEAR)
        columns = tuple(names[column] for column in chosen[1:])
        dependencies, perfect_fit = self._dependencies(factor, chosen, floors)

        intercept, taken = "Intercept", set(names[1:])
        while intercept in taken:
            intercept = f"({intercept})"
        flat_slopes, flat_covariance = data.projection.flat_posterior(chosen)
        sample_weight = data.projection.total_weight * (1 - 1 / self._n_obs)
        spreads = (data.centred_norms / np.sqrt(sample_weight)).tolist()
        return Reduced(
            terms=terms,
            n_obs=self._n_obs,
            n_flat=data.rank,
            notes=tuple(self._notes),
            factor=factor,
            scale=scale,
            columns=columns,
            rank_floor=floors,
            dependencies=dependencies,
            perfect_fit=perfect_fit,
            intercept_name=intercept,
            flat_columns=(intercept, *(names[column] for column in data.flat)),
            flat_slopes=flat_slopes,
            flat_covariance=flat_covariance,
            spread=dict(zip(names[1:], spreads[1:], strict=True)),
            response_spread=spreads[0],
        )

    def _terms(self) -> tuple[tuple[Term, ...], list[int]]:
        """The terms, and the coding's columns that make up the factor."""
        terms, chosen = [], [0]
        constant: list[str] = []
        explained: list[str] = []
        for unit in self._plan.units:
            owned = self._owned[unit.name]
            role: Role
            indices: tuple[int, ...] = ()
            if unit.name in self._flat_terms:
                role, used = "flat", [column for column in owned if column in self.data.flat]
            else:
                role, used = "forced" if unit.kept else "candidate", self._basis(owned, unit.parents)
                indices = tuple(range(len(chosen), len(chosen) + len(used)))
                chosen += used
            if not used:
                role, used = "constant", owned
                (constant if all(map(self._never_varies, owned)) else explained).append(unit.name)
            elif len(used) < len(owned):
                dropped = [self._names[column] for column in sorted(set(owned) - set(used))]
                self._notes.append(
                    f"{unit.name!r} keeps {len(used)} of its {len(owned)} columns. The others add "
                    f"nothing to those, its margins and what is in every model: {listed(dropped)}."
                )
            terms.append(Term(unit.name, tuple([self._names[c] for c in used]), role, unit.parents, indices))
        if constant:
            self._notes.append(f"Constant, so in no model: {listed(constant, 50)}.")
        if explained:
            self._notes.append(
                f"Explained by the kept terms or absorbed effects, so in no model: {listed(explained, 50)}."
            )
        return tuple(terms), chosen

    def _basis(self, owned: list[int], parents: tuple[str, ...]) -> list[int]:
        """Columns that span a term. Margins go first, since an empty cell ties an interaction to them."""
        own = [column for column in owned if not self._constant[column]]
        if len(own) < 2:
            return own
        margins = [column for name in parents for column in self._owned[name] if not self._constant[column]]
        columns = margins + own
        judge = self._judge(triangle(self._unit_columns(columns)), columns)
        redundant = {columns[found.members[-1]] for found in judge.in_order(list(range(len(columns))))}
        return [column for column in own if column not in redundant] or self._basis(own, ())

    def _dependencies(
        self, factor: np.ndarray, chosen: list[int], floors: np.ndarray
    ) -> tuple[tuple[tuple[int, ...], ...], tuple[str, ...]]:
        """The collinear sets and the columns that fit y exactly. Raises `floors` to catch them."""
        judge = self._judge(factor, chosen)
        wide = len(chosen) - 1 >= self._free_rows
        dependencies: list[tuple[int, ...]] = []
        perfect_fit: tuple[str, ...] = ()
        if wide and not judge.spans_the_rows():
            floors[1:] = np.maximum(floors[1:], OVERLAPPING_FLOOR)
        for members, needed in judge.duplicates() if wide else judge.in_order([*range(1, len(chosen)), 0]):
            if members[-1] == 0:
                floors[0] = max(floors[0], needed[-1])
                perfect_fit = tuple(self._names[chosen[member]] for member in members[:-1])
            else:
                floors[members] = np.maximum(floors[members], needed)
                dependencies.append(tuple(members.tolist()))
        for dependence in dependencies[:_MOST_COLLINEAR_NOTES]:
            names = listed((self._names[chosen[member]] for member in dependence), 30)
            self._notes.append(f"Collinear columns, so no model holds all of them: {names}.")
        if len(dependencies) > _MOST_COLLINEAR_NOTES:
            self._notes.append(f"{len(dependencies) - _MOST_COLLINEAR_NOTES:,} more sets of columns are collinear.")
        return tuple(dependencies), perfect_fit

    def _unit_columns(self, columns: list[int]) -> np.ndarray:
        return self.data.residuals[:, columns] / self.data.norms[columns]

    def _judge(self, unit_columns: np.ndarray, columns: list[int]) -> RankJudge:
        return RankJudge(unit_columns, self._rounding_of(np.array(columns)), self._free_rows)

    def _rounding_of(self, columns: np.ndarray) -> Callable[[np.ndarray, np.ndarray], Rounding]:
        data = self.data
        return lambda members, vector: data.rounding(columns[members], vector / data.norms[columns[members]])

    def _never_varies(self, column: int) -> bool:
        return bool(self.data.centred_norms[column] <= 4 * self.data.storage[column])
