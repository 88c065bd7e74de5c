"""A finding's severity, from what it costs and how certain that is.

Costs here are shares of the headline's scale (`Metric.share`), so 0.01 is one point of mAP, or 1% of an RMSE.
"""

from reportgen.core.estimates import Metric
from reportgen.core.findings import Severity

COSTLY, NOTICEABLE = 0.03, 0.01
WIDE_GAP, _GLARING_GAP = 0.1, 0.2
_COLLAPSE = 0.5  # a gap in a fraction
_NEXT_TO_NOTHING = 0.2  # of what the rest achieve


def priced_severity(cost: float, *, low: float | None, high: float | None) -> Severity:
    """Of a fault in the data or set-up, from its cost and the 95% limits of that.

    High is certain and costly. Medium may cost a point or more.

    >>> [priced_severity(cost, low=cost - 0.02, high=cost + 0.02) for cost in (0.08, 0.002, -0.015)]
    ['high', 'medium', 'low']
    """
    if cost >= COSTLY and (low is None or low > 0):
        return "high"
    return "medium" if max(cost, high or 0) >= NOTICEABLE else "low"


def _fails(metric: Metric, score: float, rest: float, *, beats_guessing: bool) -> bool:
    """Whether a part of the data is not just weaker than the rest, but has collapsed.

    Errors often grow with the values predicted, so a large one is a failure only where guessing would do as well.
    """
    if not metric.higher_is_better:
        return rest <= _NEXT_TO_NOTHING * score and not beats_guessing
    return rest - score >= _COLLAPSE or score <= _NEXT_TO_NOTHING * rest


def weakness_severity(
    metric: Metric, score: float, rest: float, *, cost: float, beats_guessing: bool = False
) -> Severity:
    """Of a class, slice or kind of object that a test has shown to be behind the rest.

    >>> recall = Metric("recall", "Recall")
    >>> [weakness_severity(recall, score, 0.9, cost=0.05) for score in (0.1, 0.6, 0.85)]
    ['high', 'medium', 'low']
    >>> [weakness_severity(recall, score, 0.9, cost=0.002) for score in (0.1, 0.6, 0.75)]
    ['medium', 'medium', 'low']
    """
    if _fails(metric, score, rest, beats_guessing=beats_guessing):
        return "high" if cost >= COSTLY else "medium"
    gap = metric.share(metric.gain(rest - score), max(abs(score), abs(rest)))
    # A small part costs the headline little, however badly it serves those who depend on it.
    return "medium" if gap >= _GLARING_GAP or (gap >= WIDE_GAP and cost >= NOTICEABLE) else "low"
