"""Joins the detections of a scene's tiles, so that each object counts once.

A tile answers for the objects whose centre lies in its core, where it sees them with the most context. That leaves
the objects that sit right on a seam, and those too large for the overlap, of which several tiles each see a part.
Two tiles' detections are one object when they look the same in the area that both tiles see.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import msgspec
import numpy as np
import shapely
from pycocotools import mask as codec

from reportgen.imaging.run_lengths import from_crop, to_json
from reportgen.inference.result import Array, ImageResult
from reportgen.inference.tiles.grid import Grid

SAME_OBJECT_IOU, _PARTS_IOU = 0.5, 0.1
_DOUBT_PX, _DOUBT_SHARE = 2, 0.1  # how far two tiles may disagree on a centre: pixels, plus a share of the size
_SLACK_PX = 2  # by which shapes and tiles are grown, so that parts which only touch are joined too


@dataclass(frozen=True)
class _Found:
    """A row per detection, most confident first, in the scene's pixels."""

    tile: Array
    label: Array
    score: Array
    boxes: Array
    corners: Array | None
    masks: list[str] | None  # in their tile's pixels


def owned(result: ImageResult, tile: Array, core: Array, size: Sequence[int]) -> ImageResult:
    """The detections that a tile answers for."""
    assert result.boxes is not None
    assert result.label is not None
    assert result.score is not None
    boxes = result.boxes + np.tile(tile[:2], 2)
    centres, doubt = (boxes[:, :2] + boxes[:, 2:]) / 2, _doubt(boxes)
    inside = ((centres + doubt >= core[:2]) | (core[:2] == 0)) & ((centres - doubt <= core[2:]) | (core[2:] == size))
    rows = np.flatnonzero(inside.all(axis=1))
    return replace(
        result,
        label=result.label[rows],
        score=result.score[rows],
        boxes=boxes[rows],
        corners=None if result.corners is None else result.corners[rows] + np.tile(tile[:2], 4),
        segmentation=None if result.segmentation is None else [result.segmentation[row] for row in rows],
    )


def joined_objects(results: Sequence[ImageResult], grid: Grid) -> ImageResult:
    """From what each tile has `owned`."""
    found = _gathered(results)
    boxes, corners = found.boxes.copy(), None if found.corners is None else found.corners.copy()
    kept, parts = np.ones(len(boxes), bool), {}
    for best, *others in _same_objects(found, grid):
        kept[others] = False
        members, tile = [best, *others], grid.tiles[found.tile[best]]
        whole = np.concatenate([found.boxes[members, :2].min(axis=0), found.boxes[members, 2:].max(axis=0)])
        # The surest view stands, unless another shows that the object goes on past the edge of its tile.
        if _leaves(whole, tile):
            boxes[best], parts[best] = whole, members
            if corners is not None:
                corners[best] = _rectangle_around(found, members, grid)
                boxes[best] = shapely.bounds(shapely.multipoints(corners[best].reshape(4, 2)))
    rows = np.flatnonzero(kept).tolist()
    return ImageResult(
        label=found.label[rows],
        score=found.score[rows],
        boxes=boxes[rows],
        corners=None if corners is None else corners[rows],
        segmentation=None if found.masks is None else [_placed(found, parts.get(row, [row]), grid) for row in rows],
    )


def _doubt(boxes: Array) -> Array:
    return _DOUBT_PX + _DOUBT_SHARE * (boxes[:, 2:] - boxes[:, :2])


def _gathered(results: Sequence[ImageResult]) -> _Found:
    def column(name: str) -> Array:
        return np.concatenate([getattr(result, name) for result in results])

    order = np.argsort(-column("score"), kind="stable")
    tiles = np.repeat(np.arange(len(results)), [np.size(np.asarray(result.score)) for result in results])
    texts = [text for result in results for text in result.segmentation or ()]
    return _Found(
        tiles[order],
        column("label")[order],
        column("score")[order],
        column("boxes")[order],
        corners=None if results[0].corners is None else column("corners")[order],
        masks=None if results[0].segmentation is None else [texts[row] for row in order],
    )


