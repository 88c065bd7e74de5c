import tracemalloc

import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import NearestNeighbors

from reportgen.analysis.embedding.clusters import clusters
from reportgen.stats import neighbours
from reportgen.stats.vectors import k_means, principal_components
from tests.analysis.embedding.worlds import blobs, embedded_of


@pytest.mark.parametrize("shape", [(300, 128), (20, 128), (300, 5)])
def test_principal_components_are_those_of_scikit_learn(shape):
    vectors, _ = blobs(shape[0], dimensions=shape[1])
    ours, theirs = principal_components(vectors + 500, 32).leading(4), PCA(4, svd_solver="full").fit(vectors)
    assert np.abs(ours.scores) == pytest.approx(np.abs(theirs.transform(vectors)), abs=0.02)
    assert ours.variance_kept == pytest.approx(theirs.explained_variance_ratio_.sum(), abs=1e-4)


def test_neighbours_are_those_of_scikit_learn_even_far_from_the_origin():
    vectors, _ = blobs(600)
    rows, distances = neighbours.nearest_others(vectors + 10_000, 5)
    expected_distances, expected_rows = NearestNeighbors(n_neighbors=5).fit(vectors).kneighbors()
    assert distances == pytest.approx(expected_distances, rel=1e-3)
    assert np.mean(rows == expected_rows) > 0.995


def test_the_search_by_cells_finds_nearly_all_true_neighbours(monkeypatch):
    vectors, _ = blobs(3000, sites=2)
    exact, _ = neighbours.nearest_others(vectors, 10)
    monkeypatch.setattr(neighbours, "EXACT_UP_TO", 100)
    monkeypatch.setattr(neighbours, "_CELL_SIZE", 100)
    found, _ = neighbours.nearest_others(vectors, 10)
    assert 0.95 < (exact[:, :, None] == found[:, None]).any(axis=2).mean() < 1


def test_no_point_is_its_own_neighbour_among_many_copies():
    rows, distances = neighbours.nearest_others(np.ones((50, 3), np.float32), 4)
    assert not (rows == np.arange(50)[:, None]).any()
    assert not distances.any()


def test_k_means_recovers_separate_groups_with_the_largest_first():
    vectors, site = blobs(600, shares=[0.4, 0.3, 0.1, 0.1, 0.05, 0.05])
    _, codes = k_means(vectors, 6)
    assert adjusted_rand_score(site, codes) == 1
    assert (np.diff(np.bincount(codes)) <= 0).all()


def test_k_means_returns_no_more_centres_than_there_are_distinct_points():
    centres, codes = k_means(np.array([[0.0], [5], [5], [0], [5]]), 4)
    assert (centres.tolist(), codes.tolist()) == ([[5], [0]], [1, 0, 0, 1, 0])


def test_no_cluster_mixes_sites():
    vectors, site = blobs(1000)
    codes = clusters(embedded_of(vectors))
    assert all(len(set(site[codes == code])) == 1 for code in range(codes.max() + 1))


def test_k_means_never_holds_the_distance_from_every_point_to_every_centre():
    points = np.random.default_rng(0).random((100_000, 2), np.float32)
    tracemalloc.start()
    centres, cells = k_means(points, 250, rounds=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < points.itemsize * len(points) * len(centres) / 2
    assert cells[-50:].tolist() == np.linalg.norm(points[-50:, None] - centres, axis=2).argmin(axis=1).tolist()
