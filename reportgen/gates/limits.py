"""Applies `require`, `[gates.classes]` and `[gates.slices]` to a report's figures, or to a diff's drops."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from msgspec.structs import replace

from reportgen.core.checks import Check
from reportgen.core.errors import InputError, closest
from reportgen.core.gate_settings import Floors
from reportgen.core.names import folded
from reportgen.core.report import Estimates
from reportgen.core.settings import Settings
from reportgen.core.slice_ids import level_id
from reportgen.core.wording import listed
from reportgen.gates.requirements import WHOLE_SPLIT, Requirement, Scope
from reportgen.tasks.base import Task

EVERY = "*"
OVERALL = "overall"  # what `[[accept]]` calls a loss on the whole test set


@dataclass(frozen=True)
class Figures:
    overall: Estimates
    classes: Mapping[str, Estimates]
    slices: Mapping[tuple[str, str], Estimates]  # by column and value
    accepted: frozenset[str] = frozenset()  # ids of the classes and slices that no rule applies to


@dataclass(frozen=True)
class Limit:
    rule: Requirement
    scope: Scope
    name: str | None = None  # of a class, or a slice's value; None for the whole split
    column: str | None = None

    def check(self, figures: Figures, task: Task) -> Iterator[Check]:
        if self.name is None:
            if OVERALL not in figures.accepted:
                yield self.rule.check(figures.overall, task.metric)
            return
        rows = self._rows(figures)
        if self.name not in rows and (self.name != EVERY or not rows):
            reason = f"no such samples were evaluated{closest(self.name, rows)}"
            reason += "; a slice of under ten samples needs --columns" if self.column else ""
            yield self.rule.gate(self.scope, self.rule.text).unevaluated(reason)
            return
        names = [self.name] if self.name in rows else list(rows)
        checks = {
            name: self.rule.check(rows[name][1], task.metric, self.scope)
            for name in names
            if rows[name][0] not in figures.accepted
        }
        if self.name in rows:
            yield from checks.values()
        elif checks:
            failed = [f"{name} ({check.found})" for name, check in checks.items() if not check.passed]
            first = next(iter(checks.values()))
            yield replace(first, found=listed(failed) or f"met by all {len(checks):,}", passed=not failed)

    def _rows(self, figures: Figures) -> dict[str, tuple[str, Estimates]]:
        """By the name that the rule would use, each part's id and figures."""
        if self.column is None:
            return {name: (name, estimates) for name, estimates in figures.classes.items()}
        return {
            value: (level_id(column, value), estimates)
            for (column, value), estimates in figures.slices.items()
            if folded(column) == folded(self.column)
        }


def limits_of(settings: Settings) -> list[Limit]:
    """Raises `InputError` for a rule that is wrong whatever the report holds."""
    limits = [Limit(Requirement.parse(text, place="--require"), WHOLE_SPLIT) for text in settings.require]
    for name, rule in _parsed(settings.gates.classes, "classes"):
        limits.append(Limit(rule, Scope(f"class:{name}", "Every class" if name == EVERY else f"Class {name}"), name))
    for name, rule in _parsed(settings.gates.slices, "slices"):
        if "=" not in name:
            raise InputError(f'"{name}" is not a slice.', 'Write "site=tundra" or "site=*".', place="[gates.slices]")
        column, _, value = (part.strip() for part in name.partition("="))
        scope = Scope(f"slice:{column}={value}", f"Every {column}" if value == EVERY else f"{column} = {value}")
        limits.append(Limit(rule, scope, value, column))
    return limits


def check_limits(figures: Figures, task: Task, settings: Settings, *, drops: bool) -> list[Check]:
    """The rules on drops, or all the others."""
    limits = (limit for limit in limits_of(settings) if limit.rule.is_drop == drops)
    return [check for limit in limits for check in limit.check(figures, task)]


def _parsed(floors: Floors, table: str) -> Iterator[tuple[str, Requirement]]:
    for name, rules in floors.items():
        for text in [rules] if isinstance(rules, str) else rules:
            yield name, Requirement.parse(text, place=f"[gates.{table}] {name}")
