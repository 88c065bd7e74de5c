"""Region-of-interest average pooling: each of the model's feature maps, averaged on a grid over the middle of a box."""

from collections.abc import Mapping

import numpy as np

from reportgen.core.embedding import BoxFeatures
from reportgen.inference.feed import Frame
from reportgen.inference.result import Array
from reportgen.inference.runtime.graph import FEATURE_MAP

_STEPS = np.linspace(0.2, 0.8, 4)  # across a box, whose rim is mostly background
_LARGEST = float(np.finfo(np.float16).max)


def pooled_boxes(outputs: Mapping[str, Array], row: int, frame: Frame, boxes: Array) -> BoxFeatures | None:
    """For the picture at `row` of the batch. None where the network has no map that lies over its input."""
    maps = [each[row] for name, each in outputs.items() if name.startswith(FEATURE_MAP) and _covers(each, row, frame)]
    if not maps:
        return None
    corners = (boxes.reshape(-1, 2, 2) * frame.scale + frame.corner) / frame.canvas
    places = corners[:, :1] + (corners[:, 1:] - corners[:, :1]) * _STEPS[:, None]
    vectors = np.hstack([_averaged(each, places) for each in maps])
    return BoxFeatures(boxes, vectors.clip(-_LARGEST, _LARGEST).astype(np.float16), learned=True)


def _covers(maps: Array, row: int, frame: Frame) -> bool:
    """Whether it is batch × channels × height × width, in the input's proportions to within a cell or so."""
    if maps.ndim != 4 or row >= len(maps) or not maps.size:
        return False
    height, width = maps.shape[2:]
    return abs(width * frame.canvas[1] / frame.canvas[0] - height) <= 1.5 + height / width


def _averaged(feature_map: Array, places: Array) -> Array:
    """`places` is boxes × steps × xy, as shares of the map. Every x of a box is paired with every y."""
    channels, height, width = feature_map.shape
    cells = np.clip(places * [width, height], 0, [width - 1, height - 1]).astype(int)
    grid = cells[:, :, None, 1] * width + cells[:, None, :, 0]
    sampled = feature_map.reshape(channels, -1).take(grid.reshape(len(places), len(_STEPS) ** 2).T, axis=1)
    return sampled.mean(axis=1).T
