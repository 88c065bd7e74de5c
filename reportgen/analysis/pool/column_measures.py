"""Metadata and a table's features, cut into the slices that the baseline holds in place of its values."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from reportgen.analysis.context import Context
from reportgen.analysis.pool.baseline import earlier_subjects
from reportgen.analysis.pool.measures import Shares, in_levels
from reportgen.analysis.pool.profile import subjects_of
from reportgen.core.dataset import Indices
from reportgen.core.names import folded
from reportgen.core.slices import SliceColumn
from reportgen.core.unlabelled import NotCompared
from reportgen.stats import binning
from reportgen.stats.disclosure import FEWEST_SHARING

BLANK, BLANK_OR_RARE = "(blank)", "(blank or rare)"


def of_columns(context: Context) -> Iterator[Shares | NotCompared]:
    assert context.baseline
    earlier = {folded(column.name): column for column in context.baseline.slices}
    here = {folded(column.name): column for column in context.dataset.metadata}
    yield from (NotCompared("columns", "only-in-baseline", one.name) for key, one in earlier.items() if key not in here)
    for key, column in here.items():
        if column.dtype.is_temporal():
            yield NotCompared("columns", "dates", column.name)
        elif key not in earlier:
            yield NotCompared("columns", "only-here", column.name)
        elif not earlier[key].edges:
            yield _by_value(context, earlier[key], column)
        elif column.dtype.is_numeric():
            yield _by_range(context, earlier[key], column)
        else:
            yield NotCompared("columns", "another-type", column.name)


def _by_range(context: Context, earlier: SliceColumn, column: pl.Series) -> Shares:
    values, ranges = binning.as_floats(column), len(earlier.levels)
    codes = np.where(np.isfinite(values), np.searchsorted(earlier.edges, values, side="right"), ranges)
    earlier_codes = np.where(earlier.codes < 0, ranges, earlier.codes)
    return _shares(context, column.name, (*earlier.levels, BLANK), earlier_codes, codes, ordered=ranges)


def _by_value(context: Context, earlier: SliceColumn, column: pl.Series) -> Shares:
    """The baseline names only its common values. Its rare ones are in OTHER or, where they are very few, blank."""
    text = _as_text(column)
    has_other = binning.OTHER in earlier.levels
    known = {level.casefold(): level for level in earlier.levels}
    counts = text.drop_nulls().alias("value").value_counts().sort("count", "value", descending=[True, False])
    fewest = 1 if column.name in context.dataset.disclosed else FEWEST_SHARING
    fresh = [value for value, count in counts.iter_rows() if count >= fewest and value.casefold() not in known]
    levels = (*earlier.levels, *fresh[: binning.MOST_LEVELS], BLANK if has_other else BLANK_OR_RARE)
    blank = len(levels) - 1
    rare = levels.index(binning.OTHER) if has_other else blank

    position = {level.casefold(): code for code, level in enumerate(levels)}
    code_of = {value: position.get(value.casefold(), rare) for value in counts["value"]}
    codes = text.replace_strict(code_of, default=blank, return_dtype=pl.Int64).fill_null(blank).to_numpy()
    earlier_codes = np.where(earlier.codes < 0, blank, earlier.codes)
    _give_benefit_of_doubt(context, earlier_codes, codes, rare=rare, fresh=range(len(earlier.levels), blank))
    return _shares(context, column.name, levels, earlier_codes, codes, untested=(rare,) if has_other else ())


def _as_text(column: pl.Series) -> pl.Series:
    """Spelt as slices are named."""
    if not column.dtype.is_numeric():
        return column.cast(pl.String)
    values = binning.as_floats(column)
    distinct = np.unique(values[np.isfinite(values)])
    names = pl.Series([*binning.written(distinct), None], dtype=pl.String)
    return names.gather(np.where(np.isfinite(values), np.searchsorted(distinct, values), len(distinct)))


def _give_benefit_of_doubt(context: Context, earlier: Indices, now: Indices, *, rare: int, fresh: range) -> None:
    """A value that the baseline does not name may hide among its rare ones, so as many as could be are taken for it."""
    assert context.baseline
    subjects = earlier_subjects(context.baseline)
    hidden, now = subjects[earlier[subjects] == rare], now[subjects_of(context)]
    expected = np.bincount(now, minlength=fresh.stop)[fresh] * len(subjects) / len(now)
    counts = np.minimum(expected, FEWEST_SHARING - 1)
    counts *= min(len(hidden) / (counts.sum() or 1), 1)
    taken = np.repeat(fresh, np.diff(np.cumsum([0, *counts]).round()).astype(int))
    earlier[hidden[: len(taken)]] = taken


def _shares(
    context: Context,
    name: str,
    levels: tuple[str, ...],
    *codes: Indices,
    ordered: int = 0,
    untested: tuple[int, ...] = (),
) -> Shares:
    earlier, now = (in_levels(np.arange(len(one)), one, np.ones(len(one)), (len(one), len(levels))) for one in codes)
    return Shares(
        id=f"column:{name}",
        aspect="columns",
        name=name,
        levels=levels,
        earlier=earlier,
        now=now,
        ordered=ordered,
        untested=untested,
        is_private=name not in context.dataset.disclosed,
    )
