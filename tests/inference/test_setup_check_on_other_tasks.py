"""The set-up check on labels that are classes and masks, and on class ids with gaps."""

import io
import json

import numpy as np
import pytest
from onnx.helper import make_node
from PIL import Image

from reportgen.core.settings import Settings
from reportgen.readers.datasets import read_dataset
from tests.inference.toys import coco_dataset, constant_model, found, noise, run, save

COLOURS = ("cherry", "lime", "sky")  # red, green and blue
BLUE_FIRST = np.eye(3, dtype=np.float32)[::-1].copy()  # weights of a model that was trained on BGR


def tinted(labels, seed):
    return (noise(*labels.shape[::-1], seed) // 8 + np.eye(3)[labels] * 200).astype(np.uint8)


@pytest.fixture
def folders(tmp_path):
    for index in range(30):
        folder = tmp_path / "data" / COLOURS[index % 3]
        folder.mkdir(parents=True, exist_ok=True)
        Image.fromarray(tinted(np.full((20, 24), index % 3), index)).save(folder / f"{index}.png")
    return read_dataset(tmp_path / "data", Settings())


@pytest.fixture
def classifier(tmp_path):
    nodes = [
        make_node("GlobalAveragePool", ["x"], ["pooled"]),
        make_node("Flatten", ["pooled"], ["flat"]),
        make_node("MatMul", ["flat", "weights"], ["y"]),
    ]
    return save(
        tmp_path / "m.onnx",
        nodes,
        {"x": ("float32", (1, 3, 16, 16))},
        {"y": ("float32", (1, 3))},
        {"weights": BLUE_FIRST},
    )


def test_a_classifiers_channel_order_is_chosen_when_nothing_states_it(folders, classifier):
    predictions = run(classifier, folders, classes=COLOURS)[1]
    said = [predictions.classes[index] for index in predictions.scores.argmax(axis=1)]
    assert said == [folders.classes[label] for label in folders.labels["label"]]
    assert predictions.model.setup["Channel order"] == "BGR"
    assert predictions.findings == ()


def test_check_false_leaves_the_defaults(folders, classifier, inferences, fresh_cache):
    assert run(classifier, folders, classes=COLOURS, check=False)[1].model.setup["Channel order"] == "RGB"
    assert len(inferences) == len(folders)


def test_a_segmenters_channel_order_is_chosen_from_masks_without_a_legend(tmp_path):
    masks = [np.random.default_rng(seed).integers(3, size=(4, 5)).repeat(4, 0).repeat(4, 1) for seed in range(12)]
    for folder in ("images", "masks"):
        (tmp_path / "data" / folder).mkdir(parents=True)
    for index, mask in enumerate(masks):
        Image.fromarray(tinted(mask, index)).save(tmp_path / "data" / "images" / f"{index:02}.png")
        Image.fromarray(mask.astype(np.uint8)).save(tmp_path / "data" / "masks" / f"{index:02}.png")
    shape = ("float32", (1, 3, "height", "width"))
    nodes, weights = [make_node("Conv", ["x", "weights"], ["y"])], {"weights": BLUE_FIRST[..., None, None]}
    predictions = run(
        save(tmp_path / "m.onnx", nodes, {"x": shape}, {"y": shape}, weights),
        read_dataset(tmp_path / "data", Settings()),
    )[1]
    assert predictions.classes == ("0", "1", "2")
    assert np.array_equal([Image.open(io.BytesIO(png)) for png in predictions.rows["mask"]], masks)


def test_a_detector_that_outputs_category_ids_with_gaps_is_understood(tmp_path):
    coco_dataset(tmp_path / "data", [(noise(seed=seed), [(1, 10, 10, 20, 20)]) for seed in range(8)])
    file = tmp_path / "data" / "labels.json"
    content = json.loads(file.read_text())
    content["categories"][1]["id"] = 7
    file.write_text(
        json.dumps(content | {"annotations": [each | {"category_id": 7} for each in content["annotations"]]})
    )
    model = constant_model(tmp_path / "m.onnx", {"boxes": [[10.0, 10, 30, 30]], "labels": [7], "scores": [0.9]})
    assert set(found(run(model, read_dataset(file, Settings()))[1])) == {("boat", 0.9, 10, 10, 20, 20)}


def test_a_detector_that_finds_nothing_under_any_set_up_is_not_trusted(tmp_path):
    dataset = coco_dataset(tmp_path / "data", [(noise(seed=seed), [(1, 10, 10, 20, 20)]) for seed in range(8)])
    model = constant_model(tmp_path / "m.onnx", {"boxes": [[[50.0, 50, 55, 55]]], "labels": [[1]], "scores": [[0.9]]})
    (finding,) = run(model, dataset)[1].findings
    assert (finding.severity, finding.subject) == ("high", "unconfirmed")
