"""Single models: the best, the median, and those that a user names."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from gprior._design import Design
from gprior._design.plan import as_names
from gprior.errors import InputError, listed
from gprior.search.models import Models, pack
from gprior.search.posterior import Posterior
from gprior.search.problem import Problem
from gprior.search.settings import require_count

MEDIAN_NOTE = "The median probability model is not allowed, so the nearest allowed one is used."
_MOST_MOVABLE = 100  # terms tried in the search for the nearest allowed model


def named(design: Design, problem: Problem, models: Sequence[Sequence[str]]) -> Models:
    """Models from their terms' names. Kept terms are in every model, whether named or not."""
    numbers = {name: number for number, name in enumerate(problem.space.names)}
    lists = [[design.term(name) for name in as_names(model, "A model")] for model in models]
    if constant := [term.name for terms in lists for term in terms if term.role == "constant"]:
        raise InputError(f"No model holds {listed(constant)}: constant, or explained by what is always in.")
    return Models.named(problem, [[numbers[t.name] for t in terms if t.name in numbers] for terms in lists])


def best(posterior: Posterior, count: int) -> Models:
    require_count("count", count, 1, 2**22)
    return posterior.best(int(count))


def single(design: Design, posterior: Posterior, model: str | Sequence[str]) -> Models:
    """The best model, or a named one. That need not be allowed, but it must have a fit."""
    if isinstance(model, str) and model == "best":
        return posterior.best(1)
    if isinstance(model, str) or model is None:
        raise InputError(
            f"model must be 'best', 'median' or a list of terms, or 'average' in a prediction, not {model!r}."
        )
    chosen = named(design, posterior.problem, [model])
    if not chosen.full_rank[0]:
        raise InputError(f"The model of {listed(model)} has collinear columns, or too many for the rows.")
    return chosen


def describe(posterior: Posterior, models: Models, index: pd.Index) -> pd.DataFrame:
    columns = {
        "terms": pd.Series(models.terms(), index, dtype=object),
        "prob": posterior.probability(models),
        "log_bf": models.log_bf + 0.0,  # not -0.0 for the null model
        "r2": np.where(models.full_rank, 1 - models.r, np.nan),
    }
    return pd.DataFrame(columns, index)


def ranks(models: Models) -> pd.Index:
    return pd.RangeIndex(1, len(models) + 1, name="rank")


def compare(design: Design, posterior: Posterior, lists: Mapping[str, Sequence[str]]) -> pd.DataFrame:
    if not isinstance(lists, Mapping) or not lists:
        raise InputError(f"Give the models as a mapping from names to lists of terms, not {lists!r}.")
    models = named(design, posterior.problem, list(lists.values()))
    if models.log_weight.max() == -np.inf:
        raise InputError(f"None of the models {listed(lists)} is allowed, so they cannot be compared.")
    weights = np.exp(models.log_weight - models.log_weight.max())
    return describe(posterior, models, pd.Index(list(lists), name="model")).assign(
        bayes_factor=np.exp(models.log_bf - models.log_bf.max()), prob_in_list=weights / weights.sum()
    )


def median(posterior: Posterior) -> tuple[Models, list[str]]:
    """The terms with probability at least a half, or else the nearest allowed model and a note."""
    wanted = Models.equal(posterior.problem, pack(posterior.pip[None] >= 0.5))
    if wanted.log_weight[0] > -np.inf:
        return wanted, []
    nearest = _nearest_allowed(posterior)
    before, after = wanted.terms()[0], nearest.terms()[0]
    changes = {
        "leaves out": [name for name in before if name not in after],
        "adds": [name for name in after if name not in before],
    }
    change = " and ".join(f"{verb} {listed(names)}" for verb, names in changes.items() if names)
    return nearest, [f"{MEDIAN_NOTE} It {change}."]


def _nearest_allowed(posterior: Posterior) -> Models:
    """The model with the fewest terms wrong on average, which is the median model wherever that is allowed.

    The nearest in the sample is improved by changing one or two terms at a time.
    """
    problem, cost = posterior.problem, 1 - 2 * posterior.pip
    movable = np.argsort(cost, kind="stable")[:_MOST_MOVABLE]
    flips = pack(movable[:, None] == np.arange(cost.size))
    first, second = np.triu_indices(len(flips), 1)
    moves = np.concatenate([flips, flips[first] ^ flips[second]])

    def distance(models: Models) -> np.ndarray:
        model, term = models.members
        return np.bincount(model, cost[term], len(models)).round(9)

    candidates = posterior.sample
    while True:
        order = np.lexsort((-candidates.log_weight.round(9), distance(candidates)))
        nearest = Models.equal(problem, candidates.words[order[:1]])
        around = Models.equal(problem, nearest.words ^ moves)
        nearer = around[distance(around) < distance(nearest)]
        if not len(nearer) or nearer.log_weight.max() == -np.inf:
            return nearest
        candidates = nearer[nearer.log_weight > -np.inf]
