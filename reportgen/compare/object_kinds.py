"""Kinds of object by size, shape and crowding, each scored on its own labels and false positives."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.sparse import csc_array

from reportgen.compare.verdicts import FEWEST_SAMPLES
from reportgen.core.dataset import Floats, Indices, Mask
from reportgen.core.outcomes import Outcomes
from reportgen.tasks.objects.metrics import SIZE_RANGES
from reportgen.tasks.objects.views import counted_labels, false_positives, per_sample
from reportgen.tasks.scorer import CountScorer

_SIZES = {  # by id: words, and the ranges that it is made of
    "small": ("objects under 32 px", ("small",)),
    "medium": ("objects of 32–96 px", ("medium",)),
    "large": ("objects over 96 px", ("large",)),
    "under-16px": ("objects under 16 px", ("0_8px", "8_16px")),
    "under-8px": ("objects under 8 px", ("0_8px",)),
}
_ELONGATED = 2
_CROWDS = (6, 16, 51)
_LARGEST = 0.8  # share of the labels


@dataclass(frozen=True)
class ObjectKind:
    id: str
    name: str
    holds: Mask  # per row of `Objects`
    weight: float = 1.0  # of its score in the test


class Objects:
    """A row for each label and each false positive of the old version, and then of the new."""

    def __init__(self, old: Outcomes, new: Outcomes) -> None:
        self._size = new.size
        # A report holds no box below its own threshold. Shapes known on one side alone would count against that side.
        boxed = not any(false_positives(side)["width"].has_nulls() for side in (old, new))
        self._table = table = pl.concat([_rows(old, is_new=False, boxed=boxed), _rows(new, is_new=True, boxed=boxed)])
        self.samples: Indices = table["sample"].to_numpy()
        self._is_new, self._labelled = table["is_new"].to_numpy(), table["labelled"].to_numpy()
        self._counts = table.select("correct", "predicted", "labelled").to_numpy().astype(float)

    def gains(self, slopes: Floats) -> Floats:
        """What each row adds to the change, from the slopes of a `CountScorer`'s three quantities."""
        return self._counts @ slopes * np.where(self._is_new, 1, -1)

    def scorers(self, kind: ObjectKind) -> tuple[CountScorer, CountScorer]:
        def scorer(rows: Mask) -> CountScorer:
            counts = [np.bincount(self.samples[rows], column, self._size) for column in self._counts[rows].T]
            return CountScorer(csc_array(np.array(counts)))

        return scorer(kind.holds & ~self._is_new), scorer(kind.holds & self._is_new)

    def members(self, kind: ObjectKind) -> Indices:
        """The samples that have a label of that kind."""
        return np.unique(self.samples[kind.holds & self._labelled])

    def kinds(self) -> list[ObjectKind]:
        return [
            kind
            for kind in self._every_kind()
            if len(self.members(kind)) >= FEWEST_SAMPLES and kind.holds[self._labelled].mean() <= _LARGEST
        ]

    def _every_kind(self) -> Iterator[ObjectKind]:
        sizes, aspect, company = (self._table[name].to_numpy() for name in ("sizes", "aspect", "company"))
        bit_of = {size.name: 1 << index for index, size in enumerate(SIZE_RANGES)}
        for size_id, (name, ranges) in _SIZES.items():
            yield ObjectKind(f"objects:{size_id}", name, sizes & sum(map(bit_of.__getitem__, ranges)) > 0)
        yield ObjectKind("objects:tall", "objects over twice as tall as wide", aspect < 1 / _ELONGATED)
        yield ObjectKind("objects:wide", "objects over twice as wide as tall", aspect > _ELONGATED)
        yield ObjectKind("objects:alone", "objects that are alone in their image", company == 1)
        for count in _CROWDS:
            yield ObjectKind(f"objects:among-{count}", f"objects in crowds of {count} or more", company >= count)


def _rows(outcomes: Outcomes, *, is_new: bool, boxed: bool) -> pl.DataFrame:
    """Unless they are `boxed`, false positives are given their class's usual shape."""
    aspect = (pl.col("width") / pl.col("height")).cast(pl.Float64).alias("aspect")
    labels = counted_labels(outcomes).with_columns(aspect)
    usual = labels.group_by("label").agg(usual=pl.col("aspect").median())
    false = false_positives(outcomes).with_columns(aspect).join(usual, on="label", how="left", maintain_order="left")
    shared = ("sample", pl.col("sizes").cast(pl.Int32))
    rows = pl.concat(
        [
            labels.select(*shared, "aspect", correct="found", predicted="found", labelled=True),
            false.select(*shared, aspect="aspect" if boxed else "usual", correct=False, predicted=True, labelled=False),
        ]
    )
    company = per_sample(labels, outcomes.size)[rows["sample"].to_numpy()]
    return rows.with_columns(company=company, is_new=is_new)
