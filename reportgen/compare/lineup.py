"""What variants and history share: several scored reports, each with a name of its own."""

from collections import Counter
from collections.abc import Sequence

from reportgen.core.errors import InputError
from reportgen.core.page import Check
from reportgen.core.report import Report
from reportgen.tasks import TASKS
from reportgen.tasks.base import Task


def shared_task(reports: Sequence[Report]) -> Task:
    for position, report in enumerate(reports, 1):
        if not report.outcomes:
            cause = f"Report {position} of {len(reports)} ({report.summary.name}) has no scores."
            raise InputError(cause, "Leave it out, or evaluate it with --model or --predictions.")
    names = sorted({report.summary.task for report in reports})
    if len(names) > 1:
        raise InputError(f"The reports are of different tasks: {', '.join(names)}.", "Compare reports of one task.")
    return TASKS[names[0]]


def distinct(names: Sequence[str]) -> list[str]:
    """
    >>> distinct(["a", "b", "a"])
    ['a', 'b', 'a (2)']
    """
    seen: Counter[str] = Counter()
    unique = []
    for name in names:
        seen[name] += 1
        unique.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return unique


def named_checks(name: str, checks: Sequence[Check]) -> tuple[Check, ...]:
    return tuple(Check(f"{name}: {check.rule}", check.expected, check.found, check.passed) for check in checks)
