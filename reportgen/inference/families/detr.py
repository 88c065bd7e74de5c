"""DETR and its descendants: a box and class logits for each query, and no suppression."""

from collections.abc import Sequence
from dataclasses import replace

import msgspec
import numpy as np

from reportgen.core.kinds import Kind
from reportgen.core.model_settings import ModelSettings
from reportgen.inference.beside import config_beside
from reportgen.inference.decoding.activations import activated
from reportgen.inference.decoding.boxes import best_class_only, choose, decode_separate, objects, to_corners
from reportgen.inference.feed import IMAGENET, UNIT_RANGE, Frame
from reportgen.inference.label_files import UNUSED, names_in_order
from reportgen.inference.recipe import BOX_SETTINGS, Recipe
from reportgen.inference.result import Array, ImageResult
from reportgen.inference.runtime.graph import Graph
from reportgen.inference.sidecars import stated_settings

QUERIES = ModelSettings(box_format="cxcywh", box_units="fraction", activation="sigmoid", resize="stretch")
FITTED = ModelSettings(size=(800, 1333), resize="fit", interpolation="bilinear").over(IMAGENET)
SOFTMAX_TYPES = ("detr", "yolos", "table-transformer")


def recognise(graph: Graph, given: ModelSettings) -> Recipe | None:
    names = {tensor.name for tensor in graph.results}
    if any(tensor.name == "orig_target_sizes" for tensor in graph.inputs) and names >= {"boxes", "scores", "labels"}:
        own = ModelSettings(outputs=("boxes", "scores", "labels"), box_units="fraction", interpolation="bilinear")
        cap = graph.shape_of("scores")[-1]
        return Recipe(title="RT-DETR", kind=Kind.BOXES, decode=_decode_finished, defaults=own, frozen_cap=cap)
    if names >= {"dets", "labels"} and len(graph.shape_of("labels")) == 3:
        return _rf_detr(graph)
    for outputs in (("pred_boxes", "logits"), ("pred_boxes", "pred_logits")):
        if names >= set(outputs):
            return _hugging_face(graph, given, outputs)
    if given.family and [tensor.rank for tensor in graph.results] == [3, 3]:
        boxes, logits = sorted(graph.results, key=lambda tensor: tensor.shape[-1] != 4)
        return _hugging_face(graph, given, (boxes.name, logits.name))
    return None


def _hugging_face(graph: Graph, given: ModelSettings, outputs: tuple[str, str]) -> Recipe:
    _, queries, columns = graph.shape_of(outputs[1])
    kind = config_beside(graph, "config.json").get("model_type")
    # With no config, deformable attention or 300 queries mark the descendants, which all use a sigmoid.
    is_original = kind in SOFTMAX_TYPES if kind else not graph.has("GridSample") and (queries or 0) < 300
    has_no_object = given.activation == "softmax" if given.activation else is_original
    is_real_time = kind.startswith(("rt_detr", "d_fine")) if kind else not is_original and columns != 91
    count = (columns or 0) - has_no_object
    usual = ModelSettings(size=(640, 640), interpolation="bilinear").over(UNIT_RANGE) if is_real_time else FITTED
    own = ModelSettings(outputs=outputs, activation="softmax" if has_no_object else "sigmoid")
    stated = stated_settings(graph, count)
    return Recipe(
        title="RT-DETR" if is_real_time else "DETR",
        kind=Kind.BOXES,
        decode=decode,
        defaults=stated.over(own).over(usual).over(QUERIES),
        stated=BOX_SETTINGS | set(stated.given()),
        guessed=frozenset() if kind else frozenset({"activation"}),
        class_count=count,
        counts_from_one=True,
        frozen_cap=queries,
    )


def _rf_detr(graph: Graph) -> Recipe:
    _, queries, columns = graph.shape_of("labels")
    facts = msgspec.json.decode(graph.metadata.get("rfdetr_inference", "{}"))
    names = names_in_order(facts.get("class_id_to_name") or facts.get("class_names"))
    if names and "class_id_to_name" not in facts and columns == len(names) + 2:
        names = (UNUSED, *names)  # Roboflow's root category comes first, and the untrained column last.
    own = {
        "classes": names and (*names, *[UNUSED] * (columns or 0))[:columns],
        "mean": facts.get("means"),
        "std": facts.get("stds"),
        "outputs": ("dets", "labels", "masks") if graph.shape_of("masks") else ("dets", "labels"),
    }
    return Recipe(
        title="RF-DETR",
        kind=Kind.INSTANCE_MASKS if graph.shape_of("masks") else Kind.BOXES,
        decode=decode,
        defaults=msgspec.convert(own, ModelSettings).over(QUERIES).over(IMAGENET),
        stated=BOX_SETTINGS | ({"channels", "resize", "divide_by", "mean", "std"} if facts else set()),
        class_count=columns,
        counts_from_one=True,
        frozen_cap=queries,
    )


def _decode_finished(arrays: Sequence[Array], frame: Frame, settings: ModelSettings) -> ImageResult:
    """The graph multiplies fractions of its input by the picture's size, which is only right for a stretched one."""
    return decode_separate([arrays[0] / (frame.original * 2), *arrays[1:]], frame, settings)


def decode(arrays: Sequence[Array], frame: Frame, settings: ModelSettings) -> ImageResult:
    scores = activated(arrays[1], settings.activation).T
    if settings.activation == "softmax":
        scores = best_class_only(scores[:-1])  # The last class is "no object".
    corners = to_corners(arrays[0], frame, settings)
    chosen = choose(corners, scores, settings)
    result = objects(corners, chosen, frame)
    if len(arrays) < 3:
        return result
    from reportgen.inference.decoding.masks import canvas_extent, run_lengths

    extent, whole = canvas_extent(frame), np.array([0, 0, *frame.original])
    texts = {query: run_lengths(arrays[2][query], extent, whole, frame, above=0) for query in set(chosen.candidate)}
    return replace(result, segmentation=[texts[query] for query in chosen.candidate])
