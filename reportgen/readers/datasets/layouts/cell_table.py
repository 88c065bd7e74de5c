"""A table with whole objects in its cells: Kaggle's boxes and run lengths, and Hugging Face's `objects`."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import msgspec
import numpy as np
import polars as pl

from reportgen.core.assumptions import Assumption, Basis
from reportgen.core.errors import InputError
from reportgen.core.model_settings import BoxFormat
from reportgen.imaging.boxes import denormalised, to_xywh
from reportgen.readers import names
from reportgen.readers.datasets.box_cells import CellBox, boxes_in, for_each_box, parsed, share_that_fits
from reportgen.readers.datasets.box_columns import LARGEST_FRACTION, NOT_METADATA, known_size, set_sizes
from reportgen.readers.datasets.draft import ONLY_CLASS, Draft, Shape
from reportgen.readers.datasets.label_tables import add_images, add_metadata, image_tables, object_class_column
from reportgen.readers.datasets.layouts.yolo_folders import class_names
from reportgen.readers.datasets.run_length_cells import CellMask, Direction, counts_of, measured_direction
from reportgen.readers.datasets.source import Source
from reportgen.readers.tables import Table

# With the format that each name usually goes with: COCO's, or torchvision's.
_BOX_COLUMNS: Mapping[str, BoxFormat] = {
    **dict.fromkeys(("objects", "bbox", "bboxes", "bounding_box", "bounding_boxes", "annotations"), "xywh"),
    **dict.fromkeys(("box", "boxes", "boxes_string"), "xyxy"),
}
_RUN_COLUMNS = ("encoded_pixels", "rle", "rle_mask", "mask_rle", "segmentation", "annotation", "encoding", "mask")
_FORMAT_WORDS: Mapping[BoxFormat, str] = {
    "xywh": "left, top, width and height",
    "xyxy": "left, top, right and bottom",
    "cxcywh": "centre, width and height",
}
_MOSTLY_FITS, _AS_GOOD = 0.8, 0.02


class _Object(NamedTuple):
    sample: int
    label: str
    geometry: Any  # a CellBox or a CellMask


@dataclass
class Cells:
    """The objects of all of a dataset's tables, since one reading has to serve them all."""

    boxes: list[_Object] = field(default_factory=list)
    masks: list[_Object] = field(default_factory=list)
    usual_format: BoxFormat = "xywh"

    @property
    def are_numbered(self) -> bool:
        return all(found.label.isdecimal() for found in (*self.boxes, *self.masks))

    def collect(self, draft: Draft, source: Source, table: Table, samples: list[int]) -> None:
        set_sizes(draft, table, samples, ())
        runs = _run_column(table)
        column = runs or _box_column(table) or ""
        class_column = object_class_column(source, table)
        add_metadata(draft, table, samples, [column, class_column, *map(table.find, NOT_METADATA)])
        classes = table.frame[class_column].to_list() if class_column else [None] * len(samples)
        if not runs:
            self.usual_format = next(usual for name, usual in _BOX_COLUMNS.items() if table.find(name) == column)
        for row, (sample, cell) in enumerate(zip(samples, table.frame[column].to_list(), strict=True)):
            try:
                if not runs:
                    self._add_boxes(sample, parsed(cell), parsed(classes[row]))
                elif cell and cell.strip() not in ("", "-1"):
                    size = known_size(draft, table, sample, row)
                    mask = CellMask(counts_of(cell, size[0] * size[1]), size, draft.samples[sample].path)
                    self.masks.append(_Object(sample, _name(classes[row]), mask))
            except (ValueError, TypeError, OverflowError):
                wanted = "pairs of a first pixel and a length, in rising order and within the image"
                wanted = wanted if runs else "boxes of four numbers, with a class for each or one for all"
                raise table.error(row, f"The cell does not hold {wanted}.", "Correct it.", column=column) from None

    def _add_boxes(self, sample: int, cell: Any, labels: Any) -> None:
        if boxes := list(boxes_in(cell)):
            for box, label in zip(boxes, for_each_box(labels, len(boxes)), strict=True):
                self.boxes.append(_Object(sample, _name(label if box.label is None else box.label), box))

    def add_to(self, draft: Draft, source: Source, named: Mapping[int, str]) -> None:
        """`named` gives names to classes that the cells number."""
        labels = _declare(draft, {found.label for found in (*self.boxes, *self.masks)}, named)
        if self.boxes:
            for found, box in zip(self.boxes, self._in_pixels(draft, source), strict=True):
                draft.shapes.append(Shape(found.sample, labels[found.label], box, crowd=found.geometry.crowd))
        if self.masks:
            direction = _direction(draft, source, [found.geometry for found in self.masks])
            for found in self.masks:
                outline = msgspec.json.encode(found.geometry.as_coco(direction)).decode()
                draft.shapes.append(Shape(found.sample, labels[found.label], segmentation=outline))

    def _in_pixels(self, draft: Draft, source: Source) -> list[list[float]]:
        cells: list[CellBox] = [found.geometry for found in self.boxes]
        values = np.array([cell.values for cell in cells])
        sizes = np.array([draft.size_of(found.sample) or (math.inf, math.inf) for found in self.boxes], float)
        if are_fractions := bool(values.max() <= LARGEST_FRACTION):
            if np.isinf(sizes).any():
                fix = "Add width and height columns, or name the folder of images with --images."
                raise InputError("The boxes are fractions of images whose size is unknown.", fix, file=source.given)
            draft.notes.append("No coordinate is above 1, so they were read as fractions of the image.")
        frames = np.ones_like(sizes) if are_fractions else sizes
        usual: BoxFormat = "cxcywh" if are_fractions else self.usual_format
        box_format = cells[0].box_format or _box_format(draft, source, values, frames, usual)
        pixels = denormalised(values, box_format, sizes) if are_fractions else values
        boxes: list[list[float]] = to_xywh(pixels, box_format).tolist()
        return boxes


