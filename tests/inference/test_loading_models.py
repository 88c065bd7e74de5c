"""A model is loaded with its weights and class names, or refused with the cause."""

import numpy as np
import onnx
import pytest

from reportgen.core.errors import InputError
from reportgen.core.model_settings import ModelSettings
from reportgen.core.settings import Settings
from reportgen.inference.model import load_model
from reportgen.inference.runtime.network import open_session
from tests.inference.known_object import BOAT, CENTRED, DENSE, PICTURE, colour_classifier, starting_table
from tests.inference.toys import ULTRALYTICS, coco_dataset, constant_model, found, loaded, padded, run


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


@pytest.mark.parametrize(("provider", "preloads"), [("CUDA", True), ("Tensorrt", True), ("CPU", False)])
def test_nvidias_libraries_are_loaded_before_a_session_that_needs_them(provider, preloads, monkeypatch):
    import onnxruntime

    calls = []
    monkeypatch.setattr(onnxruntime, "preload_dlls", lambda: calls.append("preload"))
    monkeypatch.setattr(onnxruntime, "InferenceSession", lambda *_, **__: calls.append("session"))
    open_session(b"", f"{provider}ExecutionProvider")
    assert calls == ["preload"] * preloads + ["session"]
