"""Every detecting family gives the known object back."""

import pickle

import pytest

from reportgen.inference.families import FAMILIES
from tests.inference.known_object import BOAT, LAYOUTS, NAMED, PICTURE, starting_table
from tests.inference.toys import constant_model, found, loaded


def test_every_detecting_family_has_a_layout_here():
    assert {name.split(",")[0] for name in LAYOUTS} == set(FAMILIES) - {"anomalib", "classifier", "segmenter"}


@pytest.mark.parametrize("name", LAYOUTS)
def test_a_known_box_comes_back_in_the_pictures_pixels(name, tmp_path):
    outputs, metadata, given = LAYOUTS[name]
    path = constant_model(tmp_path / "model.onnx", outputs, metadata=metadata)
    assert found(loaded(path, **given).predict([PICTURE])) == BOAT
    assert found(pickle.loads(pickle.dumps(loaded(path, **given))).predict([PICTURE])) == BOAT
    table = starting_table(path, **given)
    assert table.family == name.split(",")[0]
    assert found(loaded(path, **table.given() | given).predict([PICTURE])) == BOAT


def test_the_original_rt_detr_is_told_width_then_height(tmp_path, inferences):
    outputs = {"labels": [[1]], "boxes": [[[40.0, 16, 80, 48]]], "scores": [[0.9]]}
    path = constant_model(tmp_path / "m.onnx", outputs, more_inputs={"orig_target_sizes": ("int64", (1, 2))})
    assert found(loaded(path, **NAMED).predict([PICTURE])) == BOAT
    assert inferences[-1]["orig_target_sizes"].tolist() == [[128, 64]]
    assert found(loaded(path, resize="letterbox", **NAMED).predict([PICTURE])) == [("boat", 0.9, 40, 0, 40, 64)]
