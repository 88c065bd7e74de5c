"""What the page of `parity` is made from."""

from dataclasses import dataclass

from reportgen.compare.parity.differences import Differences
from reportgen.compare.parity.summary import ParitySummary
from reportgen.compare.report_sets import distinct
from reportgen.core.dataset import Dataset
from reportgen.core.kinds import Kind
from reportgen.core.predictions import Predictions
from reportgen.core.wording import SAMPLE_NOUNS
from reportgen.pages.parity.examples import SideBySide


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

    @property
    def side_by_side(self) -> SideBySide:
        return SideBySide(
            keys=self.dataset.samples["key"],
            names=self.names,
            noun=self.noun,
            called="build",
            predictions=self.predictions,
            differences=self.differences,
            threshold=self.summary.threshold,
            iou=self.summary.iou,
            pictured=[] if self.dataset.is_table else self.differences.differing.tolist(),
        )
