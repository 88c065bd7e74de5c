"""Masks and rotated boxes come back in the picture's own pixels."""

import io
import json

import numpy as np
import pytest
from PIL import Image
from pycocotools import mask as coco_mask

from reportgen.inference.decoding.masks import run_lengths
from reportgen.inference.feed import Frame
from tests.inference.known_object import (
    CENTRED,
    NAMED,
    PICTURE,
    mask_of,
)
from tests.inference.toys import ULTRALYTICS, constant_model, found, loaded, padded


def test_a_mask_is_cut_to_its_box_and_freed_of_the_padding(tmp_path):
    prototypes = np.full((1, 2, 16, 16), -1.0)
    prototypes[0, 1, :8] = 1  # the upper half
    outputs = {"out": padded([[*CENTRED, 0, 0.9, 0, 1]], 84).swapaxes(1, 2), "prototypes": prototypes}
    predictions = loaded(
        constant_model(tmp_path / "m.onnx", outputs, metadata=ULTRALYTICS | {"task": "segment"})
    ).predict([PICTURE])
    expected = np.zeros((64, 128))
    expected[16:32, 40:80] = 1
    assert np.array_equal(mask_of(predictions), expected)


@pytest.mark.parametrize("seed", range(30))
def test_run_lengths_equal_pycocotools(seed):
    random = np.random.default_rng(seed)
    width, height = random.integers(1, 40, 2).tolist()
    mask, whole = random.random((height, width)) < random.choice([0, 0.1, 0.9, 1]), np.array([0, 0, width, height])
    text = run_lengths(mask, whole, whole, Frame(*[(width, height)] * 3), above=0.5)
    assert json.loads(text)["counts"] == coco_mask.encode(np.asfortranarray(mask, np.uint8))["counts"].decode()


def test_rotated_boxes_that_cross_both_stay_and_a_repeat_goes(tmp_path):
    rows = [[32, 32, 20, 4, 0, 0.9, np.pi / 2], [32, 32, 20, 4, 0, 0.8, 0], [32.2, 32, 20, 4, 0, 0.7, 0.02]]
    path = constant_model(
        tmp_path / "m.onnx", {"out": padded(rows, 84).swapaxes(1, 2)}, metadata=ULTRALYTICS | {"task": "obb"}
    )
    predictions = loaded(path).predict([PICTURE])
    assert found(predictions) == [("boat", 0.9, 60, 12, 8, 40), ("boat", 0.8, 44, 28, 40, 8)]
    assert predictions.rows["corners"][0].to_list() == pytest.approx([68, 12, 68, 52, 60, 52, 60, 12], abs=1e-3)


@pytest.mark.parametrize(
    ("output", "given", "edge"),
    [([[[[3.0, 0]], [[0, 1]]]], {}, 80), ([[[[-3.0, 1]]]], {}, 80), ([[[0, 1]]], {"family": "segmenter"}, 64)],
)
def test_scores_are_enlarged_before_the_best_is_taken_and_indices_after(output, given, edge, tmp_path):
    predictions = loaded(constant_model(tmp_path / "m.onnx", {"y": output}), **NAMED, **given).predict([PICTURE])
    mask = np.asarray(Image.open(io.BytesIO(predictions.rows["mask"][0])))
    assert np.array_equal(mask, np.tile(np.arange(128) >= edge, (64, 1)))
