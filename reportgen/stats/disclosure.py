"""What a report may hold of a column: membership of slices that enough samples share, and no sample's own value.

This is generalisation and suppression with a minimum cell size, applied to each column by itself.
"""

from collections.abc import Collection, Sequence
from itertools import compress

import numpy as np
import polars as pl
from msgspec.structs import replace

from reportgen.core.columns import category_column, significant
from reportgen.core.dataset import Floats
from reportgen.core.page import SampleColumn
from reportgen.core.slices import SliceColumn
from reportgen.stats import binning

FEWEST_SHARING = 10
_MOST_RARE_DATES = 0.1  # share of the samples


def published_columns(metadata: pl.DataFrame, disclosed: Collection[str]) -> tuple[SampleColumn, ...]:
    """The `disclosed` columns with their values, and the others as shared slices."""
    columns: list[SampleColumn] = []
    for column in metadata:
        if column.name in disclosed:
            columns += binning.metadata_columns(column.to_frame())
        elif slices := shared_slices(column):
            shown = category_column(slices.name, slices.levels, slices.codes, origin="metadata")
            is_exact_number = column.dtype.is_numeric() and not slices.edges
            columns.append(binning.sliced(column) if is_exact_number else replace(shown, edges=slices.edges))
    return tuple(columns)


def with_values(columns: Sequence[SampleColumn], metadata: pl.DataFrame) -> list[SampleColumn]:
    """With the numbers behind their ranges, for a search that cuts slices of its own. These must not be stored."""
    numbers = {column.name: column for column in metadata if column.dtype.is_numeric()}
    return [
        replace(column, kind="number", values=significant(binning.as_floats(numbers[column.name])))
        if column.edges and column.name in numbers
        else column
        for column in columns
    ]


def leaves_a_sliver(values: Floats, edges: Sequence[float], span: tuple[float, float]) -> bool:
    """Whether a range ends so near one of a column's edges that the two together would pin down a few samples."""
    cuts = [cut for cut in span if np.isfinite(cut)]
    between = (np.count_nonzero((values < cut) != (values < edge)) for cut in cuts for edge in edges)
    return any(0 < count < FEWEST_SHARING for count in between)


def shared_slices(column: pl.Series) -> SliceColumn | None:
    """None where the slices would do no more than point at the few samples that differ from the rest.

    >>> shared_slices(pl.Series("children", [0] * 20 + [1] * 10 + [2] * 9 + [7])).levels
    ('0', '1', '2 or more')
    >>> shared_slices(pl.Series("status", ["negative"] * 50 + ["positive"] * 3)) is None
    True
    """
    if column.dtype.is_numeric():
        return _of_numbers(column.name, binning.as_floats(column))
    if column.dtype in (pl.Date, pl.Datetime):
        return _of_dates(column)
    return _of_words(column.cast(pl.String))


def without_rare_slices(column: SliceColumn) -> SliceColumn | None:
    """By the same rule, for a column whose values are no longer at hand."""
    sizes = np.bincount(column.codes + 1, minlength=len(column.levels) + 1)[1:]
    is_shared = sizes >= FEWEST_SHARING
    if is_shared.all():
        return column
    if is_shared.sum() < 2:
        return None
    codes = np.append(np.where(is_shared, is_shared.cumsum() - 1, -1), -1)[column.codes]
    return SliceColumn(column.name, tuple(compress(column.levels, is_shared)), codes)


def slice_positions(frame: pl.DataFrame) -> pl.DataFrame:
    """Each value replaced by its slice: the slice's rank for a number, and its name otherwise.

    Samples that share a range are spread over it at random, or they would all lie on one point of a map.
    """
    random = np.random.default_rng(0)
    spread = 0.5 / np.sqrt(max(frame.width, 1))
    columns = []
    for slices in filter(None, map(shared_slices, frame)):
        if frame[slices.name].dtype.is_numeric() or slices.edges:
            jitter = random.uniform(-spread, spread, frame.height) if slices.edges else 0
            columns.append(pl.Series(slices.name, np.where(slices.codes < 0, np.nan, slices.codes + jitter)))
        else:
            columns.append(pl.Series(slices.name, [*slices.levels, None]).gather(slices.codes))
    return pl.DataFrame(columns)


