"""The regression and its terms, as every kernel receives them."""

from typing import NamedTuple

import numpy as np


class Regression(NamedTuple):
    """Column 0 is the response. Every column has unit norm and is orthogonal to the flat-prior ones."""

    nu: int
    columns: np.ndarray  # one row a column, padded with zeros to whole vectors
    gram: np.ndarray  # their cross-products, padded likewise; empty where there are too many columns
    floor: np.ndarray  # a column is dependent on a model when its pivot is no larger than this
    forced: np.ndarray  # columns in every model
    first: np.ndarray  # each term's first column
    width: np.ndarray  # each term's number of columns
    odds: np.ndarray  # what including each term adds to the log prior
    dilution: float
    max_terms: int
    max_columns: int
