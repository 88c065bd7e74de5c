"""Labels that the model contradicts, and all the comparisons of model and label that they stand out from."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

import numpy as np
from numpy.typing import ArrayLike

from reportgen.core.dataset import Floats, Indices, Mask
from reportgen.core.sections import Region

_SUREST = 0.999  # a score nearer to 1 says no more than this one


class SuspectKind(StrEnum):
    """The values are ids: findings' subjects, and the column `kind` of the exported table."""

    WRONG_CLASS = "wrong class"
    MISSING_LABEL = "missing label"
    EXTRA_LABEL = "extra label"
    POOR_BOX = "poor box"
    SWAPPED_SIDES = "swapped sides"
    MISPLACED_POINT = "misplaced point"


@dataclass(frozen=True, kw_only=True, slots=True)
class Suspect:
    kind: SuspectKind
    sample: int
    caption: str
    confidence: float  # the model's score for what it suggests
    certainty: float  # as in `Comparisons`
    suspicion: float  # orders the suspects of one kind, highest first
    decisive: bool = False  # likely by the task's own evidence, whatever the comparisons show
    label: str | None = None  # the labelled class; None where the label is missing
    suggested: str | None = None  # the model's class; None where it sees nothing
    region: Region | None = None  # the label's box, or the model's where the label is missing
    suggested_region: Region | None = None


@dataclass(frozen=True)
class ErrorHabits:
    """What is known beforehand of how a kind of model errs."""

    least_slope: float  # at which its log odds of erring fall with certainty; 1 if calibrated, less if overconfident
    share_of_doubt: float  # how much of the doubt in its scores turns out to be errors of this kind
    labellers_err: float = 0.0  # a rate of disagreement so low that wrong labels alone are known to give more


CLASSIFIERS = ErrorHabits(least_slope=0.35, share_of_doubt=1)


@dataclass(frozen=True)
class Comparisons:
    """Every place where the model could have raised a suspect of one kind."""

    samples: Indices
    certainty: Floats  # the log odds that the model gives its own reading
    disputed: Mask  # whether the labels read otherwise
    habits: ErrorHabits = CLASSIFIERS


@dataclass(frozen=True)
class LabelReview:
    suspects: tuple[Suspect, ...] = ()
    comparisons: Mapping[SuspectKind, Comparisons] = field(default_factory=dict)


def log_odds(scores: ArrayLike) -> Floats:
    """
    >>> log_odds([0.5, 0.9, 1]).round(1).tolist()
    [0.0, 2.2, 6.9]
    """
    clipped = np.clip(np.asarray(scores, float), 1 - _SUREST, _SUREST)
    return np.log(clipped / (1 - clipped))
