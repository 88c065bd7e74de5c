"""Contours, weak areas and the framing of a layout."""

import cv2
import numpy as np
import pytest

from reportgen.analysis.embedding.fields import Grid
from reportgen.analysis.embedding.framing import framed
from reportgen.analysis.embedding.isolines import isolines
from reportgen.stats.neighbours import nearest_others


def inside(lines, points):
    """By OpenCV's test of a point in a polygon, and the even-odd rule."""
    within = [[cv2.pointPolygonTest(np.float32(line), point, False) > 0 for point in points.tolist()] for line in lines]
    return np.sum(within, axis=0) % 2 == 1


@pytest.mark.parametrize("seed", range(5))
def test_isolines_enclose_exactly_the_positive_nodes(seed):
    field = np.random.default_rng(seed).normal(size=(9, 14))
    nodes = np.argwhere(np.isfinite(field))[:, ::-1].astype(float)
    assert np.array_equal(inside(isolines(field), nodes), field.ravel() > 0)


def test_contours_of_density_are_nested_and_the_outermost_holds_nearly_every_point():
    points = np.random.default_rng(0).normal(size=(600, 2))
    outer, middle, inner = (inside(lines, points) for lines in Grid(points).density_contours())
    assert outer.mean() > 0.95
    assert 0.1 < inner.mean() < middle.mean() < outer.mean()
    assert not (inner & ~middle).any()


def test_a_weak_area_is_drawn_around_the_errors_and_nowhere_else():
    random = np.random.default_rng(0)
    points = random.random((800, 2))
    distance = np.linalg.norm(points - [0.75, 0.3], axis=1)
    errors = (random.random(800) < np.where(distance < 0.18, 0.7, 0.1)).astype(float)
    errors[::3] = np.nan
    weak = Grid(points).weak_areas(errors)
    marked = inside(weak.contours[0], points)
    assert marked[distance < 0.1].all()
    assert not marked[distance > 0.3].any()
    assert np.nanmean(errors[marked]) > weak.errors[0] > weak.overall == np.nanmean(errors)


@pytest.mark.parametrize("rate", [0.02, 0.4])
def test_errors_that_fall_at_random_seldom_make_a_weak_area(rate):
    random = np.random.default_rng(1)
    grid = Grid(random.normal(size=(300, 2)))
    assert sum(grid.weak_areas((random.random(300) < rate).astype(float)) is not None for _ in range(60)) <= 5


def test_framing_draws_far_islands_larger_and_keeps_each_points_neighbours():
    random = np.random.default_rng(0)
    island = random.integers(3, size=450)
    points = random.normal(size=(450, 2)) + np.array([[0, 0], [5, 60], [30, 140]])[island]
    closer = framed(points)

    def share_of_the_frame(places):
        return places[island == 0].std(axis=0).mean() / np.ptp(places, axis=0).max()

    assert share_of_the_frame(closer) > 4 * share_of_the_frame(points)
    before, after = (nearest_others(places, 10)[0] for places in (points, closer))
    assert (island[after] == island[:, None]).all()
    assert (before[:, :, None] == after[:, None]).any(axis=2).mean() > 0.85
