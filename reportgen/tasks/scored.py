"""What scoring a run yields, and a task is handed to explain."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from reportgen.core.dataset import Dataset, Indices, Mask
from reportgen.core.outcomes import Outcomes
from reportgen.core.predictions import Predictions
from reportgen.core.report import ClassSummary, Estimates, Threshold
from reportgen.stats.resampling import Weights
from reportgen.stats.units import Resampler
from reportgen.tasks.scorer import Scorer


@dataclass(frozen=True)
class Scored:
    """One split. `outcomes`, `scorer` and `resampler` number its members from 0."""

    members: Indices
    outcomes: Outcomes
    scorer: Scorer
    resampler: Resampler
    metrics: Estimates
    classes: tuple[ClassSummary, ...]

    @property
    def units(self) -> Indices:
        return self.resampler.by_unit.units

    @property
    def weights(self) -> Weights:
        return self.resampler.by_unit.weights

    @property
    def unit_count(self) -> int:
        return self.resampler.by_unit.unit_count


@dataclass(frozen=True)
class ScoredRun:
    """A model's predictions on a dataset, matched and scored."""

    dataset: Dataset
    predictions: Predictions
    outcomes: Outcomes  # of every evaluated sample, in the dataset's numbering
    evaluated: Mask
    threshold: Threshold | None
    split: str
    splits: Mapping[str, Scored]  # the headline split and every other that was evaluated

    @property
    def headline(self) -> Scored:
        return self.splits[self.split]

    @property
    def in_headline(self) -> Mask:
        return np.isin(np.arange(len(self.dataset)), self.headline.members)
