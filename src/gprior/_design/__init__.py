"""Formulas and frames to terms and reduced data, and the same terms rebuilt on new data.

The steps, in order: `formula` and `expressions` parse; `source`, `cells`, `blocks` and `training` read and
screen the rows; `coding` turns rows into columns; `projection` and `effects` take out X0; `reduction` and
`rank` leave the factor that the kernels use. `build` runs them, and `design` holds the result.
"""

from gprior._design.build import from_arrays, from_formula
from gprior._design.design import Design, Rows
from gprior._design.reduction import Term

__all__ = ["Design", "Rows", "Term", "from_arrays", "from_formula"]
