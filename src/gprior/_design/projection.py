"""Taking X0 out of every column: the mean, then absorbed effects, then the flat kept columns.

The rows are reduced in blocks to a matrix with the same cross-products, and the flat columns are taken out
of that. A column of ones goes with them, which centres a second time.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from gprior._design.blocks import Block
from gprior._design.coding import Coding
from gprior._design.linear import EPSILON, Span, norms, one_blas_thread, triangle
from gprior._design.precision import ARITHMETIC, NEARLY_COLLINEAR, Rounding, is_smooth, rounding_errors
from gprior._design.training import Training

if TYPE_CHECKING:
    from gprior._design.effects import Effects

_SAMPLE_ROWS = 500


class Place(NamedTuple):
    """Where some rows lie in X0."""

    whitened: np.ndarray  # on an orthonormal basis of the ones and the flat columns
    codes: np.ndarray | None  # their absorbed levels


@dataclass(frozen=True)
class Projection:
    """All that new rows need. Arrays run over the coding's columns."""

    means: np.ndarray
    total_weight: float
    effects: "Effects | None"
    effect_values: np.ndarray  # (levels, columns)
    flat: np.ndarray  # the flat columns that are independent
    slopes: np.ndarray  # (1 + flat, columns): on the ones, then on the flat columns
    root: np.ndarray  # root @ root.T inverts the cross-products of those

    def apply(self, block: Block, matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, Place]:
        """The columns' residuals (but y's), X0's prediction of y, the leverage, and the rows' place in X0."""
        residual = matrix - self.means
        residual[:, 0] = 0.0
        leverage, codes = np.zeros(len(block)), None
        if self.effects is not None:
            codes = self.effects.levels.codes(block)
            residual -= self.effect_values[codes].sum(axis=0)
            leverage += self.effects.leverage(block, codes) - 1 / self.total_weight
        flat = np.column_stack([np.ones(len(block)), residual[:, self.flat]])
        with one_blas_thread(matrix.size):
            residual -= (self.slopes.T @ flat.T).T
            whitened = flat @ self.root
        leverage += np.square(whitened).sum(axis=1)
        return residual, self.means[0] - residual[:, 0], leverage, Place(whitened, codes)

    def noise(self, random: np.random.Generator, count: int) -> Callable[[Place], np.ndarray]:
        """Draws of the error in X0's coefficients, over sigma, as a function that applies them to rows."""
        flat = random.standard_normal((len(self.root), count))
        if self.effects is None:
            return lambda place: place.whitened @ flat
        flat[0], by_level = 0.0, self.effects.noise(random, count)  # the effects hold the mean's error
        return lambda place: place.whitened @ flat + by_level[place.codes].sum(axis=0)

    def uncentred(self, values: np.ndarray) -> np.ndarray:
        """Coefficients of the ones and the flat columns, moved to the data's own origin."""
        return np.vstack([values[0] - self.means[self.flat] @ values[1:], values[1:]])

    def flat_posterior(self, columns: list[int]) -> tuple[np.ndarray, np.ndarray]:
        """The slopes of `columns` on X0 and their covariance over sigma^2, about the data's own origin."""
        slopes, root = self.uncentred(self.slopes[:, columns]), self.uncentred(self.root)
        slopes[0] += self.means[columns]
        return slopes, root @ root.T


