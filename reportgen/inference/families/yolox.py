"""YOLOX, whose files hold no metadata: it is known by its number of candidates."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from reportgen.core.kinds import Kind
from reportgen.core.model_settings import ModelSettings
from reportgen.imaging.images import Size
from reportgen.inference.decoding.boxes import best_class_only, choose, likely_candidates, objects, to_corners
from reportgen.inference.feed import BYTE_RANGE, Frame
from reportgen.inference.recipe import Recipe, grid_strides
from reportgen.inference.result import Array, ImageResult
from reportgen.inference.runtime.graph import Graph

DEFAULTS = ModelSettings(
    size=(640, 640),
    resize="top-left",
    pad_value=114,
    channels="bgr",
    objectness=True,
    box_format="cxcywh",
    nms_iou=0.65,
).over(BYTE_RANGE)


def recognise(graph: Graph, given: ModelSettings) -> Recipe | None:
    if [tensor.rank for tensor in graph.results] != [3]:
        return None
    _, candidates, fields = graph.results[0].shape
    if not fields or fields < 6 or not grid_strides(candidates, graph.input_size):
        return None
    return Recipe(title="YOLOX", kind=Kind.BOXES, decode=decode, defaults=DEFAULTS, class_count=fields - 5)


def decode(arrays: Sequence[Array], frame: Frame, settings: ModelSettings) -> ImageResult:
    rows = arrays[0]
    likely = np.flatnonzero(rows[:, 4] > (settings.score_floor or 0))
    fields, scores = likely_candidates(rows[likely].T, settings)
    boxes = fields[:4].T
    if rows[:, :2].max() < max(frame.canvas) / 2:  # Offsets from a cell; decoded centres reach the far edge.
        cells = _cells(len(rows), frame.canvas)[likely]
        boxes = np.concatenate([boxes[:, :2] + cells[:, :2], np.exp(boxes[:, 2:].clip(max=20))], axis=1) * cells[:, 2:]
    corners = to_corners(boxes, frame, settings)
    return objects(corners, choose(corners, best_class_only(scores), settings), frame)


@cache
def _cells(candidates: int, size: Size) -> Array:
    """Column, row and stride of every candidate."""
    grids = [(np.indices((size[1] // step, size[0] // step)), step) for step in grid_strides(candidates, size)]
    cells = [np.column_stack([x.ravel(), y.ravel(), np.full(x.size, step)]) for (y, x), step in grids]
    return np.concatenate(cells).astype(np.float32)
