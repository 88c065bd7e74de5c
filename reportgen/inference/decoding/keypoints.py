"""Keypoints that follow a detection's other fields."""

import numpy as np

from reportgen.core.model_settings import ModelSettings
from reportgen.imaging.keypoints import with_third_value
from reportgen.inference.feed import Frame
from reportgen.inference.result import Array


def restored_points(points: Array, frame: Frame, settings: ModelSettings) -> Array:
    """From objects × points × (x, y and perhaps a confidence) in the units of the model's boxes.

    They are not clipped to the picture: labels may lie outside it too.
    """
    points = with_third_value(points.astype(np.float32), 1).astype(np.float32)
    if settings.box_units != "original":
        on_canvas = points[..., :2] * (frame.canvas if settings.box_units == "fraction" else 1)
        points[..., :2] = frame.restore(on_canvas.reshape(-1, 2)).reshape(on_canvas.shape)
    return points
