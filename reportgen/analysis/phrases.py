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
        return show(size, metric.unit)
    return f"{size * 100:.1f} points" if size >= 0.001 else f"{size * 100:.1g} points"
