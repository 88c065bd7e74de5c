"""COCO's ten figures for keypoints, and the shares of points that are placed and swapped."""

from types import MappingProxyType

from msgspec.structs import replace
from scipy.sparse import vstack

from reportgen.core.dataset import Floats
from reportgen.core.estimates import Metric
from reportgen.core.outcomes import Outcomes
from reportgen.tasks.keypoints.matching import POSE_CAP
from reportgen.tasks.keypoints.poses import COUNTS, is_detected, skeletons_of
from reportgen.tasks.objects import metrics
from reportgen.tasks.objects.scorer import ObjectScorer, Recall
from reportgen.tasks.scorer import Scores, ratio, tally

_OF_OBJECTS = {metric.id: metric for metric in metrics.METRICS}

METRICS = (
    replace(_OF_OBJECTS["map"], meaning="Average precision of the poses, from loose to tight keypoint similarity"),
    replace(_OF_OBJECTS["map_coco"], meaning=f"mAP with at most {POSE_CAP} detections per image and class"),
    Metric("ap50", "AP50", "Average precision when a keypoint similarity of 0.5 counts"),
    Metric("ap75", "AP75", "Average precision when a keypoint similarity of 0.75 counts"),
    *(_OF_OBJECTS[name] for name in ("ap_medium", "ap_large")),
    Metric("ar", "AR", "Average recall, from loose to tight keypoint similarity"),
    Metric("ar50", "AR50", "Recall at any confidence when a keypoint similarity of 0.5 counts"),
    Metric("ar75", "AR75", "Recall at any confidence when a keypoint similarity of 0.75 counts"),
    *(_OF_OBJECTS[name] for name in ("ar_medium", "ar_large", "precision", "recall", "f1", "fp_per_image")),
    Metric(
        "point_accuracy",
        "Points in place",
        "Share of labelled points that are placed well, on the objects detected",
        follows_threshold=True,
    ),
    Metric(
        "swap_rate",
        "Left–right swaps",
        "Share of left and right points that land on the other side, on the objects detected",
        higher_is_better=False,
        follows_threshold=True,
    ),
)


class KeypointScorer(ObjectScorer):
    """After the rows of any object task, `counts` has each class's points, for each of COUNTS."""

    coco_cap = POSE_CAP
    recalls = MappingProxyType(
        {
            "ar": Recall(0, metrics.WITHIN_CAP),
            "ar50": Recall(0, metrics.WITHIN_CAP, levels=1 << 0),
            "ar75": Recall(0, metrics.WITHIN_CAP, levels=1 << 5),
            "ar_medium": Recall(2, metrics.WITHIN_CAP),
            "ar_large": Recall(3, metrics.WITHIN_CAP),
        }
    )

    def __init__(self, outcomes: Outcomes) -> None:
        super().__init__(outcomes)
        self._object_rows = self.counts.shape[0]
        self._has_pairs = any(list(each.mirror) != sorted(each.mirror) for each in skeletons_of(outcomes))
        labels = outcomes.tables["labels"]
        labels = labels.filter(is_detected(labels, outcomes))
        places, shape = (
            (labels["sample"].to_numpy(), labels["label"].to_numpy()),
            (len(outcomes.classes), outcomes.size),
        )
        points = (tally(*places, labels[name].to_numpy(), shape=shape) for name in COUNTS)
        self.counts = vstack([self.counts, *points], format="csc")

    def from_sums(self, sums: Floats) -> Scores:
        labelled, paired, placed, swapped = sums[self._object_rows :].reshape(len(COUNTS), -1, sums.shape[-1])
        shares = {"point_accuracy": (placed, labelled)} | ({"swap_rate": (swapped, paired)} if self._has_pairs else {})
        return super().from_sums(sums[: self._object_rows]) | Scores(
            {metric: ratio(part.sum(axis=0), whole.sum(axis=0)) for metric, (part, whole) in shares.items()},
            {metric: ratio(part, whole) for metric, (part, whole) in shares.items()},
        )
