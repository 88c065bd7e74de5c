"""What a diff means for the release, for a reader who is no specialist."""

from collections.abc import Iterator

import numpy as np

from reportgen.analysis.phrases import amount
from reportgen.compare.comparison import Comparison
from reportgen.compare.summary import DiffSummary, PartChange, SliceChange
from reportgen.compare.verdicts import FEWEST_SAMPLES
from reportgen.core.dataset import Floats
from reportgen.core.findings import Finding, ranked
from reportgen.core.wording import counted, listed, show
from reportgen.pages.diff.scores import samples_by_class

_MOST_REGRESSIONS = 3
_WELL_COMPARED = 0.9  # of the old report's samples


def advice_of(comparison: Comparison, summary: DiffSummary) -> str:
    if failed := sum(not check.passed for check in summary.gates):
        reason = _loss(comparison, summary) or f"the new version fails {counted(failed, 'release check')}"
        return f"Do not ship: {reason}."
    if not comparison.scoring:
        return ""
    if loss := _loss(comparison, summary):
        if summary.gates:
            return f"The checks pass, but {loss}."
        return f"{'Do not ship' if summary.verdict == 'worse' else 'Hold the release'}: {loss}."
    counts, judgement = summary.samples, comparison.scoring.judgement
    if counts.compared < FEWEST_SAMPLES or counts.compared < _WELL_COMPARED * counts.old:
        return f"Do not decide on this alone: only {counted(counts.compared, comparison.noun)} could be compared."
    if judgement.incomparable:
        return "Do not decide on this alone: the reports match differently, so classes and slices were not compared."
    if any(finding.severity == "high" for finding in comparison.new.summary.findings):
        return "Nothing is clearly worse, but deal with the serious findings below before you ship."
    if summary.verdict == "unclear":
        loss = amount(judgement.metric, summary.largest_loss) if summary.largest_loss else ""
        risk = f" Ship only if losing up to {loss} of {judgement.metric.label} would not matter." if loss else ""
        return f"This test set cannot tell the versions apart.{risk}"
    return f"Good to ship: the new version is {'better' if summary.verdict == 'better' else 'as good as the old'}."


def pressing_findings(comparison: Comparison, summary: DiffSummary, worsening: Floats) -> tuple[Finding, ...]:
    """For the first screen: what got worse, what is new, and what is serious and still there."""
    regressions = tuple(_regressions(comparison, worsening))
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
        for one in summary.findings
        if one.status == "new" or (one.status == "persisting" and one.severity == "high")
        if not (one.code == "weak-slice" and set(one.samples) in told)
    )
    return (*regressions, *ranked(others))


def _regression_id(part: PartChange) -> str:
    return f"regression:{part.column}={part.value}" if isinstance(part, SliceChange) else f"regression:{part.label}"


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
        if isinstance(part, SliceChange):
            (members,) = (one.members for one in scoring.slices if (one.column, one.value) == (part.column, part.value))
        else:
            members = samples_by_class(scoring)[part.label]
        rows = scoring.aligned.pairs.new[members]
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
            id=_regression_id(part),
        )
