"""CSV and its kin, with any of the usual separators. polars does the parsing."""

import re
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

import polars as pl

from reportgen.core.errors import InputError
from reportgen.readers.tables.grids import TOP_ROWS, is_mostly_blank, under_header
from reportgen.readers.tables.table import Table
from reportgen.system.text import decode_text, read_bytes

_SEPARATORS = "\t;|,"  # in a tie, commas are the likeliest to be part of the values
_QUOTED = r'"[^"]*(?:""[^"]*)*"'


def read_delimited(path: Path, expected: Collection[str]) -> Table:
    text, encoding = decode_text(read_bytes(path), path)
    text = text.rstrip("\x1a")
    if "\r" in text:
        text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    top = "".join(line[0] for line in islice(re.finditer(r"(?m)^.*\S.*\n?", text), TOP_ROWS))
    if not top:
        raise InputError("The file is empty.", "Write or copy it again.", file=path)
    separator = max(_SEPARATORS, key=lambda candidate: _regularity(top, candidate))
    data = text.encode()
    del text
    if not _has_standard_quotes(data, separator):
        data = _with_standard_quotes(data.decode(), separator, path).encode()
    grid = _parse(data, separator, int(_widths(top, separator).to_numpy().max()), path)
    del data
    return replace(under_header(grid, partial(_line_of, grid), expected, path), encoding=encoding)


def _widths(text: str, separator: str) -> pl.Series:
    """The number of cells in each row."""
    rows = pl.Series([text]).str.replace_all(_QUOTED, "").str.split("\n")[0]
    widths: pl.Series = rows.str.count_matches(separator, literal=True) + 1
    return widths


def _regularity(top: str, separator: str) -> int:
    """How many of the lines this separator cuts into the same number of cells."""
    widths = Counter(re.sub(r'"[^"]*"', "", line).count(separator) for line in top.split("\n"))
    return max((count for width, count in widths.items() if width), default=0)


def _has_standard_quotes(data: bytes, separator: str) -> bool:
    """Whether cells are quoted as RFC 4180 asks. On any other quoting, polars fails or silently joins rows."""
    if b'"' not in data:
        return True
    cell = f'(?:{_QUOTED}|[^"{separator}\n]*)'
    cells = f"^{cell}(?:[{separator}\n]{cell})*$"
    line = pl.col("line")
    quoting = pl.scan_lines(data, name="line").filter(line.str.contains('"', literal=True))
    # Line by line takes the least memory. Lines are joined only where a cell may span several.
    checks = (line.str.contains(cells).all(), line.str.join("\n").str.contains(cells))
    return any(quoting.select(check).collect(engine="streaming").item() for check in checks)


def _with_standard_quotes(text: str, separator: str, path: Path) -> str:
    """Without padding around quoted cells, and with quotes around a cell that holds one.

    >>> print(_with_standard_quotes('5" nail, "a,b" ', ",", Path()))
    "5"" nail","a,b"
    """
    end = f"{separator}\n"

    def requoted(match: re.Match[str]) -> str:
        if match["quoted"]:
            return match["quoted"]
        if not match[0].lstrip(" ").startswith('"'):
            return '"' + match[0].replace('"', '""') + '"'
        line = text.count("\n", 0, match.start()) + 1
        fix = 'Put quotes around the whole value, and write a quote inside it as "".'
        raise InputError("A quotation mark is not closed.", fix, file=path, place=f"line {line}")

    padded = f" *(?P<quoted>{_QUOTED}) *(?![^{end}])"
    stray = f'[^"{end}]*+"[^{end}]*'
    return re.sub(f"(?<![^{end}])(?:{padded}|{stray})", requoted, text)


def _parse(data: bytes, separator: str, likely_width: int, path: Path) -> pl.DataFrame:
    """Every row, titles and empty ones too, filled up with nulls to the width of the widest."""
    # No row is wider than the first ones in nearly every file, which spares counting the cells of each.
    if likely_width * data.count(b"\n") <= 2 * len(data):  # in a full grid, every cell takes a byte
        with suppress(pl.exceptions.ComputeError, pl.exceptions.SchemaError):
            return _read_csv(data, separator, likely_width)
    widths = _widths(data.decode(), separator).to_numpy()
    widest = int(widths.max())
    if is_mostly_blank(widest * len(widths), filled=int(widths.sum())):  # one row would set the size of the grid
        cause = f"This row has {widest:,} values, far more than the others."
        raise InputError(
            cause, "Correct or remove it.", file=path, place=_line_in_text(data.decode(), int(widths.argmax()))
        )
    return _read_csv(data, separator, widest)


def _read_csv(data: bytes, separator: str, width: int) -> pl.DataFrame:
    schema = {f"column_{number}": pl.String for number in range(1, width + 1)}
    return pl.read_csv(data, has_header=False, separator=separator, schema=schema, missing_columns="insert")


def _line_of(grid: pl.DataFrame, row: int) -> str:
    """Each row above takes a line, and one more for every line break inside its cells."""
    breaks = sum(column.str.count_matches("\n", literal=True).sum() for column in grid.head(row))
    return f"line {row + breaks + 1}"


def _line_in_text(text: str, row: int) -> str:
    """As `_line_of`, for a file that cannot be made a grid."""
    rows = re.finditer(f'(?:{_QUOTED}|[^"\n]+)*+\n?', text)
    line = text.count("\n", 0, next(islice(rows, row, None)).start()) + 1
    return f"line {line}"
