"""Matches poses to labels by COCO's protocol for keypoints."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import msgspec
import numpy as np
import polars as pl

from reportgen.core.dataset import Dataset, Mask
from reportgen.core.outcomes import Outcomes
from reportgen.core.predictions import Predictions
from reportgen.core.skeletons import Skeleton, skeleton_of
from reportgen.imaging.keypoints import UNLABELLED, point_counts, points_of
from reportgen.tasks.keypoints.poses import label_columns
from reportgen.tasks.keypoints.similarity import pose_overlaps
from reportgen.tasks.objects.matching import match_objects

POSE_CAP = 20  # COCO's limit on detections per image and class
BOX_FILL = 0.53  # the share of its box that a person fills; xtcocotools and Ultralytics use it where no area is given


def unscored_labels(dataset: Dataset) -> Mask:
    """Crowds, difficult objects, and objects without one labelled point."""
    labels = dataset.labels
    is_posed = (points_of(labels)[..., 2] > UNLABELLED).any(axis=1)
    return np.asarray((labels["crowd"] | labels["difficult"]).to_numpy() | ~is_posed)


def class_skeletons(dataset: Dataset) -> dict[str, Skeleton]:
    """For each class, the one that the files describe, or else one for as many points as its labels have."""
    counts = np.zeros(len(dataset.classes), int)
    np.maximum.at(counts, dataset.labels["label"].to_numpy(), point_counts(dataset.labels))
    skeletons = {}
    for name, count in zip(dataset.classes, counts.tolist(), strict=True):
        stated = dataset.skeletons.get(name)
        skeletons[name] = stated if stated and len(stated.names) == count else skeleton_of(count)
    return skeletons


def match_poses(
    dataset: Dataset, predictions: Predictions, samples: Mask, *, iou: float, sigmas: Sequence[float]
) -> Outcomes:
    if not dataset.has_areas:
        dataset = replace(dataset, labels=dataset.labels.with_columns(pl.col("area") * BOX_FILL))
    outcomes = match_objects(
        dataset,
        predictions,
        samples,
        iou=iou,
        geometry=partial(pose_overlaps, sigmas=sigmas),
        set_apart=unscored_labels(dataset),
        coco_cap=POSE_CAP,
    )
    skeletons = msgspec.json.decode(msgspec.json.encode(class_skeletons(dataset)))
    outcomes = replace(outcomes, rules={**outcomes.rules, "sigmas": list(sigmas), "skeletons": skeletons})
    labels = outcomes.tables["labels"].with_columns(**label_columns(outcomes))
    return replace(outcomes, tables={**outcomes.tables, "labels": labels})
