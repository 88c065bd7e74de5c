"""The metadata of a dataset that was split, under its samples' new keys."""

import polars as pl

from reportgen.core.settings import Source
from reportgen.readers.keys import KEY_COLUMNS
from reportgen.readers.metadata import keyed_rows
from reportgen.readers.tables import open_table
from reportgen.writers.datasets.folder import Folder
from reportgen.writers.datasets.plan import Plan
from reportgen.writers.datasets.tables import cells_as_written


def write_metadata(plan: Plan, source: Source, folder: Folder) -> None:
    """As metadata.csv, which is read without being named."""
    table, key, samples = keyed_rows(open_table(source, expected=KEY_COLUMNS), plan.dataset)
    keys = pl.Series([plan.keys.get(sample) for sample in samples.tolist()], dtype=pl.String)
    # Other columns that could name a row's sample, or its split, would now mislead.
    stale = {key, *filter(None, map(table.find, ("split", "file_name", "row")))}
    rows = cells_as_written(table).drop(stale).select(~pl.selectors.nested())
    rows = pl.DataFrame([keys.alias("row" if plan.dataset.is_table else "file_name"), *rows])
    folder.write("metadata.csv", rows.filter(keys.is_not_null()).write_csv())
