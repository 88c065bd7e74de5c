"""Each family's layout, on graphs that return one known object.

The picture is 128 × 64 and the input 64 × 64. The object is a boat at x 40, y 16, 40 wide and 32 high.
"""

import io
import json
import pickle
import tomllib

import msgspec
import numpy as np
import onnx
import pytest
from onnx.helper import make_node
from PIL import Image
from pycocotools import mask as coco_mask

from reportgen.core.errors import InputError
from reportgen.core.model_settings import ModelSettings
from reportgen.core.settings import Settings
from reportgen.inference.decoding.masks import run_lengths
from reportgen.inference.families import FAMILIES
from reportgen.inference.feed import Frame
from reportgen.inference.inspect import describe_model
from reportgen.inference.model import load_model
from tests.inference.toys import ULTRALYTICS, coco_dataset, constant_model, found, loaded, noise, padded, run, save

PICTURE = noise(128, 64)
BOAT = [("boat", 0.9, 40, 16, 40, 32)]
CENTRED, CORNERS, STRETCHED = [30, 32, 20, 16], [20, 24, 40, 40], [20, 16, 40, 48]  # on the input
FRACTIONS = [30 / 64, 0.5, 20 / 64, 0.5]
LOGIT = np.log(9)
NAMED = {"classes": ("car", "boat")}
GETI = {"model_info model_type": "ssd", "model_info labels": "car boat", "model_info resize_type": "standard"}
UNSUPPRESSED = {"model_info nms_execute": True, "model_info iou_threshold": 0.5}
GETI_YOLO = GETI | {"model_info model_type": "YOLO11", "model_info resize_type": "fit_to_window_letterbox"}
RF_DETR = {"rfdetr_inference": json.dumps({"class_id_to_name": {"0": "car", "1": "boat"}})}
YOLOX_RAW = np.zeros((1, 84, 7))
YOLOX_RAW[0, 2 * 8 + 3] = [0.75, 0, np.log(20 / 8), np.log(2), 1, 0.1, 0.9]
YOLOX_DECODED = padded([[30, 16, 20, 16, 1, 0.1, 0.9], [60, 60, 1, 1, 0, 0, 0]], 84)
DENSE = padded([[*CENTRED, 0, 0.9], [30.5, 32, 20, 16, 0, 0.8]], 84).swapaxes(1, 2)
ROWS = padded([[*CORNERS, 0.9, 1]], 300)
LAYOUTS = {
    "ultralytics": ({"out": DENSE}, ULTRALYTICS, {}),
    "ultralytics, no metadata": ({"out": DENSE}, {}, NAMED),
    "ultralytics, nms": ({"out": ROWS}, ULTRALYTICS | {"args": {"nms": True}}, {}),
    "ultralytics, end to end": ({"out": ROWS}, ULTRALYTICS | {"end2end": True}, {}),
    "ultralytics, rt-detr": ({"out": padded([[*FRACTIONS, 0, 0.9]], 300)}, ULTRALYTICS | {"head": "RTDETRDecoder"}, {}),
    "yolov5": ({"out": padded([[*CENTRED, 0.9, 0, 1]], 252)}, {"stride": 32, "names": ["car", "boat"]}, {}),
    "yolov5, one class": ({"out": padded([[*CENTRED, 0.9, 1]], 252)}, {}, {"classes": ("boat",)}),
    "yolox": ({"out": YOLOX_RAW}, {}, NAMED),
    "yolox, decoded": ({"out": YOLOX_DECODED}, {}, NAMED),
    "detr": ({"logits": [[[-20, LOGIT, 0]]], "pred_boxes": [[FRACTIONS]]}, {}, NAMED),
    "detr, rf": ({"dets": [[FRACTIONS]], "labels": [[[-20, LOGIT, -20]]]}, RF_DETR, {}),
    "torchvision": ({"a": [np.multiply(STRETCHED, 1.0)], "b": [2], "c": [0.9]}, {}, NAMED),
    "torchvision, ssd": ({"a": [np.multiply(STRETCHED, 1.0)], "b": [0.9], "c": [2]}, {}, NAMED),
    "geti": ({"boxes": [[[*STRETCHED, 0.9]]], "labels": [[1]], "feature_vector": [[1.0, 2.0]]}, GETI, {}),
    "geti, explaining": ({"bboxes": [[[*STRETCHED, 0.9]]], "labels": [[1]], "saliency_map": [[1.0]]}, GETI, {}),
    "geti, no nms": (
        {"boxes": [[[21, 16, 41, 48, 0.8], [*STRETCHED, 0.9]]], "labels": [[1, 1]]},
        GETI | UNSUPPRESSED,
        {},
    ),
    "geti, yolo": ({"out": DENSE}, ULTRALYTICS | {"names": {0: "0", 1: "1"}} | GETI_YOLO | UNSUPPRESSED, {}),
    "geti, no batch axis": ({"boxes": [[*STRETCHED, 0.9]], "labels": [1]}, GETI, {}),
    "geti, detr": ({"bboxes": [[np.divide(STRETCHED, 64)]], "labels": [[1]], "scores": [[0.9]]}, GETI, {}),
    "detector, separate": (
        {"n": [[1]], "boxes": padded([CORNERS], 2), "classes": [[1.0, 0]], "scores": [[0.9, 0]]},
        {},
        NAMED,
    ),
    "detector, rows": ({"out": ROWS}, {}, NAMED | {"family": "detector"}),
    "detector, pair": ({"scores": [[[0, 0.9]]], "boxes": padded([CORNERS], 1)}, {}, NAMED | {"family": "detector"}),
    "detector, dense": (
        {"out": padded([[24, 20, 40, 40, 0.9, 0, 1]], 50)},
        {},
        NAMED | {"family": "detector", "objectness": True, "box_format": "yxyx"},
    ),
}


