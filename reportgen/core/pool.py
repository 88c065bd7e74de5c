"""A pool: samples that a model has answered and nobody has labelled."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from reportgen.core.dataset import Indices
from reportgen.core.predictions import Predictions
from reportgen.core.report import Threshold


@dataclass(frozen=True, kw_only=True)
class Pool:
    predictions: Predictions
    members: Indices  # the samples that could be read and were answered
    threshold: Threshold | None  # None where the answers need none
    mask_values: Mapping[int, str] = field(default_factory=dict)  # the class of each value in saved masks
    labels_nearby: str = ""  # a folder beside the images that may hold their labels
