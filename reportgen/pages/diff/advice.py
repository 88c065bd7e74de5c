"""What a diff means for the release, for a reader who is no specialist."""

from collections.abc import Iterator

import numpy as np

from reportgen.analysis.phrases import amount
from reportgen.compare.comparison import Comparison
from reportgen.compare.diff import Diff
from reportgen.compare.recommendation import Recommendation
from reportgen.compare.summary import DiffSummary, PartChange, SliceChange
from reportgen.core.dataset import Floats
from reportgen.core.findings import Finding, ranked
from reportgen.core.wording import counted, listed, show

_MOST_REGRESSIONS = 3


def advice_of(diff: Diff) -> str:
    comparison, summary = diff.comparison, diff.summary
    loss = _loss(comparison, summary)
    match diff.recommendation:
        case Recommendation.NO_SCORES:
            return ""
        case Recommendation.GATE_FAILED:
            failed = counted(sum(not check.passed for check in summary.gates), "release check")
            return f"Do not ship: {loss or f'the new version fails {failed}'}."
        case Recommendation.LOSS_WITHIN_GATES:
            return f"The checks pass, but {loss}."
        case Recommendation.WORSE_OVERALL:
            return f"Do not ship: {loss}."
        case Recommendation.WORSE_IN_PART:
            return f"Hold the release: {loss}."
        case Recommendation.TOO_FEW_COMPARED:
            compared = counted(summary.samples.compared, comparison.noun)
            return f"Do not decide on this alone: only {compared} could be compared."
        case Recommendation.MATCHED_DIFFERENTLY:
            return (
                "Do not decide on this alone: the reports match differently, so classes and slices were not compared."
            )
        case Recommendation.SERIOUS_FINDINGS:
            return "Nothing is clearly worse, but deal with the serious findings below before you ship."
        case Recommendation.UNCLEAR:
            return f"This test set cannot tell the versions apart.{_risk(comparison)}"
        case Recommendation.SHIP:
            standing = "better" if summary.verdict == "better" else "as good as the old"
            return f"Good to ship: the new version is {standing}."


def _risk(comparison: Comparison) -> str:
    assert comparison.scoring
    metric, loss = comparison.scoring.judgement.metric, comparison.scoring.judgement.largest_loss
    return f" Ship only if losing up to {amount(metric, loss)} of {metric.label} would not matter." if loss else ""


def pressing_findings(diff: Diff) -> tuple[Finding, ...]:
    """For the first screen: what got worse, what is new, and what is serious and still there."""
    regressions = tuple(_regressions(diff.comparison, diff.worsening))
    told = [set(finding.samples) for finding in regressions]
    ages = {"new": "This is new in this version.", "persisting": "The old report has this finding too."}
    others = (
        Finding(
            one.code,
            one.severity,
            f"{one.message} {ages[one.status]}",
            one.action,
            one.samples,
            one.cost,
            headline=one.headline,
            id=one.id,
        )
        for one in diff.summary.findings
        if one.status == "new" or (one.status == "persisting" and one.severity == "high")
        if not (one.code == "weak-slice" and set(one.samples) in told)
    )
    return (*regressions, *ranked(others))


def _place(part: PartChange) -> str:
    return f"where {part.column} is {part.value}" if isinstance(part, SliceChange) else f"on {part.label}"


def _loss(comparison: Comparison, summary: DiffSummary) -> str:
    if summary.verdict == "worse":
        return "the new version is worse"
    places = [_place(part) for part in comparison.scoring.regressions] if comparison.scoring else []
    if len(places) > 2:
        places[1:] = [f"on {len(places) - 1:,} other classes or slices"]
    return f"the new version is worse {listed(places)}" if places else ""


def _regressions(comparison: Comparison, worsening: Floats) -> Iterator[Finding]:
    scoring, keys = comparison.scoring, comparison.new.page.samples.keys
    if not scoring:
        return
    for part in scoring.regressions[:_MOST_REGRESSIONS]:
        rows = scoring.aligned.pairs.new[scoring.members_of(part)]
        metric, change = scoring.metrics[part.decided_by or ""], part.deciding
        yield Finding(
            "regression",
            "high",
            f"It got worse {_place(part)}: {metric.label} went from {show(change.old, metric.unit)} to "
            f"{show(change.new, metric.unit)} on {counted(part.samples, comparison.noun)}, more than chance explains.",
            f"Find out what changed in training for {comparison.noun}s like these, or accept the loss knowingly.",
            tuple(keys[row] for row in rows[np.argsort(-worsening[rows], kind="stable")]),
            section="slices" if isinstance(part, SliceChange) else "classes",
            headline=f"A regression {_place(part)}",
            id=f"regression:{part.id}",
        )
