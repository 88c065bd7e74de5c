"""Tables from CSV, TSV, Parquet, JSON Lines and Excel files, or from Python values."""

import os
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from tokenize import TokenError
from typing import Any

import msgspec
import numpy as np
import polars as pl
from numpy.typing import NDArray

from reportgen.core.dataset import Floats, Indices
from reportgen.core.errors import InputError, closest
from reportgen.core.limits import MAX_TABLE_CELLS
from reportgen.core.settings import Source
from reportgen.core.wording import listed
from reportgen.readers import cells
from reportgen.readers.grids import Rows, check_cell_count, column_key, read_delimited, read_workbook
from reportgen.readers.text import decode_json, read_json, read_text, reading


@dataclass(frozen=True)
class Table:
    """A frame that knows where its rows came from, so that an error can point at one."""

    frame: pl.DataFrame
    file: Path | str = "the table"
    lines: Indices | None = None  # the source's own number of each row, where that is not its position
    place: str = "row {} (counted from 0)"

    @property
    def is_bare(self) -> bool:
        """Whether the source is an array, or numbers without a header."""
        return self.frame.columns == [f"column_{number + 1}" for number in range(self.frame.width)]

    def where(self, row: int) -> str:
        return self.place.format(row if self.lines is None else self.lines[row])

    def error(self, row: int, cause: str, fix: str = "", *, column: str = "") -> InputError:
        place = self.where(row)
        return InputError(cause, fix, file=self.file, place=f'{place}, column "{column}"' if column else place)

    def filter(self, kept: pl.Series) -> "Table":
        rows = kept.arg_true().to_numpy()
        return replace(self, frame=self.frame.filter(kept), lines=rows if self.lines is None else self.lines[rows])

    def find(self, *names: str) -> str | None:
        """The first of these columns that the table has, whatever its letter case and spacing."""
        matches = (name if name in self._names else self._keys.get(column_key(name)) for name in names)
        return next(filter(None, matches), None)

    def require(self, *names: str) -> str:
        """As `find`, but the column must exist."""
        if found := self.find(*names):
            return found
        columns = self.frame.columns
        cause = f'There is no column "{names[0]}"{closest(names[0], columns)}.'
        raise InputError(cause, f"Add or rename it. The columns are {listed(columns, most=12)}.", file=self.file)

    def text(self, name: str, *, required: bool = True) -> pl.Series:
        """A column as text; 3.0 in a numeric column is "3"."""
        column = self.frame[self.require(name)]
        if column.dtype == pl.Object and all(isinstance(value, PathLike) for value in column):
            return pl.Series(column.name, [str(value) for value in column])
        if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary):
            raise InputError(f'Column "{name}" does not hold single values.', "Give one value a row.", file=self.file)
        if column.dtype.is_float():
            column = column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
        if required and column.has_nulls():
            raise self.error(column.is_null().arg_true()[0], "The value is missing.", "Fill it in.", column=name)
        return column.cast(pl.String)

    def numbers(self, name: str, *, required: bool = True) -> pl.Series:
        """A column as finite Float64. Unless they are required, blanks, NaN and infinities are null."""
        column = self.frame[self.require(name)]
        if column.dtype.is_numeric() or column.dtype == pl.Boolean:
            values = column.cast(pl.Float64)
        else:
            column = self.text(name, required=False)
            values = self._to_numbers(column)
        usable = values.is_finite().fill_null(False)
        if usable.all():
            return values
        column = column.cast(pl.String)
        wrong = ~usable if required else values.is_null() & cells.without_blanks(column).is_not_null()
        if not wrong.any():
            return values.set(~usable, None)
        row = wrong.arg_true()[0]
        if column[row] is None:
            raise self.error(row, "The value is missing.", "Fill it in.", column=name)
        if cells.has_either_mark(column[row]):
            cause = f'In "{column[row]}", the mark could separate decimals or thousands.'
            raise self.error(row, cause, "Write numbers with a decimal point and no other mark.", column=name)
        raise self.error(row, f'"{column[row][:80]}" is not a number.', "Correct it.", column=name)

    def holds_numbers(self, name: str) -> bool:
        """Whether the column is meant to be one of numbers, judged by its first values."""
        first = self.frame[name].drop_nulls().head(20)
        return first.dtype.is_numeric() or (
            first.dtype == pl.String and cells.to_numbers(first, lambda: ".").count() > 0
        )

    def matrix(self, names: Sequence[str], *, rows: Indices, required: bool = True) -> Floats:
        """Those rows of many columns as float32, with NaN for blanks. It is filled in blocks, to spare memory."""
        matrix = np.empty((len(rows), len(names)), np.float32)
        for start in range(0, len(names), 64):
            block = self.frame.select(pl.selectors.by_name(names[start : start + 64]))
            numeric = all(dtype.is_numeric() for dtype in block.dtypes)
            if not numeric or not np.isfinite(values := block.cast(pl.Float32).to_numpy(order="c")).all():
                checked = pl.DataFrame([self.numbers(name, required=required) for name in block.columns])
                values = checked.cast(pl.Float32).to_numpy(order="c")
            matrix[:, start : start + 64] = values[rows]
        return matrix

    def inferred(self, name: str) -> pl.Series:
        """A column as Float64, Int64, Boolean or Date where every value is one beyond doubt, else as String."""
        column = self.frame[name]
        if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary, pl.Boolean, pl.Date):
            return column
        if column.dtype == pl.Datetime:
            return column.dt.date()
        if column.dtype.is_float() or column.dtype.is_decimal():
            return column.cast(pl.Float64).fill_nan(None)
        if column.dtype == pl.Duration:
            return column.dt.total_milliseconds() / 1000
        text = column.cast(pl.String)
        given = cells.without_blanks(text)
        if (blanks := given.null_count()) == len(given):
            return text
        first = given.drop_nulls().head(20)
        if cells.date_readings(first) and len(dates := cells.date_readings(given)) == 1:
            return dates[0]
        if (truths := cells.to_booleans(given)).null_count() == blanks:
            return truths
        if given.str.contains(r"^0\d+$|^\d{16,}$").any():  # identifiers
            return text
        if (numbers := self._to_numbers(cells.without_unit(given))).null_count() > blanks:
            return text
        if (days := cells.serial_dates(numbers)) is not None:
            return days
        whole = ((numbers % 1 == 0) & (numbers.abs() < 2**53)).all()
        return numbers.cast(pl.Int64) if whole else numbers

    def _to_numbers(self, text: pl.Series) -> pl.Series:
        return cells.to_numbers(text, lambda: self._decimal_mark)

    @cached_property
    def _decimal_mark(self) -> cells.DecimalMark | None:
        columns = [column.alias("") for column in self.frame.head(1000) if column.dtype == pl.String]
        return cells.decimal_mark(pl.concat(columns)) if columns else None

    @cached_property
    def _names(self) -> set[str]:
        return set(self.frame.columns)

    @cached_property
    def _keys(self) -> dict[str, str]:
        return {column_key(name): name for name in reversed(self.frame.columns)}


