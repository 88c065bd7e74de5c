"""`reportgen variants`: builds of one model, each against the first."""

import math
from collections.abc import Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from reportgen.compare.comparison import compare
from reportgen.compare.report_sets import distinct, named_checks, shared_task
from reportgen.compare.summary import Change, DiffSummary
from reportgen.core.checks import Check
from reportgen.core.estimates import Estimate, Metric, Verdict
from reportgen.core.page import Page, SampleTable
from reportgen.core.report import SUMMARY_VERSION, Report
from reportgen.core.sections import AnyBlock, Axis, Column, Forest, Interval, Scatter, Section, Series, Table
from reportgen.core.settings import Settings
from reportgen.core.wording import counted, listed, show
from reportgen.pages.diff.page import Compared, summarise
from reportgen.pages.pictures.budget import Candidates

_SAME_SIZE, _SAME_TIME = 0.01, 0.05  # relative differences too small to choose a build by


class Variant(Struct, frozen=True, kw_only=True):
    name: str
    precision: str | None
    size_bytes: int | None
    latency_ms: float | None
    hardware: str | None
    score: Estimate  # of the deciding metric, as in its own report
    verdict: Verdict | None = None  # against the first, as are the next three
    message: str = ""
    metrics: dict[str, Change] = {}
    changes: tuple[str, ...] = ()
    dominated_by: tuple[str, ...] = ()


class VariantsSummary(Struct, frozen=True, kw_only=True):
    format_version: int = SUMMARY_VERSION
    task: str
    metric: str
    variants: tuple[Variant, ...]
    gates: tuple[Check, ...]


def compare_variants(reports: Sequence[Report], settings: Settings) -> Compared[VariantsSummary]:
    task = shared_task(reports)
    names = distinct([report.summary.name for report in reports])
    diffs = [summarise(compare(reports[0], report, settings), settings) for report in reports[1:]]
    metric = task.metric(
        diffs[0].metric if len({diff.metric for diff in diffs}) == 1 and diffs[0].metric else task.headline
    )
    rows = [_variant(*parts, metric) for parts in zip(names, reports, (None, *diffs), strict=True)]
    rows = [replace(row, dominated_by=tuple(one.name for one in rows if _dominates(one, row, metric))) for row in rows]
    checks = tuple(
        check for name, diff in zip(names[1:], diffs, strict=True) for check in named_checks(name, diff.gates)
    )
    machines = {row.hardware for row in rows if row.hardware}
    page = Page(
        kind="variants",
        title=f"{counted(len(rows), 'variant')} compared",
        subtitle=f"{reports[0].summary.dataset.name} · against {names[0]}",
        lead=_lead(rows),
        preface=tuple(f"{row.name}: {change}" for row in rows for change in row.changes),
        caveats=("Latencies come from different hardware, so they rule no variant out.",) if len(machines) > 1 else (),
        checks=checks,
        sections=(_overview(rows, metric), *_trade_offs(rows, metric)),
        samples=SampleTable(noun=reports[0].page.samples.noun),
    )
    return Compared(
        page, Candidates(), VariantsSummary(task=task.name, metric=metric.id, variants=tuple(rows), gates=checks)
    )


def _variant(name: str, report: Report, diff: DiffSummary | None, metric: Metric) -> Variant:
    model = report.summary.model
    assert model
    row = Variant(
        name=name,
        precision=model.precision,
        size_bytes=model.size_bytes,
        latency_ms=model.latency_ms,
        hardware=model.hardware,
        score=report.summary.metrics.get(metric.id, Estimate(None)),
    )
    return (
        replace(row, verdict=diff.verdict, message=diff.message, metrics=diff.metrics, changes=diff.changes)
        if diff
        else row
    )


def _change(row: Variant, metric: Metric) -> Estimate:
    return row.metrics[metric.id].estimate if row.metrics else Estimate(0.0)


