"""Box formats and geometry. A box is x, y, width, height ("xywh") unless another format is named."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from reportgen.core.dataset import Floats
from reportgen.core.model_settings import BoxFormat

BOX = ("x", "y", "width", "height")
_UNIT_SQUARE = np.array([[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5]])


def boxes_of(table: pl.DataFrame) -> Floats:
    return table.select(pl.col(*BOX).cast(pl.Float64)).to_numpy(order="c")


def to_xyxy(boxes: Floats, box_format: BoxFormat) -> Floats:
    """Left, top, right and bottom of each row.

    >>> to_xyxy(np.array([[5, 5, 4, 2]]), "cxcywh").tolist()
    [[3.0, 4.0, 7.0, 6.0]]
    """
    first, second = boxes[:, :2], boxes[:, 2:4]
    match box_format:
        case "cxcywh":
            first, second = first - second / 2, first + second / 2
        case "xywh":
            second = first + second
        case "yxyx":
            first, second = first[:, ::-1], second[:, ::-1]
    return np.concatenate([first, second], axis=1)


def to_xywh(boxes: Floats, box_format: BoxFormat) -> Floats:
    """Left, top, width and height of each row. A size that is given is kept to the last digit."""
    if box_format in ("xyxy", "yxyx"):
        corners = to_xyxy(boxes, box_format)
        return np.hstack([corners[:, :2], corners[:, 2:] - corners[:, :2]])
    start, size = boxes[:, :2], boxes[:, 2:4]
    return np.hstack([start - size / 2 if box_format == "cxcywh" else start, size])


def denormalised(boxes: Floats, box_format: BoxFormat, sizes: ArrayLike) -> Floats:
    """Fractions of the image as pixels, in the same format. `sizes` is a width and height, or one for each row."""
    sides = np.flip(sizes, axis=-1) if box_format == "yxyx" else sizes
    return boxes * np.tile(sides, 2)


def box_between(x1: float, y1: float, x2: float, y2: float) -> tuple[float, float, float, float]:
    """The box between two opposite corners, in either order."""
    return min(x1, x2), min(y1, y2), abs(x2 - x1), abs(y2 - y1)


def enclosing_box(points: Sequence[float]) -> tuple[float, float, float, float]:
    """The box around one polygon of x1, y1, x2, y2, ..."""
    return box_between(min(points[::2]), min(points[1::2]), max(points[::2]), max(points[1::2]))


def enclosing_boxes(polygons: Floats) -> Floats:
    """As `enclosing_box`, for each row."""
    points = polygons.reshape(len(polygons), polygons.shape[1] // 2, 2)
    return np.hstack([points.min(axis=1), np.ptp(points, axis=1)])


def corner_points(boxes: Floats) -> Floats:
    """Boxes × 4 corners × (x, y), from rotated boxes given as centre, size and clockwise angle in radians."""
    cos, sin = np.cos(boxes[:, 4]), np.sin(boxes[:, 4])
    along = np.stack([cos, sin], 1) * boxes[:, 2:3]
    across = np.stack([-sin, cos], 1) * boxes[:, 3:4]
    return boxes[:, None, :2] + _UNIT_SQUARE @ np.stack([along, across], 1)


def box_iou(a: ArrayLike, b: ArrayLike) -> Floats:
    """Intersection over union, broadcast over all but the last axis; 0 when disjoint.

    >>> float(box_iou((0, 0, 2, 2), (0, 0, 2, 1)))
    0.5
    """
    a, b = np.asarray(a, float), np.asarray(b, float)
    sides = np.minimum(a[..., :2] + a[..., 2:], b[..., :2] + b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])
    shared = sides.clip(0).prod(axis=-1)
    union = a[..., 2:].prod(axis=-1) + b[..., 2:].prod(axis=-1) - shared
    return np.divide(shared, union, out=np.zeros_like(shared), where=shared > 0)
