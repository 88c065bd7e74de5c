"""Pairs two builds' detections one to one, by the overlap that their task is scored on."""

import numpy as np
import polars as pl

from reportgen.compare.parity.differences import Differences, Numbers, Ratio, Tolerance
from reportgen.core.predictions import Predictions
from reportgen.imaging.boxes import BOX
from reportgen.tasks import TASKS
from reportgen.tasks.objects.task import ObjectTask

_SAME_OBJECT_IOU = 0.3  # looser than agreement, so that a detection that moved is told from one that is gone
_FAINTEST = 0.2  # of the threshold: a fainter detection is nobody's partner


def of_objects(first: Predictions, second: Predictions, tolerance: Tolerance, samples: pl.DataFrame) -> Differences:
    """Dice's coefficient of the detections at the threshold: twice those shared, over all of both builds."""
    pairs = _paired(first, second, tolerance, samples)
    old, new, overlap = (pairs[name].fill_null(0).to_numpy() for name in ("first_score", "second_score", "overlap"))
    in_old, in_new = old >= tolerance.threshold, new >= tolerance.threshold
    in_both = in_old & in_new
    agrees = in_both & (overlap >= tolerance.iou)
    surer = np.maximum(old, new)
    change = surer - np.minimum(old, new) * overlap

    def ratio(numerators: Numbers, denominators: Numbers) -> Ratio:
        return Ratio(*(np.bincount(pairs["sample"], each, len(samples)) for each in (numerators, denominators)))

    return Differences(
        agreement=ratio(2 * agrees, np.add(in_old, in_new, dtype=int)),
        distance=ratio(change, surer),
        others={
            "score_difference": ratio(np.abs(old - new), np.ones(len(pairs))),
            "overlap": ratio(overlap * in_both, in_both),
        },
        cases=pairs.with_columns(size=change).filter(~agrees),
    )


def _paired(first: Predictions, second: Predictions, tolerance: Tolerance, samples: pl.DataFrame) -> pl.DataFrame:
    """A full outer join of the detections, keeping the rows that either build is sure enough of."""
    old, new = (_ranked(side.rows, floor=_FAINTEST * tolerance.threshold) for side in (first, second))
    task = TASKS[first.kind.task]
    assert isinstance(task, ObjectTask)
    floor = min(_SAME_OBJECT_IOU, tolerance.iou)
    targets = new.with_columns(crowd=False, difficult=False, area=pl.col("width") * pl.col("height"))
    candidates = task.overlaps(old, targets, floor, samples).pairs
    same_class = old["label"].to_numpy()[candidates.detections] == new["label"].to_numpy()[candidates.targets]
    matched = candidates[same_class].one_to_one(floor)
    links = {"first": matched.detections, "second": matched.targets, "overlap": matched.overlaps}
    joined = (
        _side(old, "first")
        .join(pl.DataFrame(links).cast({"first": pl.UInt32, "second": pl.UInt32}), on="first", how="left")
        .join(_side(new, "second"), on="second", how="full")
    )
    place = [pl.coalesce(name, f"{name}_right") for name in ("sample", *BOX)]
    is_sure = pl.max_horizontal("first_score", "second_score") >= tolerance.threshold
    answers = ("first_label", "first_score", "second_label", "second_score")
    return joined.filter(is_sure).select(*place, *answers, "overlap").sort("sample", *BOX)


def _ranked(rows: pl.DataFrame, *, floor: float) -> pl.DataFrame:
    return rows.filter(pl.col("score") >= floor).sort("sample", "score", descending=[False, True], maintain_order=True)


def _side(rows: pl.DataFrame, name: str) -> pl.DataFrame:
    answer = pl.col("label", "score").name.prefix(f"{name}_")
    return rows.select("sample", *BOX, answer).with_row_index(name)
