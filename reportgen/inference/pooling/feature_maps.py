"""Region-of-interest average pooling: each of the model's feature maps, averaged over the middle of each box."""

from collections.abc import Mapping

import numpy as np

from reportgen.core.embedding import BoxFeatures
from reportgen.inference.feed import Frame
from reportgen.inference.result import Array
from reportgen.inference.runtime.graph import FEATURE_MAP

_MIDDLE = 0.6  # of a box's width and height; its rim is mostly background
_LARGEST = float(np.finfo(np.float16).max)


def pooled_boxes(outputs: Mapping[str, Array], row: int, frame: Frame, boxes: Array) -> BoxFeatures | None:
    """For the picture at `row` of the batch. None where the network has no map that lies over its input."""
    maps = [each[row] for name, each in outputs.items() if name.startswith(FEATURE_MAP) and _covers(each, row, frame)]
    if not maps:
        return None
    corners = (boxes.reshape(-1, 2, 2) * frame.scale + frame.corner) / frame.canvas
    rim = (corners[:, 1:] - corners[:, :1]) * (1 - _MIDDLE) / 2
    middles = corners + rim * [[1], [-1]]
    vectors = np.hstack([_averaged(each, middles) for each in maps])
    return BoxFeatures(boxes, vectors.clip(-_LARGEST, _LARGEST).astype(np.float16), learned=True)


def _covers(maps: Array, row: int, frame: Frame) -> bool:
    """Whether it is batch × channels × height × width, in the input's proportions to within a cell or so."""
    if maps.ndim != 4 or row >= len(maps) or not maps.size:
        return False
    height, width = maps.shape[2:]
    return abs(width * frame.canvas[1] / frame.canvas[0] - height) <= 1.5 + height / width


def _averaged(feature_map: Array, middles: Array) -> Array:
    """`middles` is boxes × corners × xy, as shares of the map. Each takes the cells that it touches."""
    size = np.array(feature_map.shape[:0:-1])
    cells = np.clip(middles * size, 0, size - 1).astype(int)
    first, end = cells.min(axis=1), cells.max(axis=1) + 1
    sums = np.empty((len(cells), len(feature_map)), np.float32)
    for own, (left, top), (right, bottom) in zip(sums, first.tolist(), end.tolist(), strict=True):
        np.add.reduce(feature_map[:, top:bottom, left:right], axis=(1, 2), out=own)
    return sums / (end - first).prod(axis=1, keepdims=True)
