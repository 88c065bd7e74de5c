"""What a diff means for the release."""

from enum import Enum, auto

from reportgen.compare.comparison import Comparison
from reportgen.compare.release import OF_THE_BASELINE
from reportgen.compare.summary import DiffSummary, TrackedFinding
from reportgen.compare.verdicts import FEWEST_SAMPLES
from reportgen.core.findings import ABOUT_THE_MODEL
from reportgen.gates.limits import OVERALL

_WELL_COMPARED = 0.9  # of the old report's samples


class Recommendation(Enum):
    """In the order in which they are tried."""

    BASELINE_OUTDATED = auto()
    GATE_FAILED = auto()
    NO_SCORES = auto()
    LOSS_WITHIN_GATES = auto()
    WORSE_OVERALL = auto()
    WORSE_IN_PART = auto()
    TOO_FEW_COMPARED = auto()
    PART_LEFT_OUT = auto()
    MATCHED_DIFFERENTLY = auto()
    SERIOUS_FINDINGS = auto()
    LOSS_ACCEPTED = auto()
    UNCLEAR = auto()
    LOSS_NOT_RULED_OUT = auto()
    SHIP = auto()


def recommend(comparison: Comparison, summary: DiffSummary) -> Recommendation:
    scoring, counts = comparison.scoring, summary.samples
    failed = {check.id for check in summary.gates if not check.passed}
    worse_overall = summary.verdict == "worse" and OVERALL not in summary.accepted
    is_worse = worse_overall or any(not loss.accepted for loss in summary.regressions)
    too_few = counts.compared < max(FEWEST_SAMPLES, _WELL_COMPARED * counts.old)
    if (failed or too_few) and not is_worse and failed <= {*OF_THE_BASELINE} and _labels_were_edited(comparison):
        return Recommendation.BASELINE_OUTDATED
    if failed:
        return Recommendation.GATE_FAILED
    if not scoring:
        return Recommendation.NO_SCORES
    if is_worse and summary.gates:
        return Recommendation.LOSS_WITHIN_GATES
    if is_worse:
        return Recommendation.WORSE_OVERALL if worse_overall else Recommendation.WORSE_IN_PART
    if too_few:
        return Recommendation.TOO_FEW_COMPARED
    if any(part.id not in summary.accepted for part in scoring.left_out):
        return Recommendation.PART_LEFT_OUT
    if scoring.judgement.incomparable:
        return Recommendation.MATCHED_DIFFERENTLY
    if serious_findings(comparison, summary):
        return Recommendation.SERIOUS_FINDINGS
    if summary.verdict in ("worse", "mixed"):
        return Recommendation.LOSS_ACCEPTED
    if summary.verdict == "unclear":
        return Recommendation.UNCLEAR
    is_open = any(not loss.accepted for loss in summary.not_ruled_out)
    return Recommendation.LOSS_NOT_RULED_OUT if is_open else Recommendation.SHIP


def serious_findings(comparison: Comparison, summary: DiffSummary) -> list[TrackedFinding]:
    """Those of the new report that stand in its way. A weakness that the old version had too does not."""
    current = {finding.id for finding in comparison.new.summary.findings}
    return [
        finding
        for finding in summary.findings
        if finding.id in current and finding.severity == "high" and not finding.accepted
        if finding.status == "new" or finding.code not in ABOUT_THE_MODEL
    ]


def _labels_were_edited(comparison: Comparison) -> bool:
    """Whether that, more than anything else, is why samples or labels went uncompared."""
    if not comparison.scoring:
        return False
    counts = comparison.counts
    left_out = counts.old - counts.compared
    return bool(comparison.scoring.aligned.classes_removed) or 0 < left_out <= 2 * counts.relabelled
