"""Format 1 kept a model's set-up as words. Upgraded, they must compare as the values that they were written from."""

import json
import random
from typing import get_args

import msgspec
import pytest
from msgspec.structs import replace

from reportgen.compare.setup_changes import changed_aspects
from reportgen.core import setup_words
from reportgen.core.model_settings import BoxFormat, BoxUnits, ModelSettings
from reportgen.core.model_setup import Device, ModelSetup, image_setup
from reportgen.core.predictions import ModelInfo
from reportgen.record.upgrade import upgraded_model

# From here to `format_1_words`, the wording is that of the first release, and must never follow today's.
RESIZES = {
    "letterbox": "letterbox, centred",
    "top-left": "letterbox, at the top left",
    "stretch": "stretched",
    "crop": "central crop",
    "crop-floor": "central crop",
    "stretch-crop": "stretched, then a central crop",
    "fit": "short side to the first size, long side within the second",
    "round": "to the nearest multiple of 32",
    "none": "as it is",
}
CLASS_SOURCES = {
    "model": "the model",
    "configuration": "the configuration",
    "positions": "the outputs' positions",
    "imagenet": "ImageNet's WordNet ids",
    "coco-80": "COCO's 80 classes",
    "coco-91": "COCO's 91 category ids",
    "dataset-numbers": "the dataset's class numbers",
    "dataset-ids": "the dataset's class ids",
    **{f"id-order-from-{n}": f"the dataset's classes in id order, counted from {n}" for n in (0, 1)},
    **{f"alphabetical-from-{n}": f"the dataset's classes in alphabetical order, counted from {n}" for n in (0, 1)},
}


def format_1_words(settings, finds_objects, class_source, layer, tile, tile_overlap):
    def numbers(values):
        return f"{values[0]:g}" if len(set(values)) == 1 else f"({', '.join(f'{value:g}' for value in values)})"

    pixels = f"0–{255 / settings.divide_by:.4g}"
    if any(settings.mean):
        pixels += f", minus {numbers(settings.mean)}"
    if set(settings.std) != {1}:
        pixels += f", divided by {numbers(settings.std)}"
    resizing = RESIZES[settings.resize]
    if "crop" in resizing and (settings.crop_fraction or 1) != 1:
        resizing += f" of {settings.crop_fraction:.1%}"
    if "letterbox" in resizing:
        resizing += f", padded with {settings.pad_value or 0}"
    if settings.interpolation not in (None, "opencv"):
        resizing += f", {settings.interpolation}"
    size = settings.size if settings.resize not in ("none", "round") else None
    words = {
        "Input size": f"{size[0]} × {size[1]}" if size else "the image's own",
        "Resizing": resizing,
        "Channel order": settings.channels.upper(),
        "Pixel values": pixels,
        "Class names": CLASS_SOURCES[class_source],
        "Embedding layer": layer or "none",
    }
    if tile:
        words["Tiles"] = f"{tile:,} px, overlapping by {tile_overlap:.0%} or more; latency is for one tile"
    if finds_objects:
        words["Boxes"] = f"{settings.box_format}, {settings.box_units}"
        words["Score floor"] = f"{settings.score_floor:g}"
        words["NMS"] = f"IoU {settings.nms_iou:g}, per class" if settings.nms_iou < 1 else "none added"
        words["Most detections per image"] = f"{settings.max_detections:,}"
    optional = {"Bands": settings.bands, "Pixel range": settings.pixel_range, "No-data value": settings.nodata}
    optional |= {"Activation": settings.activation, "Class offset": settings.class_offset or None}
    return words | {name: json.dumps(value).strip('"[]') for name, value in optional.items() if value is not None}


