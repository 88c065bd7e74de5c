"""Each metric's change with its interval, from a paired bootstrap."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from reportgen.compare.group_luck import Luck
from reportgen.compare.permutation import difference
from reportgen.compare.summary import Change
from reportgen.core.dataset import Floats, Indices
from reportgen.core.estimates import Metric
from reportgen.stats.permutation import adjusted_p_values
from reportgen.stats.resampling import distinct_count, estimates
from reportgen.stats.units import Draws
from reportgen.tasks.evaluation import replicates
from reportgen.tasks.scorer import Scorer, Scores
from reportgen.tasks.slice_scores import slice_replicates

_INTERVAL_LEVEL = 0.05


@dataclass(frozen=True)
class Differences:
    metrics: Mapping[str, Metric]
    incomparable: frozenset[str] = frozenset()  # ids of those that were counted under different rules

    def of_rows(
        self,
        old: Mapping[str, Floats],
        new: Mapping[str, Floats],
        resampled: Mapping[str, Floats],
        *,
        units: int | Indices,
    ) -> dict[str, list[Change]]:
        """By metric, a change for each of the values given."""
        changes = {}
        for name in (name for name in self.metrics if name in old and name in new):
            before, after = old[name].ravel(), new[name].ravel()
            delta = np.full(len(before), np.nan) if name in self.incomparable else after - before
            spread = np.atleast_2d(resampled[name]) if name in resampled else np.empty((len(delta), 0))
            found = estimates(delta, spread, units=units, bounds=_possible(self.metrics[name]))
            changes[name] = [
                Change(_defined(was), _defined(now), each.value, each.low, each.high)
                for was, now, each in zip(before, after, found, strict=True)
            ]
        return changes

    def of_slices(
        self, old: Scorer, new: Scorer, slices: Sequence[Indices], draws: Sequence[Draws | None]
    ) -> list[dict[str, Change]]:
        """For each set of samples. One without draws gets no intervals."""
        if not slices:
            return []
        masks = np.zeros((new.counts.shape[1], len(slices)), np.uint8)
        for index, members in enumerate(slices):
            masks[members, index] = 1
        exact = [replicates(side, masks, brief=True).overall for side in (old, new)]
        measured = []
        for index, (members, drawn) in enumerate(zip(slices, draws, strict=True)):
            resampled, units = Scores(), len(members)
            if drawn:
                weights, units = drawn.compact[members], distinct_count(drawn.units[members])
                resampled = difference(*(slice_replicates(side, members, weights, ranked=False) for side in (old, new)))
            before, after = ({name: row[index] for name, row in side.items()} for side in exact)
            rows = self.of_rows(before, after, resampled.overall, units=units)
            measured.append({name: change for name, (change,) in rows.items()})
        return measured


def allowing_for(luck: Luck | None, changes: Mapping[str, Change], metric: Metric) -> dict[str, Change]:
    """Intervals drawn by sample are too narrow for a few groups. The deciding one is widened, and the others go."""
    if luck is None:
        return dict(changes)
    widened = {name: replace(change, low=None, high=None) for name, change in changes.items()}
    change = changes[metric.id]
    if change.delta is not None and change.low is not None and change.high is not None and luck.half_width < np.inf:
        least, most = _possible(metric)
        low = max(min(change.low, change.delta - luck.half_width), least)
        high = min(max(change.high, change.delta + luck.half_width), most)
        widened[metric.id] = replace(change, low=low, high=high)
    return widened


def reaching_zero(change: Change, swapped: Floats) -> Change:
    """With zero in its interval unless the swap test rejects it, since a few wild errors mislead the bootstrap."""
    if change.low is None or change.high is None or adjusted_p_values(swapped[None])[0] <= _INTERVAL_LEVEL:
        return change
    return replace(change, low=min(change.low, 0.0), high=max(change.high, 0.0))


def _possible(metric: Metric) -> tuple[float, float]:
    """The range of a change."""
    span = metric.bounds[1] - metric.bounds[0]
    return -span, span


def _defined(value: np.floating) -> float | None:
    return float(value) if np.isfinite(value) else None
