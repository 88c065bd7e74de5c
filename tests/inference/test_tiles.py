import json
from itertools import product

import cv2
import numpy as np
import pytest
import shapely
import tifffile
from PIL import Image
from pycocotools import mask

import reportgen
from reportgen.core.errors import InputError
from reportgen.core.model_settings import ModelSettings
from reportgen.core.sections import Map
from reportgen.core.settings import Settings
from reportgen.imaging import scenes
from reportgen.imaging.boxes import corner_points
from reportgen.inference.model import load_model
from reportgen.inference.tiles.grid import grid_over
from tests.drawn_scenes import DETECTOR, TILE_PX, objects_of, write_coco, write_small_images
from tools.sample_data.scene import draw_scene
from tools.sample_data.sites import SITES

SIDE = 1920
QUICK = {"no_map": True, "resamples": 100}


def painted(seed, *, turned):
    """Rectangles apart from each other, the largest longer than a tile. Returns the picture and their corners."""
    random, pixels, placed = np.random.default_rng(seed), np.zeros((500, 620, 3), np.uint8), []
    for length in (260, 150, 90, *random.uniform(14, 50, 150)):
        box = [*random.uniform(0, (620, 500)), length, random.uniform(12, 24), random.uniform(0, np.pi) * turned]
        shape = shapely.Polygon(corner_points(np.array([box]))[0].round())
        if shapely.box(2, 2, 618, 498).contains(shape) and not shapely.dwithin(shape, placed, 7).any():
            cv2.fillPoly(pixels, [shapely.get_coordinates(shape).astype(np.int32)], (255, 255, 255))
            placed.append(shape)
    return pixels


def blob_finder(pixels):
    """Finds whatever is white, whole or cut, and is surest of nothing in particular."""
    count, blobs, stats, _ = cv2.connectedComponentsWithStats(pixels[..., 0])
    masks = np.array([blobs == at for at in range(1, count)]).reshape(-1, *blobs.shape)
    corners = [cv2.boxPoints(cv2.minAreaRect(np.argwhere(each)[:, ::-1].astype(np.float32))) + 0.5 for each in masks]
    boxes = np.hstack([stats[1:, :2], stats[1:, :2] + stats[1:, 2:4]])
    scores = 0.3 + stats[1:, :2].sum(axis=1) % 7 / 10
    return {"boxes": boxes, "corners": corners, "masks": masks, "scores": scores, "labels": [0] * (count - 1)}


def predicted(function, pixels, task, **tiling):
    settings = Settings(model=function, task=task, inference=ModelSettings(classes=("a", "b", "c")), **tiling)
    return load_model(settings).predict([pixels]).rows


@pytest.mark.parametrize("seed", range(20))
def test_tiles_overlap_enough_and_their_cores_divide_the_scene(seed):
    random = np.random.default_rng(seed)
    size, side, overlap = (
        tuple(random.integers(20, 900, 2).tolist()),
        int(random.integers(32, 300)),
        random.random() * 0.6,
    )
    grid, covered = grid_over(size, tile_px=side, overlap=overlap), np.zeros(size[::-1], int)
    for left, top, right, bottom in grid.cores:
        covered[top:bottom, left:right] += 1
    assert (covered == 1).all()
    assert (grid.tiles[:, :2] <= grid.cores[:, :2]).all()
    assert (grid.cores[:, 2:] <= grid.tiles[:, 2:]).all()
    assert (np.diff(np.unique(grid.tiles[:, 0])) <= side * (1 - overlap)).all()
    assert grid.tiles.max(axis=0)[2:].tolist() == list(size)


@pytest.mark.parametrize(("overlap", "turned"), [(0, False), *product([0.1, 0.2, 0.25, 0.4, 0.6], [False, True])])
def test_boxes_on_seams_count_once_and_come_out_whole(overlap, turned):
    pixels = painted(int(100 * overlap), turned=turned)
    whole, tiled = (
        predicted(blob_finder, pixels, "detection", **tiling).select("x", "y", "width", "height").to_numpy()
        for tiling in ({}, {"tile": 128, "tile_overlap": overlap})
    )
    assert len(tiled) == len(whole) > 40
    assert np.abs(whole[:, None] - tiled).max(axis=2).min(axis=1).max() <= 3


@pytest.mark.parametrize("seed", range(4))
def test_rotated_boxes_on_seams_count_once_and_come_out_whole(seed):
    pixels = painted(seed, turned=True)
    whole, tiled = (
        shapely.polygons(
            predicted(blob_finder, pixels, "oriented-detection", tile=tile)["corners"].to_numpy().reshape(-1, 4, 2)
        )
        for tile in (None, 128)
    )
    overlaps = shapely.area(shapely.intersection(whole[:, None], tiled)) / shapely.area(
        shapely.union(whole[:, None], tiled)
    )
    assert len(tiled) == len(whole) > 40
    assert overlaps.max(axis=1).min() > 0.85


