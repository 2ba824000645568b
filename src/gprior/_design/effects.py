"""Absorbed fixed effects, without their dummies.

With D the dummies, the normal equations are [[diag(t), B], [B', C]], the effect with most levels first.
Eliminating that one leaves S = C - B' diag(1/t) B, which is dense but only as large as the other effects.
Levels that are redundant in S (one for each connected component, when there are two effects) are held at
zero, which gives a generalised inverse and the rank.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from gprior._design.blocks import Block
from gprior._design.cells import levels_present
from gprior._design.limits import MOST_CROSSED_LEVELS, block_rows
from gprior._design.linear import one_blas_thread
from gprior._design.training import Training
from gprior.errors import InputError, listed


class Levels:
    """Numbers the levels of all the effects in one sequence."""

    def __init__(self, by_effect: dict[str, list[str]]) -> None:
        self.by_effect = by_effect
        self.count = 0
        self._numbering = {}
        for name, levels in by_effect.items():
            self._numbering[name] = {level: self.count + code for code, level in enumerate(levels)}
            self.count += len(levels)

    def codes(self, block: Block) -> np.ndarray:
        """Shape (effects, rows)."""
        return np.array([block.effects[n].recode(known, n, block.index) for n, known in self._numbering.items()])

    def dummies(self, codes: np.ndarray) -> Any:
        starts = np.arange(0, codes.size + 1, len(codes))
        return sparse.csr_array((np.ones(codes.size), codes.T.ravel(), starts), (codes.shape[1], self.count))


@dataclass
class Effects:
    levels: Levels
    rank: int
    totals: np.ndarray  # t
    shares: Any  # diag(1/t) B, sparse
    inverse: np.ndarray  # a generalised inverse of S
    null: np.ndarray  # a generic vector with D null = 0: a row is estimable only if it is orthogonal to this

    @classmethod
    def of(cls, names: list[str], training: Training) -> "Effects":
        found = {name: levels_present(block.effects[name] for block in training.blocks()) for name in names}
        levels = Levels(dict(sorted(found.items(), key=lambda item: -len(item[1]))))
        first = max(map(len, found.values()))
        if levels.count - first > MOST_CROSSED_LEVELS:
            raise InputError(
                f"Besides the largest, the absorbed effects {listed(names)} have {levels.count - first:,} "
                f"levels; the limit is {MOST_CROSSED_LEVELS:,}."
            )
        counts = normal = sparse.csr_array((levels.count, levels.count))
        for block in training.blocks():
            dummies = levels.dummies(levels.codes(block))
            counts = counts + dummies.T @ dummies
            if block.weights is not None:
                normal = normal + dummies.T @ dummies.multiply(block.weights[:, None])
        with one_blas_thread((levels.count - first) ** 2):
            # The rank does not depend on the weights, and is clearest without them.
            totals, shares, schur = _eliminate(counts, first)
            free = _independent(schur, counts.diagonal()[first:])
            effects = cls(levels, first + len(free), totals, shares, _invert(schur, free), np.empty(0))
            probe = np.random.default_rng(0).normal(size=(levels.count, 1))
            for _ in range(2):
                probe -= effects._solve(counts @ probe)
            effects.null = probe[:, 0]
            if normal.nnz:
                effects.totals, effects.shares, schur = _eliminate(normal, first)
                effects.inverse = _invert(schur, free)
        return effects

    def regress(self, pieces: Callable[[], Iterable[tuple[Block, np.ndarray]]], width: int) -> np.ndarray:
        """Each column's value for each level. A second pass corrects the first, as in centring twice."""
        values = np.zeros((self.levels.count, width))
        for _ in range(2):
            sums = np.zeros_like(values)
            for block, matrix in pieces():
                codes = self.levels.codes(block)
                residual = matrix - values[codes].sum(axis=0)
                if block.weights is not None:
                    residual *= block.weights[:, None]
                dummies = self.levels.dummies(codes).T.tocsr()
                present = np.flatnonzero(np.diff(dummies.indptr))
                sums[present] += dummies[present] @ residual
            values += self._solve(sums)
        return values

    def leverage(self, block: Block, codes: np.ndarray) -> np.ndarray:
        """d' (D'WD)^- d = 1/t + u' S^- u, where u is the row's other dummies less their mean in its level."""
        unidentified = np.abs(self.null[codes].sum(axis=0)) > 1e-6
        if unidentified.any():
            raise InputError(
                f"Row {block.index[int(np.argmax(unidentified))]} combines levels of "
                f"{listed(self.levels.by_effect)} that the fitted rows do not connect, "
                "so its effect is unknown."
            )
        main, others = codes[0], codes[1:] - len(self.totals)
        result = 1 / self.totals[main]
        if not len(others):
            return result
        result += self._share_leverage[main] + self.inverse[others[:, None], others].sum(axis=(0, 1))
        present, place = np.unique(main, return_inverse=True)
        for start, through in self._through_inverse(present):
            rows = np.flatnonzero((place >= start) & (place < start + len(through)))
            result[rows] -= 2 * through[place[rows] - start, others[:, rows]].sum(axis=0)
        return result

    def noise(self, random: np.random.Generator, count: int) -> np.ndarray:
        """By level and draw: normal errors whose covariance is (D'WD)^-."""
        main, others = np.split(random.standard_normal((self.levels.count, count)), [len(self.totals)])
        free = np.diag(self.inverse) > 0
        others[free], others[~free] = np.linalg.cholesky(self.inverse[np.ix_(free, free)]) @ others[free], 0.0
        return np.vstack([main / np.sqrt(self.totals)[:, None] - self.shares @ others, others])

    @cached_property
    def _share_leverage(self) -> np.ndarray:
        parts = self._through_inverse(np.arange(len(self.totals)))
        return np.concatenate([self.shares[at : at + len(part)].multiply(part).sum(axis=1) for at, part in parts])

    def _through_inverse(self, levels: np.ndarray) -> Iterable[tuple[int, np.ndarray]]:
        step = block_rows(len(self.inverse))
        for start in range(0, len(levels), step):
            yield start, self.shares[levels[start : start + step]] @ self.inverse

    def _solve(self, sums: np.ndarray) -> np.ndarray:
        main, others = sums[: len(self.totals)], sums[len(self.totals) :]
        others = self.inverse @ (others - self.shares.T @ main)
        return np.vstack([main / self.totals[:, None] - self.shares @ others, others])

    def to_state(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        arrays = {"totals": self.totals, "inverse": self.inverse, "null": self.null}
        arrays |= {name: getattr(self.shares, name) for name in ("data", "indices", "indptr")}
        return {"levels": list(self.levels.by_effect.items()), "rank": self.rank}, arrays

    @classmethod
    def from_state(cls, header: dict[str, Any], arrays: dict[str, np.ndarray]) -> "Effects":
        totals, inverse = arrays["totals"], arrays["inverse"]
        shares = sparse.csr_array((arrays["data"], arrays["indices"], arrays["indptr"]), (len(totals), len(inverse)))
        shares.check_format(full_check=True)  # SciPy trusts the indices from here on
        return cls(Levels(dict(header["levels"])), header["rank"], totals, shares, inverse, arrays["null"])


def _eliminate(normal: Any, first: int) -> tuple[np.ndarray, Any, np.ndarray]:
    normal = sparse.csr_array(normal)
    totals, cross = normal.diagonal()[:first], normal[:first, first:]
    shares = sparse.csr_array(cross.multiply(1 / totals[:, None]))
    return totals, shares, (normal[first:, first:] - cross.T @ shares).toarray()


def _independent(schur: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """A largest set of levels that are not redundant, by Cholesky with pivoting."""
    tolerance = 1e-10
    scaled = schur / np.sqrt(counts) / np.sqrt(counts)[:, None]
    if scaled.diagonal().max(initial=0.0) <= tolerance:  # LAPACK always takes the first pivot
        return np.empty(0, dtype=int)
    _, pivots, rank, _ = lapack.dpstrf(scaled.T, tol=tolerance, overwrite_a=True)
    return np.sort(pivots[:rank] - 1)


def _invert(schur: np.ndarray, free: np.ndarray) -> np.ndarray:
    inverse = np.zeros(schur.shape)
    if len(free):
        cholesky, failed = lapack.dpotrf(schur[np.ix_(free, free)].T, overwrite_a=True)
        if failed:
            raise InputError("The weights differ by too much for the absorbed effects to be estimated.")
        upper = lapack.dpotri(cholesky, overwrite_c=True)[0]
        inverse[np.ix_(free, free)] = upper + np.triu(upper, 1).T
    return inverse
