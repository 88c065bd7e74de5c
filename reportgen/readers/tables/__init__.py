"""Tables from CSV, TSV, Parquet, JSON Lines and Excel files, or from Python values."""

import re
from collections.abc import Callable, Collection, Mapping
from os import PathLike
from pathlib import Path

import polars as pl

from reportgen.core.settings import Source
from reportgen.readers.tables.arrays import from_python, read_array
from reportgen.readers.tables.delimited import read_delimited
from reportgen.readers.tables.parquet import read_parquet
from reportgen.readers.tables.records import read_json_lines, read_json_records
from reportgen.readers.tables.table import Table
from reportgen.readers.tables.workbooks import read_workbook

__all__ = ["FORMATS", "Table", "as_path", "open_table", "read_table", "typed"]


def open_table(source: Source, *, expected: Collection[str] = ()) -> Table:
    """Read a table. Text formats and workbooks give strings, with null for an empty cell.

    `expected` columns help to find the header below a title, and come back spelt as they are given here.
    """
    if isinstance(source, Table):
        table = source
    elif (path := as_path(source)) is None:
        table = Table(from_python(source))
    else:
        table = FORMATS.get(path.suffix.lower(), read_delimited)(path, expected)
    found = {name: table.find(name) for name in reversed(list(expected))}
    # polars would take these names for patterns; `find` sees past the space.
    renames = {name: f"{name} " for name in table.frame.columns if re.fullmatch(r"\*|\^.*\$", name, re.DOTALL)}
    renames |= {old: name for name, old in found.items() if old and old not in found}
    return table.rename(renames) if renames else table


def read_table(source: Source, *, expected: Collection[str] = ()) -> pl.DataFrame:
    """The frame of `open_table`."""
    return open_table(source, expected=expected).frame


def typed(frame: pl.DataFrame) -> pl.DataFrame:
    """Every column as `Table.inferred` gives it.

    >>> typed(pl.DataFrame({"id": ["007"], "size": ["1,5"], "day": ["20210116"], "wet": ["Yes"]})).dtypes
    [String, Float64, Date, Boolean]
    """
    return pl.DataFrame(list(map(Table(frame).inferred, frame.columns)))


def as_path(source: Source) -> Path | None:
    return Path(source) if isinstance(source, str | PathLike) else None


# By suffix. Any other file is read as delimited text.
FORMATS: Mapping[str, Callable[[Path, Collection[str]], Table]] = {
    **dict.fromkeys((".csv", ".tsv"), read_delimited),
    **dict.fromkeys((".parquet", ".pq"), read_parquet),
    **dict.fromkeys((".jsonl", ".ndjson"), read_json_lines),
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".ods"), read_workbook),
    ".npy": lambda path, _: Table(from_python(read_array(path)), path),
    ".json": read_json_records,
}
