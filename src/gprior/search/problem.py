"""Everything a search needs: the reduced data, the model space and both priors."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from gprior._design import Design
from gprior._kernels.lanes import aligned, padded
from gprior._kernels.layout import Regression
from gprior.errors import InputError, listed
from gprior.priors import GPrior, ModelPrior, Setting
from gprior.priors.on_models import LogPrior
from gprior.search import cubes
from gprior.search.space import ModelSpace

MOST_GRAM_COLUMNS = 1500  # above this, no p by p matrix is formed
HEREDITIES = ("strong", "weak", "none")


@dataclass(frozen=True)
class _Candidates:
    space: ModelSpace

    def __getattr__(self, name: str) -> Any:
        return getattr(self.space, name)

    def log_counts(self) -> np.ndarray:
        return cubes.log_counts(self.space)


@dataclass(frozen=True, eq=False)
class Problem:
    space: ModelSpace
    setting: Setting
    prior: GPrior
    model_prior: ModelPrior
    dilution: float
    factor: np.ndarray
    rank_floor: np.ndarray
    collinear: frozenset[int]  # the columns of the sets that are known to be rank-deficient

    @classmethod
    def of(
        cls, design: Design, space: ModelSpace, prior: GPrior, model_prior: ModelPrior, dilution: float
    ) -> "Problem":
        setting = Setting(design.n_obs, len(design.columns), design.n_flat)
        factor, floor = design.factor, design.rank_floor
        collinear = frozenset(column for members in design.dependencies for column in members)
        return cls(space, setting, prior, model_prior, dilution, factor, floor, collinear)

    def under(self, prior: GPrior) -> "Problem":
        """The same problem with another prior on g. What does not depend on that prior is worked out once."""
        other = replace(self, prior=prior)
        vars(other).update({name: getattr(self, name) for name in ("smallest_r", "log_prior", "data")})
        return other

    @cached_property
    def log_prior(self) -> LogPrior:
        return self.model_prior.log_prior(_Candidates(self.space))

    @cached_property
    def data(self) -> Regression:
        space, (rows, count) = self.space, self.factor.shape
        columns = aligned(count, padded(rows))
        columns[:, :rows] = self.factor.T
        gram = aligned(count, padded(count)) if count <= MOST_GRAM_COLUMNS else np.zeros((0, 0))
        if gram.size:
            # einsum, unlike BLAS, gives the same digits on any number of threads.
            gram[:, :count] = np.einsum("ai,bi->ab", columns, columns)
        odds = self.log_prior.odds.copy()
        for term in np.flatnonzero(space.width > 1) if self.dilution else []:
            # Dividing by a term's own determinant makes its columns orthonormal.
            own = self.factor[:, space.first[term] :][:, : space.width[term]]
            odds[term] -= self.dilution * _log_determinant(own)
        return Regression(
            self.setting.nu, columns, gram, np.array(self.rank_floor), space.forced, space.first, space.width, odds,
            float(self.dilution), space.max_terms, space.max_columns,
        )  # fmt: skip

    @property
    def saturated(self) -> bool:
        """Whether all the columns together leave no residual."""
        return self.setting.p >= self.setting.nu

    @cached_property
    def smallest_r(self) -> float:
        """No model has a smaller r, short of a perfect fit."""
        if self.saturated or self.setting.p >= MOST_GRAM_COLUMNS:
            return float(self.rank_floor[0])
        full = np.asarray(np.linalg.qr(np.roll(self.factor, -1, axis=1), mode="r"))[-1, -1] ** 2
        return float(max(full, self.rank_floor[0]))

    @cached_property
    def ill_conditioned(self) -> bool:
        """Whether cross-products would cost accuracy in some model's Bayes factor or variances."""
        if self.saturated or self.collinear or self.smallest_r < 1e-12:
            return True
        in_weights, in_variances = self.rounding_growth
        return in_weights > 1e8 or in_variances > 1e8

    @cached_property
    def rounding_growth(self) -> tuple[float, float]:
        """The relative errors in a weight and in a variance, for each unit of rounding in the cross-products."""
        gram = self.data.gram[:, : self.setting.p + 1]
        least = np.linalg.eigvalsh(gram[1:, 1:]).min(initial=1.0)
        if least < 1e-12:
            return np.inf, np.inf
        # Rounding moves r by about eps (1 + |slopes|^2), and log BF by nu / (2 r) times that.
        slopes = np.linalg.solve(gram[1:, 1:], gram[1:, 0])
        return float(self.setting.nu / 2 * (1 + slopes @ slopes) / self.smallest_r), float(1 / least)

    def model_count(self, stop_above: float = np.inf) -> float:
        """The number of allowed models, rank aside; or any number above the limit."""
        return _count(self.space, stop_above)


