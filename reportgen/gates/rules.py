"""Checks one report against the release rules."""

from collections.abc import Iterator, Mapping, Sequence
from math import inf

from msgspec.structs import replace

from reportgen.core.checks import Check
from reportgen.core.errors import InputError, closest
from reportgen.core.findings import SEVERITIES, Finding, Severity
from reportgen.core.gate_settings import Floors
from reportgen.core.report import Estimates, Summary
from reportgen.core.settings import Settings
from reportgen.core.wording import Unit, counted, listed, show
from reportgen.gates.gate import Gate
from reportgen.gates.requirements import Requirement, Scope, beside
from reportgen.tasks.base import Task

EVERY = "*"


def validate(settings: Settings) -> None:
    """Raises `InputError` for a rule that is wrong whatever the report holds."""
    gates = settings.gates
    _required(settings)
    _floors(gates.classes, "classes")
    for name in _floors(gates.slices, "slices"):
        if "=" not in name:
            raise InputError(f'"{name}" is not a slice.', 'Write "site=tundra" or "site=*".', place="[gates.slices]")
    amounts = {
        "--max-drop": settings.max_drop,
        "[gates] max_model_mb": gates.max_model_mb,
        "[gates] max_latency_ms": gates.max_latency_ms,
    } | {f"[gates.margins] {metric}": margin for metric, margin in gates.margins.items()}
    for place, amount in amounts.items():
        if amount is not None and not 0 <= amount < inf:
            raise InputError(f"{amount:g} cannot be a limit.", "Give a number of 0 or more.", place=place)
    if not 0 <= gates.min_compared <= 1:
        cause = f"{gates.min_compared:g} is not between 0 and 1."
        raise InputError(cause, "Give a share, such as 0.9.", place="[gates] min_compared")


def check_report(summary: Summary, task: Task, settings: Settings) -> tuple[Check, ...]:
    gates, model = settings.gates, summary.model
    checks = [rule.check(summary.metrics, task) for rule in _required(settings)]
    checks += _class_floors(summary, task, gates.classes)
    checks += _slice_floors(summary, task, gates.slices)
    if settings.fail_on_finding:
        checks.append(_no_findings(summary.findings, settings.fail_on_finding))
    if gates.max_model_mb is not None:
        size = model.size_bytes if model else None
        checks.append(_at_most("model-size", "Model size", size, gates.max_model_mb * 1e6, "bytes"))
    if gates.max_latency_ms is not None:
        checks.append(_at_most("latency", "Latency", model.latency_ms if model else None, gates.max_latency_ms, "ms"))
    return tuple(checks)


def _required(settings: Settings) -> list[Requirement]:
    return [Requirement.parse(text, place="--require") for text in settings.require]


def _floors(floors: Floors, table: str) -> dict[str, list[Requirement]]:
    texts = {name: [rules] if isinstance(rules, str) else rules for name, rules in floors.items()}
    return {
        name: [Requirement.parse(text, place=f"[gates.{table}] {name}") for text in rules]
        for name, rules in texts.items()
    }


def _class_floors(summary: Summary, task: Task, floors: Floors) -> Iterator[Check]:
    classes = {row.name: row.metrics for row in summary.classes if row.support}
    for name, rules in _floors(floors, "classes").items():
        scope = Scope(f"class:{name}", "Every class" if name == EVERY else f"Class {name}")
        yield from (_floor(rule, name, classes, task, scope) for rule in rules)


def _slice_floors(summary: Summary, task: Task, floors: Floors) -> Iterator[Check]:
    for name, rules in _floors(floors, "slices").items():
        column, _, value = (part.strip() for part in name.partition("="))
        slices = {row.value: row.metrics for row in summary.slices if row.column == column}
        scope = Scope(f"slice:{column}={value}", f"Every {column}" if value == EVERY else f"{column} = {value}")
        yield from (_floor(rule, value, slices, task, scope) for rule in rules)


def _floor(rule: Requirement, name: str, rows: Mapping[str, Estimates], task: Task, scope: Scope) -> Check:
    if name in rows:
        return rule.check(rows[name], task, scope)
    if name != EVERY or not rows:
        reason = f"no such samples were evaluated{closest(name, rows)}"
        return rule.gate(scope, rule.text).unevaluated(reason)
    checks = {row: rule.check(estimates, task, scope) for row, estimates in rows.items()}
    failed = [f"{row} ({check.found})" for row, check in checks.items() if not check.passed]
    first = next(iter(checks.values()))
    return replace(first, found=listed(failed) or f"met by all {len(checks):,}", passed=not failed)


def _no_findings(findings: Sequence[Finding], severity: Severity) -> Check:
    barred = SEVERITIES[: SEVERITIES.index(severity) + 1]
    codes = [finding.code for finding in findings if finding.severity in barred]
    found = f"{counted(len(codes), 'finding')}: {listed(list(dict.fromkeys(codes)))}" if codes else "none"
    return Gate("findings", "Findings", f"none of {' or '.join(barred)} severity").result(found, passed=not codes)


def _at_most(gate_id: str, rule: str, value: float | None, limit: float, unit: Unit) -> Check:
    gate = Gate(gate_id, rule, f"at most {show(limit, unit)}")
    if value is None:
        return gate.unevaluated("it is measured only when a model file is run")
    return gate.result(beside(value, limit, unit), passed=value <= limit)
