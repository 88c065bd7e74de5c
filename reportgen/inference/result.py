"""What a model says about one image."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from reportgen.core.embedding import BoxFeatures

Array = np.ndarray[Any, Any]


class Verdict(NamedTuple):
    """An anomaly model's own decision."""

    is_rejected: bool
    threshold: float  # as far as its file tells


@dataclass(frozen=True, kw_only=True, slots=True)
class ImageResult:
    """Fields that the task has no use for are None. Places are in the image's own pixels."""

    label: Array | None = None  # per object: the model's own class index; for a mask, its highest
    score: Array | None = None
    boxes: Array | None = None  # objects × xyxy
    corners: Array | None = None  # objects × 8
    keypoints: Array | None = None  # objects × points × (x, y, confidence)
    segmentation: list[str] | None = None  # per object: COCO run lengths as JSON text
    probabilities: Array | None = None  # per class
    mask: bytes | None = None  # PNG: a class index per pixel
    score_map: bytes | None = None  # a NumPy file: an anomaly score per pixel, at any fineness
    score_map_file: str | None = None  # where it went, once it was set aside
    verdict: Verdict | None = None
    embedding: Array | None = None
    pooled: BoxFeatures | None = None  # of the boxes that were asked about, and the likelier detections
    network_ms: float | None = None
    is_cached: bool = False  # so `network_ms` is from an earlier run
    overflowed: bool = False  # the network's outputs held NaN or infinity
    # Of a scene that was seen in tiles
    size: tuple[int, int] | None = None
    tile_embeddings: Array | None = None  # tiles × dimensions
    fullest_tile: Array | None = None  # the scores of the tile with the most detections
