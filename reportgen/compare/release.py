"""The gates that need two reports."""

from reportgen.analysis.phrases import amount
from reportgen.compare.comparison import Comparison, Scoring
from reportgen.compare.phrases import change_with_interval
from reportgen.compare.verdicts import largest_loss
from reportgen.core.checks import Check
from reportgen.core.errors import InputError
from reportgen.core.settings import Settings
from reportgen.core.wording import listed, show
from reportgen.gates.requirements import unevaluated
from reportgen.gates.rules import check_report

_REGRESSION = ("No regression", "not worse overall, nor on any class or slice")
_DROP = "Largest drop"


def check_diff(comparison: Comparison, settings: Settings) -> tuple[Check, ...]:
    checks = []
    if scoring := comparison.scoring:
        gated = settings.fail_on_regression or settings.max_drop is not None
        if settings.fail_on_regression:
            checks.append(_no_regression(scoring))
        if settings.max_drop is not None:
            checks.append(_drop_ruled_out(scoring, settings.max_drop))
        if gated:
            checks.append(_enough_compared(comparison, settings.gates.min_compared))
        if gated and scoring.refused_metric:
            checks.append(unevaluated("Deciding metric", str(settings.gates.metric), scoring.refused_metric))
    else:
        reason = "a report has no predictions"
        if settings.fail_on_regression:
            checks.append(unevaluated(*_REGRESSION, reason))
        if settings.max_drop is not None:
            checks.append(unevaluated(_DROP, f"a loss over {settings.max_drop:g} is ruled out", reason))
    return (*checks, *check_report(comparison.new.summary, comparison.task, settings))


def _no_regression(scoring: Scoring) -> Check:
    judgement = scoring.judgement
    if judgement.verdict == "mixed":
        worse = [part.label for part in scoring.regressions]
        return Check(*_REGRESSION, f"mixed: worse on {listed(worse)}", passed=False)
    if judgement.verdict != "worse" and judgement.incomparable:
        return unevaluated(*_REGRESSION, "classes and slices were counted under different matching rules")
    if judgement.headline.delta is None:
        return unevaluated(*_REGRESSION, f"{judgement.metric.label} is undefined")
    found = f"{judgement.verdict}: {change_with_interval(judgement.metric, judgement.headline)}"
    return Check(*_REGRESSION, found, passed=judgement.verdict != "worse")


def _drop_ruled_out(scoring: Scoring, limit: float) -> Check:
    judgement, metric = scoring.judgement, scoring.judgement.metric
    if metric.unit == "fraction" and limit >= 1:
        cause = f"{metric.label} is a fraction, so no model could lose {limit:g}."
        raise InputError(cause, f"Write {limit / 100:g} for {limit:g} points.", place="--max-drop")
    expected = f"{metric.label} loses at most {amount(metric, limit)}"
    loss = largest_loss(metric, judgement.headline, samples=judgement.samples)
    if loss is None:
        return unevaluated(_DROP, expected, f"the change in {metric.label} has no usable interval")
    found = f"a loss of {amount(metric, loss)} cannot be ruled out" if loss else "any loss is ruled out"
    return Check(_DROP, expected, found, passed=loss <= limit)


def _enough_compared(comparison: Comparison, least: float) -> Check:
    counts = comparison.counts
    share = counts.compared / counts.old
    if (aligned := comparison.scoring and comparison.scoring.aligned) and share >= least > 1 - aligned.labels_removed:
        found = f"{show(1 - aligned.labels_removed)}: the new report lacks {listed(aligned.classes_removed)}"
        return Check("Labels compared", f"at least {show(least)} of the old report's", found, passed=False)
    return Check(
        "Samples compared",
        f"at least {show(least)} of the old report's",
        f"{show(share)} ({counts.compared:,} of {counts.old:,})",
        passed=share >= least,
    )
