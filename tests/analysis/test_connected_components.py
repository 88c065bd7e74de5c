import numpy as np
import pytest

from reportgen.stats.graphs import connected_components


@pytest.mark.parametrize("edge_count", [0, 10, 30, 300])
def test_each_node_gets_the_lowest_node_that_it_can_reach(edge_count):
    sources, targets = np.random.default_rng(edge_count).integers(40, size=(2, edge_count))
    adjacent = np.eye(40, dtype=bool)
    adjacent[sources, targets] = adjacent[targets, sources] = True
    reachable = np.linalg.matrix_power(adjacent, 40)
    assert connected_components(40, sources, targets).tolist() == reachable.argmax(axis=1).tolist()
