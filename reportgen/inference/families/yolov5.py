"""YOLOv5 and other anchor-based YOLOs: three candidates a cell, each with an objectness."""

from dataclasses import replace
from functools import partial

from msgspec import structs

from reportgen.core.model_settings import ModelSettings
from reportgen.inference.families.ultralytics import decode, yolo_recipe
from reportgen.inference.recipe import Recipe, grid_strides
from reportgen.inference.runtime.graph import Graph

DEFAULTS = ModelSettings(objectness=True, box_format="cxcywh", nms_iou=0.6)


def recognise(graph: Graph, given: ModelSettings) -> Recipe | None:
    # Older exports add each scale's raw output, of rank 5.
    graph = structs.replace(graph, outputs=tuple(tensor for tensor in graph.results if tensor.rank != 5))
    if [tensor.rank for tensor in graph.results] not in ([3], [3, 4]):
        return None
    _, candidates, fields = graph.results[0].shape
    extras = sum(tensor.shape[1] or 0 for tensor in graph.results[1:])
    count = (fields or 0) - 5 - extras
    is_marked = given.family or ("stride" in graph.metadata and len(graph.literal("names") or ()) == count)
    if count < 1 or not (is_marked or grid_strides(candidates, graph.input_size, per_cell=3)):
        return None
    defaults = structs.replace(DEFAULTS, outputs=tuple(tensor.name for tensor in graph.results))
    return replace(yolo_recipe(graph, "YOLOv5", defaults, count), decode=partial(decode, extras=extras))
