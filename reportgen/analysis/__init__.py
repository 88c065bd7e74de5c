"""One module per question. Each has `analyse(context) -> Result`, and is listed here with what it needs."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Analysis:
    title: str
    module: str
    needs: tuple[str, ...] = ()  # fields of `Context` that must be present
    option: str = ""  # a setting that must be given; without it the analysis is not mentioned


ANALYSES = (
    Analysis("Dataset", "reportgen.analysis.overview"),
    Analysis("Label balance", "reportgen.analysis.balance"),
    Analysis("Performance", "reportgen.analysis.performance", ("evaluation",)),
    Analysis("Slices", "reportgen.analysis.slices", ("evaluation", "metadata")),
    Analysis("Training curves", "reportgen.analysis.training", option="training_log"),
)
