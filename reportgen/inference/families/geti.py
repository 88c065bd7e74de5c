"""Geti and OpenVINO Training Extensions, whose metadata describes everything."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import msgspec

from reportgen.core.errors import InputError
from reportgen.core.model_settings import ModelSettings
from reportgen.inference.decoding.boxes import decode_separate
from reportgen.inference.feed import BYTE_RANGE, Frame
from reportgen.inference.recipe import BOX_SETTINGS, FEED_SETTINGS, Decoder, Recipe
from reportgen.inference.result import Array, ImageResult
from reportgen.inference.runtime.graph import Graph

PREFIX = "model_info "
PLACEHOLDER = "otx_empty_lbl"
RESIZES = {"standard": "stretch", "fit_to_window": "top-left", "fit_to_window_letterbox": "letterbox", "crop": "crop"}


def recognise(graph: Graph, given: ModelSettings) -> Recipe | None:
    facts = {key.removeprefix(PREFIX): value for key, value in graph.metadata.items() if key.startswith(PREFIX)}
    kind = facts.get("model_type", "").lower()
    if kind == "classification":
        recipe = _classifier(graph, given, facts)
    elif kind == "segmentation":
        from reportgen.inference.families import segmenter

        recipe = segmenter.recognise(graph, given)
    else:
        recipe = _detector(graph) if kind in ("ssd", "maskrcnn") else None
    if recipe is None:
        return None
    names = _names(facts)
    if kind == "segmentation" and recipe.class_count == len(names) + 1:
        names = ("background", *names)
    stated = {
        "classes": names or None,
        "channels": "bgr" if facts.get("reverse_input_channels", "").lower() == "true" else "rgb",
        "mean": facts.get("mean_values", "").split() or None,
        "std": facts.get("scale_values", "").split() or None,
        "resize": RESIZES.get(facts.get("resize_type", ""), "stretch"),
        "crop_fraction": 1,
        "interpolation": "opencv",
        "pad_value": facts.get("pad_value", 0),
    }
    defaults = msgspec.convert(stated, ModelSettings, strict=False).over(BYTE_RANGE).over(recipe.defaults)
    count = recipe.class_count or len(names) or None
    return replace(recipe, title="Geti", defaults=defaults, stated=BOX_SETTINGS | FEED_SETTINGS, class_count=count)


def _names(facts: dict[str, str]) -> tuple[str, ...]:
    """`labels` gives the order, with spaces turned into underscores; `label_info` has the original spelling."""
    originals = msgspec.json.decode(facts.get("label_info") or "{}").get("label_names", ())
    spelling = {name.replace(" ", "_"): name for name in originals}
    return tuple(spelling.get(name, name) for name in facts.get("labels", "").split() if name != PLACEHOLDER)


def _classifier(graph: Graph, given: ModelSettings, facts: dict[str, str]) -> Recipe | None:
    from reportgen.inference.families import classifier

    if facts.get("hierarchical", "").lower() == "true":
        cause = "Geti's hierarchical classifiers, with a head per group of labels, cannot be run."
        raise InputError(cause, "Run it yourself and pass --predictions.", file=graph.file)
    if facts.get("multilabel", "").lower() == "true":
        given = ModelSettings(activation="sigmoid").over(given)
    return classifier.recognise(graph, given)


def _detector(graph: Graph) -> Recipe | None:
    masks = ("masks",) if graph.shape_of("masks") else ()
    decode: Decoder = decode_separate
    if masks:
        from reportgen.inference.decoding.masks import decode_with_masks

        decode = partial(decode_with_masks, within_box=True)
    if graph.shape_of("bboxes") and graph.shape_of("scores") and graph.shape_of("labels"):
        own = ModelSettings(outputs=("bboxes", "scores", "labels", *masks), box_units="fraction")
    elif graph.shape_of("boxes")[-1:] == (5,) and graph.shape_of("labels"):
        own, decode = ModelSettings(outputs=("boxes", "labels", *masks)), partial(_with_score_column, decode=decode)
    else:
        return None
    return Recipe(title="Geti", task="instance-segmentation" if masks else "detection", decode=decode, defaults=own)


def _with_score_column(
    arrays: Sequence[Array], frame: Frame, settings: ModelSettings, *, decode: Decoder
) -> ImageResult:
    return decode([arrays[0][:, :4], arrays[0][:, 4], *arrays[1:]], frame, settings)
