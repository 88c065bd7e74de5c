"""CSV and its kin, with any of the usual separators."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import polars as pl

from reportgen.core.dataset import Indices
from reportgen.core.errors import InputError
from reportgen.readers.tables.grids import (
    TOP_ROWS,
    Rows,
    is_mostly_blank,
    under_header,
)
from reportgen.readers.text import read_text

_SEPARATORS = "\t;|,"  # in a tie, commas are the likeliest to be part of the values
_RECORDS_AT_ONCE = 20_000


def read_delimited(path: Path, expected: Collection[str]) -> Rows:
    text = read_text(path).rstrip("\x1a").replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    top = "".join(line[0] for line in islice(re.finditer(r".*\S.*\n?", text), TOP_ROWS))
    if not top:
        raise InputError("The file is empty.", "Write or copy it again.", file=path)
    separator = max(_SEPARATORS, key=lambda candidate: _regularity(top, candidate))
    rows = _split_cells(text, separator, path) or _quoted_cells(text, separator, path)
    del text
    return under_header(*rows, expected, path)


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
    while batch := list(islice(records, _RECORDS_AT_ONCE)):
        numbers, rows = zip(*batch, strict=True)
        _refuse_wide_rows(np.array([len(row) for row in rows]), np.array(numbers), path)
        width = max(1, *map(len, rows))
        columns = zip(*(row + [""] * (width - len(row)) for row in rows), strict=True)
        batches.append(pl.DataFrame({str(number): column for number, column in enumerate(columns)}))
        lines.append(np.array(numbers))
    return pl.concat(batches, how="diagonal", rechunk=True), np.concatenate(lines)


def _refuse_wide_rows(widths: Indices, lines: Indices, path: Path) -> None:
    """One very long row would otherwise set the size of the whole grid."""
    if is_mostly_blank(int(widths.max()) * len(widths), filled=int(widths.sum())):
        cause = f"This row has {widths.max():,} values, far more than the others."
        raise InputError(cause, "Correct or remove it.", file=path, place=f"line {lines[widths.argmax()]}")
