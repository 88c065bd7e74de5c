"""Each label beside the detection on it, point by point.

A point is placed when its similarity reaches 0.5, and swapped when it instead lies that close to its mirror image's
label. These are the limits of Ronchi and Perona, "Benchmarking and Error Diagnosis in Multi-Instance Pose Estimation"
(2017), who call a swap an inversion.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import msgspec
import numpy as np
import polars as pl

from reportgen.core.dataset import Floats, Indices, Mask
from reportgen.core.outcomes import Outcomes
from reportgen.core.skeletons import Skeleton
from reportgen.imaging.keypoints import UNLABELLED, points_of
from reportgen.tasks.keypoints.similarity import point_similarity
from reportgen.tasks.objects import metrics
from reportgen.tasks.objects.errors import ErrorKind
from reportgen.tasks.thresholds import thresholds_of

PLACED, PRECISE = 0.5, 0.85
COUNTS = ("labelled", "paired", "placed", "swapped")


def skeletons_of(outcomes: Outcomes) -> list[Skeleton]:
    """One for each class."""
    stored = outcomes.rules["skeletons"]
    return [msgspec.convert(stored.get(name) or next(iter(stored.values())), Skeleton) for name in outcomes.classes]


def mirror_table(skeletons: Sequence[Skeleton], count: int) -> Indices:
    """Classes × points: the point that each becomes in a mirror."""
    rows = [(*skeleton.mirror, *range(len(skeleton.mirror), count)) for skeleton in skeletons]
    return np.array(rows, int).reshape(len(skeletons), count)


@dataclass(frozen=True)
class Poses:
    """Row by row, a label and its detection; each has its `row` in the outcomes. Arrays are those rows × points."""

    labels: pl.DataFrame
    detections: pl.DataFrame
    sigmas: Floats
    mirrors: Indices  # by class

    @classmethod
    def of(cls, outcomes: Outcomes) -> Self:
        """From the full form. Of the detections that match a label or only lack the pose, the most confident."""
        labels = outcomes.tables["labels"].with_row_index("row").filter(pl.col("sizes") > 0)
        on_a_label = (pl.col("state") == metrics.CORRECT) | (pl.col("error") == ErrorKind.POOR_BOX)
        detections = outcomes.tables["detections"].with_row_index("row").filter(on_a_label)
        detections = detections.unique("object", keep="first", maintain_order=True).sort("object")
        labels = labels.filter(np.isin(labels["object"], detections["object"])).sort("object")
        sigmas = np.array(outcomes.rules["sigmas"])
        return cls(labels, detections, sigmas, mirror_table(skeletons_of(outcomes), len(sigmas)))

    @classmethod
    def at_threshold(cls, outcomes: Outcomes) -> Self:
        every = cls.of(outcomes)
        kept = every.scores >= thresholds_of(outcomes)[every.classes]
        return cls(every.labels.filter(kept), every.detections.filter(kept), every.sigmas, every.mirrors)

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def samples(self) -> Indices:
        return self.labels["sample"].to_numpy()

    @property
    def classes(self) -> Indices:
        return self.labels["label"].to_numpy()

    @property
    def scores(self) -> Floats:
        return self.detections["score"].to_numpy()

    @cached_property
    def truth(self) -> Floats:
        return points_of(self.labels, len(self.sigmas))

    @cached_property
    def predicted(self) -> Floats:
        return points_of(self.detections, len(self.sigmas))

    @cached_property
    def opposite(self) -> Floats:
        """The label of each point's mirror image."""
        return np.take_along_axis(self.truth, self.mirrors[self.classes][..., None], axis=1)

    @cached_property
    def similarity(self) -> Floats:
        return self._similarity_to(self.truth)

    @cached_property
    def crossed_similarity(self) -> Floats:
        return self._similarity_to(self.opposite)

    @property
    def distances(self) -> Floats:
        return np.asarray(np.linalg.norm((self.predicted - self.truth)[..., :2], axis=-1))

    @property
    def labelled(self) -> Mask:
        return self.truth[..., 2] > UNLABELLED

    @property
    def paired(self) -> Mask:
        """The labelled points whose swap could be seen."""
        has_mirror = self.mirrors[self.classes] != np.arange(len(self.sigmas))
        return np.asarray(self.labelled & has_mirror & (self.opposite[..., 2] > UNLABELLED))

    @property
    def placed(self) -> Mask:
        return self.labelled & (self.similarity >= PLACED)

    @property
    def misplaced(self) -> Mask:
        return self.labelled & ~self.placed

    @property
    def swapped(self) -> Mask:
        return self.paired & ~self.placed & (self.crossed_similarity >= PLACED)

    def _similarity_to(self, points: Floats) -> Floats:
        return point_similarity((self.predicted - points)[..., :2], self.labels["area"].to_numpy(), self.sigmas)


def label_columns(outcomes: Outcomes) -> dict[str, Floats | Indices]:
    """`pose_score` and the COUNTS of each label."""
    poses, size = Poses.of(outcomes), len(outcomes.tables["labels"])
    rows = poses.labels["row"].to_numpy()
    columns: dict[str, Floats | Indices] = {"pose_score": np.full(size, np.nan)}
    columns["pose_score"][rows] = poses.scores
    for name in COUNTS:
        columns[name] = np.zeros(size, np.int16)
        columns[name][rows] = getattr(poses, name).sum(axis=1)
    return columns


def is_detected(labels: pl.DataFrame, outcomes: Outcomes) -> Mask:
    """Whether the detection on each label reaches the threshold."""
    return np.asarray(labels["pose_score"].to_numpy() >= thresholds_of(outcomes)[labels["label"].to_numpy()])
