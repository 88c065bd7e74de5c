"""A table with a row for each box: an image, a class, and two corners or a corner and a size."""

import numpy as np
import polars as pl

from reportgen.imaging.boxes import box_between, denormalised, to_xywh
from reportgen.readers.datasets.box_columns import CONVENTIONS, LARGEST_FRACTION, NOT_METADATA, known_size, set_sizes
from reportgen.readers.datasets.draft import ONLY_CLASS, Draft, Shape
from reportgen.readers.datasets.fields import is_true
from reportgen.readers.datasets.label_tables import add_images, add_metadata, image_tables, object_class_column
from reportgen.readers.datasets.source import Source
from reportgen.readers.tables import Table


def find(source: Source) -> list[str]:
    return image_tables(source, lambda table, _: _convention(table) is not None)


def read(source: Source, files: list[str]) -> Draft:
    draft = Draft()
    for table, samples in add_images(draft, source, files):
        _add_boxes(draft, source, table, samples)
    return draft


def _convention(table: Table) -> tuple[str, ...] | None:
    return next((columns for columns in CONVENTIONS if all(map(table.find, columns))), None)


def _add_boxes(draft: Draft, source: Source, table: Table, samples: list[int]) -> None:
    columns = _convention(table) or ()
    set_sizes(draft, table, samples, columns)
    label_column = object_class_column(source, table)
    add_metadata(draft, table, samples, [label_column, *map(table.find, (*columns, *NOT_METADATA))])
    given = pl.DataFrame([table.numbers(name, required=False) for name in columns])
    has_box = given.select(pl.any_horizontal(pl.all().is_not_null())).to_series()  # a blank row is a background image
    table, samples = table.filter(has_box), pl.Series(samples, dtype=pl.Int64).filter(has_box).to_list()
    values = np.column_stack([table.numbers(name).to_numpy() for name in columns])
    labels = table.text(label_column).to_list() if label_column else [ONLY_CLASS] * len(samples)
    box_format = CONVENTIONS[columns]
    if len(values) and values.max() <= LARGEST_FRACTION:
        draft.notes.append("No coordinate is above 1, so they were read as fractions of the image.")
        sizes = [known_size(draft, table, sample, row) for row, sample in enumerate(samples)]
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
