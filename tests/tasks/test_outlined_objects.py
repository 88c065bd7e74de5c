"""Masks against pycocotools, and rotated boxes against OpenCV and shapely."""

import json

import cv2
import numpy as np
import polars as pl
import pytest
import shapely
from pycocotools import mask

import reportgen
from reportgen.tasks import TASKS
from tests.workloads import Workload, awkward_workload, pycocotools_figures


def figures(output, wanted):
    return {metric: output.summary.metrics[metric].value for metric in wanted}


def test_the_official_fake_masks_give_pycocotools_figures(shared):
    files = shared / "cocoapi/instances_val2014_100.json", shared / "cocoapi/instances_val2014_fakesegm100_results.json"
    output = reportgen.evaluate(files[0], predictions=files[1], no_map=True, resamples=100)
    expected = pycocotools_figures(Workload(*(json.loads(file.read_text()) for file in files)), kind="segm")
    assert output.summary.task == "instance-segmentation"
    assert figures(output, ("map", "ap50")) == pytest.approx({"map": 0.319545, "ap50": 0.562288}, abs=1e-6)
    assert figures(output, expected) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("seed", range(3))
def test_mask_and_box_scores_equal_pycocotools_on_triangles(tmp_path, seed):
    workload = awkward_workload(seed)
    for row in (*workload.truth["annotations"], *workload.results):
        x, y, width, height = row["bbox"]
        row["segmentation"] = [[x, y, x + width, y, x, y + height]]
    for row in workload.results:
        encoded = mask.frPyObjects(row["segmentation"], 480, 640)[0]
        row["segmentation"] = {"size": encoded["size"], "counts": encoded["counts"].decode()}
    output = reportgen.evaluate(**workload.write(tmp_path), no_map=True, resamples=100)
    masks, boxes = pycocotools_figures(workload, kind="segm"), pycocotools_figures(workload)
    expected = {metric: masks[metric] for metric in ("map", "ap50", "ap75", "ar1", "ar100")}
    expected |= {"box_map": boxes["map"], "box_ap50": boxes["ap50"]}
    assert figures(output, expected) == pytest.approx(expected, abs=1e-12)


def test_a_mask_of_another_size_than_its_image_is_refused(tmp_path):
    workload = awkward_workload(0)
    for row in workload.truth["annotations"]:
        row["segmentation"] = [[0, 0, 9, 0, 0, 9]]
    for row in workload.results:
        row["segmentation"] = {"size": [4, 4], "counts": [8, 8]}
    with pytest.raises(reportgen.InputError, match="4 × 4"):
        reportgen.evaluate(**workload.write(tmp_path), no_map=True)


def rotated(random, count):
    rectangles = [(random.uniform(20, 80, 2), random.uniform(5, 50, 2), random.uniform(0, 180)) for _ in range(count)]
    corners = np.array(
        [cv2.boxPoints((tuple(centre), tuple(size), angle)) for centre, size, angle in rectangles], float
    )
    boxes = pl.DataFrame(np.hstack([corners.min(1), np.ptp(corners, 1)]), ["x", "y", "width", "height"], orient="row")
    return corners, boxes.with_columns(sample=pl.lit(0, pl.Int32), crowd=False, corners=corners.reshape(-1, 8))


@pytest.mark.parametrize("seed", range(3))
def test_every_rotated_overlap_above_the_floor_is_found_and_exact(seed):
    random = np.random.default_rng(seed)
    (first, detections), (second, targets) = rotated(random, 40), rotated(random, 30)
    pairs = TASKS["oriented-detection"].overlaps(detections, targets, 0.1, pl.DataFrame()).pairs
    found = np.zeros((40, 30))
    found[pairs.detections, pairs.targets] = pairs.overlaps

    a, b = shapely.polygons(first)[:, None], shapely.polygons(second)
    exact = shapely.area(shapely.intersection(a, b)) / shapely.area(shapely.union(a, b))
    assert (exact >= 0.1).sum() > 50
    assert found[exact >= 0.1] == pytest.approx(exact[exact >= 0.1], abs=1e-9)
    assert (found[exact < 0.1] < 0.1).all()
    for row, column in np.argwhere(exact >= 0.1)[:20]:
        shared, _ = cv2.intersectConvexConvex(first[row].astype(np.float32), second[column].astype(np.float32))
        union = shapely.area(a[row, 0]) + shapely.area(b[column]) - shared
        assert found[row, column] == pytest.approx(shared / union, abs=1e-4)


@pytest.mark.parametrize("seed", range(8))
def test_the_outline_of_run_lengths_covers_the_mask(seed):
    random = np.random.default_rng(seed)
    pixels = np.zeros((90, 700), np.uint8)
    axes = (int(random.integers(30, 200)), int(random.integers(25, 70)))  # some fill whole columns
    cv2.ellipse(pixels, (int(random.integers(700)), 45), axes, 0, 0, 360, 1, -1)
    encoded = mask.encode(np.asfortranarray(pixels))
    text = json.dumps({"size": encoded["size"], "counts": encoded["counts"].decode()})
    drawn = shapely.Polygon(np.reshape(TASKS["instance-segmentation"].outline({"segmentation": text}), (-1, 2)))
    rows, columns = np.indices(pixels.shape)
    inside = shapely.intersects_xy(drawn, columns + 0.5, rows + 0.5)
    assert (inside & (pixels > 0)).sum() / (inside | (pixels > 0)).sum() > 0.96
