"""Connected components of a graph given by its edges."""

import numpy as np
from scipy.sparse import coo_array

from reportgen.core.dataset import Indices


def connected_components(node_count: int, sources: Indices, targets: Indices) -> Indices:
    """Per node, the lowest node that undirected edges connect it to.

    >>> connected_components(5, np.array([4, 3]), np.array([3, 1])).tolist()
    [0, 1, 2, 1, 1]
    """
    if np.array_equal(sources, targets):
        return np.arange(node_count)

    from scipy.sparse import csgraph  # takes 40 ms, which most runs need not pay

    edges = coo_array((np.ones(len(sources), bool), (sources, targets)), shape=(node_count, node_count))
    _, components = csgraph.connected_components(edges, directed=False)
    _, lowest_nodes = np.unique(components, return_index=True)
    return lowest_nodes[components]
