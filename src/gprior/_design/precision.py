"""How finely each column was stored, and whether a residual is no more than that rounding."""

from typing import NamedTuple

import numpy as np

from gprior._design.linear import EPSILON

NEARLY_COLLINEAR = 1e-6  # above this 1 - R^2, nothing is put down to rounding
ARITHMETIC = 1e-12  # what QR itself may leave of a unit-norm column


class Rounding(NamedTuple):
    """Norms of the rounding errors of some columns, in the units of the residual that they are to explain."""

    binary: np.ndarray  # certainly there
    decimal: np.ndarray  # there only if the printed digits were rounded; 1990.5 may well be exact

    def explains(self, residual: float, free_rows: int, all_rows: int) -> bool:
        """`free_rows` are the residual's degrees of freedom, of the `all_rows` that X0 leaves."""
        if residual <= 4 * np.linalg.norm(self.binary):
            return True
        if free_rows < 3:
            return False
        # Rounding leaves a residual of its own size. One far smaller shows that those digits are exact,
        # as in a polynomial, so the coarsest columns are set aside one by one.
        expected = np.sqrt(np.cumsum(np.sort(self.decimal**2)) * free_rows / all_rows)
        return bool(((0.2 * expected <= residual) & (residual <= 3 * expected)).any())


def is_smooth(sample: np.ndarray, multipliers: np.ndarray) -> bool:
    """Whether a combination of columns is a smooth curve in the first, as in a polynomial.

    Rounding errors jump about: their first and third differences have 2 and 20 times their variance.
    """
    _, in_order = np.unique(sample[:, 0], return_index=True)
    if len(in_order) < 10:
        return False
    residual = ((sample[in_order] - sample[0]) * multipliers).sum(axis=1)
    first, third = (np.mean(np.diff(residual, order) ** 2) for order in (1, 3))
    return bool(first < 0.25 * 2 * residual.var() or third < 0.02 * 20 * residual.var())


def rounding_errors(sample: np.ndarray) -> tuple[float, float]:
    """The root-mean-square error of a cell from binary storage, and from printing in decimals."""
    values = np.abs(sample[sample != 0])
    if not len(values) or values.max() > 1e30 or values.min() < 1e-30:
        return 0.0, 0.0
    size = float(np.sqrt(np.mean(sample**2)))
    single = values.astype(np.float32)
    is_single = bool((single == values).all())
    if (values == np.round(values)).all() and not (is_single and values.max() > 2**24):
        return 0.0, 0.0
    digits, step = _printed(values)
    binary = 0.0
    if digits >= 7:
        shortest = single.astype(str).astype(float)  # as float32 is written to a text file
        if is_single or (shortest == values).all():
            binary = size * 2.0**-24
            digits, step = _printed(shortest)
    return binary, step / np.sqrt(12)


def _printed(values: np.ndarray) -> tuple[int, float]:
    """The most significant digits in a cell, and the typical step of the last digit."""
    leading = np.floor(np.log10(values))
    digits = np.full(len(values), 16)
    for count in range(14, 0, -1):
        shifted = values * 10.0 ** (count - 1 - leading)
        digits[np.abs(shifted - np.round(shifted)) <= 4 * EPSILON * shifted] = count
    most = int(digits.max())
    if most > 14:
        return most, 0.0
    # Printed to a number of decimal places or of significant digits: the coarser is the one in force.
    last_place = np.maximum((leading - digits + 1).min(), leading - most + 1)
    return most, float(np.sqrt(np.mean(100.0**last_place)))
