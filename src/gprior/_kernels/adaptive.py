"""Sampling models without replacement from independent inclusion probabilities (Clyde, Ghosh & Littman 2011).

The models drawn so far form a binary tree over the terms. Each node knows what share of its probability is
left, so a walk from the root never reaches a model twice.
"""

import numpy as np

from gprior._kernels.jit import kernel
from gprior._kernels.lanes import at, uniforms


@kernel
def draw_distinct(
    chances: np.ndarray,
    random: np.ndarray,
    children: np.ndarray,
    left: np.ndarray,
    path: np.ndarray,
    words: np.ndarray,
    seen: int,
) -> int:
    """Fill the rows of `words` after the first `seen` with new models. Returns how many rows then hold one.

    `children` starts as zeros and `left` as ones. Node 0 stands for any subtree not yet entered; 1 is the root.
    """
    nodes, terms = 2, chances.size
    for model in range(words.shape[0]):
        if left[1] <= 0:
            return model
        node = 1
        for term in range(terms):
            path[term] = node
            if model >= seen:
                taking = chances[term] * left[children[node, 1]]
                leaving = (1 - chances[term]) * left[children[node, 0]]
                if uniforms(at(random, 0))[0] * (taking + leaving) < taking:
                    words[model, term >> 6] |= 1 << (term & 63)
            side = words[model, term >> 6] >> (term & 63) & 1
            if children[node, side] == 0:
                children[node, side] = nodes
                nodes += 1
            node = children[node, side]
        left[node] = 0.0
        for term in range(terms - 1, -1, -1):
            node = path[term]
            left[node] = chances[term] * left[children[node, 1]] + (1 - chances[term]) * left[children[node, 0]]
    return words.shape[0]
