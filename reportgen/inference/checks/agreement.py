"""How far one image's result agrees with its labels: a quick figure for comparing set-ups, not a metric."""

import io
from typing import NamedTuple

import numpy as np
import polars as pl
from PIL import Image

from reportgen.core.dataset import Dataset
from reportgen.imaging.boxes import box_iou, boxes_of
from reportgen.inference.result import Array, ImageResult

MOST_PAIRS = 100
MATCHING_IOU = 0.5


class ClassEvidence(NamedTuple):
    """Evidence that the model's class `output` stands where the labels have `label`. Names play no part yet."""

    output: Array
    label: Array
    weight: Array


NO_PAIRS = ClassEvidence(np.zeros(0, int), np.zeros(0, int), np.zeros(0))


def pair_up(result: ImageResult | None, labels: pl.DataFrame, dataset: Dataset) -> ClassEvidence:
    if result is None:
        return NO_PAIRS
    if result.probabilities is not None:
        best = np.argsort(-result.probabilities, kind="stable")[:MOST_PAIRS]
        truth = labels["label"].to_numpy()
        return ClassEvidence(
            np.tile(best, len(truth)), truth.repeat(len(best)), np.tile(result.probabilities[best], len(truth))
        )
    if result.mask is not None:
        return _pixel_pairs(result.mask, labels["mask"][0], dataset)
    return _object_pairs(result, labels)


def _object_pairs(result: ImageResult, labels: pl.DataFrame) -> ClassEvidence:
    """Each hit weighs its score times the precision so far, so that a flood of sure but random boxes earns little."""
    assert result.boxes is not None and result.score is not None and result.label is not None
    corners = result.boxes[:MOST_PAIRS]
    boxes = np.concatenate([corners[:, :2], (corners[:, 2:] - corners[:, :2]).clip(0)], axis=1)
    overlaps = box_iou(boxes[:, None], boxes_of(labels)[None])
    hits, found = [], []
    for rank in np.flatnonzero(overlaps.max(axis=1, initial=0) >= MATCHING_IOU):
        if overlaps[rank, best := overlaps[rank].argmax()] >= MATCHING_IOU:
            overlaps[:, best] = 0
            hits.append(rank)
            found.append(best)
    precision = np.arange(1, len(hits) + 1) / (np.array(hits) + 1)
    return ClassEvidence(result.label[hits], labels["label"].to_numpy()[found], result.score[hits] * precision)


def _pixel_pairs(predicted_png: bytes, path: str, dataset: Dataset) -> ClassEvidence:
    """Shares of a grid of sample points."""
    try:
        with Image.open(path) as truth_file, Image.open(io.BytesIO(predicted_png)) as predicted_file:
            truth, predicted = (
                np.asarray(each.resize((64, 64), Image.Resampling.NEAREST), int)
                for each in (truth_file, predicted_file)
            )
    except OSError:
        return NO_PAIRS  # The task reports masks that cannot be read.
    if truth.ndim == 3 and dataset.colours:
        label = [dataset.colours.get(tuple(colour), -1) for colour in truth[..., :3].reshape(-1, 3).tolist()]
    else:
        places = {value: place for place, value in enumerate(dataset.class_ids or range(len(dataset.classes) or 255))}
        label = [places.get(value, -1) for value in np.atleast_3d(truth)[..., 0].ravel().tolist()]
    pairs, counts = np.unique([predicted.ravel(), label], axis=1, return_counts=True)
    known = pairs[1] >= 0
    return ClassEvidence(pairs[0, known], pairs[1, known], counts[known] / predicted.size)
