"""The label files that YOLO and Darknet datasets share: a class and coordinates from 0 to 1 on each line."""

from collections import Counter
from pathlib import Path

import numpy as np

from reportgen.core.errors import InputError
from reportgen.core.kinds import Kind, asked_kind
from reportgen.core.wording import counted
from reportgen.imaging.boxes import box_between
from reportgen.readers.datasets.draft import Draft, Shape, check_class_count
from reportgen.readers.datasets.fields import number
from reportgen.readers.datasets.image_files import image_size
from reportgen.readers.datasets.outlines import polygon
from reportgen.readers.datasets.pairing import Pair, add_pairs
from reportgen.readers.datasets.source import Source
from reportgen.readers.text import read_lines
from reportgen.system.git_lfs import refuse_lfs_pointer

_CLIPPED = "shapes that leave the image (clipped to it)"
_ROUNDING = 1e-3
_MOST_SKEW = 0.02  # of a shape's longer extent
_NEARLY_ALL = 0.8
_LARGEST_FRACTION = 2  # anything larger is in pixels


def add_label_files(
    draft: Draft, source: Source, pairs: list[Pair], classes: dict[int, str], *, keypoints: bool = False
) -> None:
    """Without names, classes go by their numbers."""
    usual_size = _measure(pairs)
    rows = [
        (sample, *_parse(line, classes, path, f"line {line_number}", keypoints=keypoints))
        for sample, path in add_pairs(draft, pairs)
        for line_number, line in read_lines(path)
        if not line.startswith("#")
    ]
    if not classes and rows:
        classes = {class_id: str(class_id) for class_id in range(max(row[1] for row in rows) + 1)}
        draft.notes.append("No file names the classes, so they go by their numbers; add data.yaml or classes.txt.")
    labels = draft.declare(sorted(classes.items()))
    draft.kind = Kind.ROTATED_BOXES if _are_rotated_boxes([row[2] for row in rows]) else draft.kind
    oriented = (asked_kind(source.settings.task) or draft.kind) is Kind.ROTATED_BOXES
    for index, class_id, values in rows:
        if len(values) == 4:
            x, y, width, height = values
            values = [x - width / 2, y - height / 2, x + width / 2, y + height / 2]
        if not (oriented and len(values) == 8):  # clipping would bend a rotated box
            if min(values) < -_ROUNDING or max(values) > 1 + _ROUNDING:
                draft.fault(_CLIPPED, index)
            values = [min(max(value, 0.0), 1.0) for value in values]
        sample = draft.samples[index]
        size = (sample.width or usual_size[0], sample.height or usual_size[1])
        pixels = [round(value * size[axis % 2], 6) for axis, value in enumerate(values)]
        label = labels[class_id]
        draft.shapes.append(
            Shape(index, label, box_between(*pixels)) if len(pixels) == 4 else polygon(index, label, pixels)
        )
    if clipped := len(draft.faults.get(_CLIPPED, ())):
        draft.notes.append(f"Clipped {counted(clipped, 'shape')} to the image.")
    if keypoints:
        draft.notes.append("Keypoints were skipped; their boxes count.")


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


def _parse(line: str, classes: dict[int, str], path: Path, place: str, *, keypoints: bool) -> tuple[int, list[float]]:
    def refusal(cause: str, fix: str) -> InputError:
        return InputError(cause, fix, file=path, place=place)

    fields = line.replace(", ", " ").replace(";", " ").split()
    fields = line.split(",") if len(fields) <= 1 else fields
    class_id, *values = (number(field, f"Value {column}", path, place) for column, field in enumerate(fields, 1))
    values = values[:4] if keypoints else values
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
    check_class_count(0 if classes else int(class_id) + 1, path)
    return int(class_id), values