def starting_table(path, **given):
    text = describe_model(path, Settings(inference=ModelSettings(**given)))
    return msgspec.convert(tomllib.loads(text[text.index("[inference]\n") :])["inference"], ModelSettings)


def test_every_detecting_family_has_a_layout_here():
    assert {name.split(",")[0] for name in LAYOUTS} == set(FAMILIES) - {"classifier", "segmenter"}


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


@pytest.mark.parametrize(("width", "height"), [(1600, 200), (200, 1600), (333, 97), (31, 50)])
@pytest.mark.parametrize("resize", ["letterbox", "top-left", "stretch", "crop", "fit", "round", "none"])
def test_a_place_on_the_input_maps_back_to_where_it_came_from(width, height, resize):
    from reportgen.inference.feed import prepare
    from reportgen.inference.runtime.graph import ImageInput

    picture = np.zeros((height, width, 3), np.uint8)
    left, top = width // 2 - 9, height // 2 - 4
    picture[top : top + 12, left : left + 20] = 255
    settings = ModelSettings(size=(640, 480), resize=resize, interpolation="bilinear")
    tensor, frame = prepare(picture, settings, ImageInput("x", "float32", True, 1, 3, False, None))
    centre = [np.average(np.arange(len(sums)) + 0.5, weights=sums) for sums in (tensor[0].sum(0), tensor[0].sum(1))]
    assert frame.restore(np.array([centre]))[0] == pytest.approx([left + 10, top + 6], abs=0.3)


@pytest.mark.parametrize(
    ("shape", "dtype", "given", "pixel"),
    [
        ((1, 3, 64, 64), "float32", {}, [1, 0.4, 0]),
        ((1, 64, 64, 3), "float32", {"channels": "bgr"}, [0, 0.4, 1]),
        ((1, 64, 64, 3), "uint8", {}, [255, 102, 0]),
        ((1, 3, 64, 64), "float16", {"mean": (0.5,), "std": (0.5, 0.1, 0.25)}, [1, -1, -2]),
        ((1, 1, 64, 64), "float32", {}, [0.534]),
        (("n", 3, "h", "w"), "float32", {"size": (96, 32)}, [1, 0.4, 0]),
        ((3, 64, 64), "float32", {}, [1, 0.4, 0]),
    ],
)
def test_the_input_has_the_declared_layout_and_type(shape, dtype, given, pixel, tmp_path, inferences):
    path = constant_model(tmp_path / "m.onnx", {"out": DENSE}, shape=shape, dtype=dtype, metadata=ULTRALYTICS)
    loaded(path, resize="stretch", **given).predict([np.full((8, 8, 3), [255, 102, 0], np.uint8)])
    fed = inferences[-1]["images"]
    assert fed.dtype == dtype
    assert fed.shape == ((1, 3, 32, 96) if "size" in given else shape)
    assert (fed[0, 0, 0] if shape[-1] == 3 else fed[..., 0, 0].ravel()) == pytest.approx(pixel, abs=0.003)


def colour_classifier(path, *, batch=1, dtype="float32", last="Identity"):
    """Scores red, green and blue by their mean."""
    nodes = [
        make_node("GlobalAveragePool", ["x"], ["pooled"]),
        make_node("Flatten", ["pooled"], ["flat"]),
        make_node("MatMul", ["flat", "weights"], ["raw"]),
        make_node(last, ["raw"], ["y"]),
    ]
    return save(
        path, nodes, {"x": (dtype, (batch, 3, 16, 16))}, {"y": (dtype, (batch, 3))}, {"weights": np.eye(3, dtype=dtype)}
    )


@pytest.mark.parametrize(("batch", "dtype", "runs"), [(8, "float16", 2), ("n", "float32", 3)])
def test_nine_pictures_give_nine_results_whatever_the_batch(batch, dtype, runs, tmp_path, inferences):
    model = loaded(colour_classifier(tmp_path / "m.onnx", batch=batch, dtype=dtype), batch_size=4)
    pictures = [np.full((20, 30, 3), np.eye(3)[index % 3] * 255, np.uint8) for index in range(9)]
    assert model.predict(pictures).scores.argmax(axis=1).tolist() == [0, 1, 2] * 3
    assert len(inferences) == runs
    assert model.info.precision == f"FP{dtype[-2:]}"


