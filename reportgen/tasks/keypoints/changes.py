"""What differs between two reports' poses: in the labels, and in how well they are placed."""

import numpy as np
import polars as pl

from reportgen.core.kinds import KEYPOINT_COLUMN
from reportgen.core.outcomes import Outcomes
from reportgen.tasks.base import Flip
from reportgen.tasks.keypoints.poses import is_detected
from reportgen.tasks.objects.flips import same_objects
from reportgen.tasks.objects.views import counted_labels, regions_of

POINT_TOLERANCE = {"label": 0, "point": 0, "x": 1, "y": 1}
_FEWEST_POINTS, _LEAST_SHARE = 2, 0.15  # by which a pose must change


def labelled_points(outcomes: Outcomes) -> pl.DataFrame:
    """From the stored form, a row for each point that is scored."""
    labels = outcomes.tables["labels"].filter(pl.col("sizes") > 0)
    points = labels[KEYPOINT_COLUMN].to_numpy().reshape(len(labels), len(outcomes.rules["sigmas"]), 3)
    rows, numbers = np.nonzero(points[..., 2])
    return labels.select("sample", "label")[rows].with_columns(
        point=numbers, x=points[rows, numbers, 0], y=points[rows, numbers, 1]
    )


def pose_flips(old: Outcomes, new: Outcomes) -> tuple[Flip, ...]:
    """Of the objects that both versions find, those with clearly fewer or more points in place."""
    sides = [counted_labels(side) for side in (old, new)]
    sides = [rows.with_columns(detected=is_detected(rows, side)) for rows, side in zip(sides, (old, new), strict=True)]
    before, after = same_objects(*sides)
    both = before["found"] & after["found"] & before["detected"] & after["detected"]
    rows = after.with_columns(was=before["placed"], gain=after["placed"] - before["placed"]).filter(both)
    least = pl.min_horizontal("labelled", pl.max_horizontal(_FEWEST_POINTS, _LEAST_SHARE * pl.col("labelled")))
    rows = rows.filter(pl.col("gain").abs() >= least).sort(-pl.col("gain").abs(), maintain_order=True)
    return (
        _flip("worse_poses", "worse", rows.filter(pl.col("gain") < 0), better=False),
        _flip("better_poses", "better", rows.filter(pl.col("gain") > 0), better=True),
    )


def _flip(flip_id: str, name: str, rows: pl.DataFrame, *, better: bool) -> Flip:
    captions = tuple(
        f"{now} of {labelled} points in place, from {was}"
        for now, labelled, was in rows.select("placed", "labelled", "was").iter_rows()
    )
    samples, labels = rows["sample"].to_numpy(), rows["label"].to_numpy()
    return Flip(name, "pose", better, samples, captions, regions_of(rows), id=flip_id, labels=labels)
