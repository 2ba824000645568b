"""Sections 3 to 5 of Ley & Steel (2012): what a prior on g says, what the data say of g, and the penalties."""

from gprior.theory.likelihood import along_g
from gprior.theory.on_g import density, properties
from gprior.theory.penalty import penalties, posterior_odds, posterior_penalty, prior_penalty

__all__ = [
    "along_g", "density", "penalties", "posterior_odds", "posterior_penalty", "prior_penalty", "properties",
]  # fmt: skip
