"""Searching the model space: exact enumeration and the samplers."""

from gprior.search.settings import BAS, MC3, Gibbs

__all__ = ["BAS", "MC3", "Gibbs"]
