"""Confidences: brought to 0-1 where their scale is beyond doubt, and refused where it is not."""

from collections.abc import Callable

import numpy as np
import polars as pl

from reportgen.core.assumptions import Assumption
from reportgen.core.dataset import Floats
from reportgen.core.errors import InputError
from reportgen.core.findings import Finding

RowError = Callable[[int, str, str], InputError]  # from a row, a cause and a fix

_ROUNDING = 1e-3
_HARMFUL_FLOOR = 0.095  # 0.1, once rounded
_FEWEST_SCORES = 20  # with fewer distinct ones, they were written by hand or by rule
_FIX = "Write scores as probabilities from 0 to 1."
_PERCENT = Assumption("score_scale", "percent", "measured", words="scores are percentages")
_SIGMOID = Assumption("score_scale", "sigmoid", "measured", words="scores are logits, put through a sigmoid")
_SOFTMAX = Assumption("score_scale", "softmax", "measured", words="scores are logits, put through a softmax")


def confidences(scores: Floats, row_error: RowError) -> tuple[Floats, tuple[Assumption, ...]]:
    """One score a row, and their scale if they were converted. NaN stands for no score."""
    outside = (scores < 0) | (scores > 1 + _ROUNDING)
    if not outside.any():
        return np.minimum(scores, 1), ()
    # Logits do not reach 50, and one stray value among fractions is a mistake.
    if np.nanmin(scores) >= 0 and 50 <= np.nanmax(scores) <= 100 and (outside.mean() > 0.5 or outside.sum() >= 20):
        return scores / 100, (_PERCENT,)
    row = int(outside.argmax())
    raise row_error(row, f"The score {scores[row]:g} is not between 0 and 1.", _FIX)


def probabilities(scores: Floats, row_error: RowError, *, multilabel: bool) -> tuple[Assumption, ...]:
    """Convert a score per class in place, and say so."""
    low, high = scores.min(axis=1), scores.max(axis=1)
    outside = (low < -_ROUNDING) | (high > 1 + _ROUNDING)
    if not outside.any():
        if low.min() < 0 or high.max() > 1:
            scores.clip(0, 1, out=scores)
        return ()
    if outside.mean() > 0.5 and np.isfinite([low, high]).all():
        sums_to_100 = np.allclose(scores.sum(axis=1), 100, atol=2)
        if low.min() >= 0 and high.max() <= 100 and (high.max() >= 50 if multilabel else sums_to_100):
            scores /= 100
            return (_PERCENT,)
        if low.min() < 0 and multilabel:
            scores[:] = np.exp(-np.logaddexp(0, -scores))
            return (_SIGMOID,)
        if low.min() < 0:
            scores -= high[:, None]
            np.exp(scores, out=scores)
            scores /= scores.sum(axis=1, keepdims=True)
            return (_SOFTMAX,)
    row = int(outside.argmax())
    raise row_error(row, f"The score {low[row] if low[row] < 0 else high[row]:g} is not between 0 and 1.", _FIX)


def confidence_floor(scores: pl.Series) -> list[Finding]:
    """A finding when scores crowd against a lower limit, as they do after a cut."""
    values = scores.to_numpy()
    floor = values.min(initial=1)
    crowded = (values < floor + 0.05).sum() >= max(3, 0.03 * len(values))
    if floor < _HARMFUL_FLOOR or not crowded or len(np.unique(values)) < _FEWEST_SCORES:
        return []
    message = f"No prediction scores below {floor:.2f}, so weaker ones were cut. That understates mAP and recall."
    action = "Write the predictions again with a confidence floor of 0.001."
    return [
        Finding(
            "setup",
            "medium",
            message,
            action,
            subject="confidence floor",
            headline="Weak predictions were cut off",
            id="setup:confidence-floor",
        )
    ]
