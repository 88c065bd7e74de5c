"""What a summary says of samples with no labels: the predictions, drift, and the agreement of two models."""

from typing import Literal

from msgspec import Struct

from reportgen.core.estimates import Estimate

NO_TARGET = "none"  # as --target, it says that the data has no labels

Aspect = Literal["classes", "confidence", "objects", "values", "embedding", "image", "columns"]
ASPECTS: tuple[Aspect, ...] = ("classes", "confidence", "objects", "values", "embedding", "image", "columns")
NotComparedReason = Literal[
    "no-predictions",
    "another-model",
    "not-stored",
    "no-confidences",
    "another-embedding",
    "no-embedding",
    "only-in-baseline",
    "only-here",
    "another-type",
    "dates",
    "too-few-samples",
]


class PredictedClass(Struct, frozen=True):
    name: str
    share: float  # of all answers, or of all pixels
    samples: int  # that hold it
    confidence: float | None  # on average


class Predicted(Struct, frozen=True, kw_only=True):
    """What the model says of a pool. None of it tells whether the model is right."""

    answers: int  # detections, tags, choices or numbers; for masks, classes found in an image
    empty: int  # samples with no answer
    confidence: float | None = None
    mean_value: float | None = None  # of predicted numbers or anomaly scores
    rejected: int | None = None  # samples whose anomaly score reaches the threshold
    classes: tuple[PredictedClass, ...] = ()  # commonest first


class Moved(Struct, frozen=True, kw_only=True):
    """One thing that was held against the baseline."""

    id: str  # "confidence", "image.brightness", "column:site"
    aspect: Aspect
    name: str
    level: str = ""  # of classes or a column: the one that moved most, whose share `baseline` and `value` are
    baseline: float | None = None  # otherwise they are means
    value: float | None = None
    p_adjusted: float
    drifted: bool
    sizeable: bool  # as opposed to a difference that only many samples could show


class NotCompared(Struct, frozen=True):
    aspect: Aspect
    reason: NotComparedReason
    column: str = ""


class DriftSummary(Struct, frozen=True, kw_only=True):
    baseline: str  # its name
    baseline_samples: int
    samples: int
    drifted: bool | None  # None when nothing could be compared
    p_value: float | None  # of one test over all the measures
    measures: tuple[Moved, ...] = ()  # the clearest first
    not_compared: tuple[NotCompared, ...] = ()
    new: tuple[str, ...] = ()  # keys of the samples that resemble none of the baseline's, the farthest first


class Agreement(Struct, frozen=True, kw_only=True):
    """Of two models on one pool. It does not tell which is right."""

    samples: int
    metrics: dict[str, Estimate]
    threshold: float | None = None  # None where there is none, or each model has its own
    iou: float | None = None
    value_tolerance: float | None = None
    differing: tuple[str, ...] = ()  # keys, the largest difference first
