"""Geti and its training library (getitune, once OpenVINO Training Extensions), whose metadata describes everything."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import msgspec
import numpy as np

from reportgen.core.errors import InputError
from reportgen.core.kinds import Kind
from reportgen.core.model_settings import ModelSettings
from reportgen.inference.decoding.boxes import choose, decode_separate, to_corners
from reportgen.inference.feed import UNIT_RANGE, Frame
from reportgen.inference.recipe import BOX_SETTINGS, FEED_SETTINGS, Decoder, Recipe
from reportgen.inference.result import Array, ImageResult
from reportgen.inference.runtime.graph import Graph

PREFIX = "model_info "
MASK_TYPES = ("maskrcnn", "detrinstseg")  # masks over each box, and over the whole input
RESIZES = {"standard": "stretch", "fit_to_window": "top-left", "fit_to_window_letterbox": "letterbox", "crop": "crop"}


def recognise(graph: Graph, given: ModelSettings) -> Recipe | None:
    facts = {key.removeprefix(PREFIX): value for key, value in graph.metadata.items() if key.startswith(PREFIX)}
    kind = facts.get("model_type", "").lower()
    if kind == "classification":
        recipe = _classifier(graph, given, facts)
    elif kind == "segmentation":
        from reportgen.inference.families import segmenter

        recipe = segmenter.recognise(graph, given)
    elif kind == "anomalydetection":
        from reportgen.inference.families import anomalib

        threshold = float(facts["image_threshold"]) if "image_threshold" in facts else None
        recipe = anomalib.recognise(graph, ModelSettings()) or anomalib.by_shapes(graph, threshold=threshold)
    elif kind in ("yolo11", "yolo-seg"):
        from reportgen.inference.families import ultralytics

        recipe = ultralytics.recognise(graph, given)
    else:
        recipe = _detector(graph, kind) if kind in ("ssd", *MASK_TYPES) else None
    if recipe is None:
        return None
    names = _names(facts)[kind in MASK_TYPES :]  # Their list starts with a placeholder that no output stands for.
    if kind == "segmentation" and recipe.class_count == len(names) + 1:
        names = ("background", *names)
    stated = {
        "classes": names or None,
        "channels": "bgr" if _is_on(facts, "reverse_input_channels") else "rgb",
        "divide_by": _divisor(graph, given, facts),
        "mean": facts.get("mean_values", "").split() or None,
        "std": facts.get("scale_values", "").split() or None,
        "resize": RESIZES.get(facts.get("resize_type", ""), "stretch"),
        "crop_fraction": 1,
        "interpolation": "opencv",
        "pad_value": facts.get("pad_value", 0),
        "nms_iou": facts.get("iou_threshold", 0.5) if _is_on(facts, "nms_execute") else None,
    }
    defaults = msgspec.convert(stated, ModelSettings, strict=False).over(UNIT_RANGE).over(recipe.defaults)
    count = recipe.class_count or len(names) or None
    vouched = BOX_SETTINGS | FEED_SETTINGS
    tiling = _tiling(facts) if recipe.kind.has_places else None
    return replace(recipe, title="Geti", defaults=defaults, stated=vouched, class_count=count, tiling=tiling)


def _tiling(facts: dict[str, str]) -> tuple[int, float] | None:
    if not (side := int(float(facts.get("tile_size") or 0))):
        return None
    overlap = float(facts.get("tiles_overlap") or 0)
    return side, min(overlap / side if overlap >= 1 else overlap, 0.9)


def _is_on(facts: dict[str, str], name: str) -> bool:
    return facts.get(name, "").lower() == "true"


def _divisor(graph: Graph, given: ModelSettings, facts: dict[str, str]) -> float:
    """OTX states its mean and scale for pixels from 0 to 255, and getitune for pixels from 0 to 1."""
    mode = facts.get("intensity_mode", "scale_to_unit" if "getitune_version" in facts else "none")
    depth = facts.get("input_dtype", "u8")
    if depth == "u8" and mode in ("none", "scale_to_unit"):
        return 1 if mode == "none" else float(facts.get("intensity_max_value", 255))
    if given.pixel_range is None:
        cause = f'The model maps {depth} pixels by "{mode}", and pictures are fed at 8 bits.'
        fix = "Set `pixel_range` under [inference] to the values that it takes as 0 and 1, or pass --predictions."
        raise InputError(cause, fix, file=graph.file)
    return 255


def _names(facts: dict[str, str]) -> tuple[str, ...]:
    """`labels` gives the order, with spaces turned into underscores; `label_info` has the original spelling."""
    originals = msgspec.json.decode(facts.get("label_info") or "{}").get("label_names", ())
    spelling = {name.replace(" ", "_"): name for name in originals}
    return tuple(spelling.get(name, name) for name in facts.get("labels", "").split())


def _classifier(graph: Graph, given: ModelSettings, facts: dict[str, str]) -> Recipe | None:
    from reportgen.inference.families import classifier

    if _is_on(facts, "hierarchical"):
        cause = "Geti's hierarchical classifiers, with a head per group of labels, cannot be run."
        raise InputError(cause, "Run it yourself and pass --predictions.", file=graph.file)
    if _is_on(facts, "multilabel"):
        given = ModelSettings(activation="sigmoid").over(given)
    return classifier.recognise(graph, given)


def _detector(graph: Graph, kind: str) -> Recipe | None:
    boxes = "bboxes" if graph.shape_of("bboxes") else "boxes"
    masks = ("masks",) if graph.shape_of("masks") else ()
    finish: Decoder = decode_separate
    if masks:
        from reportgen.inference.decoding.masks import decode_with_masks

        finish = partial(decode_with_masks, within_box=kind != "detrinstseg")
    if graph.shape_of(boxes) and graph.shape_of("scores") and graph.shape_of("labels"):
        own = ModelSettings(outputs=(boxes, "scores", "labels", *masks), box_units="fraction")
    elif graph.shape_of(boxes)[-1:] == (5,) and graph.shape_of("labels"):
        own = ModelSettings(outputs=(boxes, "labels", *masks))
    else:
        return None
    return Recipe(
        title="Geti",
        kind=Kind.INSTANCE_MASKS if masks else Kind.BOXES,
        decode=partial(_decode, finish=finish),
        defaults=own,
        batched=len(graph.shape_of(boxes)) == 3,  # Its Mask R-CNN from torchvision has no batch axis.
    )


def _decode(arrays: Sequence[Array], frame: Frame, settings: ModelSettings, *, finish: Decoder) -> ImageResult:
    """The score may be a fifth column of the boxes, and the graph may leave suppression to its user."""
    if arrays[0].shape[1] == 5:
        arrays = [arrays[0][:, :4], arrays[0][:, 4], *arrays[1:]]
    boxes, scores, labels = arrays[:3]
    by_class = np.where(labels == np.unique(labels)[:, None], scores, 0)
    kept = choose(to_corners(boxes, frame, settings), by_class, settings).candidate
    return finish([array[kept] for array in arrays], frame, settings)
