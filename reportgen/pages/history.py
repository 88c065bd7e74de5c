"""`reportgen history`: many versions, in one or several series."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from msgspec import Struct

from reportgen.compare.comparison import NothingInCommonError, compare
from reportgen.compare.report_sets import distinct, named_checks, shared_task
from reportgen.compare.summary import Change, DiffSummary
from reportgen.core.checks import Check
from reportgen.core.estimates import Estimate, Metric, Verdict
from reportgen.core.page import Page, SampleTable
from reportgen.core.report import SUMMARY_VERSION, Estimates, Report
from reportgen.core.sections import Axis, Column, Curve, Figure, Section, Series, Table
from reportgen.core.settings import Settings
from reportgen.core.wording import counted, listed, show
from reportgen.gates.rules import check_report
from reportgen.pages.diff.page import Compared, data_columns, summarise
from reportgen.pages.pictures.budget import Candidates
from reportgen.pages.pictures.reused import stored_pictures
from reportgen.pages.trajectories import follow_samples
from reportgen.tasks.base import Task

_UNNAMED = "All versions"
_CLASSES_DRAWN = 8


class Step(Struct, frozen=True, kw_only=True):
    name: str
    step: float | None  # where the version is a number
    created: str
    samples: int
    metrics: Estimates
    classes: dict[str, Estimates]
    verdict: Verdict | None  # against the version before, as are the next two
    change: Change | None
    changes: tuple[str, ...]


class Run(Struct, frozen=True, kw_only=True):
    name: str
    versions: tuple[Step, ...]
    forgotten: tuple[str, ...]  # keys of the samples that were right in some version and are not in the last


class HistorySummary(Struct, frozen=True, kw_only=True):
    format_version: int = SUMMARY_VERSION
    task: str
    metric: str
    series: tuple[Run, ...]
    gates: tuple[Check, ...]


@dataclass(frozen=True)
class _Timeline:
    """Where each version's name lies on a chart."""

    axis: Axis
    places: dict[str, float]

    def line(self, name: str, steps: Sequence[Step], values: Sequence[Estimate | None], *, band: bool) -> Series:
        points = sorted(
            ((self.places[step.name], value or Estimate(None)) for step, value in zip(steps, values, strict=True)),
            key=lambda point: point[0],
        )
        y, low, high = (tuple(getattr(value, end) for _, value in points) for end in ("value", "low", "high"))
        return Series(name, y, tuple(x for x, _ in points), low if band else (), high if band else ())


def history_of(reports: Sequence[Report], settings: Settings) -> Compared[HistorySummary]:
    task = shared_task(reports)
    series = _by_series(reports)
    diffs = {name: list(_diffs(list(versions.values()), settings)) for name, versions in series.items()}
    deciding = {diff.metric for run in diffs.values() for diff in run if diff and diff.metric}
    metric = task.metric(deciding.pop() if len(deciding) == 1 else task.headline)
    latest = next((report for report in reversed(reports) if report.embedding), reports[-1])
    followed = follow_samples(task, series, latest)
    runs = tuple(
        Run(
            name=name,
            versions=tuple(
                _step(*version, diff, metric) for version, diff in zip(versions.items(), diffs[name], strict=True)
            ),
            forgotten=followed.forgotten[name],
        )
        for name, versions in series.items()
    )
    # Gates ask whether to ship, which concerns only the last version of a series.
    checks: tuple[Check, ...] = ()
    for name, versions in series.items():
        last, diff = [*versions.values()][-1], diffs[name][-1]
        checks += named_checks(name, diff.gates if diff else check_report(last.summary, task, settings))
    timeline = _timeline(runs)
    samples = latest.page.samples
    page = Page(
        kind="history",
        title=f"History of {counted(len(reports), 'version')}" + (f" in {len(runs)} series" if len(runs) > 1 else ""),
        subtitle=latest.summary.dataset.name,
        lead=_lead(runs, metric),
        preface=tuple(_other_changes(runs)),
        figures=tuple(
            Figure(f"{metric.label}, {_title(run, run.versions[-1])}", _score(run.versions[-1], metric), metric.unit)
            for run in runs
        ),
        checks=checks,
        sections=(
            _metrics(task, runs, metric, timeline),
            _steps(runs, metric),
            *_classes(task, runs, timeline),
            *followed.sections,
        ),
        classes=latest.page.classes,
        samples=SampleTable(
            samples.keys, (*data_columns(latest), *followed.columns), samples.noun, followed.columns[-1].name
        ),
    )
    summary = HistorySummary(task=task.name, metric=metric.id, series=runs, gates=checks)
    return Compared(page, Candidates() if settings.no_images else stored_pictures(task, latest), summary)


