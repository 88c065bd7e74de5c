"""Geti's exports are fed and decoded as their metadata says."""

import numpy as np
import pytest

from reportgen.core.errors import InputError
from tests.inference.known_object import GETI, LAYOUTS, PICTURE, STRETCHED, mask_of
from tests.inference.toys import constant_model, found, loaded


def geti_model(folder, outputs=LAYOUTS["geti"][0], **facts):
    metadata = GETI | {f"model_info {name}": value for name, value in facts.items()}
    return constant_model(folder / "m.onnx", outputs, metadata=metadata)


@pytest.mark.parametrize(("executes", "scores"), [(True, [0.9, 0.7]), (False, [0.9, 0.8, 0.7])])
def test_geti_boxes_are_suppressed_within_a_class_when_the_metadata_asks(executes, scores, tmp_path):
    outputs = {"boxes": [[[*STRETCHED, score] for score in (0.7, 0.8, 0.9)]], "labels": [[0, 1, 1]]}
    path = geti_model(tmp_path, outputs, nms_execute=executes, iou_threshold=0.5)
    assert [row[1] for row in found(loaded(path).predict([PICTURE]))] == scores


@pytest.mark.parametrize(
    "facts",
    [
        {"mean_values": "51 51 51", "scale_values": "102 102 102", "otx_version": "2.6.0"},
        {"mean_values": "0.2 0.2 0.2", "scale_values": "0.4 0.4 0.4", "intensity_mode": "scale_to_unit"},
        {"mean_values": "0.2 0.2 0.2", "scale_values": "0.4 0.4 0.4", "getitune_version": "0.4.0"},
    ],
)
def test_a_geti_mean_is_in_the_units_of_the_library_that_wrote_it(facts, tmp_path, inferences):
    loaded(geti_model(tmp_path, **facts)).predict([np.full((8, 8, 3), [255, 102, 0], np.uint8)])
    assert inferences[-1]["images"][0, :, 0, 0] == pytest.approx([2, 0.5, -0.5], abs=1e-5)


@pytest.mark.parametrize("facts", [{"intensity_mode": "window"}, {"input_dtype": "u16", "getitune_version": "0.4.0"}])
def test_a_geti_model_with_another_intensity_mapping_needs_a_pixel_range(facts, tmp_path):
    with pytest.raises(InputError, match="pixel_range"):
        loaded(geti_model(tmp_path, **facts))
    assert loaded(geti_model(tmp_path, **facts), pixel_range=(0, 4095)).settings.divide_by == 255


@pytest.mark.parametrize(
    ("kind", "placeholder", "region"),
    [
        ("MaskRCNN", "otx_empty_lbl", np.s_[16:48, 40:60]),
        ("MaskRCNN", "getitune_empty_lbl", np.s_[16:48, 40:60]),
        ("DETRInstSeg", "getitune_empty_lbl", np.s_[:, :64]),
    ],
)
def test_a_geti_mask_spans_its_box_or_the_input_and_names_skip_the_placeholder(kind, placeholder, region, tmp_path):
    outputs = {"boxes": [[[*STRETCHED, 0.9]]], "labels": [[1]], "masks": [[[[1.0, 0], [1, 0]]]]}
    names = {"labels": f"{placeholder} car big_boat", "label_info": '{"label_names": ["big boat"]}'}
    predictions = loaded(geti_model(tmp_path, outputs, model_type=kind, **names)).predict([PICTURE])
    assert found(predictions)[0][0] == "big boat"
    assert mask_of(predictions).sum() == mask_of(predictions)[region].sum() == mask_of(predictions)[region].size
