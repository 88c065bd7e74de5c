"""Each box's pixels in miniature, which stand in for a model's features where there are none."""

import numpy as np

from reportgen.core.embedding import CROP_PX, BoxFeatures
from reportgen.imaging.scenes import Scene
from reportgen.inference.result import Array

_MOST_PX = 4096  # of a larger box, only the middle is read
_OVERSAMPLING = 3  # more pixels than this for each of the miniature's are skipped, not averaged


def cropped_boxes(scene: Scene, boxes: Array) -> BoxFeatures:
    import cv2  # A dataset without images need not pay for it.

    starts = np.clip(boxes[:, :2], 0, np.subtract(scene.size, 1)).astype(int)
    sides = np.maximum(np.minimum(np.ceil(boxes[:, 2:]), scene.size).astype(int) - starts, 1)
    starts, sides = starts + np.maximum(sides - _MOST_PX, 0) // 2, np.minimum(sides, _MOST_PX)
    miniatures = np.empty((len(boxes), CROP_PX, CROP_PX, 3), np.uint8)
    for row in np.argsort(starts[:, 1]):  # from the top, as a TIFF's strips are stored
        (x, y), (width, height) = starts[row].tolist(), sides[row].tolist()
        across, down = (max(side // (CROP_PX * _OVERSAMPLING), 1) for side in (width, height))
        pixels = scene.window((x, y, width, height))[::down, ::across]
        miniatures[row] = cv2.resize(pixels, (CROP_PX, CROP_PX), interpolation=cv2.INTER_AREA)
    return BoxFeatures(boxes, miniatures.reshape(len(boxes), CROP_PX * CROP_PX * 3), learned=False)
