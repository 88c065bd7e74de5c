"""Geometry of boxes given as x, y, width, height."""

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from reportgen.core.dataset import Floats

BOX = ("x", "y", "width", "height")


def boxes_of(table: pl.DataFrame) -> Floats:
    return table.select(pl.col(*BOX).cast(pl.Float64)).to_numpy(order="c")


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
