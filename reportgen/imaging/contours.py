"""The connected patches of a mask, as simplified polygons."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike

from reportgen.core.dataset import Floats, Mask
from reportgen.core.sections import Region

_TOLERANCE_PX = 1.0
_SMALLEST_HOLE = 0.03  # of the patch around it


class Patch(NamedTuple):
    area: float
    box: Region
    points: tuple[float, ...]  # x1, y1, x2, y2, ...


def patches(mask: Mask, *, scale: int = 1, corner: tuple[int, int] = (0, 0), smallest_px: float = 0) -> list[Patch]:
    """Largest first. A polygon reaches its holes by a cut, so that filling it leaves them open.

    >>> patches(np.pad(np.ones((4, 6), bool), 1), corner=(10, 0))[0].box
    (11, 1, 6, 4)
    """
    rings, links = cv2.findContours(np.ascontiguousarray(mask).view(np.uint8), cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    areas = [cv2.contourArea(ring) + cv2.arcLength(ring, closed=True) / 2 + 1 for ring in rings]
    parents = links[0, :, 3].tolist() if rings else []
    outlines = {
        at: simplified(rings[at]) for at, parent in enumerate(parents) if parent < 0 and areas[at] >= smallest_px
    }
    for at, parent in enumerate(parents):
        if parent in outlines and areas[at] >= max(_SMALLEST_HOLE * areas[parent], smallest_px):
            outlines[parent] = _with_hole(outlines[parent], simplified(rings[at]))
    found = []
    for at, outline in outlines.items():
        x, y, width, height = (side * scale for side in cv2.boundingRect(rings[at]))
        points = ((outline + 0.5) * scale + corner).ravel().tolist()
        found.append(Patch(areas[at], (x + corner[0], y + corner[1], width, height), tuple(points)))
    return sorted(found, key=lambda patch: -patch.area)


def simplified(ring: ArrayLike) -> Floats:
    """At least three points; a sliver becomes the rectangle around it."""
    points = np.ascontiguousarray(ring, np.float32)
    fewer = cv2.approxPolyDP(points, _TOLERANCE_PX, closed=True)
    return (
        np.asarray(fewer if len(fewer) >= 3 else cv2.boxPoints(cv2.minAreaRect(points)), float).reshape(-1, 2).round(1)
    )


def _with_hole(outline: Floats, hole: Floats) -> Floats:
    outer, inner = divmod(int(np.square(outline[:, None] - hole).sum(axis=2).argmin()), len(hole))
    return np.concatenate([outline[: outer + 1], hole[inner:], hole[: inner + 1], outline[outer:]])
