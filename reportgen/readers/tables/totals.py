"""The closing row of sums that spreadsheets add, which is no sample."""

import math
import re
from functools import cache

import polars as pl

from reportgen.readers.tables.cells import to_numbers
from reportgen.readers.tables.table import Table
from reportgen.system.progress import notify

_TOTAL = re.compile(r"(grand )?totals?:?|sum:?", re.IGNORECASE)
_ROUNDING = 1e-3


def without_total_row(table: Table) -> Table:
    """Without a last row that starts with a word such as "Total" and holds the sum of a column."""
    last = table.frame.height - 1
    if last < 2:
        return table
    first_cell = next(filter(None, table.frame.row(last)))
    if not _TOTAL.fullmatch(first_cell) or not any(map(_ends_with_its_sum, table.frame)):
        return table
    _notify_once(f'{table.file}, {table.where(last)}: "{first_cell}" sums the rows above it, and is left out.')
    return table.filter(pl.int_range(last + 1, eager=True) < last)


def _ends_with_its_sum(column: pl.Series) -> bool:
    numbers = to_numbers(column, lambda: ".")
    total, above = numbers[-1], numbers.head(-1)
    terms = (above != 0).sum()  # a single term equals its sum by chance, as in a column of 0 and 1
    return total is not None and terms > 1 and math.isclose(total, above.sum(), rel_tol=_ROUNDING)


@cache  # a table may be opened more than once
def _notify_once(message: str) -> None:
    notify(message)
