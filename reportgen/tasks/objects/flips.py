"""The objects and false positives that differ between two versions."""

import numpy as np
import polars as pl

from reportgen.core.outcomes import Outcomes
from reportgen.imaging.boxes import BOX
from reportgen.tasks.base import Flip
from reportgen.tasks.objects.pairs import CandidatePairs, box_pairs
from reportgen.tasks.objects.views import counted_labels, false_positives, regions_of

SAME_FALSE_POSITIVE_IOU = 0.5


def object_flips(old: Outcomes, new: Outcomes) -> tuple[Flip, ...]:
    before, after = same_objects(counted_labels(old), counted_labels(new))
    lost = before.filter(before["found"] & ~after["found"]).rename({"found_score": "score"})
    gained = after.filter(after["found"] & ~before["found"]).rename({"found_score": "score"})
    removed, added = _unshared(false_positives(old), false_positives(new))
    return (
        _flip("newly_missed_objects", "newly missed", "object", lost, new.classes, better=False),
        _flip("newly_found_objects", "newly found", "object", gained, new.classes, better=True),
        _flip("new_false_positives", "new", "false positive", added, new.classes, better=False),
        _flip("removed_false_positives", "removed", "false positive", removed, new.classes, better=True),
    )


def same_objects(before: pl.DataFrame, after: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The same objects row by row. Where rounding differs between the files, they are paired by overlap."""
    before, after = (side.sort("sample", "label", *BOX, "found_score") for side in (before, after))
    if before.select("sample", "label", *BOX).equals(after.select("sample", "label", *BOX)):
        return before, after
    grown = [side.with_columns(pl.col("width", "height") + 1) for side in (before, after)]
    same = _same_things(grown[0], grown[1], floor=0.01)
    return before[same.detections], after[same.targets]


def _unshared(before: pl.DataFrame, after: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The false positives of each side that the other lacks: none of that class in about that place."""
    before, after = (side.sort("sample", -pl.col("score"), maintain_order=True) for side in (before, after))
    placed = [side.with_columns(pl.col(*BOX).fill_null(0)) for side in (before, after)]
    same = _same_things(placed[0], placed[1], floor=SAME_FALSE_POSITIVE_IOU)
    before, after = (
        side.filter(np.isin(np.arange(len(side)), rows, invert=True))
        for side, rows in ((before, same.detections), (after, same.targets))
    )
    # Below its own threshold a report stores no box, so those can only be paired by image and class.
    keys = ["sample", "label", "turn"]
    before, after = (
        side.sort(pl.col("x").is_not_null(), maintain_order=True).with_columns(
            turn=pl.int_range(pl.len()).over("sample", "label")
        )
        for side in (before, after)
    )
    unplaced = before.join(after, on=keys).filter(pl.col("x").is_null() | pl.col("x_right").is_null())
    return before.join(unplaced, on=keys, how="anti"), after.join(unplaced, on=keys, how="anti")


def _same_things(before: pl.DataFrame, after: pl.DataFrame, *, floor: float) -> CandidatePairs:
    pairs = box_pairs(before, after, floor=floor)
    same_class = before["label"].to_numpy()[pairs.detections] == after["label"].to_numpy()[pairs.targets]
    return pairs[same_class].one_to_one(floor)


def _flip(flip_id: str, name: str, noun: str, rows: pl.DataFrame, classes: tuple[str, ...], *, better: bool) -> Flip:
    rows = rows.sort(-pl.col("score"), "sample", "label", *BOX)
    captions = tuple(classes[label] for label in rows["label"])
    samples, labels = rows["sample"].to_numpy(), rows["label"].to_numpy()
    return Flip(name, noun, better, samples, captions, regions_of(rows), id=flip_id, labels=labels)
