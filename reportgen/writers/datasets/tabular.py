"""A table of features, as a file for each split."""

import polars as pl

from reportgen.core.dataset import UNSPLIT
from reportgen.readers.datasets.label_tables import splits_of_rows
from reportgen.readers.tables import as_path, open_table
from reportgen.writers.datasets.folder import Folder
from reportgen.writers.datasets.plan import Plan
from reportgen.writers.datasets.tables import cells_as_written, stacked, table_file


def write(plan: Plan, folder: Folder) -> None:
    sources = plan.dataset.files or plan.settings.data
    tables = [open_table(source, expected=list(filter(None, [plan.settings.target]))) for source in sources]
    rows = stacked(map(cells_as_written, tables))
    splits = pl.Series(plan.splits, dtype=pl.String).gather(plan.in_file_order)
    for column in {splits_of_rows(table, UNSPLIT)[0] for table in tables} - {None}:
        rows = rows.with_columns(splits.alias(str(column)))
    original = str(as_path(sources[0]) or "frame.parquet")
    for split in plan.present:
        folder.write(*table_file(split, rows.filter(splits == split), original, header=not tables[0].is_bare))
