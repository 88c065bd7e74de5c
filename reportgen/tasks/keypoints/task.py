"""The task of keypoints."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from types import MappingProxyType
from typing import Any

import numpy as np
import polars as pl

from reportgen.core.columns import number_column
from reportgen.core.dataset import Dataset, Floats, Indices, Mask
from reportgen.core.errors import InputError
from reportgen.core.kinds import Kind
from reportgen.core.outcomes import Outcomes
from reportgen.core.page import SampleColumn, Shape
from reportgen.core.predictions import DETECTION_SCHEMA, Predictions
from reportgen.core.result import Result, merged
from reportgen.core.settings import Settings
from reportgen.core.wording import counted, percent
from reportgen.imaging.keypoints import point_counts
from reportgen.tasks.base import Flip, samples_relabelled
from reportgen.tasks.keypoints.accuracy import explain_points
from reportgen.tasks.keypoints.changes import POINT_TOLERANCE, labelled_points, pose_flips
from reportgen.tasks.keypoints.drawing import as_drawn, with_skeleton
from reportgen.tasks.keypoints.matching import BOX_FILL, POSE_CAP, class_skeletons, match_poses, unscored_labels
from reportgen.tasks.keypoints.poses import COUNTS, is_detected, skeletons_of
from reportgen.tasks.keypoints.scorer import METRICS, KeypointScorer
from reportgen.tasks.keypoints.sigmas import assumed_sigmas, sigmas_for, sigmas_in_words, usual_sigmas
from reportgen.tasks.keypoints.similarity import pose_overlaps
from reportgen.tasks.keypoints.statistics import describe_points
from reportgen.tasks.keypoints.suspects import review_poses
from reportgen.tasks.keypoints.swaps import explain_swaps, with_sides_swapped
from reportgen.tasks.objects.error_words import ERROR_WORDS, ErrorWords
from reportgen.tasks.objects.errors import ErrorKind
from reportgen.tasks.objects.matching import Overlaps
from reportgen.tasks.objects.shapes import dataset_shapes, outcome_shapes
from reportgen.tasks.objects.task import ObjectTask
from reportgen.tasks.scored import Scored, ScoredRun
from reportgen.tasks.scorer import Scorer
from reportgen.tasks.standing import Standing
from reportgen.tasks.suspects import LabelReview
from reportgen.tasks.thresholds import stored_scores, thresholds_of

_POSE_WORDS = {
    ErrorKind.POOR_BOX: ErrorWords(
        "poor pose",
        "The right object, but its points are too far off",
        "Look at which points fail, and try a larger input size.",
    ),
    ErrorKind.WRONG_CLASS_AND_BOX: ERROR_WORDS[ErrorKind.WRONG_CLASS_AND_BOX]._replace(
        name="wrong class and pose", meaning="Near an object, with the wrong class and pose"
    ),
}


class Keypoints(ObjectTask):
    kind = Kind.KEYPOINTS
    metrics = METRICS
    featured = ("map", "map_coco", "ap50", "point_accuracy", "precision", "recall", "f1")
    label_tolerance = MappingProxyType({**ObjectTask.label_tolerance, "side": 1})
    match_measure = "a keypoint similarity"
    set_apart_name = "Crowds and objects without points"
    error_words = MappingProxyType({**ERROR_WORDS, **_POSE_WORDS})
    coco_cap = POSE_CAP

    def prepare_for(self, dataset: Dataset, predictions: Predictions | None, settings: Settings) -> Dataset:
        dataset = self.prepare(dataset, settings)
        assumed = assumed_sigmas(dataset, settings) if predictions else ()
        return replace(dataset, assumptions=(*dataset.assumptions, *assumed))

    def set_apart(self, dataset: Dataset) -> Mask:
        return unscored_labels(dataset)

    def describe(self, dataset: Dataset) -> Result:
        return merged([super().describe(dataset), describe_points(dataset, self.set_apart(dataset))])

    def overlaps(
        self, detections: pl.DataFrame, targets: pl.DataFrame, floor: float, samples: pl.DataFrame
    ) -> Overlaps:
        """With the usual sigmas, for two sets of detections."""
        counts = np.unique(np.append(point_counts(detections), point_counts(targets)))
        if len(counts) > 1:
            raise self.unsuited("predictions", f"some have {counted(counts[0], 'point')} and some {counts[-1]}")
        return pose_overlaps(detections, targets, floor, samples, sigmas=usual_sigmas(int(counts.max(initial=1))))

    def match(self, dataset: Dataset, predictions: Predictions, samples: Mask, settings: Settings) -> Outcomes:
        self._require(predictions.rows, DETECTION_SCHEMA, "predictions")
        _require_the_labels_points(dataset, predictions)
        return match_poses(dataset, predictions, samples, iou=settings.iou, sigmas=sigmas_for(dataset, settings))

    def mirrored_back(self, dataset: Dataset, predictions: Predictions) -> Predictions:
        return with_sides_swapped(dataset, predictions)

    def scorer(self, outcomes: Outcomes) -> Scorer:
        return KeypointScorer(outcomes)

    def standing(self, scored: Scored) -> Standing:
        standing, placed = super().standing(scored), scored.metrics["point_accuracy"].value
        if placed is None:
            return standing
        words = f"{standing.words}; on those that it detects, {percent(placed)} of the points are in place"
        return replace(standing, words=words)

    def explain(self, evaluation: ScoredRun) -> Result:
        own = Result(columns=_point_columns(evaluation), caveats=tuple(_caveats(evaluation)))
        return merged([super().explain(evaluation), own, explain_points(evaluation), explain_swaps(evaluation)])

    def fit_sections(self, scored: Scored) -> Result:
        """Each point's accuracy takes their place."""
        return Result()

    def outline_marks(self, labels: pl.DataFrame) -> dict[str, Floats]:
        return {"side": np.sqrt(labels["area"].to_numpy().clip(0))}

    def for_record(self, outcomes: Outcomes) -> Outcomes:
        labels, small = outcomes.tables["labels"], super().for_record(as_drawn(outcomes))
        scores = stored_scores(labels["pose_score"].to_numpy(), thresholds_of(outcomes)[labels["label"].to_numpy()])
        kept = small.tables["labels"].with_columns(*labels.select(COUNTS), pose_score=scores)
        return replace(small, tables={**small.tables, "labels": kept})

    def measures_alike(self, old: Outcomes, new: Outcomes) -> bool:
        before, after = old.rules["sigmas"], new.rules["sigmas"]
        return len(before) == len(after) and np.allclose(before, after, rtol=1e-6, atol=0)

    def renamed(self, outcomes: Outcomes, names: Mapping[str, str]) -> Outcomes:
        skeletons = {names.get(name, name): each for name, each in outcomes.rules["skeletons"].items()}
        return super().renamed(replace(outcomes, rules={**outcomes.rules, "skeletons": skeletons}), names)

    def relabelled(self, old: Outcomes, new: Outcomes) -> Mask:
        before, after = (labelled_points(as_drawn(side)) for side in (old, new))
        return super().relabelled(old, new) | samples_relabelled(before, after, old.size, POINT_TOLERANCE)

    def flips(self, old: Outcomes, new: Outcomes) -> tuple[Flip, ...]:
        return (*super().flips(old, new), *pose_flips(old, new))

    def review_labels(self, outcomes: Outcomes) -> LabelReview:
        return review_poses(outcomes)

    def shapes(self, outcomes: Outcomes, samples: Indices) -> dict[int, tuple[Shape, ...]]:
        skeletons = dict(zip(outcomes.classes, skeletons_of(outcomes), strict=True))
        drawn = as_drawn(outcomes.only(np.isin(np.arange(outcomes.size), samples)))
        finish = partial(with_skeleton, skeletons=skeletons)
        return outcome_shapes(drawn, samples, self.outline, self.error_words, finish)

    def label_shapes(self, dataset: Dataset, samples: Indices) -> dict[int, tuple[Shape, ...]]:
        return dataset_shapes(
            dataset, samples, self.outline, partial(with_skeleton, skeletons=class_skeletons(dataset))
        )

    def detection_shape(self, name: str, row: dict[str, Any]) -> Shape:
        return with_skeleton(super().detection_shape(name, row), row, {})


