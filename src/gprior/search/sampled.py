"""The posterior from chains: what they estimate, and how well."""

from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from gprior.errors import InputError
from gprior.search import convergence, evidence, scoring
from gprior.search.chains import History, Stepper
from gprior.search.models import Models, Moments, blocks, keys_of
from gprior.search.nearby import look_around, ranked
from gprior.search.posterior import DRAWS, Posterior
from gprior.search.problem import MOST_GRAM_COLUMNS, Problem
from gprior.search.running import Workers
from gprior.search.settings import SAMPLERS, Gibbs, Sampler
from gprior.search.target import Jumps, Reach, State

RHAT_LIMIT = 1.05
_NEIGHBOURS = 60_000  # models fitted in looking around the best that were visited


@dataclass(frozen=True, eq=False)
class Run:
    """A sampler's explicit state, from which it can go on."""

    settings: Sampler
    tolerance: float
    stepper: Stepper
    states: list[State]
    history: History
    known: np.ndarray  # models found apart from the chains' draws: modes, or those of adaptive sampling


class WeightedPosterior(Posterior):
    """A posterior known through its weighted `sample`."""

    tolerance: float

    @cached_property
    def moments(self) -> Moments:
        return self.sample.moments()

    @cached_property
    def covariance(self) -> np.ndarray:
        if self.problem.setting.p > 4 * MOST_GRAM_COLUMNS:
            raise InputError(f"The covariance is formed for at most {4 * MOST_GRAM_COLUMNS:,} columns.")
        return self.sample.covariance()

    @property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.sample.size, self.sample.weights, self.problem.space.max_terms + 1)

    def joint(self, terms: np.ndarray) -> np.ndarray:
        joint, sample = np.zeros((terms.size, terms.size)), self.sample
        for rows in blocks(len(sample), len(self.problem.space)):
            included = sample.included(rows)[:, terms].astype(float)
            joint += (included.T * sample.weights[rows]) @ included
        return joint

    def search_prior(self) -> Posterior:
        from gprior.search.sampling import sample_models

        tolerance = max(self.tolerance, 0.002)
        return sample_models(
            self.problem.under(scoring.Flat()), Gibbs(time_limit=60), tolerance, self.seed, self.workers
        )


