"""Box formats, run lengths and mask files, against pycocotools and Pillow."""

import json

import numpy as np
import pytest
from PIL import Image
from pycocotools import mask as codec

from reportgen.imaging import run_lengths
from reportgen.imaging.boxes import denormalised, to_xywh, to_xyxy
from reportgen.imaging.masks import decode_png, encode_png, read_mask

ONE_BOX = {"xywh": [10, 20, 40, 10], "xyxy": [10, 20, 50, 30], "cxcywh": [30, 25, 40, 10], "yxyx": [20, 10, 30, 50]}


@pytest.mark.parametrize("box_format", ONE_BOX)
def test_every_format_gives_the_same_box(box_format):
    boxes = np.array([ONE_BOX[box_format]], float)
    assert to_xywh(boxes, box_format).tolist() == [ONE_BOX["xywh"]]
    assert to_xyxy(boxes, box_format).tolist() == [ONE_BOX["xyxy"]]
    fractions = boxes / ([64, 128] * 2 if box_format == "yxyx" else [128, 64] * 2)
    assert (denormalised(fractions, box_format, (128, 64)) == boxes).all()


@pytest.mark.parametrize("seed", range(40))
def test_a_crop_is_encoded_as_pycocotools_encodes_the_whole_mask(seed):
    random = np.random.default_rng(seed)
    width, height = random.integers(1, 6 if seed % 2 else 300, 2).tolist()
    left, top = int(random.integers(width)), int(random.integers(height))
    crop = random.random((height - top, width - left)) < random.choice([0, 0.05, 0.5, 1])
    whole = np.pad(crop, ((top, 0), (left, 0)))
    expected = codec.encode(np.asfortranarray(whole, np.uint8))

    listed = run_lengths.from_crop(crop, (left, top), (width, height))
    compressed = json.loads(run_lengths.to_json(listed))
    assert compressed == {"size": [height, width], "counts": expected["counts"].decode()}
    for mask in (listed, compressed):
        assert run_lengths.fills_its_size(mask)
        assert run_lengths.box_and_area(mask)[1] == whole.sum()
        pixels, (x, y) = run_lengths.to_crop(mask)
        assert pixels.sum() == whole.sum()
        assert (pixels == whole[y : y + pixels.shape[0], x : x + pixels.shape[1]]).all()


@pytest.mark.parametrize("counts", [[], [5], [7, -1], [2**70], "", "5", "6o", "6 ", "o" * 20 + "0", "é"])
def test_faulty_runs_do_not_fill_a_mask(counts):
    assert not run_lengths.fills_its_size({"size": (2, 3), "counts": counts})


@pytest.mark.parametrize("shape", [(1, 1), (7, 200), (64, 64), (333, 129)])
@pytest.mark.parametrize("classes", [3, 1000])
def test_a_mask_is_read_back_whole_and_on_the_grid_that_pillow_takes(shape, classes):
    labels = np.random.default_rng(0).integers(classes, size=shape, dtype=np.int32)
    file = encode_png(labels)
    assert (decode_png(file) == labels).all()
    expected = np.asarray(Image.fromarray(labels).resize((64, 64), Image.Resampling.NEAREST))
    assert (read_mask(file, name="mask").on_grid(64) == expected.ravel()).all()
