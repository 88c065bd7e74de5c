"""Box features of a scene that the model sees tile by tile."""

from collections.abc import Sequence

import numpy as np

from reportgen.core.embedding import BoxFeatures
from reportgen.inference.pooling.boxes import with_detections
from reportgen.inference.result import Array, ImageResult
from reportgen.inference.tiles.grid import Grid
from reportgen.stats.neighbours import nearest


def boxes_by_tile(boxes: Array | None, grid: Grid) -> list[Array | None]:
    """Each box goes to the tile whose core holds its centre, in that tile's own pixels."""
    if boxes is None:
        return [None] * len(grid.tiles)
    centres = np.clip((boxes[:, :2] + boxes[:, 2:]) / 2, 0, np.subtract(grid.size, 1))
    inside = (((centres >= core[:2]) & (centres < core[2:])).all(axis=1) for core in grid.cores)
    return [boxes[own] - np.tile(tile[:2], 2) for own, tile in zip(inside, grid.tiles, strict=True)]


def joined_features(tiles: Sequence[ImageResult], grid: Grid, boxes: Array, scene: ImageResult) -> BoxFeatures | None:
    """A detection that was joined from several tiles takes the vector of the piece most like it."""
    pieces = [(each.pooled, np.tile(tile[:2], 2)) for each, tile in zip(tiles, grid.tiles, strict=True) if each.pooled]
    if not pieces:
        return None
    places = np.vstack([pooled.boxes + corner for pooled, corner in pieces])
    vectors = np.vstack([pooled.vectors for pooled, _ in pieces])
    wanted = with_detections(boxes, scene)
    rows = nearest(wanted, places, 1)[0][:, 0] if len(wanted) else np.empty(0, int)
    return BoxFeatures(wanted, vectors[rows], learned=True)
