"""Which boxes get a vector. They are rows of left, top, right and bottom, in the image's own pixels."""

from collections.abc import Mapping
from itertools import islice

import numpy as np
import polars as pl

from reportgen.core.dataset import Dataset, Indices, Mask
from reportgen.core.predictions import Predictions
from reportgen.inference.result import Array, ImageResult
from reportgen.stats.sampling import by_lowest_hash, in_turn
from reportgen.stats.vectors import subsample_rows

NO_BOXES = np.empty((0, 4), np.float32)
MOST_IMAGES = 1_000
_MOST_LABELS, _LABELS_IN_ANY_IMAGE = 20_000, 300
# The threshold is chosen after the run, so the detections that may pass it are kept: the best few, and the confident.
_BEST_FEW, _CONFIDENT, _MOST_DETECTIONS = 12, 0.12, 1_000


def boxes_by_sample(dataset: Dataset, samples: Mask, saved: Predictions | None = None) -> Mapping[int, Array]:
    """The labels, and any saved detections, of up to MOST_IMAGES of those samples, taken from each split in turn.

    The choice of images does not depend on their labels, so that new labels bring in no other images.
    """
    if not dataset.kind.has_objects:
        return {}
    shuffled = by_lowest_hash(dataset.samples["key"].to_list())
    by_split = [shuffled[(samples & dataset.in_split(split))[shuffled]].tolist() for split in dataset.splits]
    chosen = list(dict.fromkeys(islice(in_turn(by_split), MOST_IMAGES)))
    labels = _by_sample(dataset.labels, chosen)
    detections = _by_sample(saved.rows, chosen, "score") if saved and saved.kind.has_objects else {}
    most = max(_MOST_LABELS // max(len(chosen), 1), _LABELS_IN_ANY_IMAGE)

    def boxes_of(sample: int) -> Array:
        own, found = labels.get(sample, NO_BOXES), detections.get(sample, np.empty((0, 5), np.float32))
        return np.vstack([own[subsample_rows(len(own), most)], found[_likely_to_count(found[:, 4]), :4]])

    return {sample: boxes_of(sample) for sample in chosen}


def with_detections(boxes: Array, result: ImageResult | None) -> Array:
    if result is None or result.boxes is None or result.score is None:
        return boxes
    found = result.boxes[_likely_to_count(result.score)]
    return np.vstack([boxes, found[np.isfinite(found).all(axis=1)]], dtype=np.float32)


def _likely_to_count(scores: Array) -> Indices:
    count = np.clip(np.count_nonzero(scores >= _CONFIDENT), _BEST_FEW, _MOST_DETECTIONS)
    return np.argsort(-scores, kind="stable")[:count]


def _by_sample(rows: pl.DataFrame, samples: list[int], *further: str) -> dict[int, Array]:
    corners = (
        "x",
        "y",
        (pl.col("x") + pl.col("width")).alias("right"),
        (pl.col("y") + pl.col("height")).alias("bottom"),
    )
    rows = rows.filter(pl.col("sample").is_in(samples)).sort("sample", maintain_order=True)
    present, starts = np.unique(rows["sample"].to_numpy(), return_index=True)
    values = rows.select(*corners, *further).to_numpy().astype(np.float32)
    return dict(zip(present.tolist(), np.split(values, starts)[1:], strict=True))
