"""Rows of the user's tables, with every cell as it was written."""

import io
from collections.abc import Iterable

import polars as pl

from reportgen.readers import names
from reportgen.readers.tables import Table


def cells_as_written(table: Table) -> pl.DataFrame:
    columns = (table.as_written(column.name) if column.dtype == pl.String else column for column in table.frame)
    return pl.DataFrame(list(columns))


def stacked(frames: Iterable[pl.DataFrame]) -> pl.DataFrame:
    return pl.concat(frames, how="diagonal_relaxed")


def table_file(stem: str, rows: pl.DataFrame, original: str, *, header: bool = True) -> tuple[str, bytes]:
    """A name and its content: in the format of the file called `original`, or CSV where that is a workbook."""
    suffix = names.suffix(original)
    if suffix in (".jsonl", ".ndjson"):
        return stem + suffix, rows.write_ndjson().encode()
    if suffix in (".parquet", ".pq") or any(dtype.is_nested() for dtype in rows.dtypes):
        file = io.BytesIO()
        rows.write_parquet(file)
        return f"{stem}.parquet", file.getvalue()
    separator, suffix = ("\t", ".tsv") if suffix == ".tsv" else (",", ".csv")
    return stem + suffix, rows.write_csv(separator=separator, include_header=header).encode()
