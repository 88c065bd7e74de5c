"""Changes in words."""

from collections.abc import Iterable, Mapping
from typing import TypeVar

from reportgen.compare.summary import Change, PartChange
from reportgen.core.estimates import Metric
from reportgen.core.report import Threshold
from reportgen.core.wording import counted, show

Part = TypeVar("Part", bound=PartChange)


def change_with_interval(metric: Metric, change: Change) -> str:
    """
    >>> change_with_interval(Metric("map", "mAP"), Change(0.365, 0.393, 0.028, 0.02, 0.036))
    'mAP +2.8 points, interval +2.0 to +3.6'
    """
    if change.delta is None:
        return old_to_new(metric, change)
    unit = metric.change_unit
    text = f"{metric.label} {show(change.delta, unit)}{' points' if unit == 'points' else ''}"
    if change.low is None or change.high is None:
        return text
    return f"{text}, interval {show(change.low, unit)} to {show(change.high, unit)}"


def old_to_new(metric: Metric, change: Change) -> str:
    return f"{metric.label} {show(change.old, metric.unit)} to {show(change.new, metric.unit)}"


def evidence(part: PartChange, metrics: Mapping[str, Metric], noun: str) -> str:
    """Such as "F1 76.0% to 51.0%, 325 images"."""
    scope = ", these scenes only" if part.these_groups_only else ""
    return f"{old_to_new(metrics[part.decided_by or ''], part.deciding)}, {counted(part.samples, noun)}{scope}"


def worst_first(parts: Iterable[Part], metrics: Mapping[str, Metric]) -> list[Part]:
    """Established losses, then the other tested parts from the largest loss, then those that were not tested."""

    def rank(part: Part) -> tuple[bool, bool, float]:
        delta = part.deciding.delta
        return (
            part.verdict != "worse",
            part.p_adjusted is None,
            metrics[part.decided_by or ""].gain(delta) if delta else 0,
        )

    return sorted(parts, key=rank)


def threshold_text(threshold: Threshold | None) -> str | None:
    if threshold is None:
        return None
    how = f"{threshold.rule} on {threshold.chosen_on}" if threshold.chosen_on else threshold.rule
    value = "per class" if threshold.value is None or threshold.by_class else f"{threshold.value:g}"
    return f"{value} ({how})"
