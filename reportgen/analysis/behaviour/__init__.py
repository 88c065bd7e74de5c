"""Analyses that run the model again on altered pictures."""

from reportgen.analysis.entry import Analysis

ANALYSES = (
    Analysis("Robustness", f"{__name__}.robustness", ("predict",), option="robustness"),
    Analysis("Saliency", f"{__name__}.saliency", ("predict",), option="saliency"),
)
