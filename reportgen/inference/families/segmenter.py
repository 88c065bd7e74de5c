"""Semantic segmentation: a map of scores per class, one map for two classes, or a map of class indices."""

from collections.abc import Sequence
from functools import partial

import cv2
import numpy as np

from reportgen.core.kinds import Kind
from reportgen.core.model_settings import ModelSettings
from reportgen.inference.collect import mask_result
from reportgen.inference.decoding.masks import canvas_extent, resampled
from reportgen.inference.feed import IMAGENET, Frame
from reportgen.inference.label_files import names_in_order
from reportgen.inference.recipe import Recipe
from reportgen.inference.result import Array, ImageResult
from reportgen.inference.runtime.graph import Graph
from reportgen.inference.sidecars import stated_settings


def recognise(graph: Graph, given: ModelSettings) -> Recipe | None:
    results = [tensor for tensor in graph.results if tensor.name in ("logits", "out")] or graph.results
    image, output = graph.image, results[0]
    holds_indices = "int" in output.dtype and (graph.has("ArgMax") or bool(given.family))
    if (
        len(results) != 1
        or not image
        or not (output.rank == 4 or (output.rank == 3 and (holds_indices or given.family)))
    ):
        return None
    channels_last = output.rank == 4 and image.channels_last and (output.shape[3] or 0) <= (output.shape[1] or 0)
    channels = 1 if output.rank == 3 else output.shape[3 if channels_last else 1] or 0
    count = None if holds_indices else max(channels, 2)
    stated = stated_settings(graph, count).over(ModelSettings(classes=names_in_order(graph.literal("names"))))
    joins_scales = graph.has("Resize", "ConvTranspose") and graph.has("Concat")
    is_probability = graph.last_operators.get(output.name) == "Sigmoid"
    own = ModelSettings(
        outputs=(output.name,),
        resize="round" if joins_scales else "none",
        activation=None if channels > 1 or holds_indices else "none" if is_probability else "sigmoid",
    )
    return Recipe(
        title="Semantic segmentation",
        kind=Kind.PIXEL_MASKS,
        decode=partial(decode, channels_last=channels_last),
        defaults=stated.over(own).over(IMAGENET),
        stated=frozenset(stated.given()),
        class_count=count,
        is_generic=True,
    )


def decode(
    arrays: Sequence[Array], frame: Frame, settings: ModelSettings, *, channels_last: bool = False
) -> ImageResult:
    """Scores are enlarged before the best is taken, one class at a time, so memory does not grow with the classes."""
    maps = np.moveaxis(arrays[0], -1, 0) if channels_last else arrays[0].reshape(-1, *arrays[0].shape[-2:])
    enlarged = partial(resampled, extent=canvas_extent(frame), window=(0, 0, *frame.original))
    if len(maps) == 1 and maps.dtype.kind != "f":
        return mask_result(enlarged(maps[0], interpolation=cv2.INTER_NEAREST))
    best = enlarged(maps[0])
    if len(maps) == 1:
        return mask_result(best > (0.5 if settings.activation == "none" else 0))
    labels = np.zeros(best.shape, np.uint16)
    for index in range(1, len(maps)):
        scores = enlarged(maps[index])
        np.putmask(labels, scores > best, index)
        np.maximum(best, scores, out=best)
    return mask_result(labels)
