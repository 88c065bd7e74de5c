"""What variants and history share: several scored reports, each with a name of its own."""

from collections.abc import Sequence
from itertools import chain, count

from msgspec.structs import replace

from reportgen.core.checks import Check
from reportgen.core.errors import InputError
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
    >>> distinct(["a", "b", "a"]), distinct(["a", "a (2)", "a"])
    (['a', 'b', 'a (2)'], ['a', 'a (2)', 'a (3)'])
    """
    unique: dict[str, None] = {}
    for name in names:
        numbered = (f"{name} ({number})" for number in count(2))
        unique[next(each for each in chain([name], numbered) if each not in unique)] = None
    return list(unique)


def named_checks(name: str, checks: Sequence[Check]) -> tuple[Check, ...]:
    return tuple(replace(check, id=f"{name}/{check.id}", rule=f"{name}: {check.rule}") for check in checks)
