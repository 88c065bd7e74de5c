"""Gives the rows of two reports on tables hashes that can be compared."""

import numpy as np
import polars as pl

from reportgen.core.dataset import Floats, Indices, Mask
from reportgen.core.report import Report
from reportgen.core.slices import SliceColumn
from reportgen.stats.binning import OTHER
from reportgen.system.row_hashes import is_sealed, sealed

_LEAST_AGREEMENT = 0.9  # below it, the rows that agree do so by chance


def comparable_indexes(old: Report, new: Report) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The two reports' `samples`, in which rows have the same `hash` if they have the same features.

    Different tables under different keys cannot be compared so. Their rows count as the same where they have the same
    number and nothing in their slices says otherwise.
    """
    on_tables = old.summary.sample_kind == new.summary.sample_kind == "row"
    if not on_tables or not (is_sealed(old.samples) or is_sealed(new.samples)):
        return old.samples, new.samples
    before, after = sealed(old.samples), sealed(new.samples)
    if before["table_id"][0] == after["table_id"][0]:
        place = pl.col("place").fill_null(pl.int_range(pl.len(), dtype=pl.Int32))
        return before.with_columns(hash=place), after.with_columns(hash=place)
    unchanged = (
        _unchanged_keys(before, after) if before["key_id"][0] == after["key_id"][0] else _agreeing_keys(old, new)
    )
    own_hash = pl.when(pl.col("key").is_in(unchanged.implode())).then("row " + pl.col("key")).otherwise("hash")
    return before.with_columns(hash=own_hash), after.with_columns(hash=own_hash)


def keys_differ(old: Report, new: Report) -> bool:
    """Whether both are reports on tables, whose rows were hashed under different keys."""
    return is_sealed(old.samples) and is_sealed(new.samples) and old.samples["key_id"][0] != new.samples["key_id"][0]


def _unchanged_keys(before: pl.DataFrame, after: pl.DataFrame) -> pl.Series:
    """None unless the table is mostly in its old order."""
    keys = before.join(after, on=["key", "check"], how="semi")["key"]
    return keys if 2 * len(keys) > min(len(before), len(after)) else keys.clear()


def _agreeing_keys(old: Report, new: Report) -> pl.Series:
    before, after = old.samples.select("key").with_row_index("old"), new.samples.select("key").with_row_index("new")
    both = before.join(after, on="key")
    old_rows, new_rows = both["old"].to_numpy(), both["new"].to_numpy()
    earlier = {column.name: column for column in old.slices}
    agreements = [
        _may_be_equal(earlier[column.name], old_rows, column, new_rows)
        for column in new.slices
        if column.name in earlier
    ]
    if not agreements or both.is_empty():
        return both["key"].clear()
    agrees = np.logical_and.reduce(agreements)
    return both["key"].filter(agrees) if agrees.mean() >= _LEAST_AGREEMENT else both["key"].clear()


def _may_be_equal(old: SliceColumn, old_rows: Indices, new: SliceColumn, new_rows: Indices) -> Mask:
    """Whether the two slices of each row overlap. A blank or a rare value may be anything."""
    if old.edges and new.edges:
        (old_low, old_high), (new_low, new_high) = _bounds(old, old_rows), _bounds(new, new_rows)
        return (old_low < new_high) & (new_low < old_high)
    was, now = np.array([*old.levels, OTHER])[old.codes[old_rows]], np.array([*new.levels, OTHER])[new.codes[new_rows]]
    shared = list(set(old.levels) & set(new.levels) - {OTHER})
    return (was == now) | ~np.isin(was, shared) | ~np.isin(now, shared)


def _bounds(column: SliceColumn, rows: Indices) -> tuple[Floats, Floats]:
    lows, highs = np.array([-np.inf, *column.edges, -np.inf]), np.array([*column.edges, np.inf, np.inf])
    return lows[column.codes[rows]], highs[column.codes[rows]]