@pytest.mark.parametrize("seed", range(2))
def test_masks_are_put_together_in_the_scene(seed):
    pixels = painted(seed, turned=True)
    whole, tiled = (
        [
            json.loads(text)
            for text in predicted(blob_finder, pixels, "instance-segmentation", tile=tile)["segmentation"]
        ]
        for tile in (None, 128)
    )
    assert len(tiled) == len(whole)
    assert mask.iou(whole, tiled, [0] * len(tiled)).max(axis=1).min() > 0.95


def test_a_class_per_pixel_is_stitched_exactly():
    pixels = np.random.default_rng(0).integers(256, size=(150, 333, 3), dtype=np.uint8)
    whole, tiled = (
        predicted(lambda rgb: rgb.argmax(axis=2), pixels, "semantic-segmentation", tile=at) for at in (None, 64)
    )
    assert tiled.equals(whole)


def test_tiles_are_refused_for_a_classifier():
    with pytest.raises(InputError, match="--tile: Tiles suit"):
        predicted(blob_finder, None, "classification", tile=64)


@pytest.fixture(scope="module")
def scene():
    return draw_scene(next(iter(SITES)), SIDE, SIDE, 1)


@pytest.fixture(scope="module")
def labels(scene, tmp_path_factory):
    folder = tmp_path_factory.mktemp("scene")
    Image.fromarray(scene.pixels).save(folder / "scene.bmp")
    return write_coco(folder, {"scene.bmp": ((SIDE, SIDE), objects_of(scene))})


@pytest.fixture(scope="module")
def tiled_report(labels):
    return reportgen.evaluate(labels, DETECTOR, tile=TILE_PX, reducer="pca", resamples=100)


def score(output):
    return output.summary.metrics["map"].value


def test_a_tiled_scene_scores_like_the_same_content_as_small_images(scene, tiled_report, tmp_path):
    small = reportgen.evaluate(write_small_images(tmp_path, scene.pixels, objects_of(scene)), DETECTOR, **QUICK)
    assert score(small) > 0.4
    assert score(tiled_report) == pytest.approx(score(small), abs=0.02)
    assert not [finding for finding in tiled_report.summary.findings if finding.code == "setup"]


def test_each_tile_is_a_point_on_the_map(tiled_report):
    blocks = (block for section in tiled_report.page.sections for block in section.blocks)
    (block,) = (block for block in blocks if isinstance(block, Map) and not block.objects)
    assert block.samples == (0,) * 64
    assert list(block.regions) == grid_over((SIDE, SIDE), tile_px=TILE_PX, overlap=0.2).windows


def test_tiled_results_are_cached_by_tile_size_and_overlap(labels, tiled_report, inferences):
    assert score(reportgen.evaluate(labels, DETECTOR, tile=TILE_PX, **QUICK)) == score(tiled_report)
    assert not inferences
    reportgen.evaluate(labels, DETECTOR, tile=TILE_PX, tile_overlap=0, **QUICK)
    assert len(inferences) == 36


def test_without_tiles_a_finding_gives_the_option(labels):
    findings = reportgen.evaluate(labels, DETECTOR, **QUICK).summary.findings
    assert any(each.severity == "high" and f"--tile {TILE_PX}" in each.action for each in findings)


def test_the_set_up_check_runs_on_tiles(labels):
    findings = reportgen.evaluate(
        labels, DETECTOR, tile=TILE_PX, inference={"divide_by": 2550}, **QUICK
    ).summary.findings
    assert ("high", "pixel values") in [(each.severity, each.subject) for each in findings]


def test_a_deep_four_band_geotiff_scores_like_its_rgb_once_described(scene, tiled_report, tmp_path, monkeypatch):
    monkeypatch.setattr(scenes, "WINDOWED_FROM_PIXELS", 0)
    bands = np.dstack([scene.pixels[..., ::-1], scene.pixels[..., 1]]).astype(np.uint16) * 8 + 100
    tifffile.imwrite(tmp_path / "scene.tif", bands, tile=(256, 256), photometric="minisblack", planarconfig="contig")
    labels = write_coco(tmp_path, {"scene.tif": ((SIDE, SIDE), objects_of(scene))})
    reading = {"bands": [3, 2, 1], "pixel_range": [100, 2140], "nodata": 0}
    described = reportgen.evaluate(labels, DETECTOR, tile=TILE_PX, inference=reading, **QUICK)
    assert score(described) == score(tiled_report)
    assert "bands" in [finding.subject for finding in reportgen.evaluate(labels, **QUICK).summary.findings]


def test_given_predictions_on_a_scene_too_large_to_decode_get_their_pictures(scene, tmp_path, monkeypatch):
    monkeypatch.setattr(scenes, "WINDOWED_FROM_PIXELS", 0)
    monkeypatch.setattr("reportgen.imaging.images.MAX_IMAGE_PIXELS", 1000)
    tifffile.imwrite(tmp_path / "scene.tif", scene.pixels, tile=(256, 256))
    labels = write_coco(tmp_path, {"scene.tif": ((SIDE, SIDE), objects_of(scene))})
    found = [row | {"score": 0.9} for row in json.loads(labels.read_text())["annotations"][5:]]
    output = reportgen.evaluate(labels, predictions=found, **QUICK)
    assert output.summary.metrics["precision"].value == 1
    assert {picture.region[2] for picture in output.report.album.pictures} >= {SIDE, 128}
