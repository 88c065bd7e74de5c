"""One metric in two versions: when their outcomes are swapped, group by group, and sample by sample."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from reportgen.core.dataset import Floats, Indices
from reportgen.core.estimates import Metric
from reportgen.stats.permutation import swapped_sums
from reportgen.stats.resampling import Weights
from reportgen.tasks.scorer import Scorer, Scores
from reportgen.tasks.slice_scores import scores_by_group

_COLUMNS_AT_ONCE = 256  # bounds the memory where there are thousands of classes
_STEP = 1e-6  # of a quantity's total, for a derivative


def difference(old: Scores, new: Scores) -> Scores:
    """New minus old, for the metrics that both have."""
    return Scores(
        {metric: new.overall[metric] - values for metric, values in old.overall.items() if metric in new.overall},
        {metric: new.by_class[metric] - values for metric, values in old.by_class.items() if metric in new.by_class},
    )


@dataclass(frozen=True)
class PairedMetric:
    """A counted metric. Its values have a row for each class, or one row overall."""

    metric: Metric
    old: Scorer
    new: Scorer
    by_class: bool = False

    @classmethod
    def of(cls, metric: Metric, old: Scorer, new: Scorer, *, by_class: bool = False) -> Self:
        before, after = (side.narrowed(metric.id, by_class=by_class) for side in (old, new))
        return cls(metric, before, after, by_class)

    def exact(self, members: Indices | slice = slice(None)) -> tuple[Floats, Floats]:
        """The old and new value of each row."""
        old, new = (side.counts[:, members].sum(axis=1)[:, None] for side in (self.old, self.new))
        return self._values(self.old, old)[:, 0], self._values(self.new, new)[:, 0]

    def swapped(self, swaps: Weights, members: Indices | slice = slice(None)) -> tuple[Floats, Floats]:
        """Old and new as rows × permutations. `swaps` covers every sample."""
        old, new = swapped_sums(self.old.counts[:, members], self.new.counts[:, members], swaps[members])
        return self._values(self.old, old), self._values(self.new, new)

    def by_group(self, groups: Indices, members: Indices | slice = slice(None)) -> tuple[Floats, Floats]:
        """Old and new as rows × groups, for the groups that the members have, in order."""
        old, new = (
            scores_by_group(side, self.metric, groups, members, by_class=self.by_class) for side in (self.old, self.new)
        )
        return old, new

    def slopes(self) -> Floats:
        """What one more of each quantity gains overall, midway between the versions, so that it favours neither."""
        middle = (self.old.counts.sum(axis=1) + self.new.counts.sum(axis=1)) / 2
        differing = np.flatnonzero(abs(self.new.counts - self.old.counts).sum(axis=1))
        base = self._values(self.new, middle[:, None])[0, 0]
        slopes = np.zeros(len(middle))
        for batch in _batches(len(differing)):
            rows = differing[batch]
            steps = _STEP * np.where(middle[rows], np.abs(middle[rows]), 1)
            nudged = np.repeat(middle[:, None], len(rows), axis=1)
            nudged[rows, np.arange(len(rows))] += steps
            slopes[rows] = (self._values(self.new, nudged)[0] - base) / steps
        return np.nan_to_num(slopes) * self.metric.gain(1)

    def _values(self, side: Scorer, sums: Floats) -> Floats:
        scores = side.from_sums(sums)
        return scores.by_class[self.metric.id] if self.by_class else scores.overall[self.metric.id][None]


def _batches(count: int) -> list[slice]:
    return [slice(start, start + _COLUMNS_AT_ONCE) for start in range(0, count, _COLUMNS_AT_ONCE)]
