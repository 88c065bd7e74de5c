"""The label files that YOLO and Darknet datasets share: a class and coordinates from 0 to 1 on each line."""

from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy as np

from reportgen.core.errors import InputError
from reportgen.core.kinds import Kind, asked_kind
from reportgen.core.wording import counted
from reportgen.imaging.boxes import box_between
from reportgen.readers.datasets import keypoints
from reportgen.readers.datasets.draft import Draft, Shape, check_class_count
from reportgen.readers.datasets.fields import number
from reportgen.readers.datasets.image_files import image_size
from reportgen.readers.datasets.outlines import polygon
from reportgen.readers.datasets.pairing import Pair, add_pairs
from reportgen.readers.datasets.source import Source
from reportgen.system.git_lfs import refuse_lfs_pointer
from reportgen.system.text import read_lines

_CLIPPED = "shapes that leave the image (clipped to it)"
_ROUNDING = 1e-3
_MOST_SKEW = 0.02  # of a shape's longer extent
_NEARLY_ALL = 0.8
_LARGEST_FRACTION = 2  # anything larger is in pixels


class _Row(NamedTuple):
    sample: int
    class_id: float
    values: list[float]
    path: Path
    line_number: int

    def refusal(self, cause: str, fix: str) -> InputError:
        return InputError(cause, fix, file=self.path, place=f"line {self.line_number}")


def add_label_files(
    draft: Draft,
    source: Source,
    pairs: list[Pair],
    classes: dict[int, str],
    *,
    pose: keypoints.PoseFormat | None = None,
) -> None:
    """Without names, classes go by their numbers."""
    usual_size = _measure(pairs)
    rows = [
        _parse(sample, line, path, line_number)
        for sample, path in add_pairs(draft, pairs)
        for line_number, line in read_lines(path)
        if not line.startswith("#")
    ]
    pose = pose or keypoints.evident_pose_format([row.values for row in rows])
    scored_pose = pose if keypoints.wants_keypoints(source) else None
    outlines = [row.values[:4] if pose else row.values for row in rows]
    for row, values in zip(rows, outlines, strict=True):
        _check(row, values, classes)
    if not classes and rows:
        classes = {class_id: str(class_id) for class_id in range(int(max(row.class_id for row in rows)) + 1)}
        draft.notes.append("No file names the classes, so they go by their numbers; add data.yaml or classes.txt.")
    labels = draft.declare(sorted(classes.items()))
    draft.kind = Kind.ROTATED_BOXES if _are_rotated_boxes(outlines) else draft.kind
    is_rotated = (asked_kind(source.settings.task) or draft.kind) is Kind.ROTATED_BOXES
    for row, values in zip(rows, outlines, strict=True):
        index = row.sample
        if len(values) == 4:
            x, y, width, height = values
            values = [x - width / 2, y - height / 2, x + width / 2, y + height / 2]
        if not (is_rotated and len(values) == 8):  # clipping would bend a rotated box
            if min(values) < -_ROUNDING or max(values) > 1 + _ROUNDING:
                draft.fault(_CLIPPED, index)
            values = [min(max(value, 0.0), 1.0) for value in values]
        sample = draft.samples[index]
        size = (sample.width or usual_size[0], sample.height or usual_size[1])
        pixels = [round(value * size[axis % 2], 6) for axis, value in enumerate(values)]
        label = labels[int(row.class_id)]
        draft.shapes.append(
            Shape(index, label, box_between(*pixels)) if len(pixels) == 4 else polygon(index, label, pixels)
        )
        if scored_pose and len(row.values) > 4:
            draft.shapes[-1].keypoints = _points(row, scored_pose, size)
    keypoints.settle_kind(draft)
    if clipped := len(draft.faults.get(_CLIPPED, ())):
        draft.notes.append(f"Clipped {counted(clipped, 'shape')} to the image.")


def _are_rotated_boxes(rows: list[list[float]]) -> bool:
    """OBB rows look like polygons of four points, except that nearly all are parallelograms and some are turned."""
    if not rows or any(len(row) != 8 for row in rows):
        return False
    corners = np.array(rows).reshape(-1, 4, 2)
    skew = np.abs(corners[:, 0] + corners[:, 2] - corners[:, 1] - corners[:, 3]).max(axis=1)
    turned = np.abs(corners[:, 0] - corners[:, 1]).min(axis=1) > _ROUNDING
    parallelograms = skew <= _MOST_SKEW * np.ptp(corners, axis=1).max(axis=1) + 2 * _ROUNDING
    return bool(parallelograms.mean() >= _NEARLY_ALL and turned.any())


def _measure(pairs: list[Pair]) -> tuple[int, int]:
    """Set each sample's size, and return the commonest, which stands in for images that cannot be read."""
    sizes = [image_size(sample.path) if sample.path else None for sample, _ in pairs]
    for (sample, _), size in zip(pairs, sizes, strict=True):
        sample.width, sample.height = size or (None, None)
    if not any(sizes):
        for path in filter(None, (sample.path for sample, _ in pairs)):
            refuse_lfs_pointer(path)
        cause = "No image could be read, and YOLO labels are fractions of each image's size."
        raise InputError(cause, "Put the images in an images folder beside the labels, or name it with --images.")
    return Counter(filter(None, sizes)).most_common(1)[0][0]


def _points(row: _Row, pose: keypoints.PoseFormat, size: tuple[float, float]) -> list[float]:
    values, wanted = row.values[4:], pose.points * pose.values
    if len(values) != wanted:
        cause = f"The row has {counted(len(values), 'number')} after its box, and `kpt_shape` asks for {wanted}."
        raise row.refusal(cause, f"Correct the row or data.yaml. {keypoints.BOXES_ONLY}")
    points = keypoints.yolo_points(values, pose, size)
    places = zip(values[:: pose.values], values[1 :: pose.values], points[2::3], strict=True)
    if any(flag > 0 and max(abs(x), abs(y)) >= _LARGEST_FRACTION for x, y, flag in places):
        fix = f"Divide pixels by the image's width and height. {keypoints.BOXES_ONLY}"
        raise row.refusal("The keypoints are not fractions from 0 to 1.", fix)
    return points


def _parse(sample: int, line: str, path: Path, line_number: int) -> _Row:
    place = f"line {line_number}"
    fields = line.replace(", ", " ").replace(";", " ").split()
    fields = line.split(",") if len(fields) <= 1 else fields
    class_id, *values = (number(field, f"Value {column}", path, place) for column, field in enumerate(fields, 1))
    return _Row(sample, class_id, values, path, line_number)


def _check(row: _Row, values: list[float], classes: dict[int, str]) -> None:
    """`values` are those of its box or polygon."""
    refusal, class_id = row.refusal, row.class_id
    if len(values) != 4 and (len(values) < 6 or len(values) % 2):
        fix = "Write a class and then a box's 4 numbers or a polygon's points. Rows with a score are --predictions."
        raise refusal(f"The row has {counted(len(values), 'number')} after its class.", fix)
    if any(abs(value) >= _LARGEST_FRACTION for value in values):
        raise refusal(
            "The coordinates are not fractions from 0 to 1.", "Divide pixels by the image's width and height."
        )
    if class_id < 0 or not class_id.is_integer():
        raise refusal(f"The class {class_id:g} is not a whole number from 0.", "Correct it.")
    if classes and class_id not in classes:
        known = f"the names cover {min(classes)} to {max(classes)}"
        raise refusal(f"The class {class_id:g} has no name: {known}.", "Correct the row, or add the class.")
    check_class_count(0 if classes else int(class_id) + 1, row.path)
