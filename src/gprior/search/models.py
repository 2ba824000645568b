"""A weighted list of models, fitted on demand: the best ones, draws, or those a user names."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gprior._kernels.fit import factor_space, fit_models
from gprior.search import scoring
from gprior.search.problem import Problem

_CELLS_AT_ONCE = 2**22


def word_count(terms: int) -> int:
    return terms // 64 + 1


def pack(included: np.ndarray) -> np.ndarray:
    """Rows of booleans as rows of 64-bit words, with term t at bit t."""
    packed = np.zeros((len(included), 8 * word_count(included.shape[1])), np.uint8)
    packed[:, : -(-included.shape[1] // 8)] = np.packbits(included, axis=1, bitorder="little")
    return packed.view(np.int64)


def unpack(words: np.ndarray, terms: int) -> np.ndarray:
    flat = np.ascontiguousarray(words).view(np.uint8)
    return np.unpackbits(flat, axis=-1, count=terms, bitorder="little").view(bool)


def keys_of(words: np.ndarray) -> np.ndarray:
    """One sortable value a model."""
    return words[:, 0] if words.shape[1] == 1 else np.ascontiguousarray(words).view(f"V{8 * words.shape[1]}")[:, 0]


def blocks(rows: int, width: int) -> Iterator[slice]:
    step = max(1, _CELLS_AT_ONCE // max(width, 1))
    return (slice(start, start + step) for start in range(0, rows, step))


class Moments(NamedTuple):
    """Posterior moments in the reduced data's units, where y and every column have unit norm."""

    mean: np.ndarray
    variance: np.ndarray
    sigma2: float


class Layout(NamedTuple):
    """Model i has columns[starts[i]:starts[i + 1]], numbered from 1; `model` gives each entry's i."""

    starts: np.ndarray
    columns: np.ndarray
    model: np.ndarray