def _dominates(one: Variant, other: Variant, metric: Metric) -> bool:
    """No less accurate, no larger and no slower, and ahead on one of them. Unknown costs rule nothing out."""
    scores = _change(one, metric).value, _change(other, metric).value
    if scores[0] is None or scores[1] is None or one.hardware != other.hardware:
        return False
    if one.size_bytes is None or other.size_bytes is None or one.latency_ms is None or other.latency_ms is None:
        return False
    savings = (
        _saving(one.size_bytes, other.size_bytes, _SAME_SIZE),
        _saving(one.latency_ms, other.latency_ms, _SAME_TIME),
    )
    leads = metric.gain(scores[0] - scores[1]), *savings
    return min(leads) >= 0 < max(leads)


def _saving(cost: float, other: float, tolerance: float) -> float:
    return 0.0 if math.isclose(cost, other, rel_tol=tolerance) else other - cost


def _lead(rows: Sequence[Variant]) -> str:
    phrases = {
        "better": "better",
        "same": "the same",
        "unclear": "not clearly different",
        "mixed": "worse on some class or slice, though not overall",
        "worse": "worse",
    }
    groups = {phrase: [row.name for row in rows if row.verdict == verdict] for verdict, phrase in phrases.items()}
    clauses = [
        f"{listed(names)} {'is' if len(names) == 1 else 'are'} {phrase}" for phrase, names in groups.items() if names
    ]
    return f"Against {rows[0].name}, {'; '.join(clauses)}."


def _overview(rows: Sequence[Variant], metric: Metric) -> Section:
    columns = (
        Column("Variant", tuple(row.name for row in rows)),
        Column("Format", tuple(row.precision for row in rows)),
        Column(metric.label, tuple(row.score for row in rows), metric.unit),
        Column("Change", ("reference", *(_change(row, metric) for row in rows[1:])), metric.change_unit),
        Column("Verdict", tuple(row.verdict or "" for row in rows)),
        Column("Size", tuple(row.size_bytes for row in rows), "bytes"),
        Column("Latency", tuple(row.latency_ms for row in rows), "ms"),
        Column("Beaten outright by", tuple(listed(row.dominated_by) for row in rows)),
    )
    changes = tuple(Interval(row.name, _change(row, metric), verdict=row.verdict) for row in rows[1:])
    blocks: tuple[AnyBlock, ...] = (
        Table(tuple(column for column in columns if any(column.values))),
        Forest(changes, Axis(f"Change in {metric.label} from {rows[0].name}", metric.change_unit), reference=0),
        Table(
            (
                Column("Variant", tuple(row.name for row in rows[1:])),
                Column("Diff", tuple(row.message for row in rows[1:])),
            )
        ),
    )
    guide = "Each change is measured on the samples that both builds scored, and judged as a diff would judge it."
    best = max(rows, key=lambda row: metric.gain(_change(row, metric).value or 0))
    title = f"{best.name} has the best {metric.label}, {show(best.score.value, metric.unit)}"
    return Section("variants", "Performance", title, f"Each variant against {rows[0].name}", guide, blocks)


def _trade_offs(rows: Sequence[Variant], metric: Metric) -> Iterator[Section]:
    costs: dict[Axis, list[float | None]] = {
        Axis("Size", "bytes"): [row.size_bytes for row in rows],
        Axis("Latency", "ms"): [row.latency_ms for row in rows],
    }
    blocks = []
    for axis, values in costs.items():
        series = tuple(
            Series(row.name, (row.score.value,), (value,), labels=(row.name,), muted=bool(row.dominated_by))
            for row, value in zip(rows, values, strict=True)
            if value is not None
        )
        if series:
            blocks.append(Scatter(series, axis, Axis(metric.label, metric.unit), title=f"Against {axis.label.lower()}"))
    if blocks:
        dominated = [row.name for row in rows if row.dominated_by]
        title = (
            f"Another variant beats {listed(dominated)} outright" if dominated else "No variant beats another outright"
        )
        guide = "A variant is beaten, and grey, when another scores at least as well and is no larger and no slower."
        yield Section("trade-offs", "Performance", title, f"{metric.label} against cost", guide, tuple(blocks))