def _by_series(reports: Sequence[Report]) -> dict[str, dict[str, Report]]:
    members: dict[str, list[tuple[str, Report]]] = {}
    for report in reports:
        members.setdefault(report.summary.series or _UNNAMED, []).append((report.summary.version, report))
    return {
        series: dict(zip(distinct([name for name, _ in rows]), (report for _, report in rows), strict=True))
        for series, rows in members.items()
    }


def _diffs(reports: Sequence[Report], settings: Settings) -> Iterator[DiffSummary | None]:
    yield None
    gated = settings.fail_on_regression or settings.max_drop is not None
    for index, report in enumerate(reports[1:]):
        try:
            yield summarise(compare(reports[index], report, settings, brief=True), settings)
        except NothingInCommonError:
            if gated and report is reports[-1]:
                raise
            yield None


def _step(name: str, report: Report, diff: DiffSummary | None, metric: Metric) -> Step:
    summary = report.summary
    return Step(
        name=name,
        step=summary.step,
        created=summary.created,
        samples=summary.samples,
        metrics=summary.metrics,
        classes={row.name: row.metrics for row in summary.classes if row.support},
        verdict=diff.verdict if diff else None,
        change=diff.metrics.get(metric.id) if diff else None,
        changes=diff.changes if diff else (),
    )


def _timeline(runs: Sequence[Run]) -> _Timeline:
    steps = {version.name: version.step for run in runs for version in run.versions}
    names, numbered = list(steps), {name: step for name, step in steps.items() if step is not None}
    if len(set(numbered.values())) == len(names):
        return _Timeline(Axis("Step"), numbered)
    return _Timeline(Axis("Version", ticks=tuple(names)), {name: index for index, name in enumerate(names)})


def _title(run: Run, step: Step) -> str:
    return step.name if run.name == _UNNAMED else f"{run.name}/{step.name}"


def _score(step: Step, metric: Metric) -> Estimate:
    return step.metrics.get(metric.id, Estimate(None))


def _lead(runs: Sequence[Run], metric: Metric) -> str:
    def final(run: Run) -> float:
        value = _score(run.versions[-1], metric).value
        return float("-inf") if value is None else metric.gain(value)

    def shown(step: Step) -> str:
        return show(_score(step, metric).value, metric.unit)

    best, *others = sorted(runs, key=final, reverse=True)
    first, last = best.versions[0], best.versions[-1]
    if others:
        rest = listed([f"{shown(run.versions[-1])} for {run.name}" for run in others])
        return f"{best.name} ends with the best {metric.label}: {shown(last)}, against {rest}."
    if first is last:
        return f"{metric.label} is {shown(last)} in {last.name}, the only version so far."
    ending = "".join(
        f"; {listed(names)} regressed {scope}"
        for verdict, scope in (("worse", "overall"), ("mixed", "on a class or slice"))
        if (names := [step.name for step in best.versions if step.verdict == verdict])
    )
    return f"{metric.label} went from {shown(first)} in {first.name} to {shown(last)} in {last.name}{ending}."


