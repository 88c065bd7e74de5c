"""Parquet files."""

import os
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

import polars as pl

from reportgen.core.errors import InputError
from reportgen.core.limits import MAX_TABLE_CELLS
from reportgen.readers.tables.grids import check_cell_count
from reportgen.readers.tables.table import Table
from reportgen.system.text import reading


def read_parquet(path: Path, expected: Collection[str]) -> Table:
    with reading(path), _without_panic_text():
        try:
            table = pl.scan_parquet(path, glob=False, hive_partitioning=False)
            check_cell_count(
                table.select(pl.len()).collect().item() * len(table.collect_schema()), MAX_TABLE_CELLS, path
            )
            return Table(table.collect(), path)
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
            raise InputError("This is not a readable Parquet file.", "Write or copy it again.", file=path) from None


def read_parquet_schema(path: Path) -> Mapping[str, pl.DataType]:
    """The columns and their types, from the footer alone; none for a file that cannot be read."""
    with _without_panic_text(), suppress(OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException):
        return pl.scan_parquet(path, glob=False, hive_partitioning=False).collect_schema()
    return {}


@contextmanager
def _without_panic_text() -> Iterator[None]:
    """On some damaged files, polars prints a Rust backtrace straight to the process's standard error."""
    with Path(os.devnull).open("wb") as nowhere, os.fdopen(os.dup(2), "wb") as original:
        os.dup2(nowhere.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(original.fileno(), 2)