def open_table(source: Source, *, expected: Collection[str] = ()) -> Table:
    """Read a table. Text formats and workbooks give strings, with null for an empty cell.

    `expected` columns help to find the header below a title, and come back spelt as they are given here.
    """
    if isinstance(source, Table):
        table = source
    elif (path := as_path(source)) is None:
        table = Table(_from_python(source))
    else:
        frame, lines = FORMATS.get(path.suffix.lower(), read_delimited)(path, expected)
        table = Table(frame, path) if lines is None else Table(frame, path, lines, "line {}")
    found = {name: table.find(name) for name in reversed(list(expected))}
    # polars would take these names for patterns; `find` sees past the space.
    renames = {name: f"{name} " for name in table.frame.columns if re.fullmatch(r"\*|\^.*\$", name, re.DOTALL)}
    renames |= {old: name for name, old in found.items() if old and old not in found}
    return replace(table, frame=table.frame.rename(renames)) if renames else table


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


def read_array(path: Path) -> NDArray[Any]:
    """A .npy file. It is mapped, so a header cannot claim more than the file holds, and pickles are refused."""
    with reading(path):
        try:
            return np.array(np.lib.format.open_memmap(path, mode="r"))
        except (ValueError, SyntaxError, TokenError, TypeError, OverflowError):
            fix = "Save an array of numbers with numpy.save; arrays of Python objects are never loaded."
            raise InputError("This is not a whole .npy array of numbers.", fix, file=path) from None


