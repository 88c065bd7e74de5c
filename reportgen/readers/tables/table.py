"""A table whose columns can be asked for as text, numbers or whatever they hold."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from pathlib import Path

import numpy as np
import polars as pl

from reportgen.core.dataset import Floats, Indices
from reportgen.core.errors import InputError, closest
from reportgen.core.names import folded
from reportgen.core.wording import listed
from reportgen.readers.tables import cells
from reportgen.system.text import encoding_hint

_COLUMNS_AT_ONCE = 64
_FIRST_VALUES = 20  # enough to tell what a column is meant to hold


def column_key(name: str) -> str:
    """What is left of a column's name whatever its letter case and spacing.

    >>> column_key("File Name") == column_key("file_name")
    True
    """
    return re.sub(r"[\s_-]+", "", folded(name)).rstrip(".")


def _position(source_row: int) -> str:
    return f"row {source_row} (counted from 0)"


@dataclass(frozen=True)
class Table:
    """A frame that knows where its rows came from, so that an error can point at one."""

    frame: pl.DataFrame
    file: Path | str = "the table"
    source_rows: Indices | None = None  # each row's position in the source, where that is not its position here
    locate: Callable[[int], str] = _position  # words a position in the source; called only for a message
    untrimmed: pl.DataFrame | None = None  # all the source's rows, where `frame` holds trimmed cells
    encoding: str | None = None  # of a text file, for `encoding_hint`

    @property
    def is_bare(self) -> bool:
        """Whether the source is an array, or numbers without a header."""
        return self.frame.columns == [f"column_{number + 1}" for number in range(self.frame.width)]

    def where(self, row: int) -> str:
        return self.locate(int(row if self.source_rows is None else self.source_rows[row]))

    def error(self, row: int, cause: str, fix: str = "", *, column: str = "") -> InputError:
        place = self.where(row)
        return InputError(cause, fix, file=self.file, place=f'{place}, column "{column}"' if column else place)

    def filter(self, kept: pl.Series) -> "Table":
        rows = kept.arg_true().to_numpy()
        source_rows = rows if self.source_rows is None else self.source_rows[rows]
        return replace(self, frame=self.frame.filter(kept), source_rows=source_rows)

    def rows_from(self, start: int) -> "Table":
        source_rows = np.arange(self.frame.height) if self.source_rows is None else self.source_rows
        return replace(self, frame=self.frame.slice(start), source_rows=source_rows[start:])

    def rename(self, names: dict[str, str]) -> "Table":
        untrimmed = None if self.untrimmed is None else self.untrimmed.rename(names, strict=False)
        return replace(self, frame=self.frame.rename(names), untrimmed=untrimmed)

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
        fix = f"Add or rename it. The columns are {listed(columns, most=12)}.{encoding_hint(self.encoding)}"
        raise InputError(cause, fix, file=self.file)

    def as_written(self, name: str) -> pl.Series:
        """A column as text, with its padding and words such as "NA" and "Yes" untouched. An empty cell is null."""
        name = self.require(name)
        if self.untrimmed is None or name not in self.untrimmed.columns:
            return self.text(name, required=False)
        column = self.untrimmed[name]
        return column if self.source_rows is None else column.gather(self.source_rows)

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
        first = self.frame[name].drop_nulls().head(_FIRST_VALUES)
        return first.dtype.is_numeric() or (
            first.dtype == pl.String and cells.to_numbers(first, lambda: ".").count() > 0
        )

    def matrix(self, names: Sequence[str], *, rows: Indices, required: bool = True) -> Floats:
        """Those rows of many columns as float32, with NaN for blanks. It is filled in blocks, to spare memory."""
        matrix = np.empty((len(rows), len(names)), np.float32)
        for start in range(0, len(names), _COLUMNS_AT_ONCE):
            block = self.frame.select(pl.selectors.by_name(names[start : start + _COLUMNS_AT_ONCE]))
            numeric = all(dtype.is_numeric() for dtype in block.dtypes)
            if not numeric or not np.isfinite(values := block.cast(pl.Float32).to_numpy(order="c")).all():
                checked = pl.DataFrame([self.numbers(name, required=required) for name in block.columns])
                values = checked.cast(pl.Float32).to_numpy(order="c")
            matrix[:, start : start + _COLUMNS_AT_ONCE] = values[rows]
        return matrix

    def inferred(self, name: str) -> pl.Series:
        """A column as Float64, Int64, Boolean, Date or Datetime where every value is one beyond doubt, else String."""
        column = self.frame[name]
        if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary, pl.Boolean, pl.Date):
            return column
        if column.dtype == pl.Datetime:
            return cells.date_or_timestamp(column.dt.replace_time_zone(None))
        if column.dtype.is_float() or column.dtype.is_decimal():
            return column.cast(pl.Float64).fill_nan(None)
        if column.dtype == pl.Duration:
            return column.dt.total_milliseconds() / 1000
        text = column.cast(pl.String)
        given = cells.without_blanks(text)
        if (blanks := given.null_count()) == len(given):
            return text
        first = given.drop_nulls().head(_FIRST_VALUES)
        if cells.date_readings(first) and len(dates := cells.date_readings(given)) == 1:
            return cells.with_time_of_day(dates[0], given)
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
