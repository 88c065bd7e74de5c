"""From a difference and its uncertainty to a verdict."""

from collections.abc import Iterable, Mapping
from math import ceil, sqrt
from typing import TypeVar

import numpy as np

from reportgen.compare.summary import Change, PartChange, Resolution
from reportgen.core.dataset import Floats
from reportgen.core.estimates import Metric, Verdict
from reportgen.tasks.scorer import ratio

Part = TypeVar("Part", bound=PartChange)

FEWEST_SAMPLES = 10
# Two-sided, and shared by classes, slices and the search. With the headline's 2.5%, that leaves room below 5%.
LEVEL = 0.02
# Losses that hold back "good to ship" unproven: as they stand, and where their own interval excludes zero.
_LARGE, _NOTABLE = 0.2, 0.05
_Z_LEVEL, _Z_POWER = 1.96, 0.84  # the normal quantiles of 97.5% and 80%


def margin_of(metric: Metric, old: float | None) -> float:
    return metric.margin * abs(old or 0) if metric.relative_margin else metric.margin


def verdict_of(metric: Metric, change: Change, *, samples: int) -> Verdict:
    """Significance comes from `p_adjusted` where there is one, else from the interval.

    >>> [verdict_of(Metric("map", "mAP"), Change(0.4, 0.4 + delta, delta, delta - 0.002, delta + 0.002), samples=50)
    ...  for delta in (-0.02, 0.001, 0.004, 0.02)]
    ['worse', 'same', 'unclear', 'better']
    """
    if samples < FEWEST_SAMPLES or change.delta is None:
        return "unclear"
    margin = margin_of(metric, change.old)
    ends = [end for end in (change.low, change.high) if end is not None]
    excludes_zero = bool(ends) and (min(ends) > 0 or max(ends) < 0)
    significant = excludes_zero if change.p_adjusted is None else change.p_adjusted <= LEVEL
    if significant and abs(change.delta) > margin:
        return "better" if metric.gain(change.delta) > 0 else "worse"
    return "same" if ends and max(map(abs, ends)) <= margin else "unclear"


def loss_size(metric: Metric, old: Floats | float, new: Floats | float) -> Floats:
    """On one scale for every metric: the points that a score lost, or the share of an error that is new.

    >>> error = Metric("rmse", "RMSE", unit="number", higher_is_better=False, relative_margin=True)
    >>> float(loss_size(Metric("f1", "F1"), 0.75, 0.25)), float(loss_size(error, 3.0, 6.0))
    (0.5, 0.5)
    """
    loss = np.subtract(old, new) * metric.gain(1)
    return np.nan_to_num(ratio(loss, np.maximum(old, new)) if metric.relative_margin else loss)


def most_telling(part: PartChange, metrics: Mapping[str, Metric]) -> tuple[Metric, Change]:
    """The deciding metric; or for a class that got worse, its recall where that lost much more."""
    metric, deciding, recall = metrics[part.decided_by or ""], part.deciding, part.metrics.get("recall")
    if part.source == "class" and recall and metric.unit == "fraction":
        loss = -metric.gain(deciding.delta or 0)
        if loss > 0 and -(recall.delta or 0) >= loss + _LARGE:
            return metrics["recall"], recall
    return metric, deciding


def unsettled(parts: Iterable[Part], metrics: Mapping[str, Metric]) -> list[Part]:
    """The parts whose loss is neither established nor small, beginning with the one that has most evidence."""
    evidence = []
    for part in parts:
        metric, change = most_telling(part, metrics)
        if part.verdict != "unclear" or change.delta is None or change.old is None or change.new is None:
            continue
        size = float(loss_size(metric, change.old, change.new))
        ends = [metric.gain(end) for end in (change.low, change.high) if end is not None]
        only_losses = bool(ends) and max(ends) < 0 and not part.too_few
        if size >= (_NOTABLE if only_losses else _LARGE) and abs(change.delta) > margin_of(metric, change.old):
            evidence.append((size * sqrt(part.samples), part))
    return [part for _, part in sorted(evidence, key=lambda entry: -entry[0])]


def overall_verdict(headline: Verdict, parts: Iterable[PartChange]) -> Verdict:
    return "mixed" if headline != "worse" and any(part.verdict == "worse" for part in parts) else headline


def worst_first(parts: Iterable[Part], metrics: Mapping[str, Metric]) -> list[Part]:
    """Established losses, then the other tested parts from the largest loss, then those that were not tested."""

    def rank(part: Part) -> tuple[bool, bool, float]:
        delta = part.deciding.delta
        return (
            part.verdict != "worse",
            part.p_adjusted is None and not part.collapsed,
            metrics[part.decided_by or ""].gain(delta) if delta else 0,
        )

    return sorted(parts, key=rank)


def largest_loss(metric: Metric, change: Change, *, samples: int) -> float | None:
    """The worst loss inside the interval; 0 when it holds only gains."""
    if change.low is None or change.high is None or samples < FEWEST_SAMPLES:
        return None
    return max(0.0, -metric.gain(change.low), -metric.gain(change.high))


def resolution_of(metric: Metric, change: Change, *, samples: int) -> Resolution | None:
    """For an unclear change: how large one would have to be to show, and how many samples would settle this one."""
    if change.delta is None or change.low is None or change.high is None or samples < FEWEST_SAMPLES:
        return None
    error = (change.high - change.low) / (2 * _Z_LEVEL)
    size, margin = abs(change.delta), margin_of(metric, change.old)
    # A change past the margin has to be told from zero, and a smaller one from the margin.
    gap = size if size > margin else max(margin - size, min(margin, error))
    if not gap:
        return None
    detectable = (_Z_LEVEL + _Z_POWER) * error
    needed = ceil(samples * (detectable / gap) ** 2)
    return Resolution(detectable, round(needed, 2 - len(str(needed))))