@lru_cache(maxsize=8)
def _count(space: ModelSpace, stop_above: float) -> float:
    return float(np.round(np.exp(min(np.logaddexp.reduce(cubes.log_counts(space, stop_above)), 700))))


def _log_determinant(columns: np.ndarray) -> float:
    return float(2 * np.log(np.abs(np.diag(np.linalg.qr(columns, mode="r")))).sum())


def make_space(design: Design, heredity: str, exclusive: Sequence[Sequence[str]], max_size: int | None) -> ModelSpace:
    """The model space of a design, refusing constraints that contradict each other."""
    candidates = [term for term in design.terms if term.role == "candidate"]
    number = {term.name: i for i, term in enumerate(candidates)}
    kept = [term for term in design.terms if term.role in ("flat", "forced")]
    kept_names = {term.name for term in kept}
    parents = {}
    for term in design.terms if heredity != "none" else ():
        margins = set(term.parents)
        if heredity == "weak":
            live = {name for name in margins if name in number or name in kept_names}
            margins = live - {older for name in live for older in design.term(name).parents}
            if margins & kept_names:
                continue
        needed = tuple(sorted(number[name] for name in margins if name in number))
        if needed and term.name in kept_names:
            raise InputError(
                f"{term.name!r} is kept, but {heredity} heredity makes it depend on "
                f"{listed(candidates[i].name for i in needed)}. Keep those too, or set heredity='none'."
            )
        if needed and term.name in number:
            parents[number[term.name]] = needed

    sets = []
    for members in exclusive:
        names = list(dict.fromkeys(design.term(name).name for name in members))
        if len(names) < 2:
            raise InputError(f"An exclusive set needs at least two terms, but got {listed(members)}.")
        if always := kept_names.intersection(names):
            raise InputError(f"At most one of {listed(names)} may enter, but {listed(sorted(always))} is kept.")
        sets.append(tuple(number[name] for name in names if name in number))

    space = ModelSpace(
        names=tuple(number),
        first=np.array([term.indices[0] for term in candidates], np.int64),
        width=np.array([len(term.indices) for term in candidates], np.int64),
        forced=np.array([i for term in kept for i in term.indices], np.int64),
        parents=parents,
        weak=heredity == "weak",
        exclusive=tuple(sets),
        nu=design.n_obs - design.n_flat,
        max_size=max_size,
    )
    for child in parents if sets else ():
        if not any(_no_rivals(space, lineage) for lineage in _lineages(space, child)):
            raise InputError(
                f"{space.names[child]!r} can never enter: heredity needs "
                f"{listed(space.names[i] for i in parents[child])}, which the exclusive sets rule out."
            )
    if space.forced.size >= space.nu:
        raise InputError(f"There are too few observations for the {space.forced.size} kept columns.")
    return space


def _lineages(space: ModelSpace, term: int) -> list[set[int]]:
    """The smallest sets of terms with which this one can be in a model."""
    if not space.weak or term not in space.parents:
        return [{term} | space.ancestors(term)]
    return [{term} | lineage for parent in space.parents[term] for lineage in _lineages(space, parent)]


def _no_rivals(space: ModelSpace, terms: set[int]) -> bool:
    return not any(terms.intersection(space.rivals.get(term, ())) for term in terms)
