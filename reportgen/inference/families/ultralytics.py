"""Ultralytics YOLOv8 and later."""

from functools import partial

from reportgen.core.model_settings import ModelSettings
from reportgen.inference.boxes import decode_dense
from reportgen.inference.feed import UNIT_RANGE
from reportgen.inference.graph import Graph
from reportgen.inference.recipe import BOX_SETTINGS, FEED_SETTINGS, Recipe


def recognise(graph: Graph, given: ModelSettings) -> Recipe | None:
    if graph.metadata.get("task") != "detect":
        return None
    names = graph.literal("names")
    defaults = ModelSettings(
        classes=tuple(names.values()), resize="letterbox", pad_value=114, box_format="cxcywh", nms_iou=0.7
    )
    return Recipe(
        title="Ultralytics",
        task="detection",
        decode=partial(decode_dense, fields_first=True),
        defaults=defaults.over(UNIT_RANGE),
        stated=BOX_SETTINGS | FEED_SETTINGS | {"classes"},
        class_count=len(names),
    )
