"""Low-resolution maps from a model, as masks in the picture's own pixels."""

from collections.abc import Sequence

import cv2
import numpy as np

from reportgen.core.model_settings import ModelSettings
from reportgen.imaging.run_lengths import from_crop, to_json
from reportgen.inference.decoding.boxes import choose_finished, objects, to_corners
from reportgen.inference.feed import Frame
from reportgen.inference.result import Array, ImageResult


def canvas_extent(frame: Frame) -> Array:
    """The whole input as a box in the picture's pixels, padding included."""
    return frame.restore(np.array([[0, 0, *frame.canvas]]))[0]


def resampled(values: Array, extent: Array, window: Sequence[int], interpolation: int = cv2.INTER_LINEAR) -> Array:
    """A map that spans the box `extent`, read at the centre of each pixel in the box `window`."""
    step = np.divide(values.shape[::-1], np.maximum(extent[2:] - extent[:2], 1e-6))
    start = (np.add(window[:2], 0.5) - extent[:2]) * step - 0.5
    matrix = np.array([[step[0], 0, start[0]], [0, step[1], start[1]]])
    size = window[2] - window[0], window[3] - window[1]
    flags = interpolation | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(np.asarray(values, np.float32), matrix, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)


def run_lengths(values: Array, extent: Array, box: Array, frame: Frame, *, above: float) -> str:
    """COCO's compressed mask, as JSON, of the pixels in `box` where the map passes a level. Only `box` is visited."""
    left, top, right, bottom = window = [int(side) for side in np.rint(box)]
    is_empty = right <= left or bottom <= top
    crop = np.zeros((0, 0), bool) if is_empty else resampled(values, extent, window) > above
    return to_json(from_crop(crop, (left, top), frame.original))


def decode_with_masks(
    arrays: Sequence[Array], frame: Frame, settings: ModelSettings, *, within_box: bool
) -> ImageResult:
    """Finished boxes, scores and classes, then a map of probabilities per object, over its box or the whole input."""
    corners, chosen = to_corners(arrays[0], frame, settings), choose_finished(arrays[1], arrays[2], settings)
    result = objects(corners, chosen, frame)
    assert result.boxes is not None
    maps = arrays[3].reshape(len(corners), *arrays[3].shape[-2:])
    whole = np.array([0, 0, *frame.original])
    extents = frame.restore(corners) if within_box else [canvas_extent(frame)] * len(corners)
    texts = [
        run_lengths(maps[index], extents[index], box if within_box else whole, frame, above=0.5)
        for index, box in zip(chosen.candidate, result.boxes, strict=True)
    ]
    return objects(corners, chosen, frame, segmentation=texts)
