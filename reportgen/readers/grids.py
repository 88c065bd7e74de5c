"""Delimited text and worksheets as a grid of text cells, and the table that the grid holds."""

import csv
import io
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from pathlib import Path
from statistics import median_low

import numpy as np
import polars as pl

from reportgen.core.dataset import Indices
from reportgen.core.errors import InputError
from reportgen.core.limits import MAX_FILE_BYTES, MAX_SHEET_CELLS
from reportgen.readers.cells import to_numbers
from reportgen.readers.text import folded, read_bytes, read_text

Rows = tuple[pl.DataFrame, Indices]  # cells, and the file's own number of each row

_SEPARATORS = "\t;|,"  # in a tie, commas are the likeliest to be part of the values
_TOP_ROWS = 60  # where the header is looked for


def column_key(name: str) -> str:
    """What is left of a column's name whatever its letter case and spacing.

    >>> column_key("File Name") == column_key("file_name")
    True
    """
    return re.sub(r"[\s_-]+", "", folded(name)).rstrip(".")


def read_delimited(path: Path, expected: Collection[str]) -> Rows:
    text = read_text(path).rstrip("\x1a").replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    top = "".join(line[0] for line in islice(re.finditer(r".*\S.*\n?", text), _TOP_ROWS))
    if not top:
        raise InputError("The file is empty.", "Write or copy it again.", file=path)
    separator = max(_SEPARATORS, key=lambda candidate: _regularity(top, candidate))
    rows = _split_cells(text, separator, path) or _quoted_cells(text, separator, path)
    del text
    return _under_header(*rows, expected, path)


def read_workbook(path: Path, expected: Collection[str]) -> Rows:
    """The sheet with the most expected columns, else the first that holds anything."""
    import fastexcel

    try:
        book = fastexcel.read_excel(_within_limits(read_bytes(path), path))
        sheets = [
            [
                book.load_sheet(name, header_row=None, skip_rows=0, dtypes=kind).to_polars()
                for kind in ("string", "float")
            ]
            for name in book.sheet_names
        ]
    except (fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error, RuntimeError, ValueError, EOFError):
        raise InputError("This is not a readable workbook.", "Save it again, as .xlsx or CSV.", file=path) from None
    grids = [pl.DataFrame(map(_in_full, text, numbers)) for text, numbers in sheets if not text.is_empty()]
    if not grids:
        raise InputError("The workbook is empty.", "Check that it is the right file.", file=path)
    cells = max(grids, key=lambda grid: max(_hits(row, expected) for row in grid.head(_TOP_ROWS).rows()))
    return _under_header(cells, np.arange(1, cells.height + 1), expected, path)


def check_cell_count(count: int, limit: int, path: Path) -> None:
    if count > limit:
        cause = f"The table spans {count:,} cells, and the limit is {limit:,}."
        raise InputError(cause, "Remove stray cells and the columns that are not needed.", file=path)


def _within_limits(workbook: bytes, path: Path) -> bytes:
    """A sheet is loaded as a full grid, so one stray cell in its far corner would take all the memory there is."""
    if workbook.startswith(b"PK"):
        archive = zipfile.ZipFile(io.BytesIO(workbook))
        if sum(entry.file_size for entry in archive.infolist()) > MAX_FILE_BYTES:
            raise InputError("The workbook unpacks to more than the limit for a file.", "Save it as CSV.", file=path)
        for sheet in (archive.read(name) for name in archive.namelist() if "worksheets/" in name):
            filled = re.findall(rb'<c r="([A-Z]{1,3})(\d{1,9})"[^<>/]*>', sheet) or [(b"", b"0")]
            last = max({letters for letters, _ in filled}, key=lambda letters: (len(letters), letters))
            width = sum((letter - ord("@")) * 26**place for place, letter in enumerate(reversed(last)))
            height = max(int(row) for _, row in filled)
            check_cell_count(width * height, MAX_SHEET_CELLS, path)
    return workbook


def _in_full(text: pl.Series, numbers: pl.Series) -> pl.Series:
    """The workbook reader rounds a number that it gives as text; put the lost digits back."""
    rounded = (text.cast(pl.Float64, strict=False) != numbers).fill_null(False)
    return numbers.cast(pl.String).zip_with(rounded, text)


def _regularity(top: str, separator: str) -> int:
    """How many of the lines this separator cuts into the same number of cells."""
    widths = Counter(re.sub(r'"[^"]*"', "", line).count(separator) for line in top.split("\n"))
    return max((count for width, count in widths.items() if width), default=0)


