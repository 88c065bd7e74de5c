"""Polygons, run lengths and rotated boxes: their checks, areas and enclosing boxes."""

import math
from collections import defaultdict
from collections.abc import Sequence

import msgspec
import numpy as np
import polars as pl

from reportgen.core.kinds import Kind
from reportgen.core.wording import counted
from reportgen.imaging import run_lengths
from reportgen.imaging.boxes import enclosing_box
from reportgen.imaging.run_lengths import RunLengths
from reportgen.readers.datasets.draft import Draft, Shape

_NUMBER = r"\s*-?[0-9]{1,9}(?:\.[0-9]+)?(?:[eE]-[0-9]+)?\s*"
_RING = rf"\s*\[{_NUMBER},{_NUMBER}(?:,{_NUMBER},{_NUMBER}){{2,}}\]\s*"
_GOOD_POLYGONS = rf"^\[{_RING}(?:,{_RING})*\]$"
_MAX_COORDINATE = 1e9
UNREADABLE = '{"size": [0, 0], "counts": []}'  # an outline that is then reported as faulty


_DECODER = msgspec.json.Decoder(list[list[float] | float] | RunLengths | None)


def polygon(sample: int, label: int, ring: Sequence[float]) -> Shape:
    return Shape(sample, label, segmentation=msgspec.json.encode([ring]).decode())


def rotated_box(sample: int, label: int, box: Sequence[float], degrees: float) -> Shape:
    return Shape(sample, label, box, corners=corners_of(box, degrees) if degrees and len(box) == 4 else None)


def cropped_mask(draft: Draft, sample: int, label: int, crop: np.ndarray, left: float, top: float) -> Shape:
    """A mask that covers only its own box, as run lengths over the whole image."""
    width, height = draft.samples[sample].width or 0, draft.samples[sample].height or 0
    box = (left, top, crop.shape[1], crop.shape[0])
    if not (0 <= left < width - 0.5 and 0 <= top < height - 0.5 and width * height < run_lengths.MAX_PIXELS):
        return Shape(sample, label, box, segmentation=UNREADABLE)
    width, height, left, top = round(width), round(height), int(left), int(top)
    mask = run_lengths.from_crop(crop[: height - top, : width - left], (left, top), (width, height))
    return Shape(sample, label, segmentation=msgspec.json.encode(mask).decode())


def corners_of(box: Sequence[float], degrees: float = 0) -> list[float]:
    """The corners of a box that is turned clockwise about its centre.

    >>> [round(value) for value in corners_of((0, 0, 4, 2), 90)]
    [3, -1, 3, 3, 1, 3, 1, -1]
    """
    x, y, width, height = box
    offsets = [(dx * width / 2, dy * height / 2) for dx, dy in ((-1, -1), (1, -1), (1, 1), (-1, 1))]
    return _rotated_about(x + width / 2, y + height / 2, offsets, degrees)


def corners_about_start(box: Sequence[float], degrees: float) -> list[float] | None:
    """The corners of a box that is turned clockwise about its top left corner; None where it is upright."""
    x, y, width, height = box
    return _rotated_about(x, y, [(0, 0), (width, 0), (width, height), (0, height)], degrees) if degrees else None


def ellipse(cx: float, cy: float, rx: float, ry: float, degrees: float = 0) -> list[float]:
    """A polygon of 64 points."""
    offsets = [(rx * math.cos(step * math.pi / 32), ry * math.sin(step * math.pi / 32)) for step in range(64)]
    return _rotated_about(cx, cy, offsets, degrees)


def _rotated_about(cx: float, cy: float, offsets: list[tuple[float, float]], degrees: float) -> list[float]:
    angle = math.radians(degrees) if math.isfinite(degrees) else math.nan
    cos, sin = math.cos(angle), math.sin(angle)
    return [value for dx, dy in offsets for value in (cx + dx * cos - dy * sin, cy + dx * sin + dy * cos)]


def ring_area(ring: Sequence[float]) -> float:
    """
    >>> ring_area([0, 0, 4, 0, 4, 3])
    6.0
    """
    xs, ys = ring[::2], ring[1::2]
    return abs(sum(xs[i - 1] * ys[i] - xs[i] * ys[i - 1] for i in range(len(xs)))) / 2