def _other_changes(runs: Sequence[Run]) -> Iterator[str]:
    for run in runs:
        for step in run.versions[1:]:
            changes = step.changes if step.verdict else ("No sample in common with the version before.",)
            yield from (f"{_title(run, step)}: {change}" for change in changes)
    if len({step.samples for run in runs for step in run.versions}) > 1:
        yield "The test sets differ in size, so trust the paired changes rather than the curves."


def _metrics(task: Task, runs: Sequence[Run], deciding: Metric, timeline: _Timeline) -> Section:
    blocks = tuple(
        Curve(
            tuple(
                timeline.line(run.name, run.versions, [_score(step, metric) for step in run.versions], band=True)
                for run in runs
            ),
            timeline.axis,
            Axis(metric.label, metric.unit),
            title=metric.label,
            folded=metric != deciding and metric.id not in task.featured,
        )
        for metric in sorted(task.metrics, key=lambda metric: (metric != deciding, metric.id not in task.featured))
        if any(_score(step, metric).value is not None for run in runs for step in run.versions)
    )
    scored = [(run, step) for run in runs for step in run.versions if _score(step, deciding).value is not None]
    title = f"{deciding.label} is undefined throughout"
    if peak := max(scored, key=lambda row: deciding.gain(_score(row[1], deciding).value or 0), default=None):
        title = (
            f"{deciding.label} was best in {_title(*peak)}, at {show(_score(peak[1], deciding).value, deciding.unit)}"
        )
    guide = "Bands are each score's own 95% interval; a change can be real even where they overlap."
    return Section("metrics", "Performance", title, "Scores over time", guide, blocks)


def _steps(runs: Sequence[Run], metric: Metric) -> Section:
    rows = [(run, step) for run in runs for step in run.versions]
    columns = (
        Column("Version", tuple(_title(run, step) for run, step in rows)),
        Column(metric.label, tuple(_score(step, metric) for _, step in rows), metric.unit),
        Column("Change", tuple(step.change.estimate if step.change else None for _, step in rows), metric.change_unit),
        Column("Verdict", tuple(step.verdict or "" for _, step in rows)),
    )
    verdicts = [step.verdict for _, step in rows if step.verdict]
    setbacks = verdicts.count("worse") + verdicts.count("mixed")
    title = f"{setbacks} of {counted(len(verdicts), 'step')} regressed" if setbacks else "No step clearly regressed"
    guide = "Each version against the one before, as a diff would judge it."
    return Section("steps", "Performance", title, "Paired changes", guide, (Table(columns),))


def _classes(task: Task, runs: Sequence[Run], timeline: _Timeline) -> Iterator[Section]:
    if not task.decides_classes:
        return
    metric = task.metric(task.decides_classes)
    blocks: list[Curve | Table] = []
    for run in runs:
        names = dict.fromkeys(name for step in run.versions for name in step.classes)
        values = {name: [step.classes.get(name, {}).get(metric.id) for step in run.versions] for name in names}
        order = sorted(names, key=lambda name: _gained(values[name], metric))
        lines = tuple(timeline.line(name, run.versions, values[name], band=False) for name in order[:_CLASSES_DRAWN])
        columns = [
            Column(step.name, tuple(values[name][index] for name in order), metric.unit)
            for index, step in enumerate(run.versions)
        ]
        if order:
            blocks.append(Curve(lines, timeline.axis, Axis(metric.label, metric.unit), title=run.name))
            blocks.append(Table((Column("Class", tuple(order)), *columns), title="Every class", folded=True))
    if blocks:
        guide = f"Up to {_CLASSES_DRAWN} classes are drawn: those that gained least from the first version to the last."
        yield Section("classes", "Performance", f"{metric.label} of each class", "Classes over time", guide, (*blocks,))


def _gained(values: Sequence[Estimate | None], metric: Metric) -> float:
    known = [value.value for value in values if value and value.value is not None]
    return metric.gain(known[-1] - known[0]) if known else 0
