"""The gates that need two reports."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from msgspec.structs import replace

from reportgen.analysis.phrases import amount
from reportgen.compare.comparison import Comparison, Scoring
from reportgen.compare.findings import earlier_findings
from reportgen.compare.phrases import change_with_interval
from reportgen.compare.summary import Change
from reportgen.core.checks import Check
from reportgen.core.errors import InputError
from reportgen.core.estimates import Estimate
from reportgen.core.findings import Finding
from reportgen.core.report import Estimates
from reportgen.core.settings import Settings
from reportgen.core.wording import listed, show
from reportgen.gates.acceptance import Waiver, accept_findings, accept_regressions
from reportgen.gates.gate import Gate
from reportgen.gates.limits import OVERALL, Figures, check_limits
from reportgen.gates.rules import check_report, no_findings

OF_THE_BASELINE = ("samples-compared", "labels-compared")  # ids of the checks that an outdated old report fails
_REGRESSION = Gate("no-regression", "No regression", "not worse overall, nor on any part of the data")


@dataclass(frozen=True)
class Release:
    checks: tuple[Check, ...]
    findings: tuple[Finding, ...]  # the new report's, as the diff's own `[[accept]]` leaves them
    accepted: frozenset[str]  # ids of the regressions that are waived
    waivers: tuple[Waiver, ...]


def check_diff(comparison: Comparison, settings: Settings) -> Release:
    scoring, new = comparison.scoring, comparison.new
    earlier = earlier_findings(comparison.old.summary, new.summary)
    findings, finding_waivers = accept_findings(new.summary.findings, settings.accept, earlier)
    losses = _losses(scoring) if scoring else {}
    accepted, waivers = accept_regressions(losses, settings.accept, comparison.old.summary.findings)
    checks = list(_paired_checks(comparison, scoring, settings, accepted) if scoring else _unscored(settings))
    if not scoring:
        checks += check_limits(Figures({}, {}, {}), comparison.task, settings, drops=True)
    if severity := settings.fail_on_new_finding:
        fresh = [finding for finding in findings if finding.id not in earlier]
        checks.append(no_findings(fresh, severity, gate_id="new-findings", rule="New findings"))
    summary, task = replace(new.summary, findings=findings), comparison.task
    checks += check_report(summary, task, settings, samples=new.samples, outcomes=new.outcomes, gated=bool(checks))
    return Release(tuple(checks), findings, accepted, (*waivers, *finding_waivers))


def _losses(scoring: Scoring) -> dict[tuple[str, str], float]:
    """Whatever could be accepted, by id and name: any loss, and any part that is gone."""
    judgement = scoring.judgement
    losses = {(OVERALL, OVERALL): -judgement.metric.gain(judgement.headline.delta or 0)}
    for part in judgement.parts:
        losses[part.id, part.label] = -scoring.metrics[part.decided_by or ""].gain(part.deciding.delta or 0)
    gone = {(part.id, part.label): 0.0 for part in scoring.left_out}
    return gone | {names: loss for names, loss in losses.items() if loss > 0}


def _paired_checks(
    comparison: Comparison, scoring: Scoring, settings: Settings, accepted: frozenset[str]
) -> Iterator[Check]:
    checks = []
    if settings.fail_on_regression:
        checks.append(_no_regression(scoring, accepted))
    if settings.max_drop is not None:
        checks.append(_drop_ruled_out(scoring, settings.max_drop))
    if checks and scoring.refused_metric:
        gate = Gate("deciding-metric", "Deciding metric", str(settings.gates.metric))
        checks.append(gate.unevaluated(scoring.refused_metric))
    checks += check_limits(_drops(scoring, accepted), comparison.task, settings, drops=True)
    yield from checks
    if checks:
        enough = _enough_compared(comparison, scoring, settings.gates.min_compared)
        yield enough
        yield from _nothing_left_out(scoring, accepted) if enough.passed else ()


def _unscored(settings: Settings) -> Iterator[Check]:
    reason = "a report has no predictions, or no labels to score them by"
    if settings.fail_on_regression:
        yield _REGRESSION.unevaluated(reason)
    if settings.max_drop is not None:
        yield _drop_gate(f"a loss over {settings.max_drop:g} is ruled out").unevaluated(reason)


def _no_regression(scoring: Scoring, accepted: frozenset[str]) -> Check:
    judgement = scoring.judgement
    verdict, overall = judgement.headline.verdict, change_with_interval(judgement.metric, judgement.headline)
    if verdict == "worse" and OVERALL not in accepted:
        return _REGRESSION.result(f"worse: {overall}", passed=False)
    if worse := [part.label for part in scoring.regressions if part.id not in accepted]:
        return _REGRESSION.result(f"{judgement.verdict}: worse on {listed(worse)}", passed=False)
    if judgement.incomparable:
        return _REGRESSION.unevaluated("classes and slices were counted under different matching rules")
    if judgement.headline.delta is None:
        return _REGRESSION.unevaluated(f"{judgement.metric.label} is undefined")
    if waived := [OVERALL] * (verdict == "worse") + [part.label for part in scoring.regressions]:
        return _REGRESSION.result(f"only what was accepted: {listed(waived)}", passed=True)
    return _REGRESSION.result(f"{verdict}: {overall}", passed=True)


def _drops(scoring: Scoring, accepted: frozenset[str]) -> Figures:
    def drops(changes: Mapping[str, Change]) -> Estimates:
        return {
            name: Estimate(None if change.delta is None else -scoring.metrics[name].gain(change.delta))
            for name, change in changes.items()
        }

    judgement = scoring.judgement
    classes = {part.name: drops(part.metrics) for part in judgement.classes}
    slices = {(part.column, part.value): drops(part.metrics) for part in judgement.slices}
    return Figures(drops(judgement.metrics), classes, slices, accepted)


def _drop_gate(expected: str) -> Gate:
    return Gate("max-drop", "Largest drop", expected)


def _drop_ruled_out(scoring: Scoring, limit: float) -> Check:
    judgement, metric = scoring.judgement, scoring.judgement.metric
    if metric.unit == "fraction" and limit >= 1:
        cause = f"{metric.label} is a fraction, so no model could lose {limit:g}."
        raise InputError(cause, f"Write {limit / 100:g} for {limit:g} points.", place="--max-drop")
    gate = _drop_gate(f"{metric.label} loses at most {amount(metric, limit)}")
    loss = judgement.largest_loss
    if loss is None:
        return gate.unevaluated(f"the change in {metric.label} has no usable interval")
    found = f"a loss of {amount(metric, loss)} cannot be ruled out" if loss else "any loss is ruled out"
    return gate.result(found, passed=loss <= limit)


def _enough_compared(comparison: Comparison, scoring: Scoring, least: float) -> Check:
    counts, aligned = comparison.counts, scoring.aligned
    samples_kept, labels_kept = counts.compared / counts.old, 1 - aligned.labels_removed
    expected = f"at least {show(least)} of the old report's"
    if samples_kept >= least > labels_kept:
        found = f"{show(labels_kept)}: the new report lacks {listed(aligned.classes_removed)}"
        return Gate("labels-compared", "Labels compared", expected).result(found, passed=False)
    found = f"{show(samples_kept)} ({counts.compared:,} of {counts.old:,})"
    return Gate("samples-compared", "Samples compared", expected).result(found, passed=samples_kept >= least)


def _nothing_left_out(scoring: Scoring, accepted: frozenset[str]) -> Iterator[Check]:
    if gone := [part for part in scoring.left_out if part.id not in accepted]:
        gate = Gate("parts-compared", "Classes and slices compared", "each one that the old report scored")
        yield gate.result(
            listed([f"{part.label} ({part.scored:,} of {part.samples:,})" for part in gone]), passed=False
        )
