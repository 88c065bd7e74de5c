"""Pre-processing and class names as timm, Hugging Face and ONNX's own metadata state them."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from msgspec import convert
from msgspec.structs import replace

from reportgen.core.model_settings import ModelSettings
from reportgen.inference.beside import config_beside
from reportgen.inference.feed import BYTE_RANGE, CENTRED, IMAGENET, UNIT_RANGE
from reportgen.inference.label_files import names_in_order
from reportgen.inference.runtime.graph import Graph

_FILTERS = {0: "nearest", 1: "lanczos", 2: "bilinear", 3: "bicubic"}  # Pillow's numbers
# What a Hugging Face processor assumes where its file is silent, by the start of its class name.
_CENTRES_PIXELS = ("vit", "beit", "deit", "convnext", "siglip", "mobilenet", "dpt", "efficientnet")
_SIZE_IS_THE_SHORT_SIDE = (
    *("convnext", "clip", "bit", "mobile", "levit", "poolformer"),
    *("detr", "deformabledetr", "conditionaldetr", "yolos"),
)
_BICUBIC = ("beit", "deit", "convnext", "clip", "bit", "siglip", "dpt", "efficientnet", "levit", "poolformer")
_NOMINAL_RANGES = {"nominalrange_0_255": BYTE_RANGE, "normalized_0_1": UNIT_RANGE, "normalized_1_1": CENTRED}


def stated_settings(graph: Graph, class_count: int | None) -> ModelSettings:
    config = config_beside(graph, "config.json")
    processor = config_beside(graph, "preprocessor_config.json")
    feed = _timm(config["pretrained_cfg"]) if "pretrained_cfg" in config else _hugging_face(processor)
    names = names_in_order(config.get("id2label") or config.get("label_names"))
    return replace(feed, classes=names if names and class_count in (None, len(names)) else None)


def denoted_settings(graph: Graph) -> ModelSettings:
    """ONNX's standard image metadata, which Azure Custom Vision and Windows ML's converters write."""
    facts = {key.lower(): value.lower() for key, value in graph.metadata.items() if key.lower().startswith("image.")}
    order = facts.get("image.bitmappixelformat", "")[:3]
    channels = ModelSettings(channels="bgr" if order == "bgr" else "rgb" if order == "rgb" else None)
    return channels.over(_NOMINAL_RANGES.get(facts.get("image.nominalpixelrange", ""), ModelSettings()))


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
    settings = {
        "channels": "bgr" if config.get("do_flip_channel_order", kind.startswith("mobilevit")) else "rgb",
        "interpolation": _FILTERS.get(config.get("resample", 3 if kind.startswith(_BICUBIC) else 2), "bilinear"),
        "reduce_labels": config.get("do_reduce_labels") or config.get("reduce_labels"),
    }
    return convert(settings | _pixel_values(config, kind) | _padded(config, _geometry(config, kind)), ModelSettings)


def _pixel_values(config: Mapping[str, Any], kind: str) -> dict[str, Any]:
    usual = CENTRED if kind.startswith(_CENTRES_PIXELS) else IMAGENET
    own_mean, own_std = (np.ravel(config.get(f"image_{name}") or getattr(usual, name)) for name in ("mean", "std"))
    normalises = config.get("do_normalize", not kind.startswith(("rtdetr", "mobilevit")))
    mean, std = (own_mean, own_std) if normalises else (np.zeros(3), np.ones(3))
    rescales = config.get("do_rescale", True)
    if rescales and config.get("rescale_offset"):  # 1 is subtracted after rescaling.
        mean = mean + 1
    if config.get("include_top", kind.startswith("efficientnet")):  # The deviation divides a second time.
        std = std * own_std
    divisor = round(1 / config.get("rescale_factor", 1 / 255), 6) if rescales else 1
    return {"divide_by": divisor, "mean": mean.tolist(), "std": std.tolist()}


def _geometry(config: Mapping[str, Any], kind: str) -> dict[str, Any]:
    size, crop = config.get("size"), config.get("crop_size")
    if not config.get("do_resize", True):
        return {"resize": "none"}
    if isinstance(size, int):
        size = {"shortest_edge": size} if kind.startswith(_SIZE_IS_THE_SHORT_SIDE) else {"width": size, "height": size}
    if not isinstance(size, Mapping):
        return {}
    if size.get("max_width") and size.get("max_height"):
        return {"size": (size["max_width"], size["max_height"]), "resize": "within"}
    short = size.get("shortest_edge")
    if not short and not size.get("width"):
        return {}
    resized = (short, short) if short else (size["width"], size["height"])
    if longest := short and (size.get("longest_edge") or config.get("max_size")):
        return {"size": (short, longest), "resize": "fit-16" if kind.startswith("yolos") else "fit"}
    if kind.startswith("convnext") and resized[0] < 384:
        return {"size": resized, "resize": "crop-floor", "crop_fraction": config.get("crop_pct") or 0.875}
    if kind.startswith("poolformer") or (kind.startswith("levit") and short):
        # Both enlarge `size` first, keep the picture's shape, and crop.
        enlarged = int(resized[0] / config.get("crop_pct", 0.9) if kind.startswith("pool") else 256 / 224 * resized[0])
        short, resized, crop = enlarged, (enlarged, enlarged), crop or resized[0]
    if crop and config.get("do_center_crop", not kind.startswith("efficientnet")):
        cropped = (crop, crop) if isinstance(crop, int) else (crop["width"], crop["height"])
        resize = "crop-floor" if short else "stretch-crop"
        return {"size": cropped, "resize": resize, "crop_fraction": cropped[0] / resized[0]}
    return {"size": resized, "resize": "stretch"}


def _padded(config: Mapping[str, Any], geometry: dict[str, Any]) -> dict[str, Any]:
    """Zeros are added to the right and below, after normalising."""
    size = config.get("pad_size")
    if not isinstance(size, Mapping) or config.get("do_pad") is False:
        return geometry
    return geometry | {"pad_to": (size["width"], size["height"]), "pad_value": "mean"}
