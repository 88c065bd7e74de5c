"""Scores in words, for analyses and comparisons alike."""

from reportgen.core.estimates import Metric
from reportgen.core.wording import show


def amount(metric: Metric, size: float) -> str:
    """The size of a difference, without its sign.

    >>> amount(Metric("map", "mAP"), 0.028), amount(Metric("map", "mAP"), -0.0003)
    ('2.8 points', '0.03 points')
    """
    size = abs(size)
    if metric.unit != "fraction":
        return show(size if size >= 100 else float(f"{size:.3g}" if size >= 1 else f"{size:.2g}"), metric.unit)
    return f"{size * 100:.1f} points" if size >= 0.001 else f"{size * 100:.1g} points"


def price(metric: Metric, cost: float | None) -> str:
    """A sentence to add to a finding, with a space before it; nothing where there is no cost.

    >>> price(Metric("map", "mAP"), 0.028), price(Metric("map", "mAP"), None)
    (' That costs about 2.8 points of mAP.', '')
    """
    if not cost:
        return ""
    size = amount(metric, cost)
    if metric.higher_is_better:
        return f" That costs about {size} of {metric.label}."
    return f" That adds about {size} to the overall {metric.label}."
