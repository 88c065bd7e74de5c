"""What tables of boxes, tables of image labels and tabular data share."""

import re
from collections.abc import Callable, Iterable, Iterator

import numpy as np
import polars as pl

from reportgen.core.dataset import UNSPLIT
from reportgen.readers import names
from reportgen.readers.datasets.draft import PLACEHOLDER_COLUMN, Draft, Sample
from reportgen.readers.datasets.image_files import ImageFinder, note_unnamed
from reportgen.readers.datasets.source import Source
from reportgen.readers.datasets.split_files import splits_of_files
from reportgen.readers.tables import FORMATS, Table, open_table

TABLE_SUFFIXES = tuple(suffix for suffix in FORMATS if suffix != ".json")
FILE_COLUMNS = ("file_name", "file_path", "file", "path", "image_path", "image_name", "image", "img", "image_id", "id")
LABEL_COLUMNS = ("label", "labels", "class", "class_name", "label_name", "target", "tags", "classes")
SPLIT_COLUMNS = ("split", "subset", "partition", "set")
FRAME = ""  # stands for a data frame among file names


def table_files(source: Source) -> list[str]:
    if source.frame is not None:
        return [FRAME]
    return [name for name in source.offered(*TABLE_SUFFIXES) if source.file or not names.is_output(name)]


def load(source: Source, name: str) -> Table:
    if name not in source.tables:
        expected = [source.settings.target] if source.settings.target else []
        source.tables[name] = open_table(source.frame if name == FRAME else source.root / name, expected=expected)
    return source.tables[name]


def image_tables(source: Source, holds_labels: Callable[[Table, str], bool]) -> list[str]:
    """The tables that name images and hold labels. In a folder, one with scores is someone's predictions."""
    if not source.is_folder:
        tables = {name: load(source, name) for name in table_files(source)}
    else:
        loaded = {name: load(source, name) for name in table_files(source) if _may_name_images(source, name)}
        tables = {name: table for name, table in loaded.items() if not table.find("score", "confidence")}
    return [name for name, table in tables.items() if holds_labels(table, name) and file_column(source, name)]


def file_column(source: Source, name: str) -> str | None:
    """The column whose values are image files, by their extension or because such files exist."""
    table = load(source, name)
    finder = ImageFinder(source, (source.root / name).parent if name else source.root, UNSPLIT)
    columns = [column for column in map(table.find, FILE_COLUMNS) if column]
    firsts = {column: table.text(column, required=False).drop_nulls().head(5).to_list() for column in columns}
    if found := next((column for column, values in firsts.items() if any(map(names.is_image, values))), None):
        return found
    if source.is_folder:
        return next((column for column, values in firsts.items() if source.image_stems.intersection(values)), None)
    # Row numbers could be the stems of unrelated images, unless --images says where to look.
    trusted = [column for column in columns if source.settings.images or column.lower() != "id"]
    return next((column for column in trusted if any(map(finder.find, firsts[column]))), None)


def splits_of_rows(table: Table, default: str) -> tuple[str | None, list[str]]:
    """The split column, if one names a split, and each row's split."""
    for column in filter(None, map(table.find, SPLIT_COLUMNS)):
        written = table.text(column, required=False)
        splits = {value: names.split_named(value) for value in written.drop_nulls().unique()}
        if any(splits.values()):
            return column, [splits.get(value) or value or "unassigned" for value in written]
    return None, [default] * table.frame.height


def add_images(draft: Draft, source: Source, files: list[str]) -> Iterator[tuple[Table, list[int]]]:
    """Add a sample for each image that the tables name, and yield each table with its rows' samples."""
    draft.listed_in_order = True

    def images_in(name: str) -> pl.Series:
        return load(source, name).text(file_column(source, name) or FILE_COLUMNS[0])

    for name, file_split in splits_of_files(draft, source, files, lambda name: set(images_in(name))).items():
        table, folder = load(source, name), (source.root / name).parent if name else source.root
        draft.files += [source.root / name] if name else []
        rows = list(zip(images_in(name), splits_of_rows(table, file_split)[1], strict=True))
        finders = {split: ImageFinder(source, folder, split) for split in {split for _, split in rows}}
        samples = {row: draft.add(_sample(*row, finders[row[1]])) for row in dict.fromkeys(rows)}
        yield table, [samples[row] for row in rows]
    note_unnamed(draft, source, "row")


def add_metadata(draft: Draft, table: Table, samples: list[int], used: Iterable[str | None]) -> None:
    """The table's other columns, where they hold one value for each image."""
    own = {*used, *map(table.find, FILE_COLUMNS), splits_of_rows(table, UNSPLIT)[0]}
    _, first, inverse = np.unique(samples, return_index=True, return_inverse=True)
    others = [column for column in table.frame if column.name not in own and not column.dtype.is_object()]
    columns = [column.gather(first) for column in others if column.equals(column.gather(first[inverse]))]
    draft.metadata.append(pl.DataFrame({PLACEHOLDER_COLUMN: first}).hstack(columns))


def class_names(table: Table, column: str) -> pl.Series:
    """1 and 1.0 are one class."""
    return table.text(column, required=False).str.replace(r"^(-?\d+)[.,]0+$", "$1")


def _sample(written: str, split: str, finder: ImageFinder) -> Sample:
    path = finder.find(written)
    return Sample(
        names.key_with_suffix(written, path), names.split_of_written(written) if split == UNSPLIT else split, path
    )


def _may_name_images(source: Source, name: str) -> bool:
    """Spares large unrelated tables from being read."""
    if names.suffix(name) not in (".csv", ".tsv"):
        return bool(source.images or source.settings.images)
    if source.settings.target or names.is_label_file(name):
        return True
    return bool(re.search(rb"label|class|target|tags", source.glimpse(name)[:2000].lower()))