class Projected:
    """The training columns with X0 taken out, and what is known of their precision."""

    def __init__(
        self, coding: Coding, training: Training, absorbed: list[str], flat: list[int], printed: set[int]
    ) -> None:
        """`printed` are the columns whose decimals may have been rounded."""
        self._coding, self._training, self._printed = coding, training, printed
        self._only_piece: list[tuple[Block, np.ndarray]] = []
        self._errors: dict[int, tuple[float, float]] = {}
        self._absorbs = bool(absorbed)
        self._find_means()
        width = len(coding.names)
        effects, values = None, np.empty((0, width))
        if absorbed:
            from gprior._design.effects import Effects

            effects = Effects.of(absorbed, training)
            with one_blas_thread(effects.inverse.size * width):
                values = effects.regress(self._centred, width)
        self.rank = effects.rank if effects else 1
        ones, stack, self.centred_norms = self._stack(effects, values)
        # Rounding to float64 is relative to the values as stored, not to their spread.
        self.storage = EPSILON * np.hypot(self.centred_norms, self._means * np.sqrt(self._total))
        self.flat: list[int] = []
        span = self._flat_span(ones, stack, flat)
        self.rank += len(self.flat)
        slopes, self.residuals = span.regress(stack)
        self.norms = norms(self.residuals)
        units = np.append(np.sqrt(self._total), self.centred_norms[self.flat])[:, None]
        self.projection = Projection(
            self._means, self._total, effects, values, np.array(self.flat, dtype=int), slopes / units,
            span.inverse / units,
        )  # fmt: skip

    def is_constant(self) -> np.ndarray:
        """Whether X0 explains each column."""
        constant = np.zeros(len(self.norms), dtype=bool)
        suspect = self.norms <= np.maximum(np.sqrt(NEARLY_COLLINEAR) * self.centred_norms, 4 * self.storage)
        for column in np.flatnonzero(suspect).tolist():
            constant[column] = self._is_rounding(column, self.norms[column], self.projection.slopes[1:, column])
        return constant

    def rounding(self, columns: np.ndarray, multipliers: np.ndarray) -> Rounding:
        """The errors in a combination of projected columns, which bring those of the flat columns along."""
        through_flat = self.projection.slopes[1:, columns] @ multipliers
        return self._rounding([*columns.tolist(), *self.flat], np.append(multipliers, -through_flat))

    def _pieces(self) -> Iterable[tuple[Block, np.ndarray]]:
        return self._only_piece or self._coding.matrices(self._training.blocks())

    def _centred(self) -> Iterable[tuple[Block, np.ndarray]]:
        return ((block, matrix - self._means) for block, matrix in self._pieces())

    def _find_means(self) -> None:
        sums, self._total = np.zeros(len(self._coding.names)), 0.0
        stride = -(-self._training.count // _SAMPLE_ROWS)
        samples, seen = [], 0
        for block, matrix in self._pieces():
            weights = np.ones(len(block)) if block.weights is None else block.weights
            sums += weights @ matrix
            self._total += float(weights.sum())
            samples.append(matrix if stride == 1 else matrix[-seen % stride :: stride].copy())
            seen += len(block)
            if len(block) == self._training.count:
                self._only_piece = [(block, matrix)]
        self._means = sums / self._total
        self._sample = samples[0] if len(samples) == 1 else np.vstack(samples)

    def _stack(self, effects: "Effects | None", values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The ones and the columns in few rows, and the columns' norms about their means."""
        width = len(self._means)
        pending: list[np.ndarray] = []
        centred_norms = np.zeros(width)
        for block, matrix in self._pieces():
            rows = np.empty((len(block), 1 + width), order="F")
            rows[:, 0] = 1.0
            np.subtract(matrix, self._means, out=rows[:, 1:])
            if block.weights is not None:
                rows *= np.sqrt(block.weights)[:, None]
            centred_norms = np.hypot(centred_norms, norms(rows[:, 1:]))
            if effects is not None:
                rows[:, 1:] -= rows[:, :1] * values[effects.levels.codes(block)].sum(axis=0)
            pending.append(rows)
            if sum(map(len, pending)) > 2 * width:
                pending = [triangle(_joined(pending))]
        stack = _joined(pending)
        # Less what the rounding of the first mean added.
        drift = np.abs(stack[:, 0] @ stack[:, 1:]) / np.sqrt(self._total)
        ratio = np.divide(drift, centred_norms, out=np.zeros(width), where=centred_norms > 0)
        return stack[:, 0], stack[:, 1:], centred_norms * np.sqrt(np.maximum(1 - ratio**2, 0.0))

    def _flat_span(self, ones: np.ndarray, stack: np.ndarray, flat: list[int]) -> Span:
        span = Span(len(stack), 1 + len(flat))
        span.add(np.empty(0), ones / np.sqrt(self._total))
        for column in flat:
            if norm := self.centred_norms[column]:
                slopes, residual = span.regress(stack[:, column] / norm)
                in_units = slopes[1:] * norm / self.centred_norms[self.flat]
                if not self._is_rounding(column, norm * np.linalg.norm(residual), in_units):
                    span.add(slopes, residual)
                    self.flat.append(column)
        return span

    def _is_rounding(self, column: int, residual: float, flat_slopes: np.ndarray) -> bool:
        norm = self.centred_norms[column]
        if residual <= max(ARITHMETIC * norm, 4 * self.storage[column]):
            return True
        if residual > np.sqrt(NEARLY_COLLINEAR) * norm:
            return False
        rounding = self._rounding([column, *self.flat], np.append(1.0, -flat_slopes) / norm)
        count = self._training.count
        return rounding.explains(residual / norm, count - self.rank, count)

    def _rounding(self, columns: list[int], multipliers: np.ndarray) -> Rounding:
        sizes = np.abs(multipliers)
        # The sample still holds any absorbed effects, which would pass for a curve.
        if not self._absorbs and is_smooth(self._sample[:, columns], multipliers):
            return Rounding(sizes * self.storage[columns], np.zeros(len(columns)))
        for column in columns:
            if column not in self._errors:
                binary, decimal = rounding_errors(self._sample[:, column])
                self._errors[column] = (binary, decimal if column in self._printed else 0.0)
        binaries, decimals = np.array([self._errors[column] for column in columns]).T * np.sqrt(self._total)
        return Rounding(sizes * np.maximum(binaries, self.storage[columns]), sizes * decimals)


def _joined(parts: list[np.ndarray]) -> np.ndarray:
    if len(parts) == 1:
        return parts[0]
    joined = np.empty((sum(map(len, parts)), parts[0].shape[1]), order="F")  # the order that LAPACK wants
    return np.concatenate(parts, out=joined)
