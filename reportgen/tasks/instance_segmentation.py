"""Instance segmentation: objects are matched by their masks, and their boxes are scored beside."""

from typing import Any

import cv2
import msgspec
import numpy as np
import polars as pl
from pycocotools import mask as codec

from reportgen.core.errors import InputError
from reportgen.tasks.objects.matching import Overlaps
from reportgen.tasks.objects.metrics import IOU_THRESHOLDS
from reportgen.tasks.objects.pairs import Pairs, box_pairs
from reportgen.tasks.objects.task import ObjectTask

RunLengths = dict[str, Any]  # pycocotools' compressed form
_MOST_AREAS_AT_ONCE = 255  # pycocotools counts them in a byte
_OUTLINE_TOLERANCE_PX = 1.0


class InstanceSegmentation(ObjectTask):
    name = "instance-segmentation"
    featured = ("map", "map_coco", "box_map", "ap50", "precision", "recall", "f1")
    outline_column = "segmentation"

    def overlaps(
        self, detections: pl.DataFrame, targets: pl.DataFrame, floor: float, samples: pl.DataFrame
    ) -> Overlaps:
        """An image at a time, so that only its masks are unpacked."""
        areas, crowd = np.zeros(len(detections)), targets["crowd"].to_numpy().astype(np.uint8)
        starts = np.searchsorted(targets["sample"].to_numpy(), np.arange(len(samples) + 1))
        outlines, target_outlines = _outlines(detections), _outlines(targets)
        found = [(np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0))]
        for sample, listed in detections.with_row_index().group_by("sample").agg("index").iter_rows():
            key, *size = samples["key", "height", "width"].row(sample)
            rows, first, last = np.array(listed, np.int32), starts[sample], starts[sample + 1]
            masks = _masks(outlines.gather(rows), key, size, "predicted")
            for start in range(0, len(masks), _MOST_AREAS_AT_ONCE):
                batch = slice(start, start + _MOST_AREAS_AT_ONCE)
                areas[rows[batch]] = codec.area(masks[batch])
            if first < last:
                wanted = _masks(target_outlines[first:last], key, size, "labelled")
                overlaps = codec.iou(masks, wanted, crowd[first:last])
                detection, target = np.nonzero(overlaps >= floor)
                found.append((rows[detection], (first + target).astype(np.int32), overlaps[detection, target]))
        pairs = Pairs(*map(np.concatenate, zip(*found, strict=True)))
        boxes = box_pairs(detections, targets, floor=IOU_THRESHOLDS[0])
        return Overlaps(pairs[np.argsort(pairs.detections, kind="stable")], areas, boxes)

    def outline(self, row: dict[str, Any]) -> tuple[float, ...]:
        """The largest piece of the mask, simplified."""
        shape = msgspec.json.decode(row.get("segmentation") or "[]")
        if isinstance(shape, dict):
            pixels = codec.decode(_compressed(shape, shape["size"])).T  # column-major, so this is contiguous
            rings = [
                ring[:, 0, ::-1] for ring in cv2.findContours(pixels, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
            ]
        else:
            rings = [np.reshape(ring, (-1, 2)) for ring in shape]
        if rings:
            largest = max((np.ascontiguousarray(ring, np.float32) for ring in rings), key=cv2.contourArea)
            points = cv2.approxPolyDP(largest, _OUTLINE_TOLERANCE_PX, closed=True).ravel()
            if len(points) >= 6:
                return tuple(points.astype(float).round(1).tolist())
        return super().outline(row)


def _outlines(table: pl.DataFrame) -> pl.Series:
    """Each object's mask as JSON text. One with no mask of its own fills its box."""
    left, top, right, bottom = pl.col("x"), pl.col("y"), pl.col("x") + pl.col("width"), pl.col("y") + pl.col("height")
    box = pl.format("[[{},{},{},{},{},{},{},{}]]", left, top, left, bottom, right, bottom, right, top)
    given = table.get_column("segmentation", default=pl.Series([None] * len(table), dtype=pl.String))
    return table.select(pl.coalesce(given, box)).to_series() if given.null_count() else given


def _masks(outlines: pl.Series, key: str, size: list[int], side: str) -> list[RunLengths]:
    if not all(size):
        raise InputError(
            f"The size of {key} is unknown, and masks need it.", "Give its width and height in the labels."
        )
    try:
        masks = [_compressed(shape, size) for shape in msgspec.json.decode(f"[{','.join(outlines.to_list())}]")]
    except (KeyError, TypeError, ValueError, IndexError, OverflowError):
        raise InputError(f"A {side} mask of {key} is neither polygons nor run lengths.", "Correct it.") from None
    if odd := next((mask["size"] for mask in masks if mask["size"] != size), None):
        cause = f"A {side} mask of {key} is {odd[1]} × {odd[0]}, but the image is {size[1]} × {size[0]}."
        raise InputError(cause, "Save masks at the size of their image.")
    return masks


def _compressed(shape: Any, size: list[int]) -> RunLengths:
    if isinstance(shape, list):
        return codec.merge(codec.frPyObjects(shape, *size))
    return shape if isinstance(shape["counts"], str) else codec.frPyObjects(shape, *shape["size"])


TASK = InstanceSegmentation()
