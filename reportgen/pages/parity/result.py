"""What the page of `parity` is made from."""

from dataclasses import dataclass

from reportgen.compare.parity.differences import Differences
from reportgen.compare.parity.summary import ParitySummary
from reportgen.compare.report_sets import distinct
from reportgen.core.dataset import Dataset
from reportgen.core.kinds import Kind
from reportgen.core.predictions import Predictions
from reportgen.core.wording import SAMPLE_NOUNS


@dataclass(frozen=True)
class ParityResult:
    summary: ParitySummary
    dataset: Dataset
    predictions: tuple[Predictions, Predictions]
    differences: Differences

    @property
    def names(self) -> list[str]:
        return distinct([build.name for build in self.summary.builds])

    @property
    def kind(self) -> Kind:
        return self.predictions[0].kind

    @property
    def noun(self) -> str:
        return SAMPLE_NOUNS["row" if self.dataset.is_table else "image"]
