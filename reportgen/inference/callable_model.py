"""A Python function as the model."""

import hashlib
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import msgspec
import numpy as np
import polars as pl

from reportgen.core.dataset import Dataset, Mask
from reportgen.core.errors import InputError
from reportgen.core.kinds import KEYPOINT_COLUMN, Kind, kinds_in
from reportgen.core.predictions import CHOICE_SCHEMA, ModelInfo, Predictions
from reportgen.imaging.images import Pixels
from reportgen.imaging.keypoints import with_third_value
from reportgen.inference.anomalies import anomaly_result
from reportgen.inference.base import Model
from reportgen.inference.collect import collect, mask_result
from reportgen.inference.decoding.activations import activated
from reportgen.inference.feed import Frame
from reportgen.inference.label_files import UNUSED
from reportgen.inference.result import Array, ImageResult
from reportgen.inference.table_inputs import function_input
from reportgen.inference.table_outputs import from_function, with_values

_EXPECTED = {
    Kind.BOXES: 'a dict of "boxes" (x_min, y_min, x_max, y_max in pixels), "scores" and "labels"',
    Kind.INSTANCE_MASKS: 'a dict of "boxes", "scores", "labels" and "masks" (one image-sized array each)',
    Kind.ROTATED_BOXES: 'a dict of "corners" (eight numbers each, in pixels), "scores" and "labels"',
    Kind.KEYPOINTS: 'a dict of "boxes", "scores", "labels" and "keypoints" (objects × points × x, y and confidence)',
    Kind.ONE_CLASS: "a score for each class, as a list or as a dict by name",
    Kind.SEVERAL_CLASSES: "a probability for each class, as a list or as a dict by name",
    Kind.PIXEL_MASKS: "an image-sized array of class indices",
    Kind.ANOMALIES: 'a score, a map of scores as rows × columns, or a dict of "score" and "map"',
}


