"""How many objects are missed and how many detections are false, by kind of error, at any threshold."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from reportgen.core.dataset import Floats, Indices
from reportgen.core.outcomes import Outcomes
from reportgen.core.wording import counted
from reportgen.tasks.objects import metrics
from reportgen.tasks.objects.errors import NEAR_MISSES, ErrorKind
from reportgen.tasks.objects.views import counted_labels


@dataclass(frozen=True)
class ErrorCounts:
    by_kind: Indices
    missed: int  # with those that a near miss explains, which `by_kind` counts as that detection

    @property
    def title(self) -> str:
        false = int(self.by_kind.sum() - self.by_kind[ErrorKind.MISSED])
        deeds = (("misses", self.missed, "object"), ("makes", false, "false detection"))
        told = " and ".join(f"{verb} {counted(count, noun)}" for verb, count, noun in deeds if count)
        return f"The model {told or 'makes no error'}"

    @property
    def misses_in_words(self) -> str:
        """Why the error "missed" has fewer cases than there are missed objects."""
        plain = int(self.by_kind[ErrorKind.MISSED])
        if plain == self.missed:
            return f"Every missed object counts under “Missed”: {plain:,}."
        return (
            f"Missed objects: {self.missed:,} in all, which is {plain:,} under “Missed” and {self.missed - plain:,} "
            "with a detection of the wrong class or a poor fit on them, which is counted as that error instead."
        )


def counts_by_step(outcomes: Outcomes, steps: Floats) -> list[ErrorCounts]:
    def under(scores: pl.Series) -> Indices:
        return np.searchsorted(np.sort(scores.fill_nan(None).fill_null(-1).to_numpy()), steps)

    false = outcomes.tables["detections"].select("state", "error", "score", "object")
    false = false.filter(pl.col("state") == metrics.FALSE)
    near = false.filter(pl.col("error").is_in(NEAR_MISSES)).group_by("object").agg(near=pl.col("score").max())
    labels = counted_labels(outcomes).select(pl.col("object").cast(pl.Int32), pl.col("found_score").fill_nan(None))
    labels = labels.join(near, on="object", how="left")
    by_kind = np.zeros((len(steps), len(ErrorKind)), int)
    for (kind,), rows in false.partition_by("error", as_dict=True).items():
        by_kind[:, kind] = len(rows) - under(rows["score"])
    by_kind[:, ErrorKind.MISSED] = under(labels.select(pl.max_horizontal("found_score", "near")).to_series())
    missed = under(labels["found_score"]).tolist()
    return [ErrorCounts(*step) for step in zip(by_kind, missed, strict=True)]
