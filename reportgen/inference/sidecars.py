"""Pre-processing and class names in the files that timm and Hugging Face keep beside a model."""

import re
from collections.abc import Mapping
from typing import Any

from msgspec import convert
from msgspec.structs import replace

from reportgen.core.model_settings import ModelSettings
from reportgen.inference.classes import UNUSED
from reportgen.inference.feed import CENTRED, IMAGENET
from reportgen.inference.runtime.graph import Graph

_FILTERS = {0: "nearest", 1: "lanczos", 2: "bilinear", 3: "bicubic"}  # Pillow's numbers
# What a Hugging Face processor assumes where its file is silent, by the start of its class name.
_CENTRES_PIXELS = ("vit", "beit", "deit", "convnext", "siglip", "mobilenet", "dpt")
_SIZE_IS_THE_SHORT_SIDE = ("convnext", "clip", "bit", "mobile", "detr", "deformabledetr", "conditionaldetr", "yolos")
_BICUBIC = ("beit", "deit", "convnext", "clip", "bit", "siglip", "dpt")


def stated_settings(graph: Graph, class_count: int | None) -> ModelSettings:
    config = graph.beside("config.json")
    processor = graph.beside("preprocessor_config.json")
    feed = _timm(config["pretrained_cfg"]) if "pretrained_cfg" in config else _hugging_face(processor)
    names = names_in_order(config.get("id2label") or config.get("label_names"))
    return replace(feed, classes=names if names and class_count in (None, len(names)) else None)


def names_in_order(names: Any) -> tuple[str, ...] | None:
    """A list or an index map of names. Placeholders such as LABEL_0 name nothing.

    >>> names_in_order({"10": "c", "2": "b", "0": "a"})[:3], names_in_order({0: "LABEL_0"})
    (('a', 'N/A', 'b'), None)
    """
    if isinstance(names, Mapping):
        by_index = {int(index): name for index, name in names.items()}
        names = [by_index.get(index, UNUSED) for index in range(min(max(by_index, default=-1) + 1, 10**6))]
    if not names or all(re.fullmatch(r"(LABEL_|class)\d+", str(name)) for name in names):
        return None
    return tuple(map(str, names))


def _timm(config: Mapping[str, Any]) -> ModelSettings:
    _, height, width = config.get("input_size", (3, 224, 224))
    settings = {
        "size": (width, height),
        "resize": "stretch-crop" if config.get("crop_mode") == "squash" else "crop",
        "crop_fraction": config.get("crop_pct") or 0.875,
        "interpolation": config.get("interpolation", "bicubic"),
        "channels": "rgb",
        "mean": config.get("mean"),
        "std": config.get("std"),
    }
    return convert(settings, ModelSettings).over(IMAGENET)


def _hugging_face(config: Mapping[str, Any]) -> ModelSettings:
    if not config:
        return ModelSettings()
    kind = (config.get("image_processor_type") or config.get("feature_extractor_type") or "").lower()
    usual = CENTRED if kind.startswith(_CENTRES_PIXELS) else IMAGENET
    normalises = config.get("do_normalize", not kind.startswith(("rtdetr", "mobilevit")))
    settings = {
        "channels": "bgr" if config.get("do_flip_channel_order", kind.startswith("mobilevit")) else "rgb",
        "divide_by": round(1 / config.get("rescale_factor", 1 / 255), 6) if config.get("do_rescale", True) else 1,
        "mean": _listed(config.get("image_mean") or usual.mean) if normalises else (0, 0, 0),
        "std": _listed(config.get("image_std") or usual.std) if normalises else (1, 1, 1),
        "interpolation": _FILTERS.get(config.get("resample", 3 if kind.startswith(_BICUBIC) else 2), "bilinear"),
    }
    return convert(settings | _geometry(config, kind), ModelSettings)


def _geometry(config: Mapping[str, Any], kind: str) -> dict[str, Any]:
    size, crop = config.get("size"), config.get("crop_size")
    if not config.get("do_resize", True):
        return {"resize": "none"}
    if isinstance(size, int):
        size = {"shortest_edge": size} if kind.startswith(_SIZE_IS_THE_SHORT_SIDE) else {"width": size, "height": size}
    if not isinstance(size, Mapping):
        return {}
    short = size.get("shortest_edge")
    if not short and not size.get("width"):
        return {}
    resized = (short, short) if short else (size["width"], size["height"])
    if longest := short and (size.get("longest_edge") or config.get("max_size")):
        return {"size": (short, longest), "resize": "fit"}
    if kind.startswith("convnext") and resized[0] < 384:
        return {"size": resized, "resize": "crop-floor", "crop_fraction": config.get("crop_pct") or 0.875}
    if crop and config.get("do_center_crop", True):
        cropped = (crop, crop) if isinstance(crop, int) else (crop["width"], crop["height"])
        resize = "crop-floor" if short else "stretch-crop"
        return {"size": cropped, "resize": resize, "crop_fraction": cropped[0] / resized[0]}
    return {"size": resized, "resize": "stretch"}


def _listed(values: Any) -> Any:
    return [values] if isinstance(values, int | float) else values
