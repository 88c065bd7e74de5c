"""The gates that need two reports."""

from reportgen.analysis.phrases import amount
from reportgen.compare.comparison import Comparison, Scoring
from reportgen.compare.phrases import change_with_interval
from reportgen.core.checks import Check
from reportgen.core.errors import InputError
from reportgen.core.settings import Settings
from reportgen.core.wording import listed, show
from reportgen.gates.gate import Gate
from reportgen.gates.rules import check_report

_REGRESSION = Gate("no-regression", "No regression", "not worse overall, nor on any class or slice")


def check_diff(comparison: Comparison, settings: Settings) -> tuple[Check, ...]:
    checks = []
    if scoring := comparison.scoring:
        gated = settings.fail_on_regression or settings.max_drop is not None
        if settings.fail_on_regression:
            checks.append(_no_regression(scoring))
        if settings.max_drop is not None:
            checks.append(_drop_ruled_out(scoring, settings.max_drop))
        if gated:
            checks.append(_enough_compared(comparison, scoring, settings.gates.min_compared))
        if gated and scoring.refused_metric:
            gate = Gate("deciding-metric", "Deciding metric", str(settings.gates.metric))
            checks.append(gate.unevaluated(scoring.refused_metric))
    else:
        reason = "a report has no predictions"
        if settings.fail_on_regression:
            checks.append(_REGRESSION.unevaluated(reason))
        if settings.max_drop is not None:
            checks.append(_drop_gate(f"a loss over {settings.max_drop:g} is ruled out").unevaluated(reason))
    return (*checks, *check_report(comparison.new.summary, comparison.task, settings))


def _no_regression(scoring: Scoring) -> Check:
    judgement = scoring.judgement
    if judgement.verdict == "mixed":
        worse = [part.label for part in scoring.regressions]
        return _REGRESSION.result(f"mixed: worse on {listed(worse)}", passed=False)
    if judgement.verdict != "worse" and judgement.incomparable:
        return _REGRESSION.unevaluated("classes and slices were counted under different matching rules")
    if judgement.headline.delta is None:
        return _REGRESSION.unevaluated(f"{judgement.metric.label} is undefined")
    found = f"{judgement.verdict}: {change_with_interval(judgement.metric, judgement.headline)}"
    return _REGRESSION.result(found, passed=judgement.verdict != "worse")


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