@pytest.mark.parametrize(
    ("output", "expected"),
    [([0.9, 0.1], [0.9, 0.1]), ([LOGIT, 0], [0.9, 0.1]), ([LOGIT], [0.1, 0.9]), (np.log([0.9, 0.1]), [0.9, 0.1])],
)
def test_a_classifiers_scores_become_probabilities_once(output, expected, tmp_path):
    path = constant_model(tmp_path / "m.onnx", {"y": [output]})
    assert loaded(path).predict([PICTURE]).scores[0] == pytest.approx(expected)


def test_a_final_sigmoid_means_several_labels(tmp_path):
    model = loaded(colour_classifier(tmp_path / "m.onnx", last="Sigmoid"), mean=(0,), std=(1,))
    assert model.task == "multilabel"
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


def test_weights_in_a_side_file_are_loaded_and_hashed(tmp_path, detector):
    path = tmp_path / "m.onnx"
    onnx.save(onnx.load(detector), path, save_as_external_data=True, location="m.data")
    model, whole = loaded(path), loaded(detector)
    assert np.array_equal(model.predict([PICTURE]).embeddings, whole.predict([PICTURE]).embeddings)
    assert model.info.parameters == whole.info.parameters
    (tmp_path / "m.data").write_bytes((tmp_path / "m.data").read_bytes()[::-1])
    assert loaded(path).fingerprint != model.fingerprint
    (tmp_path / "m.data").unlink()
    with pytest.raises(InputError, match="beside"):
        loaded(path)


def mask_of(predictions):
    return coco_mask.decode(json.loads(predictions.rows["segmentation"][0]))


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


@pytest.mark.parametrize(
    ("classes", "count", "expected"),
    [
        (("boat", "car"), 2, "car"),
        (("Person", "Car", "DontCare"), 80, "bicycle"),
        (("person", "car"), 91, "person"),
        (("n01443537", "n01514859"), 1000, "n01443537"),
    ],
)
def test_a_model_without_names_takes_those_that_fit(classes, count, expected, tmp_path):
    path = constant_model(tmp_path / "m.onnx", {"out": padded([[*CENTRED, 1, *np.eye(count)[1]]], 252)})
    _, predictions = run(path, coco_dataset(tmp_path / "data", [(PICTURE, [])], classes))
    assert found(predictions)[0][0] == expected
    assert "Class names were taken from" in predictions.notes[0]


@pytest.mark.parametrize(
    ("given", "message"), [({}, "does not name its 2 classes"), ({"classes": tuple("abc")}, "has 3 names")]
)
def test_names_that_do_not_fit_are_refused(given, message, tmp_path):
    dataset = coco_dataset(tmp_path / "data", [(PICTURE, [])], tuple("xyz"))
    with pytest.raises(InputError, match=message):
        loaded(constant_model(tmp_path / "m.onnx", {"out": DENSE}), dataset, **given)


def test_an_unknown_model_is_refused_and_inspect_says_how_to_describe_it(tmp_path):
    path = constant_model(tmp_path / "m.onnx", {"out": padded([[*CENTRED, 0, 0.9, 0]], 50)})
    with pytest.raises(InputError, match=r"(?s)not of a known family.*50 × 7.*reportgen inspect"):
        loaded(path)
    assert (
        found(loaded(path, classes=("car", "boat", "van"), **starting_table(path).given()).predict([PICTURE])) == BOAT
    )


def test_a_model_of_another_task_is_refused(tmp_path, aerial):
    with pytest.raises(InputError, match="look like classification, and the labels are for detection"):
        loaded(colour_classifier(tmp_path / "m.onnx"), aerial)


@pytest.mark.parametrize("seed", range(40))
def test_a_damaged_model_runs_or_is_refused(seed, tmp_path):
    path = constant_model(tmp_path / "m.onnx", {"out": DENSE[..., :8]}, metadata=ULTRALYTICS)
    content, random = bytearray(path.read_bytes()), np.random.default_rng(seed)
    content[random.integers(len(content))] ^= 1 << random.integers(7)
    path.write_bytes(content if seed % 4 else content[: seed * 5])
    try:
        predictions = loaded(path).predict([PICTURE])
    except InputError as error:
        assert "m.onnx" in str(error)
    else:
        assert predictions.ran.tolist() == [True]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"provider": "cuda"}, '"cuda" is not available'),
        ({"layer": "nowhere"}, 'no tensor "nowhere"'),
        ({"model": "absent.onnx"}, "cannot be read"),
        ({"inference": ModelSettings(size=(32, 32))}, "input is fixed"),
        ({"inference": ModelSettings(family="yolo-x")}, 'closest: "yolox"'),
        ({"inference": ModelSettings(family="detr")}, "does not fit"),
        ({"inference": ModelSettings(outputs=("boxes",))}, 'no output "boxes"'),
    ],
)
def test_options_that_cannot_be_met_are_refused(options, message, detector):
    with pytest.raises(InputError, match=message):
        load_model(Settings(**{"model": detector} | options)).predict([PICTURE])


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
