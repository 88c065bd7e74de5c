"""The columns in which two splits differ, and whether one of them shows that the data was split by time."""

import re

import numpy as np
import polars as pl

from reportgen.core.dataset import Dataset, Floats, Mask

_TIME_NAME = re.compile(r"(?i)(^|[^a-z])(date|datetime|time|timestamp|year|quarter|month|week|day|period|epoch)$")
_LATER = 0.95  # of pairs from the two splits, with a tie as a half, in which the second is the later
_SIZEABLE = 0.15  # the largest gap between two distributions
_NOISE = 2.0  # the Kolmogorov-Smirnov limit for p = 0.001, in standard units


def time_column(dataset: Dataset, first: Mask, second: Mask) -> str | None:
    """The name of a column of dates or times in which the second samples follow the first."""
    for column in _columns(dataset):
        if column.dtype in (pl.Date, pl.Datetime) or (column.dtype.is_numeric() and _TIME_NAME.search(column.name)):
            before, after = _numbers(column, first), _numbers(column, second)
            if len(before) and len(after):
                earlier = np.searchsorted(before, after, "left") + np.searchsorted(before, after, "right")
                if earlier.mean() / 2 >= _LATER * len(before):
                    return column.name
    return None


def moved_columns(dataset: Dataset, first: Mask, second: Mask) -> list[str]:
    """Names alone, the most changed first. Values may be private."""
    least = max(_SIZEABLE, _NOISE * np.sqrt(1 / first.sum() + 1 / second.sum()))
    gaps = {column.name: _gap(column, first, second) for column in _columns(dataset)}
    return sorted((name for name, gap in gaps.items() if gap >= least), key=lambda name: -gaps[name])


def _columns(dataset: Dataset) -> list[pl.Series]:
    columns = {column.name: column for column in (*dataset.metadata, *dataset.features)}
    return [column for column in columns.values() if not column.dtype.is_nested()]


def _gap(column: pl.Series, first: Mask, second: Mask) -> float:
    """The Kolmogorov-Smirnov distance of numbers; of categories, the largest change in one's share."""
    if column.dtype.is_numeric() or column.dtype.is_temporal():
        before, after = _numbers(column, first), _numbers(column, second)
        if not len(before) or not len(after):
            return float(len(before) != len(after))
        both = np.concatenate([before, after])
        below = [np.searchsorted(side, both, "right") / len(side) for side in (before, after)]
        return float(np.abs(below[0] - below[1]).max())
    weights = first / first.sum() - second / second.sum()
    changes = pl.DataFrame({"level": column, "change": weights}).group_by("level").agg(pl.col("change").sum())
    return float(np.abs(changes["change"].to_numpy()).max())


def _numbers(column: pl.Series, rows: Mask) -> Floats:
    """In order, without blanks."""
    return column.filter(rows).to_physical().cast(pl.Float64).fill_nan(None).drop_nulls().sort().to_numpy()
