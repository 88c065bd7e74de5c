"""How far one image's result agrees with its labels: a quick figure for comparing set-ups, not a metric."""

from typing import NamedTuple

import numpy as np
import polars as pl

from reportgen.core.dataset import Dataset
from reportgen.core.errors import InputError
from reportgen.imaging.boxes import box_iou, boxes_of, to_xywh
from reportgen.imaging.masks import COLOUR, packed, read_mask
from reportgen.inference.result import Array, ImageResult

MOST_PAIRS = 100
MATCHING_IOU = 0.5
_GRID_SIDE = 64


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
    boxes = to_xywh(result.boxes[:MOST_PAIRS], "xyxy")
    boxes[:, 2:] = boxes[:, 2:].clip(0)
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
    colours = {int(packed(colour)): label for colour, label in dataset.colours.items()}
    try:
        truth = read_mask(path, name=path, named=colours, by_index=True).on_grid(_GRID_SIDE)
        predicted = read_mask(predicted_png, name=path).on_grid(_GRID_SIDE)
    except InputError:
        return NO_PAIRS  # The task reports masks that cannot be read.
    if not colours:  # Colours that nothing names go by their red.
        truth = np.where(truth >= COLOUR, (truth - COLOUR) >> 16, truth)
    values = dataset.class_ids or range(len(dataset.classes) or 255)
    label_of = {value: place for place, value in enumerate(values)} | colours
    label = [label_of.get(code, -1) for code in truth.tolist()]
    pairs, counts = np.unique([predicted, label], axis=1, return_counts=True)
    known = pairs[1] >= 0
    return ClassEvidence(pairs[0, known], pairs[1, known], counts[known] / predicted.size)
