"""The objects that most deserve a close-up: the errors of each class in turn, from the weakest class on."""

import numpy as np
import polars as pl

from reportgen.core.dataset import Mask
from reportgen.core.objects import ObjectOutcome, ObjectTable
from reportgen.core.sections import Region
from reportgen.imaging.boxes import BOX

_PER_CLASS = 24  # misses, and as many false detections: a page of the explorer
_WEAKEST_FIRST = 8  # classes that get all of theirs before the others get any
_PRIOR_ERRORS = 5  # so that a class with one object, missed, is not the weakest


def close_ups(objects: ObjectTable, scored: Mask) -> list[tuple[int, Region]]:
    """Within a class they come in the explorer's order, so that its first page has them."""
    rows = objects.frame()
    rows = rows.filter(scored[rows["sample"].to_numpy()])
    is_missed, is_false = (pl.col("outcome") == outcome for outcome in (ObjectOutcome.MISSED, ObjectOutcome.FALSE))
    errors, found = (is_missed | is_false).sum(), (pl.col("outcome") == ObjectOutcome.FOUND).sum()
    weakness = (errors / (errors + 2 * found + _PRIOR_ERRORS)).over("label")
    score = pl.col("score").fill_null(0)
    badness = pl.when(is_false).then(score).otherwise(1 - score)
    rows = rows.with_columns(weakness=weakness, badness=badness, area=pl.col("width") * pl.col("height"))
    rows = rows.filter(is_missed | is_false).sort("weakness", "label", "badness", "area", descending=True)
    rows = rows.with_columns(
        turn=pl.int_range(pl.len()).over("label", "outcome"), later=pl.col("label").rle_id() >= _WEAKEST_FIRST
    )
    rows = rows.filter(pl.col("turn") < _PER_CLASS).sort("later", "turn", maintain_order=True)
    boxes = np.asarray(rows.select(BOX)).tolist()
    return [(sample, tuple(box)) for sample, box in zip(rows["sample"], boxes, strict=True)]
