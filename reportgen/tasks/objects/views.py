"""Outcomes as they stand at their own threshold."""

import numpy as np
import polars as pl

from reportgen.core.dataset import Floats, Indices
from reportgen.core.outcomes import Outcomes
from reportgen.core.sections import Region
from reportgen.tasks.objects import metrics
from reportgen.tasks.thresholds import thresholds_of


def counted_labels(outcomes: Outcomes) -> pl.DataFrame:
    """The objects that there are to find, with `found` and `confused` (taken for another class, and not found)."""
    labels = outcomes.tables["labels"].filter(pl.col("sizes") > 0)
    thresholds = np.append(thresholds_of(outcomes), np.inf)
    found = labels["found_score"].to_numpy() >= thresholds[labels["label"].to_numpy()]
    confused = labels["confused_score"].to_numpy() >= thresholds[labels["confused_label"].to_numpy()]
    return labels.with_columns(found=found, confused=confused & ~found)


def kept_detections(outcomes: Outcomes) -> pl.DataFrame:
    detections = outcomes.tables["detections"]
    return detections.filter(detections["score"].to_numpy() >= thresholds_of(outcomes)[detections["label"].to_numpy()])


def false_positives(outcomes: Outcomes) -> pl.DataFrame:
    return kept_detections(outcomes).filter(pl.col("state") == metrics.FALSE)


def per_sample(table: pl.DataFrame, size: int) -> Indices:
    return np.bincount(table["sample"].to_numpy(), minlength=size)


def sides(table: pl.DataFrame) -> Floats:
    """The side of a square with each box's area."""
    return np.sqrt((table["width"] * table["height"]).to_numpy().clip(0))


def regions_of(table: pl.DataFrame) -> tuple[Region | None, ...]:
    boxes = table.select(pl.col("x", "y", "width", "height").cast(pl.Float64).round(1))
    return tuple(None if box[0] is None else box for box in boxes.iter_rows())
