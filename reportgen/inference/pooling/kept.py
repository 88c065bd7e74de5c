"""An image's box features between runs. They are kept box by box, so only a box that is new costs another pass."""

import numpy as np

from reportgen.core.embedding import BoxFeatures
from reportgen.imaging.scenes import Scene
from reportgen.inference.pooling.boxes import with_detections
from reportgen.inference.pooling.crops import cropped_boxes
from reportgen.inference.result import Array, ImageResult

_STEPS_PER_PIXEL = 4  # boxes that agree this closely are one box
_MOST_EARLIER = 100  # boxes kept from earlier runs, beyond as many as this one has


def lacks_any(known: BoxFeatures | None, boxes: Array | None) -> bool:
    return boxes is not None and (known is None or not set(_identities(boxes)) <= set(_identities(known.boxes)))


def updated(known: BoxFeatures | None, scene: Scene, boxes: Array, result: ImageResult | None) -> BoxFeatures:
    """What the model just pooled, or else crops, followed by the earlier boxes that those leave out."""
    fresh = (result and result.pooled) or cropped_boxes(scene, with_detections(boxes, result))
    if known is None or known.learned != fresh.learned:
        return fresh
    seen = set(_identities(fresh.boxes))
    earlier = np.flatnonzero([box not in seen for box in _identities(known.boxes)])[: len(seen) + _MOST_EARLIER]
    return BoxFeatures(
        np.vstack([fresh.boxes, known.boxes[earlier]]),
        np.vstack([fresh.vectors, known.vectors[earlier]]),
        fresh.learned,
    )


def _identities(boxes: Array) -> list[tuple[float, ...]]:
    return list(map(tuple, np.rint(boxes * _STEPS_PER_PIXEL).tolist()))
