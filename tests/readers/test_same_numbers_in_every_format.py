"""Through the command line, the form of the files changes no number."""

import json

import numpy as np
import polars as pl
import pytest

from tests.command import QUICK, run
from tests.readers.datasets import writers
from tests.readers.datasets.writers import BOX_WRITERS, CLASSES, HEIGHT, WIDTH, put
from tests.workloads import Workload, coco_results, coco_truth, pycocotools_figures

RANDOM = np.random.default_rng(0)
OBJECTS = [
    [(CLASSES[RANDOM.integers(2)], 26 * slot + 2, int(RANDOM.integers(2, 18)), 20, 18) for slot in range(3)]
    for _ in range(8)
]
# image, class index, box and score; the model's classes are not in alphabetical order
DETECTIONS = [
    (image, CLASSES.index(name) ^ (RANDOM.random() < 0.1), (box + RANDOM.normal(0, 1.5, 4)).tolist(), RANDOM.random())
    for image, objects in enumerate(OBJECTS)
    for name, *box in objects
]


def as_results(folder, ids):
    rows = [
        {"image_id": f"frame{image}", "category_id": ids[label], "bbox": box, "score": score}
        for image, label, box, score in DETECTIONS
    ]
    return put(folder / "results.json", rows)


def as_table(folder, _):
    rows = [
        (f"frame{image}.png", CLASSES[label], score, x, y, x + width, y + height)
        for image, label, (x, y, width, height), score in DETECTIONS
    ]
    frame = pl.DataFrame(rows, ["file_name", "label", "score", "x_min", "y_min", "x_max", "y_max"], orient="row")
    return put(folder / "boxes.csv", frame.write_csv())


def as_yolo_text(folder, ids):
    rows = [""] * len(OBJECTS)
    for image, label, (x, y, width, height), score in DETECTIONS:
        box = np.array([x + width / 2, y + height / 2, width, height]) / [WIDTH, HEIGHT, WIDTH, HEIGHT]
        rows[image] += " ".join(map(str, [ids[label] - 1, *box, score])) + "\n"
    for image, text in enumerate(rows):
        put(folder / f"labels/frame{image}.txt", text)
    return folder / "labels"


@pytest.fixture(scope="module")
def reference():
    objects = [(image + 1, CLASSES.index(name) + 1, box) for image, own in enumerate(OBJECTS) for name, *box in own]
    results = coco_results([(image + 1, label + 1, box, score) for image, label, box, score in DETECTIONS])
    return pycocotools_figures(Workload(coco_truth(objects, images=len(OBJECTS), classes=CLASSES), results))


FORMS = (as_results, as_table, as_yolo_text)
PAIRS = [(layout, form) for layout in ("coco", "voc", "yolo") for form in FORMS]
PAIRS += [(layout, FORMS[at % 3]) for at, layout in enumerate(BOX_WRITERS) if layout not in ("coco", "voc", "yolo")]


@pytest.mark.parametrize(("layout", "form"), PAIRS)
def test_labels_and_predictions_in_any_form_score_as_pycocotools_does(layout, form, reference, tmp_path, monkeypatch):
    images = [("val", f"frame{image}.png", objects) for image, objects in enumerate(OBJECTS)]
    monkeypatch.setattr(writers, "IMAGES", [("train", "other.png", OBJECTS[0]), *images])
    BOX_WRITERS[layout](tmp_path / "data")
    predictions = form(tmp_path, (4, 9) if layout == "visdrone" else (1, 2))
    outputs = ("-o", tmp_path / "r.html", "--json", tmp_path / "r.json", "--no-images")
    run("evaluate", "--data", tmp_path / "data", "--predictions", predictions, *outputs, *QUICK)
    summary = json.loads((tmp_path / "r.json").read_text())
    assert 0.2 < reference["map"] < 0.8
    for metric in ("map", "ap50", "ap75", "ar1"):
        assert summary["metrics"][metric]["value"] == pytest.approx(reference[metric], abs=1e-6)
    assert not [found for found in summary["findings"] if (found["code"], found["severity"]) == ("setup", "high")]
