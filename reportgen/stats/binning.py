"""Turns metadata columns into slices: numbers are binned and dates grouped."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl
from msgspec.structs import replace

from reportgen.core.columns import category_column, significant
from reportgen.core.dataset import Floats
from reportgen.core.page import Origin, SampleColumn

MOST_LEVELS = 200  # rarer values of a text column share one slice
OTHER = "(other)"
MOST_EXACT_NUMBERS, _BINS, _MOST_PERIODS = 10, 4, 12
_PERIODS = ("%Y-%m-%d", "%G week %V", "%Y-%m", "%Y")


def metadata_columns(metadata: pl.DataFrame) -> tuple[SampleColumn, ...]:
    return tuple(sliced(column) for column in metadata if column.null_count() < len(column))


def sliced(column: pl.Series, *, origin: Origin = "metadata") -> SampleColumn:
    """
    >>> sliced(pl.Series("cloud", np.arange(101) / 100)).levels
    ('under 0.25', '0.25 to 0.5', '0.5 to 0.75', '0.75 or more')
    """
    if column.dtype.is_numeric():
        return _binned(column.name, as_floats(column), origin)
    if column.dtype in (pl.Date, pl.Datetime):
        column = next(periods(column), column.dt.strftime("%Y"))
    text = column.cast(pl.String)
    counts = text.drop_nulls().alias("level").value_counts().sort("count", "level", descending=[True, False])
    levels = sorted(counts["level"].head(MOST_LEVELS))
    codes = text.replace_strict(levels, range(len(levels)), default=len(levels), return_dtype=pl.Int32).to_numpy()
    others = [OTHER] if len(counts) > MOST_LEVELS else []
    return category_column(column.name, levels + others, np.where(text.is_null(), -1, codes), origin=origin)


def as_floats(numbers: pl.Series) -> Floats:
    if numbers.dtype == pl.Float32:  # through text, or 0.1 would become 0.10000000149
        numbers = numbers.cast(pl.String)
    return numbers.cast(pl.Float64).to_numpy()


def periods(moments: pl.Series) -> Iterator[pl.Series]:
    """Each value's day, week, month and year, as far as they give few levels. Within one day, its hour comes first.

    >>> next(periods(pl.Series(["2024-02-01 08:30", "2024-02-01 14:05"]).str.to_datetime())).to_list()
    ['2024-02-01 08:00', '2024-02-01 14:00']
    """
    if moments.dtype == pl.Datetime and moments.drop_nulls().dt.date().n_unique() == 1:
        yield moments.dt.strftime("%Y-%m-%d %H:00")
    for period in _PERIODS:
        if (text := moments.dt.strftime(period)).n_unique() <= _MOST_PERIODS:
            yield text


def _binned(name: str, values: Floats, origin: Origin) -> SampleColumn:
    known = np.isfinite(values)
    distinct = np.unique(values[known])
    if len(distinct) <= MOST_EXACT_NUMBERS:
        edges, levels, codes = [], written(distinct), np.searchsorted(distinct, values)
    else:
        edges = round_edges(values[known]).tolist()
        levels = [bin_name(edges, first=code, last=code) for code in range(len(edges) + 1)]
        codes = np.searchsorted(edges, values, side="right")
    column = category_column(name, levels, np.where(known, codes, -1), origin=origin)
    return replace(column, kind="number", values=significant(values), edges=tuple(edges))


def bin_name(edges: Sequence[float], *, first: int, last: int) -> str:
    """The range that neighbouring bins cover together. Bin 0 lies below the first edge.

    >>> [bin_name([1, 2, 5], first=first, last=last) for first, last in ((0, 0), (1, 2), (3, 3))]
    ['under 1', '1 to 5', '5 or more']
    """
    words = written(np.array(edges, float))
    if first == 0:
        return f"under {words[last]}"
    return f"{words[first - 1]} or more" if last == len(edges) else f"{words[first - 1]} to {words[last]}"


def round_edges(values: Floats) -> Floats:
    """About the quartiles, rounded to two digits of their spread."""
    edges = np.unique(np.quantile(values, np.arange(1, _BINS) / _BINS))
    edges = edges[edges > values.min()]
    if not len(edges):
        edges = np.array([np.median(values[values > values.min()])])
    gaps = np.diff([values.min(), *edges])
    return np.unique(edges.round(1 - int(np.floor(np.log10(gaps.min())))))


def written(values: Floats) -> list[str]:
    """To twelve digits, which hides the noise of arithmetic, or in full where that would make two the same."""
    rounded, full = (
        [np.format_float_positional(value + 0.0, digits, fractional=False, trim="-") for value in values]
        for digits in (12, None)
    )
    return rounded if len(set(rounded)) == len(rounded) else full
