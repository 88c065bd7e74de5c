"""Chooses the confidence threshold."""

import math
import operator
import re
from collections.abc import Mapping
from dataclasses import dataclass
from decimal import ROUND_FLOOR, Decimal

import numpy as np

from reportgen.core.dataset import Floats, Indices, Mask
from reportgen.core.errors import InputError, closest
from reportgen.core.outcomes import Outcomes
from reportgen.core.report import Threshold
from reportgen.core.wording import show
from reportgen.tasks.scorer import precision_recall_f1

UNINFORMED = 0.5  # when no prediction is right, no threshold is better than another
STORED_STEPS = np.arange(1001) / 1000
_TARGET = re.compile(r"(precision|recall)\s*(>=|>)\s*(\d*\.?\d+)", re.IGNORECASE)
_FORMS = "Give a number from 0 to 1, 'car=0.4,bus=0.3', or a target such as 'precision>=0.9'."

Request = float | str | Mapping[str, float] | None


@dataclass(frozen=True)
class Ranking:
    """Every prediction that counts, and every label that there is to find."""

    classes: tuple[str, ...]
    samples: Indices
    labels: Indices
    scores: Floats
    correct: Mask
    wanted_samples: Indices
    wanted_labels: Indices
    otherwise: int | None = None  # of two classes, the one that a sample gets when its one score is too low
    is_confidence: bool = True  # the scores run from 0 to 1; otherwise they have any scale
    own_threshold: float | None = None  # the model's

    def sweep(self) -> tuple[Floats, dict[str, Floats]]:
        """Each distinct score, falling, and precision, recall and F1 with that score as the threshold."""
        scores, repeats = np.unique(self.scores, return_counts=True)
        right = np.sort(self.scores[self.correct])
        correct = len(right) - np.searchsorted(right, scores[::-1])
        return scores[::-1], precision_recall_f1(correct, np.cumsum(repeats[::-1]), len(self.wanted_labels))


def choose_threshold(ranking: Ranking, request: Request, *, split: str) -> Threshold:
    """The threshold that was asked for, or else the one with the best F1; of equals, the highest."""
    if isinstance(request, str) and (target := _TARGET.fullmatch(request.strip())):
        return _meeting(ranking, target[1].lower(), target[2], float(target[3]), split=split)
    given = given_threshold(request, ranking.classes, is_confidence=ranking.is_confidence)
    by_class = given.by_class if given else {}
    if given and (given.value is not None or 0 < len(by_class) == len(ranking.classes)):
        return given
    scores, curve = ranking.sweep()
    best = UNINFORMED
    if ranking.correct.any():
        best = tidy_threshold(scores, int(np.argmax(curve["f1"])), is_confidence=ranking.is_confidence)
    return Threshold(best, split, "best_f1", by_class)


def given_threshold(request: Request, classes: tuple[str, ...], *, is_confidence: bool = True) -> Threshold | None:
    """The numbers in a request, with no `value` where it names classes. None for a target, which needs labels."""
    if request is None or (isinstance(request, str) and _TARGET.fullmatch(request.strip())):
        return None
    given = _parsed(request) if isinstance(request, str) else request
    if isinstance(given, int | float):
        return Threshold(_checked(given, is_confidence), None, "given")
    return Threshold(
        None, None, "given", {_known(name, classes): _checked(value, is_confidence) for name, value in given.items()}
    )


def lowest_asked(request: Request) -> float:
    """The lowest threshold that a request can come to.

    >>> lowest_asked(None), lowest_asked("car=0.4,bus=0.3"), lowest_asked("recall>=0.99")
    (1.0, 0.3, 0.0)
    """
    if isinstance(request, str) and (target := _TARGET.fullmatch(request.strip())):
        return 0.0 if target[1].lower() == "recall" else 1.0
    given = _parsed(request) if isinstance(request, str) else request
    return given if isinstance(given, int | float) else min((given or {}).values(), default=1.0)


