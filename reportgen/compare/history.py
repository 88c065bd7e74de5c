"""Many versions, in one or several series: each against the one before it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from msgspec import Struct
from msgspec.structs import replace

from reportgen.compare.comparison import NothingInCommonError, compare
from reportgen.compare.diff import summarise
from reportgen.compare.report_sets import deciding_metric, distinct, named_checks, shared_task
from reportgen.compare.summary import Change, DiffSummary, Loss
from reportgen.compare.trajectories import Followed, follow_samples, headline_scores
from reportgen.core.checks import Check
from reportgen.core.dataset import Indices
from reportgen.core.estimates import Estimate, Metric, Verdict
from reportgen.core.report import SUMMARY_VERSION, Estimates, Report
from reportgen.core.settings import Settings
from reportgen.gates.acceptance import accept_findings
from reportgen.gates.rules import check_report
from reportgen.tasks.base import SampleScores, Task

_UNNAMED = "All versions"


class Step(Struct, frozen=True, kw_only=True):
    name: str
    step: float | None  # where the version is a number
    created: str
    samples: int
    metrics: Estimates
    classes: dict[str, Estimates]
    verdict: Verdict | None  # against the version before, as are the next three
    change: Change | None
    changes: tuple[str, ...]
    regressions: tuple[Loss, ...] = ()

    def score(self, metric: Metric) -> Estimate:
        return self.metrics.get(metric.id, Estimate(None))

    @property
    def regressed(self) -> bool:
        return self.verdict in ("worse", "mixed")


class Run(Struct, frozen=True, kw_only=True):
    name: str
    series: str  # empty for the reports that name none
    versions: tuple[Step, ...]
    forgotten: tuple[str, ...]  # keys of the samples that were right in some version and are not in the last


class HistorySummary(Struct, frozen=True, kw_only=True):
    format_version: int = SUMMARY_VERSION
    task: str
    metric: str
    series: tuple[Run, ...]
    gates: tuple[Check, ...]


@dataclass(frozen=True, kw_only=True)
class History:
    task: Task
    metric: Metric  # the one that decides
    summary: HistorySummary
    latest: Report  # the last with an embedding, if any has one; it numbers the samples below
    scored: Indices
    latest_scores: SampleScores  # of those
    followed: tuple[Followed, ...]  # one for each series


def trace_history(reports: Sequence[Report], settings: Settings) -> History:
    task = shared_task(reports)
    by_series = _by_series(reports)
    diffs = {series: list(_diffs(list(versions.values()), settings)) for series, versions in by_series.items()}
    metric = deciding_metric(task, (diff for run in diffs.values() for diff in run))
    latest = next((report for report in reversed(reports) if report.embedding), reports[-1])
    scored, scores = headline_scores(task, latest)
    runs, followed = [], []
    checks: list[Check] = []
    for series, versions in by_series.items():
        in_order, label = list(versions.values()), series or _UNNAMED
        samples = follow_samples(task, in_order, latest, by_distance=scores.higher_is_better is None)
        steps = tuple(_step(*parts, metric) for parts in zip(versions, in_order, diffs[series], strict=True))
        forgotten = tuple(latest.samples["key"].gather(samples.forgotten))
        runs.append(Run(name=label, series=series, versions=steps, forgotten=forgotten))
        followed.append(samples)
        # Gates ask whether to ship, which concerns only the last version of a series.
        last_diff = diffs[series][-1]
        gates = last_diff.gates if last_diff else _checks_alone(in_order[-1], task, settings)
        checks += named_checks(gates, key=series, label=label)
    return History(
        task=task,
        metric=metric,
        summary=HistorySummary(task=task.name, metric=metric.id, series=tuple(runs), gates=tuple(checks)),
        latest=latest,
        scored=scored,
        latest_scores=scores,
        followed=tuple(followed),
    )


def best_first(runs: Sequence[Run], metric: Metric) -> list[Run]:
    """By the score of each one's last version."""

    def final(run: Run) -> float:
        value = run.versions[-1].score(metric).value
        return float("-inf") if value is None else metric.gain(value)

    return sorted(runs, key=final, reverse=True)


def best_version(runs: Sequence[Run], metric: Metric) -> tuple[Run, Step] | None:
    scored = [(run, step) for run in runs for step in run.versions if step.score(metric).value is not None]
    return max(scored, key=lambda row: metric.gain(row[1].score(metric).value or 0), default=None)


def class_trends(run: Run, metric: Metric) -> dict[str, list[Estimate | None]]:
    """Each class's score in each version, beginning with the class that gained least."""
    names = dict.fromkeys(name for step in run.versions for name in step.classes)
    values = {name: [step.classes.get(name, {}).get(metric.id) for step in run.versions] for name in names}
    return dict(sorted(values.items(), key=lambda entry: _gained(entry[1], metric)))


def _by_series(reports: Sequence[Report]) -> dict[str, dict[str, Report]]:
    members: dict[str, list[tuple[str, Report]]] = {}
    for report in reports:
        members.setdefault(report.summary.series, []).append((report.summary.version, report))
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


def _checks_alone(report: Report, task: Task, settings: Settings) -> tuple[Check, ...]:
    findings, _ = accept_findings(report.summary.findings, settings.accept)
    summary = replace(report.summary, findings=findings)
    return check_report(summary, task, settings, samples=report.samples, outcomes=report.outcomes)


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
        regressions=diff.regressions if diff else (),
    )


def _gained(values: Sequence[Estimate | None], metric: Metric) -> float:
    known = [value.value for value in values if value and value.value is not None]
    return metric.gain(known[-1] - known[0]) if known else 0
