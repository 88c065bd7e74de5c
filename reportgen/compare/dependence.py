"""Finds clips that nobody declared: runs of images that the change of model treats alike.

A column that is called "clip" or the like is taken at its word. Any other grouping that a column or the file names
suggest is used only where a one-way analysis of variance shows that its groups differ by more than their images do.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from reportgen.core.dataset import Floats, Indices
from reportgen.core.names import folded
from reportgen.core.slices import SliceColumn
from reportgen.stats.binning import OTHER

_FEWEST_RUNS = 15  # fewer are more likely sites, whose differences are what a diff is looking for
_SMALLEST_MEAN_SIZE = 3
_LEVEL = 0.1  # grouping without need costs little, and missing it costs false alarms
_FEWEST_CALLED_CLIPS = 8
_CALLED_CLIPS = re.compile(r"(clip|video|sequence|flight|recording|episode|patient)[\s_-]?(id|name|no|number)?")
_CALLED_SCENES = re.compile(r"(scene|track|session|seq)[\s_-]?(id|name|no|number)?")  # which may be a kind of place
_BY_NAME = "file name"


@dataclass(frozen=True)
class Grouping:
    name: str  # of the column, or "file name"
    groups: Indices  # per sample, from 0
    is_stated: bool = False  # by the column's name
    is_hinted: bool = False  # by that, or by numbered files


def undeclared_groups(
    keys: pl.Series, columns: Sequence[SliceColumn], labels: pl.DataFrame, old_errors: Floats, new_errors: Floats
) -> Grouping | None:
    """Everything is in the order of the samples' keys."""
    suggested = [each for each in _suggested(keys, columns) if not _are_classes(each.groups, labels)]
    if stated := [each for each in suggested if each.is_stated]:
        return max(stated, key=lambda each: each.groups.max())
    worsening, difficulty = np.nan_to_num(new_errors - old_errors), np.nan_to_num(new_errors + old_errors)
    # Sites differ in difficulty too, so that counts only where there is some other sign of clips.
    p_values = [
        min(_p_value(each.groups, worsening), _p_value(each.groups, difficulty) if each.is_hinted else 1)
        for each in suggested
    ]
    return suggested[int(np.argmin(p_values))] if min(p_values, default=1) <= _LEVEL else None


def _suggested(keys: pl.Series, columns: Sequence[SliceColumn]) -> Iterator[Grouping]:
    without_frame = keys.str.replace(r"\d+(\D*)$", "${1}").rank("dense").to_numpy().astype(np.int64)
    named = [(column.name, column.codes) for column in columns if not column.edges and OTHER not in column.levels]
    for name, codes in (*named, (_BY_NAME, without_frame)):
        apart = np.where(codes >= 0, codes, codes.max() + 1 + np.arange(len(codes)))  # a blank is a group by itself
        groups = np.unique(apart, return_inverse=True)[1]
        count, runs = groups.max() + 1, 1 + np.count_nonzero(np.diff(groups))
        is_stated = count >= _FEWEST_CALLED_CLIPS and bool(_CALLED_CLIPS.fullmatch(folded(name)))
        is_hinted = codes is without_frame or bool(_CALLED_SCENES.fullmatch(folded(name)))
        looks_like_clips = count >= _FEWEST_RUNS and (is_hinted or runs <= 2 * count)
        if (is_stated or looks_like_clips) and len(groups) >= _SMALLEST_MEAN_SIZE * count:
            yield Grouping(name, groups, bool(is_stated), is_hinted)


def _are_classes(groups: Indices, labels: pl.DataFrame) -> bool:
    """As with a folder for each class."""
    if "label" not in labels.columns:
        return False
    pairs = labels.select("label", group=groups[labels["sample"].to_numpy()]).unique()
    return len(pairs) == pairs["label"].n_unique() == pairs["group"].n_unique()


def _p_value(groups: Indices, errors: Floats) -> float:
    """Without the group with the most error, so that one real regression does not pass for the luck of clips."""
    from scipy.special import fdtrc

    sizes = np.bincount(groups)
    means = np.bincount(groups, errors) / sizes
    worst = np.argmax((means - errors.mean()) * np.sqrt(sizes))
    groups, errors = groups[groups != worst], errors[groups != worst]
    between_degrees, within_degrees = len(sizes) - 2, len(groups) - len(sizes) + 1
    between = np.square(means[groups] - errors.mean()).sum() / between_degrees
    within = np.square(errors - means[groups]).sum() / max(within_degrees, 1)
    if not within:
        return float(not between)
    return float(fdtrc(between_degrees, within_degrees, between / within))