def _join_groups(draft: Draft) -> None:
    """A group's polygons are parts of one object, and its only box is that object's. Other shapes stay apart."""
    groups: defaultdict[object, list[Shape]] = defaultdict(list)
    for shape in draft.shapes:
        if shape.group is not None:
            groups[shape.sample, shape.label, shape.group].append(shape)
    absorbed: list[Shape] = []
    for shapes in groups.values():
        boxes = [shape for shape in shapes if shape.segmentation is None]
        polygons = [shape for shape in shapes if (shape.segmentation or "").startswith("[")]
        if polygons:
            polygons[0].segmentation = f"[{','.join((part.segmentation or '')[1:-1] for part in polygons)}]"
            absorbed += polygons[1:]
        if len(boxes) == 1 and len(shapes) - len(polygons[1:]) == 2:
            whole = next(shape for shape in shapes if shape is not boxes[0])
            whole.box, whole.corners = boxes[0].box, boxes[0].corners
            absorbed += boxes
    if gone := set(map(id, absorbed)):
        draft.shapes = [shape for shape in draft.shapes if id(shape) not in gone]
        draft.notes.append(f"Joined {counted(len(gone), 'shape')} to others of the same group and class.")


def complete_shapes(draft: Draft, kind: Kind) -> None:
    """Drop faulty outlines, and fill in the boxes, areas and corners that follow from the good ones."""
    _join_groups(draft)
    is_rotated = kind is Kind.ROTATED_BOXES
    outlined = [shape for shape in draft.shapes if shape.segmentation is not None]
    # Matching the text is several times faster than parsing the coordinates, which most runs never need.
    plainly_good = pl.Series([shape.segmentation for shape in outlined], dtype=pl.String).str.contains(_GOOD_POLYGONS)
    for shape, good in zip(outlined, plainly_good.to_list(), strict=True):
        if is_rotated or not good or shape.box is None or shape.area is None:
            _complete_outline(draft, shape, kind)
    for shape in draft.shapes:
        if shape.corners is not None:
            shape.box = enclosing_box(shape.corners) if _is_ring(shape.corners) else None
            shape.area = ring_area(shape.corners) if is_rotated else None
        if is_rotated and shape.box is not None and len(shape.box) == 4 and shape.corners is None:
            shape.corners = corners_of(shape.box)
        elif not is_rotated:
            shape.corners = None


def _complete_outline(draft: Draft, shape: Shape, kind: Kind) -> None:
    try:
        outline = _DECODER.decode(shape.segmentation or "null")
    except msgspec.DecodeError:
        outline = [[]]
    shape.segmentation = None
    if outline is not None and not isinstance(outline, list):
        _complete_run_lengths(draft, shape, outline)
    elif outline:
        flat = [value for value in outline if isinstance(value, float)]
        written = [ring for ring in outline if isinstance(ring, list)] or [flat]
        rings = list(filter(_is_ring, written))
        for _ in range(len(written) - len(rings)):
            draft.fault("polygons without three whole points (ignored; a box beside them counts)", shape.sample)
        if rings:
            points = [value for ring in rings for value in ring]
            shape.segmentation = msgspec.json.encode(rings).decode()
            shape.box = shape.box or enclosing_box(points)
            shape.area = sum(map(ring_area, rings)) if shape.area is None else shape.area
            if kind is Kind.ROTATED_BOXES:
                shape.corners = points if len(points) == 8 else _smallest_rectangle(points)


def _complete_run_lengths(draft: Draft, shape: Shape, mask: RunLengths) -> None:
    if not run_lengths.fills_its_size(mask):
        draft.fault("masks whose run lengths do not fill their size (ignored; a box beside them counts)", shape.sample)
        return
    shape.segmentation = msgspec.json.encode(mask).decode()
    box, area = run_lengths.box_and_area(mask)
    shape.box = box if shape.box is None else shape.box
    shape.area = area if shape.area is None else shape.area


def _is_ring(points: Sequence[float]) -> bool:
    return len(points) >= 6 and len(points) % 2 == 0 and all(abs(value) < _MAX_COORDINATE for value in points)


def _smallest_rectangle(points: list[float]) -> list[float] | None:
    import shapely

    rectangle = shapely.oriented_envelope(shapely.multipoints(list(zip(points[::2], points[1::2], strict=True))))
    corners = shapely.get_coordinates(rectangle)[:4].ravel().tolist()
    return corners if len(corners) == 8 else None
