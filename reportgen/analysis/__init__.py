"""One module per question. Each has `analyse(context) -> Result`, and is listed here with what it needs."""

from reportgen.analysis import behaviour, embedding, trust
from reportgen.analysis.entry import Analysis

ANALYSES = (
    Analysis("Dataset", f"{__name__}.overview", essential=True),
    Analysis("Performance", f"{__name__}.performance", ("evaluation",), essential=True),
    Analysis("Plausibility", f"{__name__}.plausibility", ("evaluation",)),
    Analysis("Class hierarchy", f"{__name__}.hierarchy", ("evaluation",)),
    Analysis("Slices", f"{__name__}.slices", ("evaluation", "metadata"), essential=True),
    Analysis("Training curves", f"{__name__}.training", option="training_log", essential=True),
    *trust.ANALYSES,
    *embedding.ANALYSES,
    *behaviour.ANALYSES,
)