def find(source: Source) -> list[str]:
    return image_tables(source, lambda table, _: has_objects(table))


def read(source: Source, files: list[str]) -> Draft:
    draft, cells = Draft(), Cells()
    for table, samples in add_images(draft, source, files):
        cells.collect(draft, source, table, samples)
    cells.add_to(draft, source, class_names(draft, source) if source.is_folder and cells.are_numbered else {})
    return draft


def has_objects(table: Table) -> bool:
    return bool(_run_column(table) or _box_column(table))


def _box_column(table: Table) -> str | None:
    """One whose first cells hold several numbers: `boxes` may also count them."""
    for column in filter(None, map(table.find, _BOX_COLUMNS)):
        cells = table.frame[column].drop_nulls()
        if cells.dtype.is_nested() or (cells.dtype == pl.String and cells.str.contains(r"^[\[{]|\d[\s,]+\d.*\d").any()):
            return column
    return None


def _run_column(table: Table) -> str | None:
    for column in filter(None, map(table.find, _RUN_COLUMNS)):
        if table.frame[column].dtype == pl.String and table.frame[column].str.contains(r"^\s*\d+( +\d+)+\s*$").any():
            return column
    return None


def _name(label: Any) -> str:
    """1 and 1.0 are one class."""
    return ONLY_CLASS if label is None else re.sub(r"^(-?\d+)\.0+$", r"\1", str(label).strip())


def _declare(draft: Draft, written: set[str], named: Mapping[int, str]) -> dict[str, int]:
    """The number of each class as it is written. Classes that are all numbers keep them as their ids."""
    numbers = {name: number for name in written if isinstance(number := names.as_id(name), int)}
    if len(numbers) < len(written):
        return {name: draft.label(name) for name in sorted(written)}
    labels = draft.declare(sorted(({number: name for name, number in numbers.items()} | dict(named)).items()))
    return {name: labels[number] for name, number in numbers.items()}


def _box_format(draft: Draft, source: Source, values: Any, sizes: Any, usual: BoxFormat) -> BoxFormat:
    """The stated one, else the one under which the boxes lie in their images."""
    if (stated := source.settings.cell_format) and stated != "columns" and stated != "rows":
        return stated
    shares = {name: share_that_fits(values, name, sizes) for name in (usual, *_FORMAT_WORDS)}
    fitting = [name for name, share in shares.items() if share >= max(max(shares.values()) - _AS_GOOD, _MOSTLY_FITS)]
    if not fitting:
        fix = "Say what the four numbers are with --cell-format xywh, xyxy, cxcywh or yxyx."
        raise InputError("However they are read, many boxes are empty or leave their image.", fix, file=source.given)
    chosen = fitting[0]
    words = f"the labels' boxes are {_FORMAT_WORDS[chosen]}"
    basis: Basis = "measured" if len(fitting) == 1 else "assumed"
    draft.assumptions.append(Assumption("cell_format", chosen, basis, {"cell-format": chosen}, words))
    return chosen


def _direction(draft: Draft, source: Source, masks: list[CellMask]) -> Direction:
    if (stated := source.settings.cell_format) == "columns" or stated == "rows":
        return stated
    measured = measured_direction(masks)
    chosen = measured or "columns"
    words = f"the labels' run lengths go {'down columns' if chosen == 'columns' else 'along rows'}"
    basis: Basis = "measured" if measured else "assumed"
    draft.assumptions.append(Assumption("cell_format", chosen, basis, {"cell-format": chosen}, words))
    return chosen
