"""Boxes that a table writes in one cell, and which four numbers they are."""

import ast
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from reportgen.core.dataset import Floats
from reportgen.core.model_settings import BoxFormat
from reportgen.imaging.boxes import to_xyxy
from reportgen.readers.datasets.box_columns import CONVENTIONS
from reportgen.readers.tables.table import column_key

_BOX_KEYS = ("bbox", "bboxes", "box", "boxes")
_CLASS_KEYS = ("category", "categories", "label", "labels", "class", "classes", "categoryid", "classid", "name")
_NO_BOX = ("", "nobox", "none", "nan", "null")
_LONGEST_LITERAL = 1_000_000
_OVERHANG = 0.02  # of a side, that a box may reach past the image and still fit


class CellBox(NamedTuple):
    values: Sequence[float]
    box_format: BoxFormat | None = None  # where the cell names its numbers
    label: Any = None
    crowd: bool = False


def parsed(cell: Any) -> Any:
    """A cell that JSON or Python wrote, as the value that it was. Any other text stays text."""
    if not isinstance(cell, str) or not cell.startswith(("[", "{", "(")) or len(cell) > _LONGEST_LITERAL:
        return cell
    for parse in (json.loads, ast.literal_eval):
        try:
            return parse(cell)
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
    return cell


def boxes_in(cell: Any) -> Iterator[CellBox]:
    """Raises ValueError or TypeError where the parsed cell holds something else.

    >>> [box.values for box in boxes_in("1 2 3 4;5 6 7 8")]
    [[1.0, 2.0, 3.0, 4.0], [5.0, 6.0, 7.0, 8.0]]
    >>> list(boxes_in({"bbox": [[1, 2, 3, 4]], "categories": [7]}))
    [CellBox(values=[1.0, 2.0, 3.0, 4.0], box_format=None, label=7, crowd=False)]
    """
    if isinstance(cell, str):
        if column_key(cell) not in _NO_BOX:
            for part in filter(str.strip, re.split(r"[;|]|\]\s*\[", cell)):
                yield CellBox(_four(re.findall(r"[^\s,()\[\]]+", part)))
    elif isinstance(cell, Mapping):
        yield from _boxes_of_record({column_key(str(key)): value for key, value in cell.items()})
    elif cell and not isinstance(cell[0], list | tuple | Mapping):
        yield CellBox(_four(cell))
    else:
        for part in cell or ():
            yield from boxes_in(part)


def _boxes_of_record(record: Mapping[str, Any]) -> Iterator[CellBox]:
    """One object, or as Hugging Face writes them, a list for each of their fields."""
    label = next((record[key] for key in _CLASS_KEYS if key in record), None)
    for columns, box_format in CONVENTIONS.items():
        if all(column_key(name) in record for name in columns):
            yield CellBox(_four([record[column_key(name)] for name in columns]), box_format, label)
            return
    if record and not any(key in record for key in _BOX_KEYS):
        raise ValueError(record)
    boxes = list(boxes_in(next((record[key] for key in _BOX_KEYS if key in record), None)))
    crowds = for_each_box(record.get("iscrowd"), len(boxes))
    for box, own_label, crowd in zip(boxes, for_each_box(label, len(boxes)), crowds, strict=True):
        yield box._replace(label=own_label, crowd=bool(crowd))


def for_each_box(value: Any, count: int) -> Sequence[Any]:
    return value if isinstance(value, list | tuple) else [value] * count


def _four(values: Sequence[Any]) -> list[float]:
    if len(values) != 4:
        raise ValueError(values)
    return [float(str(value)) for value in values]


def share_that_fits(values: Floats, box_format: BoxFormat, sizes: Floats) -> float:
    """Of the boxes that have an area and lie in their image when read this way. An unknown size is infinite.

    >>> share_that_fits(np.array([[30.0, 30, 10, 10]]), "xyxy", np.array([[50.0, 50]]))
    0.0
    """
    with np.errstate(invalid="ignore", over="ignore"):
        corners = to_xyxy(values, box_format)
        start, end = corners[:, :2], corners[:, 2:]
        fits = (end > start) & (start >= -_OVERHANG * sizes) & (end <= (1 + _OVERHANG) * sizes)
    return float(fits.all(axis=1).mean())