def _of_words(text: pl.Series) -> SliceColumn | None:
    """Rare words share one slice, or are blank where even together they are too few."""
    counts = text.drop_nulls().alias("level").value_counts().sort("count", "level", descending=[True, False])
    levels = sorted(counts.filter(pl.col("count") >= FEWEST_SHARING)["level"].head(binning.MOST_LEVELS))
    rare = (~text.is_in(levels)).fill_null(False).to_numpy() if levels else text.is_not_null().to_numpy()
    rare_are_shared = rare.sum() >= FEWEST_SHARING
    if not levels or (len(levels) == 1 and rare.any() and not rare_are_shared):
        return None
    codes = text.replace_strict(levels, range(len(levels)), default=-1, return_dtype=pl.Int32).to_numpy()
    if rare_are_shared:
        return SliceColumn(text.name, (*levels, binning.OTHER), np.where(rare, len(levels), codes))
    return SliceColumn(text.name, tuple(levels), codes)


def _of_dates(moments: pl.Series) -> SliceColumn | None:
    """By the shortest period whose slices hold nearly every sample, or else by ranges of years."""
    for periods in binning.periods(moments):
        counts = periods.drop_nulls().unique_counts()
        if counts.filter(counts < FEWEST_SHARING).sum() <= _MOST_RARE_DATES * moments.count():
            return _of_words(periods)
    return _of_numbers(moments.name, binning.as_floats(moments.dt.year()))


def _of_numbers(name: str, values: Floats) -> SliceColumn | None:
    known = np.isfinite(values)
    ordered = np.sort(values[known])
    if len(ordered) < FEWEST_SHARING:
        return None
    distinct, counts = np.unique(ordered, return_counts=True)
    are_few = len(distinct) <= binning.MOST_EXACT_NUMBERS
    if are_few and counts.min() >= FEWEST_SHARING:
        codes = np.where(known, np.searchsorted(distinct, values), -1)
        return SliceColumn(name, tuple(binning.written(distinct)), codes)
    candidates = list(map(_roundest, distinct[:-1], distinct[1:])) if are_few else binning.round_edges(ordered).tolist()
    if not (edges := _between_shared_bins(candidates, ordered)):
        return None
    bins = np.split(ordered, np.searchsorted(ordered, edges))
    levels = tuple(
        binning.written(held[:1])[0] if are_few and held[0] == held[-1] else binning.bin_name(edges, first=n, last=n)
        for n, held in enumerate(bins)
    )
    return SliceColumn(name, levels, np.where(known, np.searchsorted(edges, values, side="right"), -1), tuple(edges))


def _between_shared_bins(edges: Sequence[float], ordered: Floats) -> list[float]:
    """The edges that are left once each bin that holds too few has joined a neighbour."""
    kept, start = [], 0
    for edge, below in zip(edges, np.searchsorted(ordered, edges), strict=True):
        if min(below - start, len(ordered) - below) >= FEWEST_SHARING:
            kept.append(edge)
            start = below
    return kept


def _roundest(low: float, high: float) -> float:
    """The number with the fewest digits above `low` and up to `high`, so that an edge is nobody's own value.

    >>> _roundest(50_773, 71_148), _roundest(2, 3), _roundest(-0.37, -0.12)
    (70000.0, 3.0, -0.2)
    """
    coarsest = int(np.floor(np.log10(max(abs(low), abs(high))))) + 1
    for exponent in range(coarsest, coarsest - 15, -1):
        edge = float(f"{np.floor(high / 10.0**exponent):.0f}e{exponent}") + 0.0
        if low < edge <= high:
            return edge
    return float(high)