def _shapes(found: _Found, rows: Array | list[int], grid: Grid) -> Array:
    """The finest outline that the detections have."""
    if found.corners is not None:
        return np.asarray(shapely.convex_hull(shapely.multipoints(found.corners[rows].reshape(-1, 4, 2))))
    shapes = np.asarray(shapely.box(*found.boxes[rows].T))
    for at, row in enumerate(rows if found.masks else ()):
        rings, _ = cv2.findContours(_unpacked(found, row).T, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        if rings:
            points = np.concatenate(rings)[:, 0, ::-1] + 0.5 + grid.tiles[found.tile[row], :2]
            shapes[at] = shapely.convex_hull(shapely.multipoints(points))
    return shapes


def _unpacked(found: _Found, row: int) -> Array:
    assert found.masks is not None
    return np.asarray(codec.decode(msgspec.json.decode(found.masks[row])))


def _same_objects(found: _Found, grid: Grid) -> list[list[int]]:
    """Groups of two or more detections, each sorted, with at most one from any tile."""
    groups: dict[int, list[int]] = {}
    for pair in _links(found, grid).tolist():
        first, second = (groups.get(row, [row]) for row in pair)
        if set(found.tile[first]).isdisjoint(found.tile[second]):
            groups.update(dict.fromkeys(joined := sorted(first + second), joined))
    return [group for row, group in groups.items() if row == group[0]]


def _links(found: _Found, grid: Grid) -> Array:
    """Pairs of detections that two tiles see alike, the surest pairs first."""
    cores, reach = grid.cores[found.tile], _doubt(found.boxes)
    inside = (found.boxes[:, :2] - reach > cores[:, :2]) & (found.boxes[:, 2:] + reach < cores[:, 2:])
    rows = np.flatnonzero(~inside.all(axis=1))
    shapes = shapely.buffer(_shapes(found, rows, grid), _SLACK_PX, join_style="mitre", cap_style="square")
    first, second = shapely.STRtree(shapes).query(shapes)
    tile, label = found.tile[rows], found.label[rows]
    possible = (first < second) & (tile[first] != tile[second]) & (label[first] == label[second])
    first, second = first[possible], second[possible]
    tiles = np.stack([grid.tiles[tile[first]], grid.tiles[tile[second]]])
    both = shapely.box(*(tiles[..., :2].max(axis=0) - _SLACK_PX).T, *(tiles[..., 2:].min(axis=0) + _SLACK_PX).T)
    views = [shapely.intersection(shapes[side], both) for side in (first, second)]
    shared = shapely.area(shapely.intersection(*views))
    overlap = shared / np.maximum(shapely.area(views[0]) + shapely.area(views[1]) - shared, 1e-9)
    first, second = rows[first], rows[second]
    # The upright boxes around two parts of a slanting object agree less than two views of all of it.
    in_parts = _leaves(found.boxes[first], tiles[1]) & _leaves(found.boxes[second], tiles[0])
    enough = overlap >= np.where(
        in_parts & (found.corners is None and found.masks is None), _PARTS_IOU, SAME_OBJECT_IOU
    )
    order = np.lexsort((second, first, -overlap * found.score[second]))
    return np.column_stack([first, second])[order[enough[order]]]


def _leaves(boxes: Array, tiles: Array) -> Array:
    outside = (boxes[..., :2] < tiles[..., :2] - _SLACK_PX) | (boxes[..., 2:] > tiles[..., 2:] + _SLACK_PX)
    return np.asarray(outside.any(axis=-1))


def _rectangle_around(found: _Found, members: list[int], grid: Grid) -> Array:
    """Each part is cut to its tile first, since a rectangle around a part sticks out of the object."""
    seen = shapely.intersection(_shapes(found, members, grid), shapely.box(*grid.tiles[found.tile[members]].T))
    points = shapely.get_coordinates(shapely.oriented_envelope(shapely.geometrycollections(seen)))
    return np.resize(points[:4], 8)


def _placed(found: _Found, members: list[int], grid: Grid) -> str:
    """The union of the members' masks, as run lengths over the whole scene."""
    tiles = grid.tiles[found.tile[members]]
    extent = np.concatenate([tiles[:, :2].min(axis=0), tiles[:, 2:].max(axis=0)])
    pixels = np.zeros((extent[2:] - extent[:2])[::-1], bool, order="F")
    for row, (left, top, right, bottom) in zip(members, tiles - np.tile(extent[:2], 2), strict=True):
        pixels[top:bottom, left:right] |= _unpacked(found, row).view(bool)
    return to_json(from_crop(pixels, (extent[0], extent[1]), grid.size))
