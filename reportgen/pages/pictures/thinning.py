"""Keeps the drawing of a large scene small enough for a page."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from reportgen.core.page import Shape
from reportgen.core.sections import Region
from reportgen.imaging.boxes import box_iou

MOST_SHAPES = 2000
_GLARING_SCORE = 0.5


def thinned(shapes: tuple[Shape, ...], crops: Sequence[Region]) -> tuple[Shape, ...]:
    """A scene with more shapes than a page can draw keeps those in its crops, and a sample of its errors."""
    if len(shapes) <= MOST_SHAPES:
        return shapes
    boxes = np.array([_box_around(shape.points) for shape in shapes])
    kept = np.zeros(len(shapes), bool)
    for crop in crops:
        kept |= box_iou(boxes, crop) > 0
    # Shuffled, or the errors shown would gather where the label file starts.
    errors = [at for at in np.random.default_rng(0).permutation(len(shapes)).tolist() if shapes[at].matched is False]
    kept[sorted(errors, key=lambda at: -min(shapes[at].score or 1, _GLARING_SCORE))[: MOST_SHAPES // 4]] = True
    return tuple(compress(shapes, kept))


def _box_around(points: Sequence[float]) -> Sequence[float]:
    if len(points) == 4:
        return points
    xs, ys = points[::2] or [0], points[1::2] or [0]
    return min(xs), min(ys), max(xs) - min(xs), max(ys) - min(ys)
