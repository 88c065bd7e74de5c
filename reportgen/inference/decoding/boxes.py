"""The layouts that detectors' outputs come in, decoded to objects."""

from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from reportgen.core.model_settings import ModelSettings
from reportgen.imaging.boxes import denormalised, to_xyxy
from reportgen.inference.feed import Frame
from reportgen.inference.result import Array, ImageResult
from reportgen.inference.runtime.network import open_session

MAX_CANDIDATES = 30_000  # before suppression


class Chosen(NamedTuple):
    """Objects, best first."""

    candidate: Array
    label: Array
    score: Array


def decode_separate(arrays: Sequence[Array], frame: Frame, settings: ModelSettings) -> ImageResult:
    """Finished boxes, scores and classes."""
    return objects(to_corners(arrays[0], frame, settings), choose_finished(arrays[1], arrays[2], settings), frame)


def likely_candidates(fields: Array, settings: ModelSettings, *, extras: int = 0) -> tuple[Array, Array]:
    """The columns of fields × candidates that may pass the score floor, and their classes × candidates scores."""
    classes = slice(4 + bool(settings.objectness), len(fields) - extras)
    best = fields[4] if settings.objectness else fields[classes].max(axis=0)
    fields = fields[:, np.flatnonzero(best > (settings.score_floor or 0))]
    return fields, fields[classes] * fields[4] if settings.objectness else fields[classes]


def to_corners(boxes: Array, frame: Frame, settings: ModelSettings) -> Array:
    """Boxes in the model's convention as xyxy on the canvas."""
    corners = to_xyxy(boxes, settings.box_format or "xyxy")
    if settings.box_units == "original":
        return corners * np.tile(frame.scale, 2) + frame.corner * 2
    return denormalised(corners, "xyxy", frame.canvas) if settings.box_units == "fraction" else corners


def choose(corners: Array, scores: Array, settings: ModelSettings) -> Chosen:
    """The best pairs of candidate and class in classes × candidates scores, after suppression within each class."""
    floor, overlap = settings.score_floor or 0, settings.nms_iou
    if overlap is None or overlap >= 1 or not scores.size:
        label, candidate = np.nonzero(scores > floor)
    else:
        if np.count_nonzero(scores > floor) > MAX_CANDIDATES:
            floor = np.nextafter(np.partition(scores[scores > floor], -MAX_CANDIDATES)[-MAX_CANDIDATES], -1)
        feeds = {
            "boxes": np.ascontiguousarray(corners[None], np.float32),
            "scores": np.ascontiguousarray(scores[None], np.float32),
            "most": np.array([settings.max_detections or MAX_CANDIDATES], np.int64),
            "overlap": np.array([overlap], np.float32),
            "floor": np.array([floor], np.float32),
        }
        _, label, candidate = _suppressor().run(None, feeds)[0].T
    return best_first(Chosen(candidate, label, scores[label, candidate]), settings.max_detections)


def choose_finished(score: Array, label: Array, settings: ModelSettings) -> Chosen:
    kept = np.flatnonzero((score > (settings.score_floor or 0)) & (label >= 0))  # Spare rows are padding.
    return best_first(Chosen(kept, label[kept], score[kept]), settings.max_detections)


def best_first(chosen: Chosen, most: int | None) -> Chosen:
    order = np.argsort(-chosen.score, kind="stable")[:most]
    return Chosen(*(column[order] for column in chosen))


def best_class_only(scores: Array) -> Array:
    """Classes × candidates scores with all but each candidate's best set to zero."""
    best = scores.argmax(axis=0), np.arange(scores.shape[1])
    kept = np.zeros(scores.shape, scores.dtype)
    kept[best] = scores[best]
    return kept


def objects(corners: Array, chosen: Chosen, frame: Frame, **outlines: Any) -> ImageResult:
    boxes = np.nan_to_num(frame.restore(corners[chosen.candidate])).clip(0, frame.original * 2).astype(np.float32)
    return ImageResult(
        label=chosen.label.astype(np.int32), score=chosen.score.astype(np.float32), boxes=boxes, **outlines
    )


@cache
def _suppressor() -> Any:
    """ONNX Runtime's own suppression: compiled, class by class, and it lets other threads run."""
    from onnx import parser

    text = """
        <ir_version: 7, opset_import: ["" : 11]>
        nms (float[1, N, 4] boxes, float[1, C, N] scores, int64[1] most, float[1] overlap, float[1] floor)
            => (int64[K, 3] kept) { kept = NonMaxSuppression(boxes, scores, most, overlap, floor) }
    """
    return open_session(parser.parse_model(text).SerializeToString())
