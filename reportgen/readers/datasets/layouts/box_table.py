"""A table with a row for each box: an image, a class, and two corners or a corner and a size."""

import numpy as np
import polars as pl

from reportgen.core.model_settings import BoxFormat
from reportgen.imaging.boxes import box_between, denormalised, to_xywh
from reportgen.readers.datasets.draft import Draft, Shape
from reportgen.readers.datasets.fields import is_true
from reportgen.readers.datasets.image_files import image_size
from reportgen.readers.datasets.label_tables import LABEL_COLUMNS, add_images, add_metadata, image_tables
from reportgen.readers.datasets.source import Source
from reportgen.readers.tables import Table

_CONVENTIONS: dict[tuple[str, ...], BoxFormat] = {
    ("x_min", "y_min", "x_max", "y_max"): "xyxy",
    ("x1", "y1", "x2", "y2"): "xyxy",
    ("xtl", "ytl", "xbr", "ybr"): "xyxy",
    ("left", "top", "right", "bottom"): "xyxy",
    **{
        (x, y, *size): "cxcywh"
        for x, y in (("cx", "cy"), ("x_center", "y_center"))
        for size in ("wh", ("width", "height"))
    },
    **{
        (x, y, *size): "xywh"
        for x, y in ("xy", ("x_min", "y_min"), ("left", "top"))
        for size in ("wh", ("width", "height"))
    },
    ("bbox_x", "bbox_y", "bbox_width", "bbox_height"): "xywh",
}
_NOT_METADATA = ("width", "height", "image_width", "image_height", "iscrowd", "crowd", "difficult", "area")
_LARGEST_FRACTION = 1.01


def find(source: Source) -> list[str]:
    return image_tables(source, lambda table, _: _convention(table) is not None)


def read(source: Source, files: list[str]) -> Draft:
    draft = Draft()
    for table, samples in add_images(draft, source, files):
        _add_boxes(draft, source, table, samples)
    return draft


def _convention(table: Table) -> tuple[str, ...] | None:
    return next((columns for columns in _CONVENTIONS if all(map(table.find, columns))), None)


def _add_boxes(draft: Draft, source: Source, table: Table, samples: list[int]) -> None:
    columns = _convention(table) or ()
    _set_sizes(draft, table, samples, columns)
    target = source.settings.target
    label_column = table.require(target) if target else table.require(*LABEL_COLUMNS, "category", "name")
    add_metadata(draft, table, samples, map(table.find, (*columns, label_column, *_NOT_METADATA)))
    given = pl.DataFrame([table.numbers(name, required=False) for name in columns])
    has_box = given.select(pl.any_horizontal(pl.all().is_not_null())).to_series()  # a blank row is a background image
    table, samples = table.filter(has_box), pl.Series(samples, dtype=pl.Int64).filter(has_box).to_list()
    values = np.column_stack([table.numbers(name).to_numpy() for name in columns])
    labels, box_format = table.text(label_column), _CONVENTIONS[columns]
    if len(values) and values.max() <= _LARGEST_FRACTION:
        draft.notes.append("No coordinate is above 1, so they were read as fractions of the image.")
        sizes = [_frame(draft, table, sample, row) for row, sample in enumerate(samples)]
        values = denormalised(values, box_format, sizes)
    if box_format == "xyxy":  # Labelling tools write the corners in the order in which they were drawn.
        boxes = [box_between(*corners) for corners in values.tolist()]
    else:
        boxes = to_xywh(values, box_format).tolist()
    flags = [_flags(table, *spellings) for spellings in (("iscrowd", "crowd"), ("difficult",))]
    for row, (sample, label, box) in enumerate(zip(samples, labels, boxes, strict=True)):
        draft.shapes.append(Shape(sample, draft.label(label), box, None, flags[0][row], flags[1][row]))


def _flags(table: Table, *spellings: str) -> list[bool]:
    if not (column := table.find(*spellings)):
        return [False] * table.frame.height
    return list(map(is_true, table.text(column, required=False)))


def _set_sizes(draft: Draft, table: Table, samples: list[int], box_columns: tuple[str, ...]) -> None:
    sides = [table.find(f"image_{side}", *([] if side in box_columns else [side])) for side in ("width", "height")]
    if sides[0] and sides[1]:
        widths, heights = (table.numbers(side, required=False) for side in (sides[0], sides[1]))
        for sample, width, height in zip(samples, widths, heights, strict=True):
            draft.samples[sample].width, draft.samples[sample].height = width, height


def _frame(draft: Draft, table: Table, index: int, row: int) -> tuple[float, float]:
    sample = draft.samples[index]
    if not (sample.width and sample.height):
        if not (size := image_size(sample.path) if sample.path else None):
            fix = "Add image_width and image_height columns, or name the folder of images with --images."
            raise table.error(row, "The box is in fractions of an image whose size is unknown.", fix)
        sample.width, sample.height = size
    return sample.width or 0, sample.height or 0
