"""Analyses that run the model again on altered pictures."""

from reportgen.analysis.entry import Analysis

ANALYSES = (
    Analysis(
        "robustness", "Robustness", f"{__name__}.robustness", ("predict",), option="robustness", codes=("fragile",)
    ),
    Analysis("saliency", "Saliency", f"{__name__}.saliency", ("predict",), option="saliency"),
)