class SampledPosterior(WeightedPosterior):
    def __init__(self, run: Run, seed: int, workers: Workers, stopped: str = "") -> None:
        self.run, self.seed, self.workers = run, seed, workers
        self.problem, self.method, self.tolerance = run.stepper.problem, run.settings.name, run.tolerance
        self.stopped = stopped  # why the run ended, if not by meeting the tolerance

    @property
    def _skipped(self) -> float:
        """Unless the user set the burn-in, it grows with the run."""
        return 1 / 32 if self.run.settings.burn_in is None else 0.0

    @cached_property
    def estimate(self) -> convergence.Estimate:
        inclusion, drift = self.run.history.batch_means(self._skipped)
        return convergence.controlled(inclusion, drift)

    @property
    def pip(self) -> np.ndarray:
        return np.clip(self.estimate.mean, 0, 1)

    @property
    def pip_se(self) -> np.ndarray:
        return self.estimate.error

    @property
    def rhat(self) -> float:
        """The largest split R-hat among the terms on which the chains differ by enough to matter."""
        return float(self.estimate.rhat[self.estimate.spread > self.run.tolerance / 2].max(initial=1.0))

    @property
    def converged(self) -> bool:  # type: ignore[override]
        within = self.pip_se.max(initial=0) < self.run.tolerance and self.rhat < RHAT_LIMIT
        return bool(within and self.stopped != "Ctrl-C")

    @property
    def _kept(self) -> slice:
        return slice(int(self.run.history.draws.shape[1] * self._skipped), None)

    @property
    def log_weights(self) -> np.ndarray:
        """By chain and stored draw."""
        return self.run.history.log_weights[:, self._kept]

    @cached_property
    def chain_draws(self) -> Models:
        """The stored draws, chain after chain."""
        words = self.run.history.draws[:, self._kept]
        return Models.equal(self.problem, words.reshape(-1, words.shape[2]))

    def by_chain(self, values: np.ndarray) -> np.ndarray:
        """Values for each of `chain_draws`, as a series."""
        return values.reshape(len(self.run.states), len(values) // len(self.run.states), -1)

    def draws(self, count: int = DRAWS, seed: int | None = None) -> Models:
        return self.chain_draws[np.arange(count) * len(self.chain_draws) // count]

    @cached_property
    def sample(self) -> Models:
        return self.chain_draws.distinct

    def standard_error(self, values: np.ndarray) -> np.ndarray:
        return self._error_along(values, self.chain_draws.positions)

    def _error_along(self, values: np.ndarray, positions: np.ndarray) -> np.ndarray:
        table = values.reshape(len(values), -1)
        parts = blocks(table.shape[1], positions.size)
        errors = [convergence.estimate(self.by_chain(table[positions, part])).error for part in parts]
        return np.concatenate(errors).reshape(values.shape[1:])

    def best_visited(self, count: int) -> Models:
        order = np.argsort(-self.log_weights.ravel(), kind="stable")
        words = self.chain_draws.words[order]
        first = np.sort(np.unique(keys_of(words), return_index=True)[1])
        return ranked(self.problem, np.concatenate([words[first[:count]], self.run.known]), count)

    def best(self, count: int) -> Models:
        """In a diffuse posterior the chains rarely land on the very best, so their neighbours are tried too."""
        likely = np.argsort(-self.pip, kind="stable")[:200]
        return look_around(self.best_visited(max(count, 20)), likely, max(count, 20), _NEIGHBOURS)[:count]

    @cached_property
    def log_mass(self) -> tuple[float, float]:
        history, stepper = self.run.history, self.run.stepper
        scans = history.done * (stepper.target.proposals / len(self.problem.space) if stepper.with_g else 1)
        # Someone who has interrupted the run should not wait long for its summary.
        longest = stepper.stride / 16 if self.stopped == "Ctrl-C" else 4 * stepper.stride
        iterations = int(max(min(scans / 4, longest), 256))
        starts = np.array([state.words for state in self.run.states])
        return evidence.log_mass(stepper, self.best_visited(1), self.pip, starts, iterations, self.seed, self.workers)

    def to_state(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        run, stepper = self.run, self.run.stepper
        header = {
            "method": self.method,
            "seed": self.seed,
            "stopped": self.stopped,
            "settings": asdict(run.settings),
            "tolerance": run.tolerance,
            "reach": stepper.reach,
            "jumps": stepper.jumps,
            "work": float(stepper.work),
            "log_mass": vars(self).get("log_mass"),
        }
        states = {
            f"state_{name}": np.array(values)
            for name, values in zip(State._fields, zip(*run.states, strict=True), strict=True)
        }
        return header, run.history.to_state() | states | {"known": run.known, "estimate": np.array(self.estimate)}

    @classmethod
    def from_state(cls, problem: Problem, header: dict[str, Any], arrays: dict[str, np.ndarray]) -> "SampledPosterior":
        sets, menu, rate = header["jumps"]
        jumps = Jumps(tuple(map(tuple, sets)), tuple(menu), rate)
        stepper = Stepper(problem, Reach(*header["reach"]), jumps, header["method"] == "mc3", work=header["work"])
        states = [State(*parts) for parts in zip(*(arrays[f"state_{name}"] for name in State._fields), strict=True)]
        settings = SAMPLERS[header["method"]](**header["settings"])
        run = Run(settings, header["tolerance"], stepper, states, History.from_state(arrays), arrays["known"])
        posterior = cls(run, header["seed"], Workers(), header["stopped"])
        # The figures that were published stay, even if later releases estimate them better.
        vars(posterior)["estimate"] = convergence.Estimate(*arrays["estimate"])
        if header["log_mass"]:
            vars(posterior)["log_mass"] = tuple(header["log_mass"])
        return posterior

    def fork(self, **changes: Any) -> Run:
        """The run with other settings, to go on from without disturbing this one."""
        return replace(self.run, stepper=replace(self.run.stepper), **changes)
