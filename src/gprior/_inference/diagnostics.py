"""How a sampler's run went."""

import numpy as np
import pandas as pd

from gprior._inference.choice import ranks
from gprior.errors import InputError
from gprior.search.posterior import Posterior
from gprior.search.sampled import SampledPosterior
from gprior.search.settings import require_count

_MOVES = ("flip", "swap", "jump", "g-step")


class Diagnostics:
    """A sampler's errors, and signs of whether its chains mixed.

    Attributes:
        terms: By candidate term: pip, pip_se, ess (the independent draws that would give that error) and
            split R-hat.
        chains: The number of chains.
        iterations: In each chain, after burn-in.
        acceptance: The share accepted of each kind of move that was tried.
        models_visited: Distinct models: all that mc3 visited, or those among the other samplers' stored draws.
        stopped: Why the run ended, if not by meeting its tolerance.
        tolerance: The largest pip_se that was asked for.
    """

    def __init__(self, posterior: Posterior) -> None:
        if not isinstance(posterior, SampledPosterior):
            why = "an exact fit has no Monte Carlo error" if posterior.is_exact else "this fit has none"
            raise InputError(f"Diagnostics describe a fit's own chains, and {why}.")
        self._posterior = posterior
        run, pip, error = posterior.run, posterior.pip, posterior.pip_se
        history = run.history
        ess = np.divide(pip * (1 - pip), error**2, out=np.full(pip.size, np.inf), where=error**2 > 1e-300)
        self.terms = pd.DataFrame(
            {"pip": pip, "pip_se": error, "ess": ess, "rhat": posterior.estimate.rhat},
            pd.Index(posterior.problem.space.names, name="term"),
        )
        self.chains = len(run.states)
        self.iterations = int(history.done * (run.stepper.target.proposals if run.stepper.with_g else 1))
        moves = pd.DataFrame(history.moves, pd.Index(_MOVES, name="move"), ["tried", "accepted"])
        self.acceptance = (moves["accepted"] / moves["tried"]).dropna().rename("acceptance")
        self.models_visited = int(history.visited.size * 2**history.visited_bits or len(posterior.sample))
        self.stopped = posterior.stopped
        self.tolerance = run.tolerance

    def __repr__(self) -> str:
        return (
            f"<Diagnostics: {self.chains} chains of {self.iterations:,} iterations, largest pip_se "
            f"{self.terms['pip_se'].max():.2g}, R-hat {self._posterior.rhat:.3f}>"
        )

    def traces(self) -> pd.DataFrame:
        """The size and unnormalised log posterior of each stored draw."""
        draws = self._posterior.chain_draws
        chain, draw = np.divmod(np.arange(len(draws)), len(draws) // self.chains)
        log_weight = draws.distinct.log_weight[draws.positions]
        return pd.DataFrame({"chain": chain, "draw": draw, "size": draws.size, "log_weight": log_weight})

    def agreement(self, count: int = 100) -> pd.DataFrame:
        """The best visited models' shares of the visits to them, beside their exact shares."""
        require_count("count", count, 1)
        visited = self._posterior.chain_draws.distinct
        best = visited[np.argsort(-visited.log_weight.round(9), kind="stable")[:count]]
        odds = np.exp(best.log_weight - best.log_weight.max())
        terms = pd.Series(best.terms(), ranks(best), dtype=object)
        return pd.DataFrame({"terms": terms, "frequency": best.weights, "exact": odds / odds.sum()})
