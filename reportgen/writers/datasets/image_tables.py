"""Tables of boxes or classes that name images, as a table and a folder of images for each split."""

import os
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from reportgen.core.dataset import UNSPLIT
from reportgen.readers import names
from reportgen.readers.datasets.draft import Draft
from reportgen.readers.datasets.label_tables import FRAME, add_images, file_column, splits_of_rows
from reportgen.readers.datasets.source import Source
from reportgen.readers.tables import as_path
from reportgen.writers.datasets.folder import Folder
from reportgen.writers.datasets.plan import Plan
from reportgen.writers.datasets.tables import cells_as_written, stacked, table_file

_SPLIT = "\0split"
_BESIDE_THE_IMAGES = ("metadata", "_classes", "_annotations")  # Hugging Face's and Roboflow's


def write(plan: Plan, folder: Folder) -> None:
    original = plan.dataset.files[0].name if plan.dataset.files else ""
    is_beside = names.stem(original) in _BESIDE_THE_IMAGES
    rows = stacked(_rows(plan, with_folder=not is_beside))
    for split in plan.present:
        stem = f"{split}/{names.stem(original)}" if is_beside else split
        folder.write(*table_file(stem, rows.filter(pl.col(_SPLIT) == split).drop(_SPLIT), original))
    for one in plan.placed():
        folder.image(f"{one.split}/{one.name}", one.image)


def _rows(plan: Plan, *, with_folder: bool) -> Iterator[pl.DataFrame]:
    """Each original table with its rows' new splits, and the new names of their images."""
    source, files = _source(plan)
    for table, positions in add_images(Draft(), source, files):
        samples = plan.in_file_order[positions]
        splits = pl.Series(_SPLIT, plan.splits, pl.String).gather(samples)
        rows = cells_as_written(table).with_columns(splits)
        if split_column := splits_of_rows(table, UNSPLIT)[0]:
            rows = rows.with_columns(splits.alias(split_column))
        column = next(filter(None, (file_column(source, name) for name in files if source.tables[name] is table)))
        images = pl.Series(plan.names).gather(samples)
        if not names.is_image(table.text(column)[0]):
            images = pl.Series(map(names.stem, images))
        elif with_folder:
            images = splits + "/" + images
        yield rows.with_columns(images.alias(column))


def _source(plan: Plan) -> tuple[Source, list[str]]:
    if not (given := as_path(plan.settings.data[0])):
        return Source(Path.cwd(), plan.settings, frame=plan.settings.data[0]), [FRAME]
    given = Path(os.path.normpath(given.absolute()))
    source = Source(given, plan.settings) if given.is_dir() else Source(given.parent, plan.settings, given.name)
    return source, [path.relative_to(source.root).as_posix() for path in plan.dataset.files]
