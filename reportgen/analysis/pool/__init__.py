"""What can be said without labels: what the model predicts, what has changed since a baseline, and what to label."""

from reportgen.analysis.entry import Analysis

ANALYSES = (
    Analysis("predictions", "Predictions", f"{__name__}.predicted", essential=True),
    Analysis("drift", "Drift", f"{__name__}.drift_sections", option="baseline", essential=True, codes=("drift",)),
    Analysis("picks", "Samples to label next", f"{__name__}.picks", option="pick", essential=True),
)