def recall_asked(target: str | None) -> float | None:
    """
    >>> recall_asked("recall>=0.99"), recall_asked("precision>=0.9")
    (0.99, None)
    """
    parts = _TARGET.fullmatch(target or "")
    return float(parts[3]) if parts and parts[1] == "recall" else None


def shown_score(score: float, threshold: float) -> float:
    """Rounded down, but not across the threshold."""
    rounded = int(score * 1000 + 1e-9) / 1000
    return max(rounded, float(threshold)) if score >= threshold else rounded


def thresholds_of(outcomes: Outcomes) -> Floats:
    """Per class, the lowest score that counts."""
    by_class = outcomes.rules.get("thresholds", {})
    return np.array([by_class.get(name, UNINFORMED) for name in outcomes.classes], float)


def stored_scores(scores: Floats, thresholds: Floats) -> Floats:
    """Scores rounded down to steps of 0.001, yet each on its own side of its threshold. NaN stays.

    >>> stored_scores(np.array([0.2719, 0.2712]), np.array([0.2715, 0.2715])).tolist()
    [0.2715, 0.271]
    """
    steps = np.minimum(STORED_STEPS[np.searchsorted(STORED_STEPS, scores, side="right") - 1], scores)
    return np.where(scores >= thresholds, np.maximum(steps, thresholds), steps)


def _meeting(ranking: Ranking, metric: str, comparison: str, level: float, *, split: str) -> Threshold:
    """Of the thresholds that meet the target, the one that does best on the other metric."""
    scores, curve = ranking.sweep()
    meets = {">=": operator.ge, ">": operator.gt}[comparison](curve[metric], level)
    rule = f"{metric}{comparison}{level:g}"
    if not meets.any():
        reached = show(float(np.nanmax(curve[metric], initial=0)))
        raise InputError(f"No threshold gives {rule} on {split}; the best is {reached}.", "Lower the target.")
    other = curve["recall" if metric == "precision" else "precision"]
    value = tidy_threshold(scores, int(np.argmax(np.where(meets, other, -1))), is_confidence=ranking.is_confidence)
    return Threshold(value, split, "target", target=rule)


def tidy_threshold(scores: Floats, index: int, *, is_confidence: bool) -> float:
    """The shortest number that keeps exactly the falling scores down to this one.

    It has at least three decimals if they are confidences, and else three digits.

    >>> tidy_threshold(np.array([5432.1, 17.0]), 0, is_confidence=False)
    5430.0
    """
    kept, dropped = float(scores[index]), scores[index + 1] if index + 1 < len(scores) else -np.inf
    fewest = 3 if is_confidence or not kept else 2 - math.floor(math.log10(abs(kept)))
    steps = (Decimal(1).scaleb(-places) for places in range(fewest, fewest + 9))
    candidates = (float(Decimal(repr(kept)).quantize(step, ROUND_FLOOR)) for step in steps)
    return next((candidate for candidate in candidates if candidate > dropped), kept)


def _parsed(text: str) -> float | dict[str, float]:
    try:
        if "=" not in text:
            return float(text)
        return {name.strip(): float(value) for name, value in (part.rsplit("=", 1) for part in text.split(","))}
    except ValueError:
        raise InputError(f'"{text}" is not a threshold.', _FORMS, place="--threshold") from None


def _checked(value: float, is_confidence: bool) -> float:
    if not is_confidence and not math.isfinite(value):
        raise InputError(f"{value} is not a threshold.", "Give a score.", place="--threshold")
    if is_confidence and not 0 <= value <= 1:
        raise InputError(f"{value} is not between 0 and 1.", _FORMS, place="--threshold")
    return float(value)


def _known(name: str, classes: tuple[str, ...]) -> str:
    if name not in classes:
        raise InputError(f'"{name}" is not a class{closest(name, classes)}.', _FORMS, place="--threshold")
    return name
