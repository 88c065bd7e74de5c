"""Rotated boxes, given as centre, size and angle in radians."""

import numpy as np
import shapely

from reportgen.core.model_settings import ModelSettings
from reportgen.imaging.boxes import corner_points
from reportgen.inference.decoding.boxes import MAX_CANDIDATES, Chosen, best_first
from reportgen.inference.feed import Frame
from reportgen.inference.result import Array, ImageResult

_AT_ONCE = 512  # boxes whose neighbours are compared together, which bounds memory


def choose_rotated(boxes: Array, scores: Array, settings: ModelSettings) -> Chosen:
    """As Ultralytics suppresses them: a box goes when any better one of its class is alike as a Gaussian."""
    label, candidate = np.nonzero(scores > (settings.score_floor or 0))
    chosen = best_first(Chosen(candidate, label, scores[label, candidate]), MAX_CANDIDATES)
    kept = np.ones(len(chosen.label), bool)
    for each in np.unique(chosen.label) if (settings.nms_iou or 0) < 1 else ():
        rows = np.flatnonzero(chosen.label == each)
        kept[rows] = ~_outdone(boxes[chosen.candidate[rows]].astype(float), settings.nms_iou or 0)
    return best_first(Chosen(*(column[kept] for column in chosen)), settings.max_detections)


def rotated_objects(boxes: Array, chosen: Chosen, frame: Frame) -> ImageResult:
    corners = frame.restore(corner_points(boxes[chosen.candidate]).reshape(-1, 8)).astype(np.float32)
    points = corners.reshape(-1, 4, 2)
    enclosing = np.concatenate([points.min(axis=1), points.max(axis=1)], axis=1)
    return ImageResult(label=chosen.label.astype(np.int32), score=chosen.score, boxes=enclosing, corners=corners)


def _outdone(boxes: Array, overlap: float) -> Array:
    points = corner_points(boxes)
    envelopes = shapely.box(*points.min(axis=1).T, *points.max(axis=1).T)
    tree, gaussians = shapely.STRtree(envelopes), _gaussians(boxes)
    outdone = np.zeros(len(boxes), bool)
    for start in range(0, len(boxes), _AT_ONCE):
        worse, better = tree.query(envelopes[start : start + _AT_ONCE])
        worse, better = (index[better < worse + start] for index in (worse + start, better))
        outdone[worse[_likeness(gaussians[:, worse], gaussians[:, better]) >= overlap]] = True
    return outdone


def _gaussians(boxes: Array) -> Array:
    """Rows of x, y, the variances of x and y, and their covariance, for a uniform spread over each box."""
    along, across, cos, sin = boxes[:, 2] ** 2 / 12, boxes[:, 3] ** 2 / 12, np.cos(boxes[:, 4]), np.sin(boxes[:, 4])
    spread = along * cos**2 + across * sin**2, along * sin**2 + across * cos**2, (along - across) * cos * sin
    return np.stack([boxes[:, 0], boxes[:, 1], *spread])


def _likeness(first: Array, second: Array) -> Array:
    """One minus the Hellinger distance, known as ProbIoU."""

    def determinant(spread: Array) -> Array:
        return np.maximum(spread[0] * spread[1] - spread[2] ** 2, 1e-12)

    (dx, dy), mixed = first[:2] - second[:2], (first[2:] + second[2:]) / 2
    apart = (mixed[1] * dx**2 + mixed[0] * dy**2 - 2 * mixed[2] * dx * dy) / determinant(mixed) / 8
    unlike = np.log(determinant(mixed) / np.sqrt(determinant(first[2:]) * determinant(second[2:]))) / 2
    return 1 - np.sqrt(1 - np.exp(-np.maximum(apart + unlike, 0)))
