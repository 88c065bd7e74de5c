"""Compares and mirrors a model's outputs, whatever their form: class scores, objects, masks or values."""

from dataclasses import replace

import numpy as np
import polars as pl

from reportgen.analysis.context import Context
from reportgen.core.dataset import Floats
from reportgen.core.kinds import Kind, kinds_in
from reportgen.core.predictions import Predictions
from reportgen.imaging.boxes import box_iou, boxes_of
from reportgen.imaging.geometry import GEOMETRIES
from reportgen.imaging.masks import decode_png, encode_png

_CONFIDENT = 0.25  # where the report has no single threshold
_MOST_OBJECTS = 200
_SAME_OBJECT_IOU = 0.5


def movement(context: Context, before: Predictions, first: int, after: Predictions, second: int) -> float:
    """How far the output for picture `second` of `after` is from that for `first` of `before`; NaN if undefined.

    It is the change in confidence in what the model first said, the share of a mask's pixels that change class, or the
    change in a predicted value or anomaly score.
    """
    if before.scores is not None and after.scores is not None:
        old, new = before.scores[first], after.scores[second]
        return float(np.abs(old - new)[old >= min(old.max(), 0.5)].mean())
    rows, others = (side.rows.filter(pl.col("sample") == row) for side, row in ((before, first), (after, second)))
    if rows.is_empty():
        return np.nan
    if before.kind.has_pixel_masks:
        return float(np.mean(decode_png(rows["mask"][0]) != decode_png(others["mask"][0])))
    if before.kind.has_defects:
        return abs((rows["score"] - others["score"]).fill_null(np.nan)[0])
    if before.kind.has_values:
        return abs(rows["value"][0] - others["value"][0])
    threshold = context.evaluation.threshold if context.evaluation else None
    confident = _CONFIDENT if threshold is None or threshold.value is None else threshold.value
    rows, others = (side.with_columns(pl.col("score").fill_null(1)) for side in (rows, others))
    return _confidence_moved(
        rows.filter(pl.col("score") >= confident).top_k(_MOST_OBJECTS, by="score"), others, before.kind
    )


def _confidence_moved(rows: pl.DataFrame, others: pl.DataFrame, kind: Kind) -> float:
    """The mean change in the score of each object or class, where one that is gone scores 0."""
    if rows.is_empty():
        return np.nan
    fit = (rows["label"].to_numpy()[:, None] == others["label"].to_numpy()).astype(float)
    if kind.has_objects:
        fit *= box_iou(boxes_of(rows)[:, None], boxes_of(others))
    changes = np.abs(rows["score"].to_numpy()[:, None] - others["score"].to_numpy())
    smallest = changes.min(axis=1, where=fit >= _SAME_OBJECT_IOU, initial=np.inf)
    return float(np.where(np.isfinite(smallest), smallest, rows["score"].to_numpy()).mean())


def mirrored(predictions: Predictions, sizes: Floats, *, axis: int) -> Predictions:
    """Flipped along x (0) or y (1). `sizes` holds each picture's width and height."""
    rows = predictions.rows
    if rows.is_empty():
        return predictions
    extent = sizes[rows["sample"].to_numpy(), axis]
    if predictions.kind.has_objects:
        start, length = (("x", "width"), ("y", "height"))[axis]
        rows = rows.with_columns((pl.Series(extent) - pl.col(start) - pl.col(length)).alias(start))
        for kind in GEOMETRIES.keys() & kinds_in(rows):
            geometry = GEOMETRIES[kind]
            rows = rows.with_columns(geometry.mirrored(rows[geometry.column], extent, axis))
    if predictions.kind.has_pixel_masks:
        rows = rows.with_columns(mask=pl.Series([_mirrored_mask(file, axis) for file in rows["mask"]]))
    return replace(predictions, rows=rows)


def _mirrored_mask(file: bytes, axis: int) -> bytes:
    return encode_png(np.flip(decode_png(file), 1 - axis))
