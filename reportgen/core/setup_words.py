"""A model's set-up in words: a row for each aspect, which may join several settings."""

from collections.abc import Mapping, Sequence

from reportgen.core.model_settings import Resize
from reportgen.core.model_setup import ClassSource, Device, ModelSetup

ASPECT_LABELS: Mapping[str, str] = {
    "tiles": "Tiles",
    "categories": "Codes of categories",
    "features": "Features",
    "size": "Input size",
    "resize": "Resizing",
    "channels": "Channel order",
    "pixel_values": "Pixel values",
    "inputs": "Further inputs",
    "outputs": "Outputs decoded",
    "columns": "Columns",
    "objectness": "Objectness",
    "boxes": "Boxes",
    "score_floor": "Score floor",
    "nms_iou": "NMS",
    "max_detections": "Most detections per image",
    "bands": "Bands",
    "pixel_range": "Pixel range",
    "nodata": "No-data value",
    "activation": "Activation",
    "class_offset": "Class offset",
    "reduce_labels": "Mask values",
    "class_source": "Class names",
    "layer": "Embedding layer",
}
RESIZE_WORDS: Mapping[Resize, str] = {
    "letterbox": "letterbox, centred",
    "top-left": "letterbox, at the top left",
    "stretch": "stretched",
    "crop": "central crop",
    "crop-floor": "central crop",
    "stretch-crop": "stretched, then a central crop",
    "fit": "short side to the first size, long side within the second",
    "fit-16": "short side to the first size, long side within the second, in multiples of 16",
    "within": "the largest that fits within the size",
    "round": "to the nearest multiple of 32",
    "none": "as it is",
}
CLASS_SOURCE_WORDS: Mapping[ClassSource, str] = {
    "model": "the model",
    "configuration": "the configuration",
    "label-file": "the list that came with the model",
    "measured": "the order that fits the labels",
    "positions": "the outputs' positions",
    "imagenet": "ImageNet's WordNet ids",
    "coco-80": "COCO's 80 classes",
    "coco-91": "COCO's 91 category ids",
    "dataset-numbers": "the dataset's class numbers",
    "dataset-ids": "the dataset's class ids",
    "id-order-from-0": "the dataset's classes in id order, counted from 0",
    "id-order-from-1": "the dataset's classes in id order, counted from 1",
    "alphabetical-from-0": "the dataset's classes in alphabetical order, counted from 0",
    "alphabetical-from-1": "the dataset's classes in alphabetical order, counted from 1",
}


def setup_in_words(setup: ModelSetup) -> dict[str, str]:
    """By label.

    >>> setup_in_words(ModelSetup(features=("age", "height")))
    {'Features': 'age, height'}
    """
    return {ASPECT_LABELS[aspect]: words for aspect, words in aspects_in_words(setup).items()}


def aspects_in_words(setup: ModelSetup) -> dict[str, str]:
    """By id, for the aspects that the model has."""
    words = {}
    if setup.tile:
        words["tiles"] = f"{setup.tile:,} px, overlapping by {setup.tile_overlap:.0%} or more; latency is for one tile"
    if setup.features:
        words["features"] = ", ".join(setup.features)
    if setup.categories:
        words["categories"] = ", ".join(f"{name} (checksum {digest})" for name, digest in setup.categories.items())
    if setup.resize:
        words["size"] = f"{setup.size[0]} × {setup.size[1]}" if setup.size else "the image's own"
        words["resize"] = resizing(setup)
        words["channels"] = str(setup.channels).upper()
        words["pixel_values"] = pixel_values(setup)
    if setup.box_format:
        words["boxes"] = f"{setup.box_format}, {setup.box_units}"
        words["score_floor"] = f"{setup.score_floor:g}"
        words["nms_iou"] = "none added" if setup.nms_iou == 1 else f"IoU {setup.nms_iou:g}, per class"
        words["max_detections"] = f"{setup.max_detections:,}"
    if setup.inputs:
        words["inputs"] = ", ".join(f"{name}: {meaning}" for name, meaning in setup.inputs.items())
    if setup.objectness:
        words["objectness"] = "multiplies the class scores"
    if setup.reduce_labels:
        words["reduce_labels"] = "0 is void, and 1 is the first class"
    for name in ("outputs", "columns", "bands", "pixel_range", "nodata", "activation", "class_offset"):
        if (value := getattr(setup, name)) is not None:
            words[name] = ", ".join(map(str, value)) if isinstance(value, tuple) else str(value)
    if setup.class_source:
        words["class_source"] = CLASS_SOURCE_WORDS[setup.class_source]
        words["layer"] = setup.layer or "none"
    return words


def pixel_values(setup: ModelSetup) -> str:
    """
    >>> pixel_values(ModelSetup(divide_by=255, mean=(0.5,), std=(0.5,)))
    '0–1, minus 0.5, divided by 0.5'
    """
    words = f"0–{255 / (setup.divide_by or 1):.4g}"
    if setup.mean and setup.mean != (0,):
        words += f", minus {_per_channel(setup.mean)}"
    if setup.std and setup.std != (1,):
        words += f", divided by {_per_channel(setup.std)}"
    return words


def resizing(setup: ModelSetup) -> str:
    words = RESIZE_WORDS[setup.resize or "none"]
    if setup.crop_fraction not in (None, 1):
        words += f" of {setup.crop_fraction:.1%}"
    if setup.pad_value is not None:
        words += f", padded with {'the mean' if setup.pad_value == 'mean' else setup.pad_value}"
    if setup.pad_to:
        words += f" to {setup.pad_to[0]} × {setup.pad_to[1]}"
    if setup.pad_multiple:
        words += f" to multiples of {setup.pad_multiple}"
    return words if setup.interpolation == "opencv" else f"{words}, {setup.interpolation}"


def device_in_words(device: Device) -> str:
    if device.provider == "CPU":
        return f"{device.processor}, one thread"
    return f"{device.provider} provider, beside {device.processor}"


def _per_channel(values: Sequence[float]) -> str:
    numbers = ", ".join(f"{value:g}" for value in values)
    return numbers if len(values) == 1 else f"({numbers})"
