"""The table in a grid of text cells: its header, found below any title, and its rows."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path
from statistics import median_low

import polars as pl

from reportgen.core.dataset import Indices
from reportgen.core.errors import InputError
from reportgen.core.names import folded
from reportgen.readers.tables.cells import to_numbers

Rows = tuple[pl.DataFrame, Indices]  # cells, and the file's own number of each row

TOP_ROWS = 60  # where the header is looked for


def column_key(name: str) -> str:
    """What is left of a column's name whatever its letter case and spacing.

    >>> column_key("File Name") == column_key("file_name")
    True
    """
    return re.sub(r"[\s_-]+", "", folded(name)).rstrip(".")


def check_cell_count(count: int, limit: int, path: Path) -> None:
    if count > limit:
        cause = f"The table spans {count:,} cells, and the limit is {limit:,}."
        raise InputError(cause, "Remove stray cells and the columns that are not needed.", file=path)


def is_mostly_blank(cells: int, *, filled: int) -> bool:
    """Whether a grid would be large, and ten times the size of what it holds."""
    return cells > 10 * filled + 1_000_000


def count_expected(row: Sequence[str | None], expected: Collection[str]) -> int:
    return len({column_key(cell) for cell in row if cell} & set(map(column_key, expected)))


def _header_row(rows: Sequence[Sequence[str | None]], expected: Collection[str]) -> int:
    """The first row that is as full as the rows below it, unless another names more of the expected columns."""
    # The first cell counts as filled because pandas leaves the name of its index blank.
    filled = [1 + sum(cell is not None for cell in row[1:]) for row in rows]
    usual = max(median_low(filled), filled[-1])
    full = next(number for number, count in enumerate(filled) if count >= usual)
    hits = [count_expected(row, expected) for row in rows]
    named = hits.index(max(hits))
    return named if hits[named] > hits[full] and (named < full or not _looks_like_data(rows[named])) else full


def _looks_like_data(row: Sequence[str | None]) -> bool:
    return to_numbers(pl.Series(row, dtype=pl.String), lambda: ".").is_not_null().any()


def _is_headerless(row: Sequence[str | None]) -> bool:
    cells = [cell for cell in row if cell]
    numbered = cells == [str(number) for number in range(len(cells))] and len(cells) > 2  # pandas' default names
    return not numbered and to_numbers(pl.Series(cells), lambda: ".").null_count() == 0


def under_header(cells: pl.DataFrame, lines: Indices, expected: Collection[str], path: Path) -> Rows:
    stripped = pl.all().str.strip_chars()
    cells = cells.select(pl.when(stripped != "").then(stripped))
    cells, lines = _keep(cells, lines, pl.any_horizontal(pl.all().is_not_null()))
    if cells.is_empty():
        raise InputError("The table is empty.", "Write or copy it again.", file=path)
    start = _header_row(cells.head(TOP_ROWS).rows(), expected)
    header = cells.row(start)
    cells, lines = cells.slice(start), lines[start:]
    if _is_headerless(header):
        header = tuple(cell and f"column_{number}" for number, cell in enumerate(header, 1))
    else:
        repeats_header = pl.all_horizontal(pl.nth(number).eq_missing(name) for number, name in enumerate(header[:8]))
        cells, lines = _keep(cells, lines, ~repeats_header)
    return pl.DataFrame(_named_columns(cells, header, lines, path)), lines


def _keep(cells: pl.DataFrame, lines: Indices, condition: pl.Expr) -> Rows:
    kept = cells.select(condition).to_series()
    return (cells, lines) if kept.all() else (cells.filter(kept), lines[kept.to_numpy()])


def _named_columns(cells: pl.DataFrame, header: Sequence[str | None], lines: Indices, path: Path) -> list[pl.Series]:
    last = max(number for number, name in enumerate(header, 1) if name)
    columns: dict[str, pl.Series] = {}
    for number, (name, column) in enumerate(zip(header, cells, strict=True), 1):
        if name is None and column.null_count() == len(column):
            continue
        if number > last:
            line = lines[column.is_not_null().arg_true()[0]]
            cause = f"This row has {number} values or more, and the header has {last}."
            fix = "Put quotes around a value that holds the separator, or name the column."
            raise InputError(cause, fix, file=path, place=f"line {line}")
        name = name or f"column_{number}"
        if name in columns:
            raise InputError(f'Two columns are named "{name}".', "Rename or remove one.", file=path)
        columns[name] = column.alias(name)
    return list(columns.values())