def _require_the_labels_points(dataset: Dataset, predictions: Predictions) -> None:
    """A prediction has the points of its class, or as many as the class with the most."""
    own = {name: len(skeleton.names) for name, skeleton in class_skeletons(dataset).items()}
    wanted = np.array([own.get(name, 0) for name in predictions.classes], int)[predictions.rows["label"].to_numpy()]
    given = point_counts(predictions.rows)
    wrong = np.flatnonzero((wanted > 0) & (given != wanted) & (given != max(own.values(), default=0)))
    if len(wrong):
        row = int(wrong[0])
        (key,) = dataset.keys([predictions.rows["sample"][row]])
        raise InputError(
            f"A prediction for {key} has {counted(given[row], 'keypoint')}, and the labels have {wanted[row]}.",
            f"Use a model with the labels' points, or score the boxes alone with --task {Kind.BOXES.task}.",
        )


def _caveats(run: ScoredRun) -> Iterator[str]:
    area = "" if run.dataset.has_areas else f", and {BOX_FILL} of each box as the object's area"
    yield f"Poses are matched by keypoint similarity (OKS), with {sigmas_in_words(run.outcomes.rules['sigmas'])}{area}."
    labels = run.headline.outcomes.tables["labels"]
    if bare := len(labels.filter(pl.col("sizes") == 0, ~pl.col("crowd"), ~pl.col("difficult"))):
        yield f"{counted(bare, 'object has', 'objects have')} no labelled point, and need not be found."


def _point_columns(run: ScoredRun) -> tuple[SampleColumn, ...]:
    labels = run.outcomes.tables["labels"]
    labels = labels.filter(is_detected(labels, run.outcomes))
    counts = {("misplaced-points", "Points out of place"): labels["labelled"] - labels["placed"]}
    if labels["paired"].sum():
        counts["swapped-points", "Swapped points"] = labels["swapped"]
    totals = {key: np.bincount(labels["sample"].to_numpy(), each, len(run.dataset)) for key, each in counts.items()}
    return tuple(
        number_column(name, np.where(run.evaluated, total, np.nan), origin="model", unit="count", id=column_id)
        for (column_id, name), total in totals.items()
    )