def _from_python(source: Source) -> pl.DataFrame:
    try:
        if isinstance(source, pl.DataFrame | pl.LazyFrame):
            return source if isinstance(source, pl.DataFrame) else source.collect()
        if hasattr(source, "reset_index") and (source.ndim == 2 or any(source.index.names)):
            return _from_pandas(source)
        if isinstance(source, Mapping) or (isinstance(source, Sequence) and source and isinstance(source[0], Mapping)):
            return pl.DataFrame(source, strict=False, infer_schema_length=None)
        array = np.asarray(source)
        if array.dtype.names:
            return pl.DataFrame(array)
        if array.ndim in (1, 2):
            columns = np.atleast_2d(array.T)
            return pl.DataFrame({f"column_{number}": column for number, column in enumerate(columns, 1)})
    except (TypeError, ValueError, pl.exceptions.PolarsError) as error:
        raise InputError(f"This {type(source).__name__} is not a table: {error}") from None
    raise InputError(f"This {type(source).__name__} is not a table.", "Give a path, a data frame, records or an array.")


def _from_pandas(source: Any) -> pl.DataFrame:
    """Column by column, because polars' own conversion needs pyarrow."""
    frame = source.reset_index(drop=not any(source.index.names))
    frame = frame.to_frame() if frame.ndim == 1 else frame
    columns = {
        str(name): column.to_numpy()
        if isinstance(column.dtype, np.dtype) and column.dtype.kind != "O"
        else column.astype(object).where(column.notna(), None).tolist()
        for name, column in frame.items()
    }
    return pl.DataFrame(columns, strict=False)


def _read_parquet(path: Path, expected: Collection[str]) -> tuple[pl.DataFrame, None]:
    with reading(path), _without_panic_text():
        try:
            table = pl.scan_parquet(path, glob=False, hive_partitioning=False)
            check_cell_count(
                table.select(pl.len()).collect().item() * len(table.collect_schema()), MAX_TABLE_CELLS, path
            )
            return table.collect(), None
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
            raise InputError("This is not a readable Parquet file.", "Write or copy it again.", file=path) from None


@contextmanager
def _without_panic_text() -> Iterator[None]:
    """On some damaged files, polars prints a Rust backtrace straight to the process's standard error."""
    with Path(os.devnull).open("wb") as nowhere, os.fdopen(os.dup(2), "wb") as original:
        os.dup2(nowhere.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(original.fileno(), 2)


def _read_json_lines(path: Path, expected: Collection[str]) -> Rows:
    lines = {number: line for number, line in enumerate(re.split(r"\r*\n|\r", read_text(path)), 1) if line.strip()}
    try:
        records = decode_json(f"[{','.join(lines.values())}]", list[dict[str, Any]], file=path)
    except InputError:  # the line is found below
        records = []
    if len(records) != len(lines):
        records = [_json_record(line, number, path) for number, line in lines.items()]
    return _as_text(records, path), np.array(list(lines))


def _json_record(line: str, number: int, path: Path) -> dict[str, Any]:
    if not (line.lstrip().startswith("{") and line.rstrip().endswith("}")):
        fix = "Write one JSON object on each line."
        raise InputError("This is not a whole JSON object.", fix, file=path, place=f"line {number}")
    return decode_json(line, dict[str, Any], file=path, first_line=number)


def _read_json_records(path: Path, expected: Collection[str]) -> tuple[pl.DataFrame, None]:
    return _as_text(read_json(path, list[dict[str, Any]]), path), None


def _as_text(records: Sequence[Mapping[str, Any]], path: Path) -> pl.DataFrame:
    """Strings as they are, and other values as JSON."""

    def text(value: Any) -> str | None:
        return value if value is None or isinstance(value, str) else msgspec.json.encode(value).decode()

    names = dict.fromkeys(name for record in records for name in record)
    if len(names) * len(records) > 10 * sum(map(len, records)) + 1_000_000:
        raise InputError(f"Its records have {len(names):,} different keys.", "Give each the same ones.", file=path)
    return pl.DataFrame([pl.Series(name, [text(record.get(name)) for record in records], pl.String) for name in names])


# By suffix. Any other file is read as delimited text.
FORMATS: Mapping[str, Callable[[Path, Collection[str]], tuple[pl.DataFrame, Indices | None]]] = {
    **dict.fromkeys((".csv", ".tsv"), read_delimited),
    **dict.fromkeys((".parquet", ".pq"), _read_parquet),
    **dict.fromkeys((".jsonl", ".ndjson"), _read_json_lines),
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".ods"), read_workbook),
    ".npy": lambda path, _: (_from_python(read_array(path)), None),
    ".json": _read_json_records,
}