def _split_cells(text: str, separator: str, path: Path) -> Rows | None:
    """The fast way, which serves unless quotes hold a separator, a line break or another quote."""
    lines = pl.read_lines(text.encode()).to_series()
    numbers = np.arange(1, len(lines) + 1)
    if '"' in text:
        cell = rf'( *"[^"{separator}]*" *|[^"{separator}]*)'
        if not lines.str.contains(rf"^{cell}([{separator}]{cell})*$").all():
            return None
        lines = lines.str.replace_all('"', "", literal=True)
    widths = lines.str.count_matches(separator, literal=True).to_numpy().astype(int) + 1
    _refuse_wide_rows(widths, numbers, path)
    return lines.str.splitn(separator, int(widths.max())).struct.unnest(), numbers


def _records(text: str, separator: str, path: Path) -> Iterator[tuple[int, list[str]]]:
    padded = re.compile(rf'(?<=[^"{separator}\n]") +(?=[{separator}\n])')
    reader = csv.reader(io.StringIO(padded.sub("", text)), delimiter=separator, skipinitialspace=True, strict=True)
    line = 1
    try:
        for record in reader:
            yield line, record
            line = reader.line_num + 1
    except csv.Error:
        fix = 'Put quotes around the whole value, and write a quote inside it as "".'
        raise InputError("A quotation mark is not closed.", fix, file=path, place=f"line {line}") from None


def _quoted_cells(text: str, separator: str, path: Path) -> Rows:
    records, batches, lines = _records(text, separator, path), [], []
    while batch := list(islice(records, 20_000)):
        numbers, rows = zip(*batch, strict=True)
        _refuse_wide_rows(np.array([len(row) for row in rows]), np.array(numbers), path)
        width = max(1, *map(len, rows))
        columns = zip(*(row + [""] * (width - len(row)) for row in rows), strict=True)
        batches.append(pl.DataFrame({str(number): column for number, column in enumerate(columns)}))
        lines.append(np.array(numbers))
    return pl.concat(batches, how="diagonal", rechunk=True), np.concatenate(lines)


def _refuse_wide_rows(widths: Indices, lines: Indices, path: Path) -> None:
    """One very long row would otherwise set the size of the whole grid."""
    if widths.max() * len(widths) > 10 * widths.sum() + 1_000_000:
        cause = f"This row has {widths.max():,} values, far more than the others."
        raise InputError(cause, "Correct or remove it.", file=path, place=f"line {lines[widths.argmax()]}")


def _hits(row: Sequence[str | None], expected: Collection[str]) -> int:
    return len({column_key(cell) for cell in row if cell} & set(map(column_key, expected)))


def _header_row(rows: Sequence[Sequence[str | None]], expected: Collection[str]) -> int:
    """The first row that is as full as the rows below it, unless another names more of the expected columns."""
    # The first cell counts as filled because pandas leaves the name of its index blank.
    filled = [1 + sum(cell is not None for cell in row[1:]) for row in rows]
    usual = max(median_low(filled), filled[-1])
    full = next(number for number, count in enumerate(filled) if count >= usual)
    hits = [_hits(row, expected) for row in rows]
    named = hits.index(max(hits))
    return named if hits[named] > hits[full] and (named < full or not _looks_like_data(rows[named])) else full


def _looks_like_data(row: Sequence[str | None]) -> bool:
    return to_numbers(pl.Series(row, dtype=pl.String), lambda: ".").is_not_null().any()


def _is_headerless(row: Sequence[str | None]) -> bool:
    cells = [cell for cell in row if cell]
    numbered = cells == [str(number) for number in range(len(cells))] and len(cells) > 2  # pandas' default names
    return not numbered and to_numbers(pl.Series(cells), lambda: ".").null_count() == 0


def _under_header(cells: pl.DataFrame, lines: Indices, expected: Collection[str], path: Path) -> Rows:
    stripped = pl.all().str.strip_chars()
    cells = cells.select(pl.when(stripped != "").then(stripped))
    cells, lines = _keep(cells, lines, pl.any_horizontal(pl.all().is_not_null()))
    if cells.is_empty():
        raise InputError("The table is empty.", "Write or copy it again.", file=path)
    start = _header_row(cells.head(_TOP_ROWS).rows(), expected)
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
