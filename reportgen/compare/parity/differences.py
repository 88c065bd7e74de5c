"""How two builds' predictions differ, sample by sample, whatever their form."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from reportgen.core.dataset import Floats, Indices

Numbers = NDArray[Any]


@dataclass(frozen=True)
class Tolerance:
    """What still counts as the same answer."""

    threshold: float  # the lowest score that counts as a detection or a label
    iou: float
    value: float  # in the units of a predicted number


@dataclass(frozen=True)
class Ratio:
    """Per sample. A figure is the sum of the one over the sum of the other."""

    numerators: Numbers
    denominators: Numbers

    @property
    def by_sample(self) -> Floats:
        with np.errstate(invalid="ignore"):
            return self.numerators / self.denominators

    @property
    def overall(self) -> float | None:
        total = self.denominators.sum()
        return float(self.numerators.sum() / total) if total else None


@dataclass(frozen=True, kw_only=True)
class Differences:
    agreement: Ratio  # answers that both builds give, of all answers
    distance: Ratio  # as 1 - agreement, but it also grows with changes too small to alter an answer
    others: Mapping[str, Ratio] = field(default_factory=dict)  # by metric id
    # A row for each answer that differs: `sample`, `size`, and for each side
    # what it said, in `first_label`, `first_score`, `second_label` and `second_score`. Objects add their box.
    cases: pl.DataFrame

    @property
    def differing(self) -> Indices:
        """The samples with an answer that differs, by the size of their largest difference."""
        largest = self.cases.group_by("sample").agg(pl.max("size"))
        return largest.sort("size", "sample", descending=[True, False])["sample"].to_numpy()


def cases_of(
    samples: Indices, size: Numbers, first: tuple[object, object], second: tuple[object, object]
) -> pl.DataFrame:
    """`first` and `second` are each side's labels and scores, either of which may be None."""
    sides = {"first_label": first[0], "first_score": first[1], "second_label": second[0], "second_score": second[1]}
    cases = pl.DataFrame({"sample": samples, "size": size})
    return cases.with_columns(pl.lit(value).alias(name) for name, value in sides.items())