def random_run(rng):
    def one_of(*values):
        return rng.choice(values)

    def per_channel(*usual):
        value = one_of(rng.random(), rng.uniform(1, 300), 1e-5)
        return one_of(*usual, (value,), (value,) * 3, (value, rng.random(), rng.random()))

    settings = ModelSettings(
        size=one_of(None, (224, 224), (rng.randint(1, 16_384), 800)),
        resize=one_of(*RESIZES),
        crop_fraction=one_of(None, 1, 0.875, 224 / 232, 0.9999, rng.uniform(0.1, 1.2)),
        interpolation=one_of(None, "opencv", "nearest", "bilinear", "bicubic", "lanczos"),
        pad_value=one_of(None, 0, 114),
        channels=one_of("rgb", "bgr"),
        divide_by=one_of(1, 255, 127.5, 256, 65_535, 10 ** rng.uniform(-4, 8)),
        mean=per_channel((0, 0, 0), (0,), (-1, 0, 1)),
        std=per_channel((1, 1, 1), (1,)),
        box_format=one_of(*get_args(BoxFormat)),
        box_units=one_of(*get_args(BoxUnits)),
        score_floor=one_of(0, 0.001, 1e-5, rng.random()),
        nms_iou=one_of(0, 1, 0.7, rng.random()),
        max_detections=one_of(300, 19_200),
        bands=one_of(None, (4,), (3, 2, 1)),
        pixel_range=one_of(None, (0, 4095), (-1.5, 1e20), (0.0, rng.random())),
        nodata=one_of(None, 0.0, -9999.0, -3.4028234663852886e38, float("nan"), float("-inf")),
        activation=one_of(None, "none", "sigmoid", "softmax"),
        class_offset=one_of(None, 0, -1, 1),
    )
    tile, overlap = one_of((None, None), (640, 0.2), (1024, 0.0), (2048, 0.125), (96, rng.random()))
    rest = {"class_source": one_of(*CLASS_SOURCES), "layer": one_of(None, "/model.9/cv2, out")}
    return settings, one_of(True, False), rest | {"tile": tile, "tile_overlap": overlap}


def read_back(model):
    return msgspec.json.decode(msgspec.json.encode(model), type=ModelInfo)


def upgraded(**words):
    return read_back(upgraded_model({"name": "m", "hash": "", **words}))


def both_formats(settings, finds_objects, rest):
    setup = replace(image_setup(settings, finds_objects=finds_objects), **rest)
    today = read_back(ModelInfo(name="m", hash="", setup_values=setup))
    return upgraded(setup=format_1_words(settings, finds_objects, **rest)).setup_values, today.setup_values


def test_an_upgraded_setup_shows_no_change_against_the_same_setup_today():
    rng = random.Random(0)
    for _ in range(2000):
        old, new = both_formats(*random_run(rng))
        assert changed_aspects(old, new) == [], (old, new)
        assert (old.class_source, old.layer) == (new.class_source, new.layer)


def test_an_upgraded_setup_shows_the_changes_that_its_own_values_would():
    rng, seen = random.Random(1), set()
    for _ in range(300):
        (old, same_today), (_, other) = (both_formats(*random_run(rng)) for _ in range(2))
        assert changed_aspects(old, other) == changed_aspects(same_today, other)
        seen.update(changed_aspects(old, other))
    newer = {"inputs", "outputs", "columns", "objectness", "reduce_labels", "categories"}
    assert seen == set(setup_words.ASPECT_LABELS) - {"features", "class_source", "layer"} - newer


def test_a_tables_features_keep_their_order_and_their_commas():
    old = upgraded(setup={"Features": "age, height, cm"}).setup_values
    assert changed_aspects(old, ModelSetup(features=("age", "height, cm"))) == []
    assert changed_aspects(old, ModelSetup(features=("height, cm", "age"))) == ["features"]


@pytest.mark.parametrize(
    ("words", "device"),
    [("Xeon, v4, one thread", Device("CPU", "Xeon, v4")), ("CUDA provider, beside Xeon", Device("CUDA", "Xeon"))],
)
def test_hardware_is_upgraded_to_a_device(words, device):
    assert upgraded(hardware=words).device == device


def test_a_report_is_read_in_todays_words(monkeypatch):
    monkeypatch.setitem(setup_words.ASPECT_LABELS, "features", "Inputs")
    assert upgraded(setup={"Features": "age"}).setup == {"Inputs": "age"}
