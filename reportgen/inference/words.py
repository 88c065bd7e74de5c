"""Model settings as sentences and as TOML."""

import json
from collections.abc import Sequence

from reportgen.core.dataset import OBJECT_TASKS
from reportgen.core.model_settings import ModelSettings
from reportgen.inference.feed import RESIZES


def toml_lines(settings: ModelSettings) -> list[str]:
    """
    >>> toml_lines(ModelSettings(channels="bgr", size=(640, 480)))
    ['size = [640, 480]', 'channels = "bgr"']
    """
    return [f"{name} = {json.dumps(value, ensure_ascii=False)}" for name, value in settings.given().items()]


def pixel_values(settings: ModelSettings) -> str:
    """
    >>> pixel_values(ModelSettings(divide_by=255, mean=(0.5,), std=(0.5,)))
    '0–1, minus 0.5, divided by 0.5'
    """
    words = f"0–{255 / (settings.divide_by or 1):.4g}"
    if any(settings.mean or ()):
        words += f", minus {_numbers(settings.mean or ())}"
    if set(settings.std or (1,)) != {1}:
        words += f", divided by {_numbers(settings.std or ())}"
    return words


def resizing(settings: ModelSettings) -> str:
    words = RESIZES[settings.resize or "none"][1]
    if "crop" in words and (settings.crop_fraction or 1) != 1:
        words += f" of {settings.crop_fraction:.1%}"
    if "letterbox" in words:
        words += f", padded with {settings.pad_value or 0}"
    return words if settings.interpolation in (None, "opencv") else f"{words}, {settings.interpolation}"


def setup_in_words(settings: ModelSettings, task: str) -> dict[str, str]:
    size = settings.size if settings.resize not in ("none", "round") else None
    setup = {
        "Input size": f"{size[0]} × {size[1]}" if size else "the image's own",
        "Resizing": resizing(settings),
        "Channel order": (settings.channels or "rgb").upper(),
        "Pixel values": pixel_values(settings),
    }
    if task in OBJECT_TASKS:
        suppresses = settings.nms_iou is not None and settings.nms_iou < 1
        setup["Boxes"] = f"{settings.box_format}, {settings.box_units}"
        setup["Score floor"] = f"{settings.score_floor:g}"
        setup["NMS"] = f"IoU {settings.nms_iou:g}, per class" if suppresses else "none added"
        setup["Most detections per image"] = f"{settings.max_detections:,}"
    optional = {"Bands": settings.bands, "Pixel range": settings.pixel_range, "No-data value": settings.nodata}
    optional |= {"Activation": settings.activation, "Class offset": settings.class_offset or None}  # type: ignore[dict-item]
    return setup | {name: json.dumps(value).strip('"[]') for name, value in optional.items() if value is not None}


def _numbers(values: Sequence[float]) -> str:
    return f"{values[0]:g}" if len(set(values)) == 1 else f"({', '.join(f'{value:g}' for value in values)})"
