"""The integral over g, for many r at once, on nodes that the prior supplies.

With s = g / (1 + g), the integrand is p(g) (1 + g)^(-k/2) (1 - s + s r)^(-nu/2), which no g can overflow.
"""

import numpy as np

from gprior._kernels.emit import LANES
from gprior._kernels.jit import inline, kernel
from gprior._kernels.lanes import Lanes, at, broadcast, exp, lanes_above, larger, log, smaller

# A panel counts only if one of its ends comes this near, in logs, to the largest end.
_NEGLIGIBLE = 45.0


@inline
def _log_term(nodes: np.ndarray, panel: int, node: int, k: int, nu: int, r: Lanes) -> Lanes:
    factor = nodes[0, panel, node] - 0.5 * k * nodes[1, panel, node]
    return factor - 0.5 * nu * log(nodes[2, panel, node] + nodes[3, panel, node] * r)


@kernel
def integrate(nodes: np.ndarray, k: int, nu: int, r: np.ndarray, ends: np.ndarray, out: np.ndarray) -> None:
    """Fill out[0:3] with log BF, E[1 - s] and E[s (1 - s)] at each r.

    nodes[0:4] hold the log weight, log(1 + g), 1 - s and s, by panel and node. `ends` is scratch.
    """
    _, panels, order = nodes.shape
    vectors = r.size // LANES
    heights, results = at(ends, 0), at(out, 0)
    for i in range(vectors):
        fit = at(r, 0)[i]
        peak = broadcast(-1e300)
        for panel in range(panels):
            first = _log_term(nodes, panel, 0, k, nu, fit)
            heights[panel] = larger(first, _log_term(nodes, panel, order - 1, k, nu, fit))
            peak = larger(heights[panel], peak)
        mass = complement = spread = broadcast(0.0)
        bar, log_r = peak - _NEGLIGIBLE, log(fit)
        for panel in range(panels):
            # In a near-perfect fit, E[1 - s] matters down to the size of r and may come from a light panel.
            if lanes_above(heights[panel] - smaller(nodes[1, panel, 0] + log_r, 0.0), bar):
                for node in range(order):
                    term = exp(_log_term(nodes, panel, node, k, nu, fit) - peak)
                    mass += term
                    complement += term * nodes[2, panel, node]
                    spread += term * (nodes[2, panel, node] * nodes[3, panel, node])
        results[i] = peak + log(mass)
        results[vectors + i] = complement / mass
        results[2 * vectors + i] = spread / mass
