"""The two maps of a detector's report."""

import json
from pathlib import Path

import numpy as np
import pytest

import reportgen
from reportgen.core.objects import ObjectOutcome
from reportgen.core.sections import Map

SAMPLE = Path(__file__).parents[3] / "sample_data"
AERIAL = SAMPLE / "aerial"
QUICK = {"reducer": "pca", "resamples": 100}


@pytest.fixture(scope="module")
def page():
    return reportgen.evaluate(AERIAL, SAMPLE / "models/v2.onnx", metadata=AERIAL / "metadata.csv", **QUICK).page


def map_of(page, section_id):
    section = next(section for section in page.sections if section.id == section_id)
    return next(block for block in section.blocks if isinstance(block, Map))


def share_with_a_neighbour_of_their_class(page):
    """Of the labels on the 2-D map, by the nearest label in another image."""
    block = map_of(page, "object-map")
    rows = page.objects.frame()[list(block.objects)]
    is_label = (rows["outcome"] != ObjectOutcome.FALSE).to_numpy()
    places = np.column_stack([block.layouts[0].x, block.layouts[0].y])[is_label].astype(np.float32)
    samples, labels = (rows[column].to_numpy()[is_label] for column in ("sample", "label"))
    apart = np.hypot(*(axis[:, None] - axis for axis in places.T))
    apart[samples[:, None] == samples] = np.inf
    return np.mean(labels[apart.argmin(axis=1)] == labels)


def test_every_label_and_false_detection_is_a_point(page):
    block, objects = map_of(page, "object-map"), page.objects
    left_out = (ObjectOutcome.FAINT, ObjectOutcome.IGNORED)
    assert sorted(block.objects) == [row for row, outcome in enumerate(objects.outcome) if outcome not in left_out]
    assert ObjectOutcome.FALSE in objects.outcome
    assert block.samples == tuple(objects.sample[row] for row in block.objects)


def test_the_site_where_the_model_fails_is_the_one_weak_region(page):
    block = map_of(page, "map")
    assert [area.name for area in block.areas if area.weak] == ["site: tundra"]
    assert block.layouts[0].weak_contours


@pytest.mark.parametrize("section_id", ["map", "object-map"])
def test_each_region_states_its_own_size(page, section_id):
    block = map_of(page, section_id)
    assert [area.size.split()[0] for area in block.areas] == [f"{n:,}" for n in np.bincount(block.area_codes)]
    assert [block.area_codes[point] for point in block.layouts[0].anchors] == list(range(len(block.areas)))


def test_the_main_label_is_the_class_that_covers_the_most(page):
    column = next(column for column in page.samples.columns if column.id == "main-label")
    objects = page.objects.frame().filter(sample=7)
    covered = np.zeros(len(page.objects.classes))
    for label, outcome, width, height in objects.select("label", "outcome", "width", "height").iter_rows():
        covered[label] += width * height * (outcome not in (ObjectOutcome.FALSE, ObjectOutcome.FAINT))
    assert np.count_nonzero(covered) > 1
    assert column.levels[column.codes[7]] == page.objects.classes[covered.argmax()]


def test_with_predictions_alone_labels_and_false_detections_are_placed_by_their_crops(tmp_path):
    (labels,) = (AERIAL / "annotations").glob("*test*.json")
    truth = json.loads(labels.read_text())
    stray = [
        {"image_id": image["id"], "category_id": 1, "bbox": [1, 1, 3, 3], "score": 0.9} for image in truth["images"]
    ]
    found = [
        {key: one[key] for key in ("image_id", "category_id", "bbox")} | {"score": 0.8} for one in truth["annotations"]
    ]
    (tmp_path / "found.json").write_text(json.dumps(found + stray))
    page = reportgen.evaluate(labels, images=AERIAL / "test", predictions=tmp_path / "found.json", **QUICK).page
    block = map_of(page, "object-map")
    is_false = np.array(page.objects.outcome)[list(block.objects)] == ObjectOutcome.FALSE
    assert is_false.sum() == page.objects.outcome.count(ObjectOutcome.FALSE) >= len(stray)
    weak = [code for code, area in enumerate(block.areas) if area.weak]
    assert np.isin(block.area_codes, weak)[is_false].mean() > 0.8


def test_on_coco_a_labels_nearest_neighbour_mostly_has_its_class(shared):
    output = reportgen.evaluate(shared / "coco250", shared / "models/yolov8n_fp32.onnx", resamples=100)
    assert share_with_a_neighbour_of_their_class(output.page) >= 0.45
    assert len(output.html.encode()) < 10e6
