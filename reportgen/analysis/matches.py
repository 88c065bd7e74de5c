"""Which samples repeat which, and the scenes that this joins them into. It needs no labels and no predictions."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from reportgen.core.dataset import Dataset, Indices, Mask
from reportgen.stats.graphs import connected_components

VIEW = "overlapping view"
PAIR_SCHEMA = pl.Schema({"sample": pl.Int64, "other": pl.Int64, "kind": pl.String, "overlap": pl.Float64})
NEARLY_ALL = 0.8  # the overlap from which a frame adds nothing to its split
LISTED_IN_FULL = 12  # copies of one input; of more, each is paired with the first in each split


@dataclass(frozen=True)
class Matches:
    pairs: pl.DataFrame  # PAIR_SCHEMA, each pair once; `other` is never of a later split than `sample`
    groups: Indices  # per sample, the lowest sample that is the same input
    redundant: Mask  # the samples that repeat one of their own split which is not redundant
    notes: tuple[str, ...] = ()  # how far the search went
    by_chance: int = 0  # rows that equal another because few different rows are likely; they are in no pair

    @property
    def scenes(self) -> Indices:
        """Per sample, the lowest sample that a chain of copies and overlapping views joins it to."""
        return connected_components(len(self.groups), self.pairs["sample"].to_numpy(), self.pairs["other"].to_numpy())


def split_ranks(dataset: Dataset) -> Indices:
    """Per sample, its split's place in the order train, val, test, others."""
    return dataset.samples["split"].cast(pl.Enum(dataset.splits)).to_physical().to_numpy().astype(np.int64)


def first_in_split(groups: Indices, ranks: Indices) -> Indices:
    """Per sample, the lowest sample of its group that is in its split.

    >>> first_in_split(np.array([0, 0, 0, 3]), np.array([1, 0, 0, 0])).tolist()
    [0, 1, 1, 3]
    """
    _, firsts, cells = np.unique(groups * (ranks.max() + 1) + ranks, return_index=True, return_inverse=True)
    return firsts[cells]


def copy_pairs(groups: Indices, ranks: Indices) -> pl.DataFrame:
    """`sample` and `other` for the pairs within each group. Their number grows in step with the samples."""
    samples, sizes = np.arange(len(groups)), np.bincount(groups)[groups]
    stands_for_others = (sizes <= LISTED_IN_FULL) | (first_in_split(groups, ranks) == samples)
    members = pl.DataFrame({"sample": samples, "group": groups, "partner": stands_for_others}).filter(sizes > 1)
    pairs = members.join(members.filter("partner").select("group", other="sample"), on="group")
    return later_first(pairs.select("sample", "other").filter(pl.col("sample") != pl.col("other")), ranks)


def later_first(pairs: pl.DataFrame, ranks: Indices) -> pl.DataFrame:
    """Each pair once and in order, with the sample of the later split, or else the higher one, as `sample`."""
    samples, others = pairs["sample"].to_numpy(), pairs["other"].to_numpy()
    later = (ranks[samples] > ranks[others]) | ((ranks[samples] == ranks[others]) & (samples > others))
    turned = pairs.with_columns(sample=np.where(later, samples, others), other=np.where(later, others, samples))
    return turned.unique(["sample", "other"], keep="first").sort("sample", "other")
