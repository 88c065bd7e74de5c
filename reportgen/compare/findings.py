"""Follows findings from one report to the next."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import asdict

from reportgen.compare.comparison import Comparison
from reportgen.compare.summary import FindingStatus, TrackedFinding
from reportgen.core.dataset import Indices
from reportgen.core.findings import ABOUT_THE_MODEL, Finding
from reportgen.core.report import Summary

_UNDERMINING = ("setup", "leakage")  # codes of findings that put the scores themselves in doubt
_MENDED_BY_REMOVAL = ("leakage", "duplicate", "conflicting-labels", "invalid-annotation", "unreadable-image")
_STILL_THERE = 0.8  # of a finding's samples, for it to be measured again
_SAME_SAMPLES = 0.5  # intersection over union


def earlier_findings(old: Summary, new: Summary) -> dict[str, Finding]:
    """By the id of a finding of the new report, the same one in the old."""
    by_id = {finding.id: finding for finding in old.findings}
    pairs = ((one.id, by_id.get(one.id) or _same_slice(one, old.findings)) for one in new.findings)
    return {finding_id: earlier for finding_id, earlier in pairs if earlier}


def tracked_findings(comparison: Comparison, findings: Sequence[Finding]) -> tuple[TrackedFinding, ...]:
    """`findings` are the new report's. Those of the old report alone come last."""
    earlier = earlier_findings(comparison.old.summary, comparison.new.summary)
    followed = {finding.id for finding in earlier.values()}
    statuses: list[tuple[Finding, FindingStatus]] = [
        (one, "new" if _was_looked_for(one, comparison.old.summary) else "unchecked")
        for one in findings
        if one.id not in earlier
    ]
    statuses += [(one, "persisting") for one in findings if one.id in earlier]
    statuses += [(one, _fate(one, comparison)) for one in comparison.old.summary.findings if one.id not in followed]
    return tuple(TrackedFinding(**asdict(one), status=status) for one, status in statuses)


def undermining_findings(old: Summary, new: Summary) -> dict[str, list[str]]:
    """By the code of a serious finding that puts the scores in doubt, the sides that have it."""
    reports = {"old": old, "new": new}
    sides = {code: [side for side, report in reports.items() if _has_high(report, code)] for code in _UNDERMINING}
    return {code: found for code, found in sides.items() if found}


def _was_looked_for(finding: Finding, old: Summary) -> bool:
    """A report from before the search for weak classes and kinds of object says nothing of them."""
    searched = any(status.id == "weak-classes" for status in old.analyses)
    return searched or finding.code not in ("weak-class", "weak-objects")


def _has_high(summary: Summary, code: str) -> bool:
    return any(finding.code == code and finding.severity == "high" for finding in summary.findings)


def _same_slice(finding: Finding, others: Sequence[Finding]) -> Finding | None:
    """Each report draws its own borders around a weak slice."""
    own = set(finding.samples)
    alike = (other for other in others if other.code == finding.code == "weak-slice")
    return next((one for one in alike if len(own & {*one.samples}) > _SAME_SAMPLES * len(own | {*one.samples})), None)


def _fate(finding: Finding, comparison: Comparison) -> FindingStatus:
    """Of a finding that the new report does not make, which may be because it did not look."""
    old = comparison.old.samples
    rows = np.flatnonzero(old["key"].is_in(finding.samples).to_numpy())
    if finding.code != "weak-slice" and not _looked_again(finding, comparison):
        return "unchecked"
    if finding.code in ABOUT_THE_MODEL and len(rows):
        return _measured_again(finding, rows, comparison)
    is_there = comparison.new_of_old >= 0
    if finding.code in _MENDED_BY_REMOVAL or not len(rows):
        rows = np.setdiff1d(np.arange(old.height), rows)  # it must still be the same dataset
    return "resolved" if not len(rows) or is_there[rows].mean() >= _STILL_THERE else "unchecked"


def _looked_again(finding: Finding, comparison: Comparison) -> bool:
    old, new = comparison.old.summary, comparison.new.summary
    now = {status.id: status for status in new.analyses}
    if sources := [status for status in old.analyses if finding.code in status.findings]:
        return all(
            one.id in now and now[one.id].outcome != "not-run" and now[one.id].reason in (None, one.reason)
            for one in sources
        )
    return _inputs(old) <= _inputs(new)


def _inputs(summary: Summary) -> set[str]:
    """What the readers of a run were given to check."""
    model = summary.model
    given = {"predictions": model, "model": model and model.setup_values, "metadata": summary.slices}
    return {name for name, value in given.items() if value}


def _measured_again(finding: Finding, old_rows: Indices, comparison: Comparison) -> FindingStatus:
    """A weakness is over when the errors on its own samples fell; a slice must also make up half of its gap."""
    scoring = comparison.scoring
    if not scoring or scoring.judgement.incomparable:
        return "unchecked"
    inside = np.isin(scoring.aligned.pairs.old, old_rows)
    if inside.sum() < _STILL_THERE * len(old_rows):
        return "unchecked"
    before, after = (np.nan_to_num(side.errors) for side in scoring.sample_scores)
    if after[inside].mean() >= before[inside].mean():
        return "persisting"
    if finding.code != "weak-slice" or inside.all():
        return "resolved"
    old_gap, new_gap = (errors[inside].mean() - errors[~inside].mean() for errors in (before, after))
    return "resolved" if new_gap <= old_gap / 2 else "persisting"
