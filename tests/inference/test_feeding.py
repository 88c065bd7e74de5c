"""How pictures become a model's input."""

import numpy as np
import pytest

from reportgen.core.model_settings import ModelSettings
from tests.inference.known_object import DENSE, colour_classifier
from tests.inference.toys import ULTRALYTICS, constant_model, loaded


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


@pytest.mark.parametrize(("batch", "dtype", "runs"), [(8, "float16", 2), ("n", "float32", 3)])
def test_nine_pictures_give_nine_results_whatever_the_batch(batch, dtype, runs, tmp_path, inferences):
    model = loaded(colour_classifier(tmp_path / "m.onnx", batch=batch, dtype=dtype), batch_size=4)
    pictures = [np.full((20, 30, 3), np.eye(3)[index % 3] * 255, np.uint8) for index in range(9)]
    assert model.predict(pictures).scores.argmax(axis=1).tolist() == [0, 1, 2] * 3
    assert len(inferences) == runs
    assert model.info.precision == f"FP{dtype[-2:]}"
