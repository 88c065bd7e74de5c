"""The outcomes of anomaly detection.

"labels" has a row for each part: its `label` (good, or a kind of defect), whether it is a `defect`, and its `score`.
"pixels" is described in `pixels.py`. "files" holds each part's `mask`, `map` and size, and is never stored.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from reportgen.core.dataset import Floats, Indices, Mask
from reportgen.core.outcomes import Outcomes
from reportgen.tasks.thresholds import Ranking


@dataclass(frozen=True)
class Parts:
    samples: Indices
    labels: Indices
    defect: Mask
    scores: Floats
    threshold: float

    @classmethod
    def of(cls, outcomes: Outcomes) -> Self:
        columns = outcomes.tables["labels"].sort("sample")["sample", "label", "defect", "score"]
        samples, labels, defect, scores = (column.to_numpy() for column in columns)
        return cls(samples, labels, defect, scores, outcomes.rules.get("threshold", np.inf))

    @property
    def rejected(self) -> Mask:
        return self.scores >= self.threshold

    @property
    def escapes(self) -> Indices:
        """The rows of the defects that pass, the lowest score first."""
        return self.rising(self.defect & ~self.rejected)

    @property
    def false_rejects(self) -> Indices:
        """The rows of the good parts that are rejected, the highest score first."""
        return self.rising(~self.defect & self.rejected)[::-1]

    def rising(self, chosen: Mask) -> Indices:
        rows = np.flatnonzero(chosen)
        return rows[np.argsort(self.scores[rows], kind="stable")]

    @property
    def placements(self) -> Floats:
        """Per part, the share of the other side that it is rightly ranked against (DeLong's placement values).

        A tie counts half. Their mean over either side is the ROC AUC; they are NaN where there is no other side.
        """
        shares = np.full(len(self.scores), np.nan)
        if self.defect.any() and not self.defect.all():
            shares[self.defect] = _share_below(self.scores[self.defect], self.scores[~self.defect])
            shares[~self.defect] = 1 - _share_below(self.scores[~self.defect], self.scores[self.defect])
        return shares

    def spread(self, values: Floats | Mask, size: int) -> Floats:
        """A value for each sample, NaN where it is no scored part."""
        by_sample = np.full(size, np.nan)
        by_sample[self.samples] = values
        return by_sample


def ranking_of(outcomes: Outcomes) -> Ranking:
    parts = Parts.of(outcomes)
    made = parts.samples, parts.labels, parts.scores, parts.defect
    wanted = parts.samples[parts.defect], parts.labels[parts.defect]
    own = outcomes.rules.get("model_threshold")
    return Ranking(outcomes.classes, *made, *wanted, is_confidence=False, own_threshold=own)


def _share_below(scores: Floats, others: Floats) -> Floats:
    ordered = np.sort(others)
    return (np.searchsorted(ordered, scores, "left") + np.searchsorted(ordered, scores, "right")) / (2 * len(others))
