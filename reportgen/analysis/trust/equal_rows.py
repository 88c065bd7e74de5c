"""Rows of a table that are one record entered twice, as opposed to two records that happen to be equal."""

import re

import numpy as np
import polars as pl

from reportgen.analysis.matches import PAIR_SCHEMA, Matches, copy_pairs, first_in_split, split_ranks
from reportgen.analysis.trust.grouping import first_equal_rows
from reportgen.core.dataset import Dataset, Floats, Indices, Mask
from reportgen.core.wording import counted, listed

_UNLIKELY = 0.02  # expected twins of a row, under which chance does not explain one
_SIGNIFICANCE = 0.001
_MODEL_ERROR = 2  # columns depend on each other in more ways than the estimate allows for
_SIZEABLE = 0.08  # of the distinctive rows; fewer twins than this are relatives, where most twins are chance
_VARIED_IN_TURN = 8  # columns
_NEARBY_VALUES = 501
_FREE_TEXT_BYTES = 20
_ID_NAME = re.compile(r"(?i:(^|[^a-z])(id|uu?id|guid)$|^(index|row|unnamed: 0|)$)|[a-z]I[Dd]$")


def row_matches(dataset: Dataset) -> Matches:
    ids = [column for column in dataset.features if _is_id(column)]
    features = dataset.features.drop(column.name for column in ids)
    if not features.width:
        features, ids = dataset.features, []
    rows, equal = np.arange(len(dataset)), first_equal_rows(features)
    groups = np.where(_beyond_chance(features, equal), equal, rows)
    for column in ids:
        groups = np.minimum(groups, _same_record(column, equal))

    notes = [f"Rows were compared on {counted(features.width, 'feature')}."]
    if ids:
        notes = [f"{notes[0][:-1]}, leaving aside {listed([column.name for column in ids])}."]
    if by_chance := int((equal != rows).sum() - (groups != rows).sum()):
        notes.append(f"Chance explains {counted(by_chance, 'repeat')}: the features take too few different values.")
    ranks = split_ranks(dataset)
    pairs = copy_pairs(groups, ranks).with_columns(kind=pl.lit("identical"), overlap=1.0).cast(PAIR_SCHEMA)
    return Matches(pairs, groups, first_in_split(groups, ranks) != rows, tuple(notes), by_chance)


def _is_id(column: pl.Series) -> bool:
    """It names the row. An id that many rows share, such as a shop's, is a feature like any other."""
    return bool(_ID_NAME.search(column.name)) and column.n_unique() > len(column) / 3


def _same_record(ids: pl.Series, equal: Indices) -> Indices:
    """Per row, the first with its id and its features, unless ids mostly repeat with other features, as counters do."""
    rows = np.arange(len(equal))
    known = ids.is_not_null().to_numpy()
    same_id = np.where(known, first_equal_rows(ids.to_frame()), rows)
    same_record = first_equal_rows(pl.DataFrame({"id": same_id, "features": equal}))
    return same_record if 2 * (same_record != rows).sum() > (same_id != rows).sum() else rows


def _beyond_chance(features: pl.DataFrame, equal: Indices) -> Mask:
    """The rows with a twin that chance does not explain, provided that there are more of them than chance gives."""
    from scipy.special import pdtrc

    sizes = np.bincount(equal)[equal]
    has_twin = sizes > 1
    if not has_twin.any():
        return has_twin
    expected = _expected_twins(features, sizes)
    distinctive = expected < _UNLIKELY
    unexplained = has_twin & distinctive
    seen = len(np.unique(equal[unexplained]))
    expected_pairs = _MODEL_ERROR * expected[distinctive].sum() / 2
    significant = seen > 0 and pdtrc(seen - 1, expected_pairs) < _SIGNIFICANCE
    stands_out = 2 * unexplained.sum() > has_twin.sum() or unexplained.sum() >= _SIZEABLE * distinctive.sum()
    return unexplained & significant & stands_out


def _expected_twins(features: pl.DataFrame, sizes: Indices) -> Floats:
    """Per row, how many others would equal it by chance. `sizes` counts the rows that do, itself included.

    The larger of two estimates. One takes the columns as independent. The other, a pseudo-likelihood, allows for
    their dependence: the rows that differ in one column alone, times the chance of agreeing in that one too.
    """
    most_varied = sorted(features, key=lambda column: -column.n_unique())[:_VARIED_IN_TURN]
    log_chance, whole_row = np.zeros(len(sizes)), np.zeros(len(sizes), np.uint64)
    for column in features:
        log_chance += np.log(_chance_of_value(column, sizes))
        whole_row += _hashed(column, features)
    expected = len(sizes) * np.exp(log_chance)
    for column in most_varied:
        _, cells, counts = np.unique(whole_row - _hashed(column, features), return_inverse=True, return_counts=True)
        expected = np.maximum(expected, (counts[cells] - sizes) * _chance_of_value(column, sizes))
    return expected


def _hashed(column: pl.Series, features: pl.DataFrame) -> np.typing.NDArray[np.uint64]:
    """These add up to a hash of the row, from which any one column can be taken out again."""
    return column.hash(seed=features.get_column_index(column.name)).to_numpy()


def _chance_of_value(column: pl.Series, sizes: Indices) -> Floats:
    """Per row, the chance that another has its value: the value's share among the rows outside the pair in question."""
    counts = column.to_frame("value").select(pl.len().over("value")).to_series().to_numpy()
    chance = np.maximum((counts - np.minimum(sizes, 2)) / len(column), _chance_of_new_value(column))
    if column.dtype == pl.String and column.n_unique() > len(column) / 3:
        is_free_text = (column.str.len_bytes() >= _FREE_TEXT_BYTES).fill_null(value=False).to_numpy()
        chance[is_free_text] = np.finfo(float).tiny
    return chance


def _chance_of_new_value(column: pl.Series) -> Floats | float:
    """One in as many values as the column could hold. For numbers, that follows from how densely they lie around the
    row's own, measured in the finest step that is seen there."""
    from scipy.ndimage import minimum_filter1d, uniform_filter1d

    distinct = column.n_unique()
    if not column.dtype.is_numeric():
        return 1 / distinct
    numbers = column.cast(pl.Float64).to_numpy()
    values = np.unique(numbers[np.isfinite(numbers)])
    if len(values) < 2:
        return 1 / distinct
    gaps = np.diff(values)
    finest = minimum_filter1d(gaps, _NEARBY_VALUES)
    filled = finest / np.maximum(uniform_filter1d(gaps, _NEARBY_VALUES), finest)
    return filled[np.searchsorted(values, numbers).clip(max=len(gaps) - 1)] / distinct
