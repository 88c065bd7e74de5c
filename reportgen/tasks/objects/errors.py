"""Splits a detector's errors into the six kinds of TIDE (Bolya et al., 2020)."""

from enum import IntEnum

import numpy as np

from reportgen.core.dataset import Floats, Indices
from reportgen.tasks.objects import metrics
from reportgen.tasks.objects.pairs import CandidatePairs

BACKGROUND_IOU = 0.1
NO_ERROR = -1


class ErrorKind(IntEnum):
    """The values of the column `error`. TIDE calls them Cls, Loc, Both, Dupe, Bkg and Miss."""

    WRONG_CLASS = 0
    POOR_BOX = 1
    WRONG_CLASS_AND_BOX = 2
    DUPLICATE = 3
    BACKGROUND = 4
    MISSED = 5

    @property
    def id(self) -> str:
        """The subject of its finding."""
        return self.name.lower().replace("_", " ")


NEAR_MISSES = (ErrorKind.WRONG_CLASS, ErrorKind.POOR_BOX)  # put right, they would find their object


def error_columns(
    pairs: CandidatePairs, hits: CandidatePairs, state: Indices, labels: Indices, target_labels: Indices, *, iou: float
) -> dict[str, Indices | Floats]:
    """Per detection: its kind of `error`, the `object` that it found or came closest to, and their `overlap`."""
    false = state == metrics.FALSE
    error = np.where(false, ErrorKind.BACKGROUND, NO_ERROR).astype(np.int8)
    target, overlap = np.full(len(state), -1, np.int32), np.zeros(len(state), np.float32)
    pairs = pairs[false[pairs.detections]]
    same = labels[pairs.detections] == target_labels[pairs.targets]
    own, other = pairs[same].best_per_detection(), pairs[~same].best_per_detection()
    for kind, chosen in (  # each overrules those before it
        (ErrorKind.WRONG_CLASS_AND_BOX, other[other.overlaps > BACKGROUND_IOU]),
        (ErrorKind.DUPLICATE, own[own.overlaps >= iou]),
        (ErrorKind.WRONG_CLASS, other[other.overlaps >= iou]),
        (ErrorKind.POOR_BOX, own[(own.overlaps >= BACKGROUND_IOU) & (own.overlaps < iou)]),
        (NO_ERROR, hits),
    ):
        rows = chosen.detections
        error[rows], target[rows], overlap[rows] = kind, chosen.targets, chosen.overlaps
    return {"error": error, "object": target, "overlap": overlap}