@dataclass(frozen=True, eq=False)
class Models:
    problem: Problem
    words: np.ndarray
    weights: np.ndarray  # they sum to 1

    @classmethod
    def equal(cls, problem: Problem, words: np.ndarray) -> "Models":
        return cls(problem, words, np.full(len(words), 1 / max(len(words), 1)))

    @classmethod
    def named(cls, problem: Problem, models: Iterable[Sequence[int]]) -> "Models":
        """From lists of candidate terms' numbers."""
        terms = np.arange(len(problem.space))
        return cls.equal(problem, pack(np.array([np.isin(terms, list(model)) for model in models])))

    def __len__(self) -> int:
        return len(self.words)

    def __getitem__(self, rows: np.ndarray | slice) -> "Models":
        weights = self.weights[rows]
        return Models(self.problem, self.words[rows], weights / (weights.sum() or 1))

    @cached_property
    def _repeats(self) -> tuple[np.ndarray, np.ndarray]:
        _, first, inverse = np.unique(keys_of(self.words), return_index=True, return_inverse=True)
        return first, inverse

    @cached_property
    def distinct(self) -> "Models":
        """The same distribution with each model once."""
        first, inverse = self._repeats
        return Models(self.problem, self.words[first], np.bincount(inverse, self.weights))

    @property
    def positions(self) -> np.ndarray:
        """Where each model is in `distinct`."""
        return self._repeats[1]

    def under(self, problem: Problem, weights: np.ndarray) -> "Models":
        """The same models with other priors and weights, keeping their least-squares fits."""
        other = Models(problem, self.words, weights / weights.sum())
        kept = ("members", "layout", "_fits", "least_squares")
        vars(other).update({name: vars(self)[name] for name in kept if name in vars(self)})
        return other

    def included(self, rows: slice = slice(None)) -> np.ndarray:
        return unpack(self.words[rows], len(self.problem.space))

    @cached_property
    def members(self) -> tuple[np.ndarray, np.ndarray]:
        """(model, term) for every included term, in order."""
        model, word = np.nonzero(self.words)
        entry, bit = np.nonzero(unpack(self.words[model, word][:, None], 64))
        return model[entry], 64 * word[entry] + bit

    def terms(self) -> list[tuple[str, ...]]:
        names = np.array(self.problem.space.names, dtype=object)[self.members[1]]
        return [tuple(part) for part in np.split(names, np.cumsum(self.size))[:-1]]

    @property
    def size(self) -> np.ndarray:
        """Candidate terms in each model."""
        return np.bitwise_count(self.words.view(np.uint64)).sum(axis=1, dtype=np.int64)

    @cached_property
    def layout(self) -> Layout:
        space, (model, term) = self.problem.space, self.members
        width = space.width[term]
        columns = np.repeat(space.first[term] - np.cumsum(width) + width, width) + np.arange(width.sum())
        model = np.repeat(model, width)
        if space.forced.size:
            model = np.append(np.repeat(np.arange(len(self)), space.forced.size), model)
            order = np.argsort(model, kind="stable")
            model, columns = model[order], np.append(np.tile(space.forced, len(self)), columns)[order]
        return Layout(np.append(0, np.cumsum(np.bincount(model, minlength=len(self)))), columns, model)

    @property
    def k(self) -> np.ndarray:
        return np.diff(self.layout.starts)

    def _fit(self, slopes: np.ndarray, roots: np.ndarray) -> np.ndarray:
        data, fits = self.problem.data, np.empty((2, len(self)))
        factor = factor_space(data, int(self.k.max(initial=0)))
        fit_models(data, factor, self.layout.starts, self.layout.columns, fits, slopes, roots)
        vars(self)["_fits"] = fits
        return fits

    @cached_property
    def _fits(self) -> np.ndarray:
        return self._fit(np.zeros((2, 0)), np.zeros(0))

    @cached_property
    def least_squares(self) -> np.ndarray:
        """Two rows along `layout`: the slopes, and the diagonal of (X'X)^-1."""
        slopes = np.zeros((2, self.layout.columns.size))
        self._fit(slopes, np.zeros(0))
        return slopes

    def by_size(self) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]]:
        """Blocks of models with equal k: their rows, columns, slopes, and k by k roots L with L'L = (X'X)^-1."""
        for k in np.unique(self.k).tolist():
            same = np.flatnonzero(self.k == k)
            for block in blocks(same.size, k * k):
                rows, part = same[block], self[same[block]]
                slopes, roots = np.zeros((2, rows.size * k)), np.zeros(rows.size * k * k)
                part._fit(slopes, roots)
                shape = (rows.size, k)
                yield (
                    rows,
                    part.layout.columns.reshape(shape),
                    slopes[0].reshape(shape),
                    roots.reshape(*shape, k),
                )

    @property
    def full_rank(self) -> np.ndarray:
        return (self._fits[0] >= 0) & (self.k < self.problem.setting.nu)

    @property
    def r(self) -> np.ndarray:
        """1 - R^2, kept above the level of a perfect fit; 1 for a model with no fit."""
        return np.where(self.full_rank & (self.k > 0), np.clip(self._fits[0], self.problem.rank_floor[0], 1), 1.0)

    @cached_property
    def scores(self) -> np.ndarray:
        """Three rows: log BF, E[1 - s] and E[s (1 - s)]."""
        return scoring.evaluate(self.problem.prior, self.problem.setting, self.k * self.full_rank, self.r)

    @property
    def log_bf(self) -> np.ndarray:
        return np.where(self.full_rank, self.scores[0], -np.inf)

    @cached_property
    def log_prior(self) -> np.ndarray:
        """Up to the constant that `Posterior.log_mass` shares; minus infinity for a forbidden model."""
        space, prior, (model, term) = self.problem.space, self.problem.log_prior, self.members
        out = np.bincount(model, self.problem.data.odds[term], len(self)) + self.problem.dilution * self._fits[1]
        eligible = np.full(len(self), len(space))
        allowed = self.full_rank & (self.size <= space.max_terms)
        out += prior.eligible.sum()
        for rows in blocks(len(self), len(space)) if space.constrained else ():
            included = self.included(rows)
            barred = ~space.eligible(included)
            eligible[rows] -= barred.sum(axis=1)
            out[rows] -= barred @ prior.eligible
            allowed[rows] &= space.allows(included)
        return np.where(allowed, out + prior.by_size(self.size, eligible), -np.inf)

    @property
    def log_weight(self) -> np.ndarray:
        return self.log_prior + self.log_bf

    def shrinkage(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """E[s], Var[s], and the c for which Cov[b | M] = c (X'X)^-1 + Var[s] bhat bhat'."""
        _, complement, spread = self.scores
        mean = 1 - complement
        scale = (spread + (mean - spread) * self.r) / (self.problem.setting.nu - 2)
        return mean, np.maximum(complement * mean - spread, 0), scale

    def pip(self) -> np.ndarray:
        model, term = self.members
        return np.bincount(term, self.weights[model], len(self.problem.space))

    def sigma2(self) -> np.ndarray:
        """E[sigma^2] in each model."""
        return (self.scores[1] + (1 - self.scores[1]) * self.r) / (self.problem.setting.nu - 2)

    def slope_moments(self) -> tuple[np.ndarray, np.ndarray]:
        """Along `layout`: each slope's mean and variance within its model."""
        (slopes, diagonal), model = self.least_squares, self.layout.model
        shrinkage, spread, scale = self.shrinkage()
        return shrinkage[model] * slopes, scale[model] * diagonal + spread[model] * slopes**2

    def moments(self) -> Moments:
        (means, within), (_, columns, model) = self.slope_moments(), self.layout
        weights = self.weights[model]

        def total(values: np.ndarray) -> np.ndarray:
            return np.bincount(columns, weights * values, self.problem.setting.p + 1)

        mean = total(means)
        absent = np.where(np.bincount(columns, minlength=mean.size) == len(self), 0, 1 - total(np.ones(1)))
        variance = total(within + (means - mean[columns]) ** 2) + np.maximum(absent, 0) * mean**2
        return Moments(mean[1:], variance[1:], self.weights @ self.sigma2())

    def covariance(self) -> np.ndarray:
        size = self.problem.setting.p + 1
        second, (shrinkage, spread, scale) = np.zeros(size * size), self.shrinkage()
        for rows, columns, slopes, roots in self.by_size():
            parts = scale[rows, None, None] * (roots.swapaxes(1, 2) @ roots)
            parts += (spread + shrinkage**2)[rows, None, None] * slopes[:, :, None] * slopes[:, None, :]
            cells = size * columns[:, :, None] + columns[:, None, :]
            np.add.at(second, cells.ravel(), (self.weights[rows, None, None] * parts).ravel())
        mean, variance, _ = self.moments()
        covariance = second.reshape(size, size)[1:, 1:] - np.outer(mean, mean)
        np.fill_diagonal(covariance, variance)
        return covariance
