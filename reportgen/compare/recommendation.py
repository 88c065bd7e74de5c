"""What a diff means for the release."""

from enum import Enum, auto

from reportgen.compare.comparison import Comparison
from reportgen.compare.summary import DiffSummary
from reportgen.compare.verdicts import FEWEST_SAMPLES

_WELL_COMPARED = 0.9  # of the old report's samples


class Recommendation(Enum):
    """In the order in which they are tried."""

    GATE_FAILED = auto()
    NO_SCORES = auto()
    LOSS_WITHIN_GATES = auto()
    WORSE_OVERALL = auto()
    WORSE_IN_PART = auto()
    TOO_FEW_COMPARED = auto()
    MATCHED_DIFFERENTLY = auto()
    SERIOUS_FINDINGS = auto()
    UNCLEAR = auto()
    SHIP = auto()


def recommend(comparison: Comparison, summary: DiffSummary) -> Recommendation:
    scoring, counts = comparison.scoring, summary.samples
    if not all(check.passed for check in summary.gates):
        return Recommendation.GATE_FAILED
    if not scoring:
        return Recommendation.NO_SCORES
    if summary.verdict == "worse" or scoring.regressions:
        if summary.gates:
            return Recommendation.LOSS_WITHIN_GATES
        return Recommendation.WORSE_OVERALL if summary.verdict == "worse" else Recommendation.WORSE_IN_PART
    if counts.compared < FEWEST_SAMPLES or counts.compared < _WELL_COMPARED * counts.old:
        return Recommendation.TOO_FEW_COMPARED
    if scoring.judgement.incomparable:
        return Recommendation.MATCHED_DIFFERENTLY
    if any(finding.severity == "high" for finding in comparison.new.summary.findings):
        return Recommendation.SERIOUS_FINDINGS
    return Recommendation.UNCLEAR if summary.verdict == "unclear" else Recommendation.SHIP
