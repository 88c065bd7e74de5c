"""Joins the detections of a scene's tiles, so that each object counts once.

A tile answers for the objects whose centre lies in its core, where it sees them with the most context. That leaves
the objects that sit right on a seam, and those too large for the overlap, of which several tiles each see a part.
Two tiles' detections are one object when they look the same in the area that both tiles see.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import shapely

from reportgen.imaging.geometry import Geometry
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
    geometry: Geometry | None
    outlines: Array  # the geometry's values, in their tile's pixels; empty without one


def owned(result: ImageResult, tile: Array, core: Array, size: Sequence[int], geometry: Geometry | None) -> ImageResult:
    """The detections that a tile answers for. Boxes move to the scene's pixels; other geometry stays in the tile's."""
    assert result.boxes is not None
    assert result.label is not None
    assert result.score is not None
    boxes = result.boxes + np.tile(tile[:2], 2)
    centres, doubt = (boxes[:, :2] + boxes[:, 2:]) / 2, _doubt(boxes)
    inside = ((centres + doubt >= core[:2]) | (core[:2] == 0)) & ((centres - doubt <= core[2:]) | (core[2:] == size))
    rows = np.flatnonzero(inside.all(axis=1))
    result = replace(result, label=result.label[rows], score=result.score[rows], boxes=boxes[rows])
    return _with_outlines(result, geometry, _outlines([result], geometry)[rows]) if geometry else result


def joined_objects(results: Sequence[ImageResult], grid: Grid, geometry: Geometry | None) -> ImageResult:
    """From what each tile has `owned`."""
    found = _gathered(results, geometry)
    boxes = found.boxes.copy()
    kept, parts = np.ones(len(boxes), bool), {}
    for best, *others in _same_objects(found, grid):
        kept[others] = False
        members, tile = [best, *others], grid.tiles[found.tile[best]]
        whole = np.concatenate([found.boxes[members, :2].min(axis=0), found.boxes[members, 2:].max(axis=0)])
        # The surest view stands, unless another shows that the object goes on past the edge of its tile.
        if _leaves(whole, tile):
            boxes[best], parts[best] = whole, members
    rows = np.flatnonzero(kept).tolist()
    result = ImageResult(label=found.label[rows], score=found.score[rows], boxes=boxes[rows])
    if geometry is None:
        return result
    outlines = {}
    for row in rows:
        members = parts.get(row, [row])
        outlines[row] = geometry.joined(found.outlines[members], grid.tiles[found.tile[members]], grid.size)
    for row in parts:
        if (box := geometry.box_around(outlines[row])) is not None:
            boxes[row] = box
    result = replace(result, boxes=boxes[rows])
    return _with_outlines(result, geometry, geometry.concatenated([list(outlines.values())]))


def _outlines(results: Sequence[ImageResult], geometry: Geometry) -> Array:
    return geometry.concatenated(getattr(result, geometry.column) for result in results)


def _with_outlines(result: ImageResult, geometry: Geometry, outlines: Array) -> ImageResult:
    return replace(result, **{geometry.column: geometry.as_decoded(outlines)})


def _doubt(boxes: Array) -> Array:
    return _DOUBT_PX + _DOUBT_SHARE * (boxes[:, 2:] - boxes[:, :2])


def _gathered(results: Sequence[ImageResult], geometry: Geometry | None) -> _Found:
    def column(name: str) -> Array:
        return np.concatenate([getattr(result, name) for result in results])

    order = np.argsort(-column("score"), kind="stable")
    tiles = np.repeat(np.arange(len(results)), [np.size(np.asarray(result.score)) for result in results])
    return _Found(
        tiles[order],
        column("label")[order],
        column("score")[order],
        column("boxes")[order],
        geometry,
        _outlines(results, geometry)[order] if geometry else np.empty(0),
    )


def _shapes(found: _Found, rows: Array, grid: Grid) -> Array:
    """The finest outline that the detections have."""
    boxes = np.asarray(shapely.box(*found.boxes[rows].T))
    if found.geometry is None:
        return boxes
    hulls = found.geometry.hulls(found.outlines[rows], grid.tiles[found.tile[rows]])
    return np.where(shapely.is_missing(hulls), boxes, hulls)


def _same_objects(found: _Found, grid: Grid) -> list[list[int]]:
    """Groups of two or more detections, each sorted, with at most one from any tile.

    Single linkage with cannot-link constraints. Connected components would chain two objects of one tile together.
    """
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
    only_boxes = found.geometry is None or not found.geometry.has_hulls
    enough = overlap >= np.where(in_parts & only_boxes, _PARTS_IOU, SAME_OBJECT_IOU)
    order = np.lexsort((second, first, -overlap * found.score[second]))
    return np.column_stack([first, second])[order[enough[order]]]


def _leaves(boxes: Array, tiles: Array) -> Array:
    outside = (boxes[..., :2] < tiles[..., :2] - _SLACK_PX) | (boxes[..., 2:] > tiles[..., 2:] + _SLACK_PX)
    return np.asarray(outside.any(axis=-1))
