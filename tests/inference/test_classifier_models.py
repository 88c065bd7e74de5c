"""Classifiers: their scores, their embedding and the files beside them."""

import json

import numpy as np
import pytest
from onnx.helper import make_node

from reportgen.core.kinds import Kind
from tests.inference.known_object import LOGIT, PICTURE, colour_classifier
from tests.inference.toys import constant_model, loaded, save


@pytest.mark.parametrize(
    ("output", "expected"),
    [([0.9, 0.1], [0.9, 0.1]), ([LOGIT, 0], [0.9, 0.1]), ([LOGIT], [0.1, 0.9]), (np.log([0.9, 0.1]), [0.9, 0.1])],
)
def test_a_classifiers_scores_become_probabilities_once(output, expected, tmp_path):
    path = constant_model(tmp_path / "m.onnx", {"y": [output]})
    assert loaded(path).predict([PICTURE]).scores[0] == pytest.approx(expected)


def test_a_final_sigmoid_means_several_labels(tmp_path):
    model = loaded(colour_classifier(tmp_path / "m.onnx", last="Sigmoid"), mean=(0,), std=(1,))
    assert model.kind is Kind.SEVERAL_CLASSES
    assert model.predict([np.zeros((9, 9, 3), np.uint8)]).scores[0] == pytest.approx([0.5] * 3)


@pytest.mark.parametrize(
    ("file", "content", "expected"),
    [
        (
            "config.json",
            {
                "label_names": list("rgb"),
                "pretrained_cfg": {"crop_pct": 0.95, "crop_mode": "squash", "mean": [0.1] * 3},
            },
            {"classes": tuple("rgb"), "resize": "stretch-crop", "crop_fraction": 0.95, "mean": (0.1,) * 3},
        ),
        ("config.json", {"id2label": {"2": "b", "0": "r", "1": "g"}}, {"classes": tuple("rgb")}),
        (
            "preprocessor_config.json",
            {"image_processor_type": "ViTImageProcessor", "size": 16},
            {"resize": "stretch", "std": (0.5,) * 3},
        ),
        (
            "preprocessor_config.json",
            {"size": {"shortest_edge": 32}, "crop_size": 16, "resample": 3, "do_normalize": False},
            {"resize": "crop-floor", "crop_fraction": 0.5, "interpolation": "bicubic", "std": (1,) * 3},
        ),
    ],
)
def test_files_beside_a_classifier_say_how_to_feed_it(file, content, expected, tmp_path):
    (tmp_path / file).write_text(json.dumps(content))
    assert expected.items() <= loaded(colour_classifier(tmp_path / "m.onnx")).settings.given().items()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_config_beside_the_model_is_read_as_windows_and_python_write_it(tmp_path, encoding):
    path = constant_model(tmp_path / "model.onnx", {"logits": [[0.0, 1.0]]})
    (tmp_path / "config.json").write_text('{"id2label": {"0": "café", "1": "tea"}, "limit": Infinity}', encoding)
    assert loaded(path).settings.classes == ("café", "tea")


def test_a_classifier_with_one_learnt_layer_embeds_what_that_layer_reads(tmp_path):
    nodes = [
        make_node("GlobalAveragePool", ["x"], ["pooled"]),
        make_node("Flatten", ["pooled"], ["flat"]),
        make_node("Gemm", ["flat", "w"], ["y"]),
    ]
    tensors = {"x": ("float32", (1, 3, 64, 64))}, {"y": ("float32", (1, 3))}
    path = save(tmp_path / "model.onnx", nodes, *tensors, constants={"w": np.eye(3, dtype=np.float32)})
    assert loaded(path).predict([PICTURE]).embeddings.shape == (1, 3)
