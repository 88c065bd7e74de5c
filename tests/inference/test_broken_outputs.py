"""A model that returns no numbers, or nothing, never passes for a poor one."""

import numpy as np
import pytest

import reportgen
from reportgen.core.errors import InputError
from tests.inference.toys import constant_model
from tests.readers.datasets.writers import coco, image_folders, masks

CLASSES = {"classes": ["car", "bus"]}


def evaluated(tmp_path, writer, model, **options):
    writer(tmp_path / "data")
    return reportgen.evaluate(tmp_path / "data", model, no_map=True, resamples=100, **options).summary


def high_subjects(summary):
    return [finding.subject for finding in summary.findings if finding.severity == "high"]


def detections(score):
    return {"boxes": [[[1.0, 1, 9, 9]]], "scores": [[score]], "labels": [[0]]}


@pytest.mark.parametrize("value", [np.nan, np.inf])
@pytest.mark.parametrize(
    ("writer", "outputs", "options"),
    [
        (image_folders, lambda value: {"logits": [[value, 1.0]]}, {}),
        (masks, lambda value: {"logits": np.full((1, 2, 8, 8), value, np.float32)}, {}),
        (coco, lambda value: detections(0.5) | {"boxes": [[[1.0, 1, 9, value]]]}, {}),
        (coco, lambda value: detections(0.5) | {"boxes": [[[1.0, 1, 9, value]]]}, {"tile": 64}),
    ],
)
def test_outputs_that_are_not_numbers_raise_a_high_finding(tmp_path, writer, outputs, options, value):
    model = constant_model(tmp_path / "model.onnx", outputs(value))
    assert "not finite" in high_subjects(evaluated(tmp_path, writer, model, inference=CLASSES, **options))


@pytest.mark.parametrize("score", [0.0, 0.5])
def test_only_a_detector_that_finds_nothing_is_said_to(tmp_path, score):
    model = constant_model(tmp_path / "model.onnx", detections(score))
    assert ("no predictions" in high_subjects(evaluated(tmp_path, coco, model, inference=CLASSES))) == (score == 0)


def test_a_function_that_returns_nan_is_refused(tmp_path):
    with pytest.raises(InputError, match="NaN for 4 samples"):
        evaluated(tmp_path, image_folders, lambda picture: [np.nan, 1])
