"""How often each point is labelled."""

import numpy as np

from reportgen.core.columns import plain
from reportgen.core.dataset import Dataset, Mask
from reportgen.core.result import Result
from reportgen.core.sections import Axis, Bars, Section, Series
from reportgen.core.wording import counted, percent
from reportgen.imaging.keypoints import HIDDEN, UNLABELLED, VISIBLE, points_of
from reportgen.tasks.keypoints.matching import class_skeletons
from reportgen.tasks.keypoints.parts import parts_of
from reportgen.tasks.scorer import ratio


def describe_points(dataset: Dataset, set_apart: Mask) -> Result:
    labels = dataset.labels.filter(~set_apart)
    if labels.is_empty():
        return Result()
    flags = points_of(dataset.labels)[~set_apart, :, 2]
    parts = parts_of(dataset.classes, list(class_skeletons(dataset).values()), flags.shape[1])
    part = parts.by_class[labels["label"].to_numpy()]
    # Some tools write 1 for every labelled point, so it means hidden only beside a 2.
    is_hidden = (flags == HIDDEN) & (flags == VISIBLE).any()
    possible, labelled, hidden = (
        np.bincount(part[among], minlength=len(parts.names)) for among in (part >= 0, flags > UNLABELLED, is_hidden)
    )
    shares = ratio(labelled, possible)
    order = np.argsort(shares, kind="stable")[: np.count_nonzero(possible)]
    counts = {"Visible": labelled - hidden, "Hidden": hidden} if hidden.any() else {"Labelled": labelled}
    bars = Bars(
        tuple(parts.names[at] for at in order),
        tuple(Series(name, plain(ratio(each, possible)[order])) for name, each in counts.items()),
        Axis("Share of objects", "fraction"),
        stacked=True,
    )
    title = f"“{parts.names[order[0]]}” is labelled least often: on {percent(shares[order[0]])} of the objects"
    if shares[order[0]] == 1:
        title = "Every point is labelled on every object"
    guide = f"Of the {counted(len(labels), 'object')} with keypoints. A point is scored only where it is labelled."
    return Result((Section("keypoint-labels", "Data", title, "Labelled keypoints", guide, (bars,), folded=True),))