@dataclass(frozen=True, kw_only=True)
class CallableModel(Model):
    """The function gets one RGB picture at a time, or a table's features at once. Nothing is cached."""

    function: Callable[[Any], Any]
    _names: list[str] = field(default_factory=list)  # classes that the function named and the settings lack
    _lock: threading.Lock = field(default_factory=threading.Lock)

    @property
    def info(self) -> ModelInfo:
        name = getattr(self.function, "__name__", type(self.function).__name__).strip("<>")
        return ModelInfo(name=name, hash=hashlib.sha256(name.encode()).hexdigest(), family="Python function")

    def run(self, pictures: Sequence[Pixels]) -> list[ImageResult]:
        with self._lock:
            return [self._converted(self.function(pixels.copy()), pixels) for pixels in pictures]

    def collect(self, results: Mapping[int, ImageResult], samples: int) -> Predictions:
        own = self.settings.classes or ()
        offset = self.settings.class_offset or 0
        # Names arrive in the threads' order, so they are sorted afterwards.
        predictions = collect(
            results, samples, kind=self.kind, info=self.info, names=(*own, *self._names), offset=offset
        )
        known = len(set(own) - {UNUSED})
        classes = (*predictions.classes[:known], *sorted(predictions.classes[known:]))
        if self.kind.has_objects:
            places = {index: classes.index(name) for index, name in enumerate(predictions.classes)}
            rows = predictions.rows.with_columns(pl.col("label").replace(places))
            kind = kinds_in(rows)[0] if len(rows) else self.kind
            predictions = replace(predictions, kind=kind, rows=rows, classes=classes)
        return _identified(predictions)

    def run_table(self, dataset: Dataset, samples: Mask) -> Predictions:
        if not dataset.is_table:
            return super().run_table(dataset, samples)
        rows = np.flatnonzero(samples)
        answer = _numbers(self.function(function_input(dataset)[rows]))
        predictions = Predictions(kind=self.kind, model=self.info, ran=samples.copy(), rows=CHOICE_SCHEMA.to_frame())
        classes = self.settings.classes or ()
        if not self.kind.has_sample_classes:
            return _identified(with_values(predictions, answer, dataset))
        return _identified(from_function(predictions, answer, classes, dataset))

    def _converted(self, answer: Any, pixels: Pixels) -> ImageResult:
        try:
            if self.kind.has_objects:
                return self._objects(answer, pixels)
            if self.kind.has_sample_classes:
                return self._class_scores(answer)
            if self.kind.has_defects:
                return _anomaly(answer)
            if self.kind.has_values:
                raise ValueError("a function predicts numbers for tables only")
            return mask_result(_numbers(answer).reshape(pixels.shape[:2]))
        except (LookupError, TypeError, ValueError) as error:
            cause = f"What the function returned does not fit {self.kind.task} ({type(error).__name__}: {error})."
            raise InputError(cause, f"Return {_EXPECTED.get(self.kind, 'a table of predictions instead')}.") from error

    def _objects(self, answer: Any, pixels: Pixels) -> ImageResult:
        score = _numbers(answer["scores"]).astype(np.float32).ravel()
        indices = [self._index(each) for each in _numbers(answer["labels"]).tolist()]
        label = np.array(indices, np.int32).reshape(len(score))
        if not np.isfinite(score).all():
            raise ValueError("a score is not a number")
        if (label < 0).any():
            raise ValueError("a label is negative")
        if self.kind is Kind.ROTATED_BOXES:
            points = _numbers(answer["corners"]).astype(np.float32).reshape(len(score), 4, 2)
            boxes = np.concatenate([points.min(axis=1), points.max(axis=1)], axis=1)
            return ImageResult(label=label, score=score, boxes=boxes, corners=points.reshape(-1, 8))
        result = ImageResult(
            label=label, score=score, boxes=_numbers(answer["boxes"]).astype(float).reshape(len(score), 4)
        )
        if self.kind is Kind.BOXES:
            return result
        if self.kind is Kind.KEYPOINTS:
            return replace(result, keypoints=_keypoints(answer, len(score)))
        from reportgen.inference.decoding.masks import run_lengths

        size = pixels.shape[1], pixels.shape[0]
        whole, masks = np.array([0, 0, *size]), _numbers(answer["masks"]).reshape(len(score), *pixels.shape[:2])
        texts = [run_lengths(mask, whole, whole, Frame(size, size, size), above=0.5) for mask in masks]
        return replace(result, segmentation=texts)

    def _class_scores(self, answer: Any) -> ImageResult:
        if isinstance(answer, Mapping):
            indices = [self._index(name) for name in answer]
            scores = np.zeros(max(indices, default=0) + 1, np.float32)
            scores[indices] = list(answer.values())
            return ImageResult(probabilities=scores)
        scores = _numbers(answer).astype(np.float32).ravel()
        if len(scores) != len(self.settings.classes or ()):
            raise ValueError(f"{len(scores)} scores for {len(self.settings.classes or ())} classes")
        usual = "softmax" if self.kind is Kind.ONE_CLASS else "none"
        return ImageResult(probabilities=activated(scores, self.settings.activation or usual))

    def _index(self, label: Any) -> int:
        if not isinstance(label, str):
            return int(label)
        own = self.settings.classes or ()
        if label not in own and label not in self._names:
            self._names.append(label)
        return (*own, *self._names).index(label) - (self.settings.class_offset or 0)


def _anomaly(answer: Any) -> ImageResult:
    if not isinstance(answer, Mapping):
        answer = {"score" if _numbers(answer).size == 1 else "map": answer}
    score, score_map = (
        None if answer.get(name) is None else _numbers(answer[name]).astype(float).squeeze()
        for name in ("score", "map")
    )
    if (score is None and score_map is None) or (score_map is not None and score_map.ndim != 2):
        raise ValueError("there is neither a score nor a map of rows × columns")
    return anomaly_result(score, score_map)


def _numbers(values: Any) -> Array:
    """Lists, arrays and PyTorch tensors alike."""
    return np.asarray(values.detach().cpu().numpy() if hasattr(values, "detach") else values)


def _keypoints(answer: Any, objects: int) -> Array:
    """A function that gives none is scored by its boxes."""
    if not objects or KEYPOINT_COLUMN not in answer:
        return np.empty((objects, 0, 3))
    points = _numbers(answer[KEYPOINT_COLUMN]).astype(float)
    if points.ndim != 3 or len(points) != objects or points.shape[2] not in (2, 3):
        raise ValueError(f"keypoints of shape {points.shape} for {objects} objects")
    return with_third_value(points, 1)


def _identified(predictions: Predictions) -> Predictions:
    """A function has no file to hash, so its answers tell one version from another."""
    rows = predictions.rows
    if predictions.kind.has_defects:  # Its file is named after a map's content, in a folder that changes.
        rows = rows.with_columns(pl.col("map").str.extract(r"(\w+)\.npy$"))
    digest = hashlib.sha256(msgspec.msgpack.encode(rows.rows()))
    if predictions.scores is not None:
        digest.update(predictions.scores.tobytes())
    return replace(predictions, model=msgspec.structs.replace(predictions.model, hash=digest.hexdigest()))
