"""Ultralytics exports from YOLOv8 on: boxes, masks, rotated boxes and poses, with or without NMS, and RT-DETR."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from reportgen.core.errors import InputError
from reportgen.core.kinds import Kind
from reportgen.core.model_settings import ModelSettings
from reportgen.inference.decoding.boxes import Chosen, choose, choose_finished, likely_candidates, objects, to_corners
from reportgen.inference.decoding.keypoints import restored_points
from reportgen.inference.feed import UNIT_RANGE, Frame
from reportgen.inference.label_files import names_in_order
from reportgen.inference.recipe import BOX_SETTINGS, FEED_SETTINGS, Recipe, grid_strides
from reportgen.inference.result import Array, ImageResult
from reportgen.inference.runtime.graph import Graph

LETTERBOX = ModelSettings(resize="letterbox", pad_value=114).over(UNIT_RANGE)


def recognise(graph: Graph, given: ModelSettings) -> Recipe | None:
    ranks = [tensor.rank for tensor in graph.results]
    task, head = graph.metadata.get("task"), graph.metadata.get("head")
    if task == "semantic":
        return _semantic(graph, given)
    if task == "depth":
        raise InputError("This model estimates depth, which cannot be scored.", "Give another model.", file=graph.file)
    if ranks not in ([3], [3, 4]):
        return None
    _, first, second = (side or 0 for side in graph.results[0].shape)
    if task is None and not (given.family or (first < second and grid_strides(second, graph.input_size))):
        return None
    names = graph.literal("names")
    arguments = graph.literal("args")
    is_finished = graph.literal("end2end") or (isinstance(arguments, dict) and arguments.get("nms"))
    # Older exports name no head. Other networks sample grids too, but theirs have a candidate a column.
    is_detr = head == "RTDETRDecoder" if head else graph.has("GridSample") and first > second and not is_finished
    extras = (graph.results[1].shape[1] or 0) if len(ranks) == 2 else int(task == "obb")
    point_shape = tuple(graph.literal("kpt_shape") or ())
    extras += int(np.prod(point_shape or 0))
    is_finished = second == 6 + extras and (is_finished or not names or first != 4 + len(names) + extras)
    defaults = ModelSettings(box_format="cxcywh", nms_iou=0.7)
    if is_detr:
        # With two classes, the older layout has six columns too; only the newer has a second TopK.
        is_finished = second == 6 and (len(names or ()) != 2 or graph.operators.get("TopK", 0) > 1)
        defaults = ModelSettings(resize="stretch", box_format="cxcywh", box_units="fraction")
    elif is_finished:
        defaults = ModelSettings(box_format="cxcywh" if task == "obb" else "xyxy")
    elif task == "obb":
        defaults = ModelSettings(score_floor=0.01).over(defaults)
    count = len(names) if names else None if is_finished else (second if is_detr else first) - 4 - extras
    recipe = yolo_recipe(graph, "Ultralytics RT-DETR" if is_detr else "Ultralytics", defaults, count)
    layout: dict[str, Any] = {
        "extras": extras,
        "fields_first": not (is_detr or is_finished),
        "is_finished": is_finished,
    }
    if point_shape:
        recipe = replace(recipe, kind=Kind.KEYPOINTS)
        layout["point_shape"] = point_shape
    return replace(
        recipe,
        kind=Kind.ROTATED_BOXES if task == "obb" else recipe.kind,
        decode=partial(decode_rotated if task == "obb" else decode, **layout),
        frozen_cap=first if is_finished or is_detr else None,
    )


def _semantic(graph: Graph, given: ModelSettings) -> Recipe | None:
    """A map of class indices, or of scores. With one class, the index 1 stands for it."""
    from reportgen.inference.families import segmenter

    recipe = segmenter.recognise(graph, ModelSettings(family="ultralytics").over(given))
    if recipe is None:
        return None
    yolo = yolo_recipe(graph, "Ultralytics", ModelSettings(), None)
    names = yolo.defaults.classes
    own = ModelSettings(classes=("background", *names) if names and len(names) == 1 else None).over(yolo.defaults)
    return replace(recipe, title=yolo.title, defaults=own.over(recipe.defaults), stated=yolo.stated)


def yolo_recipe(graph: Graph, title: str, defaults: ModelSettings, class_count: int | None) -> Recipe:
    """What YOLOv5 and its successors share. Their metadata vouches for the way they are fed."""
    size = graph.literal("imgsz")
    names = names_in_order(graph.literal("names"))
    own = ModelSettings(classes=names, size=(size[1], size[0]) if size else None)
    return Recipe(
        title=title,
        kind=Kind.INSTANCE_MASKS if len(graph.results) == 2 else Kind.BOXES,
        decode=decode,
        defaults=own.over(defaults).over(LETTERBOX),
        stated=BOX_SETTINGS | set(own.given()) | (FEED_SETTINGS if "names" in graph.metadata else set()),
        class_count=class_count,
    )


def decode(
    arrays: Sequence[Array],
    frame: Frame,
    settings: ModelSettings,
    *,
    extras: int = 0,
    fields_first: bool = False,
    is_finished: bool = False,
    point_shape: tuple[int, ...] = (),
) -> ImageResult:
    """Candidates with `extras` trailing fields: keypoints of that shape, or the weights of a second output's masks."""
    fields = arrays[0] if fields_first else arrays[0].T
    if is_finished:
        corners, chosen = to_corners(fields[:4].T, frame, settings), choose_finished(fields[4], fields[5], settings)
    else:
        fields, scores = likely_candidates(fields, settings, extras=extras)
        corners = to_corners(fields[:4].T, frame, settings)
        chosen = choose(corners, scores, settings)
    result = objects(corners, chosen, frame)
    if point_shape:
        points = fields[-extras:, chosen.candidate].T.reshape(len(chosen.candidate), *point_shape)
        return replace(result, keypoints=restored_points(points, frame, settings))
    return _with_masks(result, fields, chosen, arrays[1], frame) if len(arrays) == 2 else result


def decode_rotated(
    arrays: Sequence[Array],
    frame: Frame,
    settings: ModelSettings,
    *,
    extras: int,
    fields_first: bool,
    is_finished: bool,
) -> ImageResult:
    from reportgen.inference.decoding.rotated import choose_rotated, rotated_objects

    fields = arrays[0] if fields_first else arrays[0].T
    if is_finished:
        return rotated_objects(fields[[0, 1, 2, 3, -1]].T, choose_finished(fields[4], fields[5], settings), frame)
    fields, scores = likely_candidates(fields, settings, extras=extras)
    boxes = fields[[0, 1, 2, 3, -1]].T
    return rotated_objects(boxes, choose_rotated(boxes, scores, settings), frame)


def _with_masks(result: ImageResult, fields: Array, chosen: Chosen, prototypes: Array, frame: Frame) -> ImageResult:
    from reportgen.inference.decoding.masks import canvas_extent, run_lengths

    assert result.boxes is not None
    maps = np.tensordot(fields[-len(prototypes) :, chosen.candidate].T, prototypes, axes=1)
    extent = canvas_extent(frame)
    texts = [run_lengths(each, extent, box, frame, above=0) for each, box in zip(maps, result.boxes, strict=True)]
    return replace(result, segmentation=texts)
