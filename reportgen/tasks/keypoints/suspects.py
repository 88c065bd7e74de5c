"""Labels whose sides are swapped, or that have one point far from where the model is sure it is."""

from dataclasses import replace

import numpy as np
import polars as pl

from reportgen.core.dataset import Floats, Mask
from reportgen.core.outcomes import Outcomes
from reportgen.imaging.boxes import BOX
from reportgen.tasks.keypoints.parts import parts_of
from reportgen.tasks.keypoints.poses import Poses, skeletons_of
from reportgen.tasks.objects.pairs import box_pairs
from reportgen.tasks.objects.suspects import review_objects
from reportgen.tasks.objects.views import regions_of
from reportgen.tasks.scorer import ratio
from reportgen.tasks.suspects import Comparisons, ErrorHabits, LabelReview, Suspect, SuspectKind, log_odds

_CLEAR_GAIN, _GOOD_FIT = 0.3, 0.7  # in the mean similarity of a label's paired points
_FAR = 0.01  # the similarity of a point that is three times its tolerance away
_MOST_LISTED = 5_000
_COVERED = 0.3  # of a detection, by a label
# An object's score says little of whether one of its points is right, so the model's errors thin out slowly.
_PLACING = ErrorHabits(least_slope=0.1, share_of_doubt=1)

_Part = tuple[list[Suspect], Comparisons]


def review_poses(outcomes: Outcomes) -> LabelReview:
    """Also wrong classes and missing labels, as for any objects. Boxes are not scored, so none is called poor."""
    poses = Poses.of(outcomes)
    of_objects = review_objects(_without_unposed(_with_the_labels_boxes(outcomes)))
    suspects = [each for each in of_objects.suspects if each.kind is not SuspectKind.POOR_BOX]
    comparisons = dict(of_objects.comparisons)
    comparisons.pop(SuspectKind.POOR_BOX, None)
    if len(poses):
        parts = {
            SuspectKind.SWAPPED_SIDES: _swapped_sides(poses, outcomes),
            SuspectKind.MISPLACED_POINT: _misplaced_points(poses, outcomes),
        }
        suspects += [suspect for found, _ in parts.values() for suspect in found]
        comparisons |= {kind: compared for kind, (_, compared) in parts.items()}
    return LabelReview(tuple(suspects), comparisons)


def _with_the_labels_boxes(outcomes: Outcomes) -> Outcomes:
    """A detection's box may only enclose its points, so one that is tied to a label takes that label's box."""
    boxes = outcomes.tables["labels"].select(pl.col("object").cast(pl.Int32), pl.col(*BOX).name.prefix("label_"))
    detections = outcomes.tables["detections"].join(boxes, on="object", how="left", maintain_order="left")
    detections = detections.with_columns(pl.coalesce(f"label_{side}", side).alias(side) for side in BOX)
    return replace(outcomes, tables={**outcomes.tables, "detections": detections})


def _without_unposed(outcomes: Outcomes) -> Outcomes:
    """Without the further detections on objects that are labelled, though with no points."""
    labels, detections = outcomes.tables["labels"], outcomes.tables["detections"]
    unposed = labels.filter(pl.col("sizes") == 0).with_columns(crowd=True)
    covered = np.isin(np.arange(len(detections)), box_pairs(detections, unposed, floor=_COVERED).detections)
    kept = detections.filter(~covered | (detections["object"].to_numpy() >= 0))
    return replace(outcomes, tables={**outcomes.tables, "detections": kept})


def _swapped_sides(poses: Poses, outcomes: Outcomes) -> _Part:
    """The detection fits the mirrored label well, and much better than the label as it stands."""
    own, crossed = (_mean(values, poses.paired) for values in (poses.similarity, poses.crossed_similarity))
    compared = (np.abs(own - crossed) >= _CLEAR_GAIN) & (np.maximum(own, crossed) >= _GOOD_FIT)
    certainty, disputed = log_odds(poses.scores * np.maximum(own, crossed)), compared & (crossed > own)
    captions = ["Seen with left and right the other way round"] * len(poses)
    suspects = _suspects(SuspectKind.SWAPPED_SIDES, poses, outcomes, disputed, certainty, captions)
    return suspects, Comparisons(poses.samples[compared], certainty[compared], disputed[compared], _PLACING)


def _misplaced_points(poses: Poses, outcomes: Outcomes) -> _Part:
    """A label's worst point is far off, while the rest of its pose fits."""
    rows = np.arange(len(poses))
    worst = np.where(poses.labelled & ~poses.swapped, poses.similarity, np.inf).argmin(axis=1)
    others = poses.labelled & (np.arange(len(poses.sigmas)) != worst[:, None])
    fit, confidence = _mean(poses.similarity, others), np.nan_to_num(poses.predicted[rows, worst, 2]).clip(0, 1)
    compared = (fit >= _GOOD_FIT) & poses.labelled[rows, worst]
    certainty = log_odds(poses.scores * fit * confidence)
    disputed = compared & (poses.similarity[rows, worst] < _FAR) & (confidence > 0)
    disputed &= np.isfinite(poses.distances[rows, worst])
    parts = parts_of(outcomes.classes, skeletons_of(outcomes), len(poses.sigmas))
    captions = [
        f"“{parts.names[part]}” is seen {distance:.0f} px from its label"
        for part, distance in zip(parts.by_class[poses.classes, worst], poses.distances[rows, worst], strict=True)
    ]
    suspects = _suspects(SuspectKind.MISPLACED_POINT, poses, outcomes, disputed, certainty, captions)
    return suspects, Comparisons(poses.samples[compared], certainty[compared], disputed[compared], _PLACING)


def _mean(values: Floats, among: Mask) -> Floats:
    return np.nan_to_num(ratio(values.sum(axis=1, where=among), among.sum(axis=1)))


def _suspects(
    kind: SuspectKind, poses: Poses, outcomes: Outcomes, disputed: Mask, certainty: Floats, captions: list[str]
) -> list[Suspect]:
    rows = np.flatnonzero(disputed)
    rows = rows[np.argsort(-certainty[rows], kind="stable")][:_MOST_LISTED]
    samples, classes, scores = poses.samples, poses.classes, poses.scores
    return [
        Suspect(
            kind=kind,
            sample=int(samples[row]),
            caption=captions[row],
            confidence=float(scores[row]),
            certainty=float(certainty[row]),
            suspicion=float(certainty[row]),
            label=outcomes.classes[classes[row]],
            suggested=outcomes.classes[classes[row]],
            region=region,
            suggested_region=region,
        )
        for row, region in zip(rows.tolist(), regions_of(poses.labels[rows]), strict=True)
    ]
