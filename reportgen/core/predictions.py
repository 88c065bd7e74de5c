"""What a model said about a dataset's samples."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from msgspec import Struct
from msgspec.structs import force_setattr
from numpy.typing import NDArray

from reportgen.core.assumptions import Assumption
from reportgen.core.dataset import Floats, Mask
from reportgen.core.findings import Finding
from reportgen.core.kinds import Kind
from reportgen.core.model_setup import Device, ModelSetup
from reportgen.core.setup_words import device_in_words, setup_in_words

# In the source's order within a sample. Columns of OUTLINE_SCHEMA may follow.
DETECTION_SCHEMA = pl.Schema(
    {
        "sample": pl.Int32,
        "label": pl.Int32,
        "score": pl.Float64,
        "x": pl.Float64,
        "y": pl.Float64,
        "width": pl.Float64,
        "height": pl.Float64,
    }
)
CHOICE_SCHEMA = pl.Schema({"sample": pl.Int32, "label": pl.Int32, "score": pl.Float64})  # score may be null
PREDICTED_MASK_SCHEMA = pl.Schema({"sample": pl.Int32, "mask": pl.Binary})  # an image file's bytes: a class per pixel
# A score on any scale, null where the model gave no answer, and the file of its score map if it has one
ANOMALY_SCHEMA = pl.Schema({"sample": pl.Int32, "score": pl.Float64, "map": pl.String})


class ModelInfo(Struct, frozen=True, kw_only=True):
    name: str  # the file's stem
    hash: str  # SHA-256 of the model, or of the prediction files
    family: str | None = None
    size_bytes: int | None = None
    parameters: int | None = None
    precision: str | None = None  # FP32, FP16 or INT8
    latency_ms: float | None = None  # the network alone: median per sample
    latency_is_cached: bool = False  # it was timed by an earlier run, so no gate may rest on it
    device: Device | None = None
    setup_values: ModelSetup | None = None  # None for saved predictions, and for a function that saw whole images
    # The two above in words, for readers; never compared
    hardware: str | None = None
    setup: dict[str, str] = {}

    def __post_init__(self) -> None:
        """Worded afresh on reading too, so that old and new reports read alike."""
        if self.device:
            force_setattr(self, "hardware", device_in_words(self.device))
        if self.setup_values:
            force_setattr(self, "setup", setup_in_words(self.setup_values))


@dataclass(frozen=True, kw_only=True)
class Predictions:
    """`rows` follows a schema above or VALUE_SCHEMA. A classifier's full output is in `scores` instead.

    `label` indexes `classes`, which are the source's own until the pipeline matches them to the dataset's by name.
    From then on they are the dataset's classes, followed by those that only the model knows.
    """

    kind: Kind  # of objects from files, the finest geometry that they hold
    model: ModelInfo
    ran: Mask  # per sample: "not run" differs from "nothing found"
    rows: pl.DataFrame
    scores: Floats | None = None  # probabilities: a row for each sample that ran, in order, and a column per class
    classes: tuple[str, ...] = ()
    unknown_classes: tuple[str, ...] = ()  # the dataset's classes that the model cannot predict
    renumbering: tuple[int, ...] = ()  # after matching: the class that each of the source's own became
    embeddings: Floats | None = None  # a row for each sample of the dataset; NaN where there is none
    threshold: float | None = None  # the model's own, where it gives verdicts as well as scores
    notes: tuple[str, ...] = ()  # choices made while reading or running, for the page
    findings: tuple[Finding, ...] = ()
    assumptions: tuple[Assumption, ...] = ()


# Runs the model on RGB pictures. In the result, `sample` counts those pictures.
Predict = Callable[[Sequence[NDArray[np.uint8]]], Predictions]
