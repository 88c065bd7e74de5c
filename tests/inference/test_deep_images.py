"""Deep and float images share one black and white, which stray pixels do not move."""

import io
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import tifffile
from PIL import Image

from reportgen.imaging.images import UnreadableImage, load_image
from tests.inference.known_object import DENSE
from tests.inference.toys import ULTRALYTICS, coco_dataset, constant_model, noise, run

RAMP = np.linspace(0, 1, 64 * 64).reshape(64, 64, 1).repeat(3, axis=2)


def with_strays(values, where, stray):
    values = values.copy()
    values[where] = stray
    return values


def fed_to_a_model(folder, pictures, inferences):
    """Each picture's grey at its middle, from 0 to 1, and what the run assumed."""
    dataset = coco_dataset(folder / "data", [(noise(), [])] * len(pictures))
    paths = [path.replace(".png", ".tif") for path in dataset.samples["path"]]
    for path, values in zip(paths, pictures, strict=True):
        tifffile.imwrite(path, values, photometric="rgb")
    dataset = replace(dataset, samples=dataset.samples.with_columns(path=pl.Series(paths)))
    model = constant_model(folder / "m.onnx", {"out": DENSE}, metadata=ULTRALYTICS)
    predictions = run(model, dataset, options={"no_cache": True})[1]
    middles = sorted(float(feeds["images"][0, 0, 32, 0]) for feeds in inferences)
    return middles, [(each.value, each.basis) for each in predictions.assumptions if each.id == "pixel_range"]


@pytest.mark.parametrize(
    ("dtype", "black", "white", "where", "stray"),
    [
        ("uint16", 0, 4095, np.s_[5, 5], 50_000),
        ("uint16", 0, 4095, np.s_[:10], 65_535),
        ("uint16", 0, 1023, np.s_[5, 5], 4000),
        ("uint16", 0, 65_535, np.s_[5, 5], 0),
        ("float32", 0, 1, np.s_[5, 5], 900),
        ("float32", 0, 1, np.s_[:10], 1.05),
        ("float32", 0, 255, np.s_[:10], -9999),
        ("float32", -1, 1, np.s_[:2], np.nan),
    ],
)
def test_stray_pixels_and_dark_frames_change_no_scale(dtype, black, white, where, stray, tmp_path, inferences):
    plain = (black + RAMP * (white - black)).astype(dtype)
    dark = (black + RAMP * (white - black) / 10).astype(dtype)
    middles, assumed = fed_to_a_model(tmp_path, [plain, with_strays(plain, where, stray), dark], inferences)
    assert middles == pytest.approx([0.05, 0.5, 0.5], abs=0.005)
    assert assumed == [((black, white), "measured")]


def test_an_ordinary_picture_among_deep_ones_stays_as_it_is(tmp_path, inferences):
    pictures = [(RAMP * 4095).astype(np.uint16), (RAMP * 255).astype(np.uint8)]
    assert fed_to_a_model(tmp_path, pictures, inferences)[0] == pytest.approx([0.5, 0.5], abs=0.005)


def test_small_bright_objects_on_a_dark_ground_are_not_clipped():
    file, sky = io.BytesIO(), np.full((300, 300), 100, np.uint16)
    tifffile.imwrite(file, with_strays(sky, np.s_[9:13, 9:13], 3000))
    assert load_image(file.getvalue()).max() == round(3000 / 4095 * 255)


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"subsampling": 0}, {"keep_rgb": True}])
def test_a_jpeg_has_the_pixels_that_pillow_gives(options):
    file = io.BytesIO()
    Image.fromarray(noise()).save(file, "JPEG", **options)
    assert np.array_equal(load_image(file.getvalue()), np.asarray(Image.open(file)))


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"restart_marker_rows": 1}])
def test_a_jpeg_without_its_end_marker_is_whole_and_one_cut_shorter_is_not(options):
    file = io.BytesIO()
    Image.fromarray(noise()).save(file, "JPEG", **options)
    content = file.getvalue()
    for missing in (1, 2):
        assert np.array_equal(load_image(content[:-missing]), load_image(content))
    for missing in (20, 200, len(content) // 2):
        with pytest.raises(UnreadableImage):
            load_image(content[:-missing])
