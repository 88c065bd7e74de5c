"""A diff's sections on everything but the scores: findings, data, training and the two models."""

from collections.abc import Iterator, Mapping

import numpy as np

from reportgen.compare.comparison import SIDES, Comparison
from reportgen.compare.phrases import threshold_text
from reportgen.compare.summary import TrackedFinding, Version
from reportgen.core.columns import plain
from reportgen.core.predictions import ModelInfo
from reportgen.core.sections import AnyBlock, Axis, Bars, Column, Histogram, Section, Series, Table
from reportgen.core.wording import Unit, listed, show

_SIZE_BINS = 24


def other_change_sections(
    comparison: Comparison, findings: tuple[TrackedFinding, ...], versions: tuple[Version, ...]
) -> Iterator[Section]:
    if findings:
        yield _findings(findings)
    yield _data(comparison)
    reports = dict(zip(SIDES, (comparison.old, comparison.new), strict=True))
    if logs := {side: report.tables["training"] for side, report in reports.items() if "training" in report.tables}:
        from reportgen.analysis.training import curves

        title = (
            "How the two versions trained"
            if len(logs) > 1
            else f"Only the {next(iter(logs))} report has a training log"
        )
        yield Section("training", "Training", title, "Training curves", "", tuple(curves(logs)), folded=True)
    yield _models(*versions)


def _findings(findings: tuple[TrackedFinding, ...]) -> Section:
    statuses = [finding.status for finding in findings]
    title = "Findings: " + listed([f"{statuses.count(status)} {status}" for status in dict.fromkeys(statuses)])
    columns = (
        Column("Status", tuple(statuses)),
        Column("Severity", tuple(finding.severity for finding in findings)),
        Column("Finding", tuple(finding.message for finding in findings)),
    )
    guide = "Resolved means measured again and gone. An unchecked finding's check did not run on the same samples."
    return Section("findings", "Data", title, "Findings of both reports", guide, (Table(columns),), folded=True)


def _data(comparison: Comparison) -> Section:
    old, new = comparison.old.summary.dataset, comparison.new.summary.dataset
    blocks: list[AnyBlock] = [_bars("Splits", old.splits, new.splits, f"{comparison.noun}s")]
    if old.labels or new.labels:
        blocks.append(_bars("Label balance", old.labels, new.labels, f"{comparison.task.label_noun}s"))
    if comparison.old.outcomes and comparison.new.outcomes:
        blocks += _sizes(
            *(comparison.task.label_sizes(side) for side in (comparison.old.outcomes, comparison.new.outcomes))
        )
    same = (old.splits, old.labels) == (new.splits, new.labels)
    title = "Split and label counts are unchanged" if same else "Split or label counts changed"
    guide = "Each report's whole dataset, with the largest changes first."
    return Section("data", "Data", title, "The data, old against new", guide, tuple(blocks), folded=same)


def _bars(title: str, old: Mapping[str, int], new: Mapping[str, int], what: str) -> Bars:
    names = sorted({**new, **old}, key=lambda name: (-abs(new.get(name, 0) - old.get(name, 0)), -new.get(name, 0)))
    series = tuple(
        Series(side, tuple(counts.get(name, 0) for name in names))
        for side, counts in zip(SIDES, (old, new), strict=True)
    )
    return Bars(tuple(names), series, Axis(what.capitalize(), "count"), title=title)


def _sizes(old: np.ndarray | None, new: np.ndarray | None) -> Iterator[Histogram]:
    if old is None or new is None or not len(old) or not len(new):
        return
    edges = np.geomspace(max(min(old.min(), new.min()), 1), max(old.max(), new.max(), 1) + 1, _SIZE_BINS + 1)
    series = tuple(
        Series(name, tuple(np.histogram(sizes.clip(edges[0]), edges)[0].tolist()))
        for name, sizes in zip(SIDES, (old, new), strict=True)
    )
    axes = Axis("Side in pixels", log=True), Axis("Objects", "count")
    yield Histogram(plain(edges, 2), series, *axes, title="Object sizes in the split scored")


def _models(old: Version, new: Version) -> Section:
    before, after = _facts(old), _facts(new)
    names = [name for name in {**before, **after} if before.get(name) or after.get(name)]
    columns = (
        Column("Property", tuple(names)),
        *(Column(side, tuple(facts.get(name) for name in names)) for side, facts in (("Old", before), ("New", after))),
    )
    moved = list(_cost_changes(old.model, new.model)) if old.model and new.model else []
    timed = any(version.model and version.model.latency_ms for version in (old, new))
    guide = "Latencies can be compared only on the same hardware under the same load." if timed else ""
    title = f"Model {listed(moved)}" if moved else "How the two versions were run"
    return Section(
        "models", "Model and provenance", title, "Threshold, size and set-up", guide, (Table(columns),), folded=True
    )


def _cost_changes(old: ModelInfo, new: ModelInfo) -> Iterator[str]:
    """Those that are large enough to show after rounding."""
    costs: tuple[tuple[str, Unit, float | None, float | None], ...] = (
        ("size", "bytes", old.size_bytes, new.size_bytes),
        ("latency", "ms", old.latency_ms, new.latency_ms),
    )
    for name, unit, before, after in costs:
        if before and after and show(before, unit) != show(after, unit):
            yield f"{name} {show(before, unit)} to {show(after, unit)}"


def _facts(version: Version) -> dict[str, str | None]:
    facts = {
        "Name": version.name,
        "Evaluated": version.created[:16].replace("T", " ") + " UTC",
        "Threshold": threshold_text(version.threshold),
    }
    if model := version.model:
        facts |= {
            "Hash": model.hash[:12],
            "Size": show(model.size_bytes, "bytes") if model.size_bytes else None,
            "Parameters": show(model.parameters, "count") if model.parameters else None,
            "Number format": model.precision,
            "Latency": show(model.latency_ms, "ms") if model.latency_ms else None,
            "Hardware": model.hardware,
            **model.setup,
        }
    return facts
