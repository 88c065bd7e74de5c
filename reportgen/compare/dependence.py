"""Finds clips that nobody declared: runs of images that the change of model treats alike.

A grouping is suggested by the file names or by a column, and is used only where a one-way analysis of variance shows
that the change differs between its groups by more than it does within them.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from reportgen.core.dataset import Floats, Indices
from reportgen.core.slices import SliceColumn
from reportgen.stats.binning import OTHER

_FEWEST_RUNS = 15  # fewer are more likely sites, whose differences are what a diff is looking for
_FEWEST_NAMED = 8
_SMALLEST_MEAN_SIZE = 3
_LEVEL = 0.1  # grouping without need costs little, and missing it costs false alarms
_CLIP_WORDS = re.compile(
    r"(?i)(clip|video|scene|sequence|seq|track|flight|recording|episode|session|patient)s?(?![a-z])"
)


@dataclass(frozen=True)
class Grouping:
    name: str  # of the column, or "file name"
    groups: Indices  # per sample, from 0


def undeclared_groups(
    keys: pl.Series, columns: Sequence[SliceColumn], labels: pl.DataFrame, worsening: Floats
) -> Grouping | None:
    """Everything is in the order of the samples' keys."""
    suggested = [each for each in _suggested(keys, columns) if not _are_classes(each.groups, labels)]
    p_values = [_p_value(each.groups, np.nan_to_num(worsening)) for each in suggested]
    return suggested[int(np.argmin(p_values))] if min(p_values, default=1) <= _LEVEL else None


def _suggested(keys: pl.Series, columns: Sequence[SliceColumn]) -> Iterator[Grouping]:
    without_frame = keys.str.replace(r"\d+(\D*)$", "${1}").rank("dense").to_numpy().astype(np.int64)
    named = [(column.name, column.codes) for column in columns if not column.edges and OTHER not in column.levels]
    for name, codes in (*named, ("file name", without_frame)):
        apart = np.where(codes >= 0, codes, codes.max() + 1 + np.arange(len(codes)))  # a blank is a group by itself
        groups = np.unique(apart, return_inverse=True)[1]
        count, runs = groups.max() + 1, 1 + np.count_nonzero(np.diff(groups))
        looks_like_clips = count >= _FEWEST_RUNS and runs <= 2 * count
        is_called_clips = count >= _FEWEST_NAMED and _CLIP_WORDS.search(name)
        if (looks_like_clips or is_called_clips) and len(groups) >= _SMALLEST_MEAN_SIZE * count:
            yield Grouping(name, groups)


def _are_classes(groups: Indices, labels: pl.DataFrame) -> bool:
    """As with a folder for each class."""
    if "label" not in labels.columns:
        return False
    pairs = labels.select("label", group=groups[labels["sample"].to_numpy()]).unique()
    return len(pairs) == pairs["label"].n_unique() == pairs["group"].n_unique()


def _p_value(groups: Indices, worsening: Floats) -> float:
    """Without the group that got worst, so that one real regression does not pass for the luck of clips."""
    from scipy.special import fdtrc

    sizes = np.bincount(groups)
    means = np.bincount(groups, worsening) / sizes
    worst = np.argmax((means - worsening.mean()) * np.sqrt(sizes))
    groups, worsening = groups[groups != worst], worsening[groups != worst]
    between_degrees, within_degrees = len(sizes) - 2, len(groups) - len(sizes) + 1
    between = np.square(means[groups] - worsening.mean()).sum() / between_degrees
    within = np.square(worsening - means[groups]).sum() / max(within_degrees, 1)
    if not within:
        return float(not between)
    return float(fdtrc(between_degrees, within_degrees, between / within))
