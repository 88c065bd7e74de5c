"""Rules of the form `map>=0.4` and `recall.drop<=0.1`."""

import operator
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

from reportgen.analysis.phrases import amount
from reportgen.core.checks import Check
from reportgen.core.errors import InputError, closest
from reportgen.core.estimates import Metric
from reportgen.core.report import Estimates
from reportgen.core.wording import Unit, show
from reportgen.gates.gate import Gate

_COMPARISONS = {
    ">=": (operator.ge, "at least"),
    ">": (operator.gt, "above"),
    "<=": (operator.le, "at most"),
    "<": (operator.lt, "below"),
}
_RULE = re.compile(r"(\w+)(?:\.(low|high|drop))?\s*(>=|<=|>|<)\s*(-?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)\s*(%?)")
_DECIMALS = 12  # so that 0.1 + 0.2 meets a limit of 0.3


@dataclass(frozen=True)
class Scope:
    """The samples that a rule is about."""

    id: str
    label: str = ""


WHOLE_SPLIT = Scope("require")


@dataclass(frozen=True)
class Requirement:
    text: str
    metric: str
    end: str  # "value", the "low" or "high" end of the interval, or a diff's "drop"
    comparison: str
    limit: float

    @classmethod
    def parse(cls, text: str, *, place: str) -> Self:
        """
        >>> rule = Requirement.parse("mAP.low >= 40%", place="--require")
        >>> rule.metric, rule.end, rule.limit
        ('map', 'low', 0.4)
        """
        if not (parts := _RULE.fullmatch(text.strip().lower())):
            fix = "Write a metric, one of >= > <= <, and a number, in quotes: 'map>=0.4'."
            raise InputError(f'"{text}" is not a rule.', fix, place=place)
        limit = round(float(parts[4]) / (100 if parts[5] else 1), _DECIMALS)
        return cls(text.strip(), parts[1], parts[2] or "value", parts[3], limit)

    @property
    def is_drop(self) -> bool:
        return self.end == "drop"

    def gate(self, scope: Scope, expected: str) -> Gate:
        condensed = "".join(self.text.lower().split())
        return Gate(f"{scope.id}:{condensed}", f"{scope.label}: {self.text}" if scope.label else self.text, expected)

    def check(self, estimates: Estimates, metric_of: Callable[[str], Metric], scope: Scope = WHOLE_SPLIT) -> Check:
        """For a rule on a drop, the estimates are those of the drops."""
        holds, words = _COMPARISONS[self.comparison]
        if self.metric not in estimates:
            reason = f'"{self.metric}" was not measured{closest(self.metric, estimates)}'
            return self.gate(scope, f"{words} {self.limit:g}").unevaluated(reason)
        metric = metric_of(self.metric)
        if self.is_drop:
            return self._check_drop(estimates[self.metric].value, metric, scope)
        label = metric.label if self.end == "value" else f"{self.end} end of the {metric.label} interval"
        if not metric.bounds[0] <= self.limit <= metric.bounds[1]:
            hint = "; write 0.4 or 40%, not 40" if metric.unit == "fraction" else ""
            return self.gate(scope, f"{label} {words} {self.limit:g}").unevaluated(f"the limit is out of range{hint}")
        gate = self.gate(scope, f"{label} {words} {show(self.limit, metric.unit)}")
        value = getattr(estimates[self.metric], self.end)
        if value is None:
            return gate.unevaluated(f"{label} is undefined")
        return gate.result(beside(value, self.limit, metric.unit), passed=holds(round(value, _DECIMALS), self.limit))

    def _check_drop(self, drop: float | None, metric: Metric, scope: Scope) -> Check:
        holds, words = _COMPARISONS[self.comparison]
        verb, opposite = ("drop", "rise") if metric.higher_is_better else ("rise", "fall")
        if metric.unit == "fraction" and abs(self.limit) >= 1:
            gate = self.gate(scope, f"a {verb} in {metric.label} of {words} {self.limit:g}")
            return gate.unevaluated("the limit is out of range; write 0.1 or 10%, not 10")
        limit = f"{'−' if self.limit < 0 else ''}{amount(metric, self.limit)}"
        gate = self.gate(scope, f"a {verb} in {metric.label} of {words} {limit}")
        if drop is None:
            return gate.unevaluated(f"the change in {metric.label} is undefined")
        found = f"a {verb if drop > 0 else opposite} of {amount(metric, drop)}" if drop else "no change"
        return gate.result(found, passed=holds(round(drop, _DECIMALS), self.limit))


def beside(value: float, limit: float, unit: Unit) -> str:
    """The value, with more digits where rounding would make it look like the limit.

    >>> beside(0.39996, 0.4, "fraction"), beside(0.39, 0.4, "fraction")
    ('40.0% (0.39996)', '39.0%')
    """
    text = show(value, unit)
    return f"{text} ({value:.9g})" if text == show(limit, unit) and round(value, _DECIMALS) != limit else text
