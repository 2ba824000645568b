"""Finding good models among the neighbours of others."""

import numpy as np

from gprior.search.models import Models, pack
from gprior.search.problem import Problem


def ranked(problem: Problem, words: np.ndarray, count: int) -> Models:
    """The best of these models, each once, leaving out the impossible."""
    models = Models.equal(problem, words).distinct
    order = np.argsort(-models.log_weight.round(9), kind="stable")[:count]
    return Models.equal(problem, models.words[order[models.log_weight[order] > -np.inf]])


def flips(problem: Problem, terms: np.ndarray) -> np.ndarray:
    return pack(terms[:, None] == np.arange(len(problem.space)))


def look_around(found: Models, terms: np.ndarray, count: int, budget: int, at_once: int = 20) -> Models:
    """The best `count` models met by flipping each of these terms in the best so far, for about `budget` fits."""
    changes = flips(found.problem, terms)
    tried: set[bytes] = set()
    while len(tried) * terms.size < min(budget, 2**22 // changes.shape[1]):
        fresh = [words for words in found.words if words.tobytes() not in tried][:at_once]
        if not fresh:
            break
        tried.update(words.tobytes() for words in fresh)
        found = ranked(found.problem, np.concatenate([found.words, *(words ^ changes for words in fresh)]), count)
    return found
