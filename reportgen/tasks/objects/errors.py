"""Splits errors into TIDE's six kinds, and prices each by the AP that fixing it alone would gain."""

import numpy as np

from reportgen.core.dataset import Floats, Indices
from reportgen.core.outcomes import Outcomes
from reportgen.stats.resampling import ones
from reportgen.tasks.objects import metrics
from reportgen.tasks.objects.pairs import CandidatePairs
from reportgen.tasks.objects.precision import RankedLists
from reportgen.tasks.scorer import mean_of_defined

BACKGROUND_IOU = 0.1
KINDS = ("wrong class", "poor box", "wrong class and box", "duplicate", "background", "missed")
WRONG_CLASS, POOR_BOX, BOTH, DUPLICATE, BACKGROUND, MISSED = range(len(KINDS))
NO_ERROR = -1


def error_columns(
    pairs: CandidatePairs, hits: CandidatePairs, state: Indices, labels: Indices, target_labels: Indices, *, iou: float
) -> dict[str, Indices | Floats]:
    """Per detection: its kind of `error`, the `object` that it found or came closest to, and their `overlap`."""
    false = state == metrics.FALSE
    error = np.where(false, BACKGROUND, NO_ERROR).astype(np.int8)
    target, overlap = np.full(len(state), -1, np.int32), np.zeros(len(state), np.float32)
    pairs = pairs[false[pairs.detections]]
    same = labels[pairs.detections] == target_labels[pairs.targets]
    own, other = pairs[same].best_per_detection(), pairs[~same].best_per_detection()
    for kind, chosen in (  # each overrules those before it
        (BOTH, other[other.overlaps > BACKGROUND_IOU]),
        (DUPLICATE, own[own.overlaps >= iou]),
        (WRONG_CLASS, other[other.overlaps >= iou]),
        (POOR_BOX, own[(own.overlaps >= BACKGROUND_IOU) & (own.overlaps < iou)]),
        (NO_ERROR, hits),
    ):
        rows = chosen.detections
        error[rows], target[rows], overlap[rows] = kind, chosen.targets, chosen.overlaps
    return {"error": error, "object": target, "overlap": overlap}


def gains(outcomes: Outcomes) -> tuple[float, Floats]:
    """AP at --iou, and for each of KINDS what fixing it would add. The gains do not sum to the whole loss."""
    labels = outcomes.tables["labels"]
    labels = labels.filter(labels["sizes"] > 0)
    detections = outcomes.tables["detections"].select("label", "score", "state", "depth", "error", "object")
    detections = detections.filter((detections["state"] != metrics.IGNORED) & (detections["depth"] < metrics.PAST_CAP))
    classes, scores, state, _, error, objects = (column.to_numpy() for column in detections)
    target_classes, unfound = labels["label"].to_numpy(), np.isnan(labels["found_score"].to_numpy())
    labelled = np.bincount(target_classes, minlength=len(outcomes.classes))

    # Of the near misses of an object that nothing found, the most confident becomes its match when fixed.
    near = np.flatnonzero((error == WRONG_CLASS) | (error == POOR_BOX))
    near = near[np.argsort(-scores[near], kind="stable")]
    targets, first = np.unique(np.searchsorted(labels["object"].to_numpy(), objects[near]), return_index=True)
    rescuers, rescued = near[first][unfound[targets]], targets[unfound[targets]]
    unfound[rescued] = False

    def mean_ap(lists: RankedLists, wanted: Indices = labelled) -> float:
        precision = lists.average_precision(ones(1), wanted[:, None] * 1.0, thresholds=1)[:, 0, 0]
        precision[(wanted == 0) & (labelled > 0) & (np.bincount(classes, minlength=len(wanted)) > 0)] = 0  # as in TIDE
        return float(mean_of_defined(precision))

    lists = RankedLists(classes, np.zeros(len(classes), np.uint32), (state == metrics.CORRECT).astype(np.uint32))
    order = classes - scores / 2  # rises along the table
    fixed = []
    for kind in range(MISSED):
        others, fixable = error != kind, error[rescuers] == kind
        new_classes = target_classes[rescued[fixable]]
        new_order = new_classes - scores[rescuers[fixable]] / 2
        new_classes, places = np.sort(new_classes), np.searchsorted(order[others], np.sort(new_order))
        kept = lists[others]
        rows, hits = np.insert(kept.rows, places, 0), np.insert(kept.bits, places, 1)
        fixed.append(mean_ap(RankedLists(np.insert(kept.labels, places, new_classes), rows, hits)))
    fixed.append(mean_ap(lists, labelled - np.bincount(target_classes[unfound], minlength=len(labelled))))
    base = mean_ap(lists)
    return base, np.nan_to_num(np.maximum(np.array(fixed) - base, 0))
