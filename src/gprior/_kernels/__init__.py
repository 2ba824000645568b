"""The compiled code: arrays in, arrays out. Nothing else in the package imports numba."""
