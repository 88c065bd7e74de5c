"""Follows findings from one report to the next."""

from msgspec.structs import asdict

from reportgen.compare.summary import TrackedFinding
from reportgen.core.report import Summary

_UNDERMINING = ("setup", "leakage")  # codes of findings that put the scores themselves in doubt


def tracked_findings(old: Summary, new: Summary) -> tuple[TrackedFinding, ...]:
    """A finding is the same one in both reports when its id is."""
    was, now = ({finding.id for finding in side.findings} for side in (old, new))
    return (
        *(TrackedFinding(**asdict(one), status="new") for one in new.findings if one.id not in was),
        *(TrackedFinding(**asdict(one), status="persisting") for one in new.findings if one.id in was),
        *(TrackedFinding(**asdict(one), status="resolved") for one in old.findings if one.id not in now),
    )


def undermining_findings(old: Summary, new: Summary) -> dict[str, list[str]]:
    """By the code of a serious finding that puts the scores in doubt, the sides that have it."""
    reports = {"old": old, "new": new}
    sides = {code: [side for side, report in reports.items() if _has_high(report, code)] for code in _UNDERMINING}
    return {code: found for code, found in sides.items() if found}


def _has_high(summary: Summary, code: str) -> bool:
    return any(finding.code == code and finding.severity == "high" for finding in summary.findings)
