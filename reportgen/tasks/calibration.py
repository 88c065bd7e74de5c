"""Whether confidence means what it says."""

import numpy as np

from reportgen.core.columns import plain
from reportgen.core.dataset import Floats, Indices, Mask
from reportgen.core.sections import Axis, Curve, Histogram, Section, Series
from reportgen.core.wording import counted, show

BINS = 15
_WELL_CALIBRATED = 0.05
_FEWEST_IN_A_POINT = 10


def confidence_bins(scores: Floats) -> Indices:
    """Equal widths, closed on the left; the last holds 1 as well."""
    return np.minimum((scores * BINS).astype(int), BINS - 1)


def expected_calibration_error(scores: Floats, correct: Mask) -> float:
    """
    >>> round(expected_calibration_error(np.array([0.9, 0.9]), np.array([True, False])), 3)
    0.4
    """
    return float(np.abs(np.bincount(confidence_bins(scores), scores - correct)).sum() / len(scores))


def calibration_section(scores: Floats, correct: Mask, *, noun: str, floor: float = 0.0) -> Section:
    bins = _merged(confidence_bins(scores))
    sizes = np.bincount(bins)
    confidence, accuracy = (np.bincount(bins, values)[sizes > 0] / sizes[sizes > 0] for values in (scores, correct))
    reliability = Curve(
        (Series("This model", plain(accuracy), plain(confidence)), Series("Perfect", (0, 1), (0, 1), muted=True)),
        Axis("Confidence", domain=(0, 1)),
        Axis("Share that is right", "fraction", domain=(0, 1)),
        title="Confidence against accuracy",
    )
    edges = np.linspace(floor, 1, 19)
    sides = (("Right", correct), ("Wrong", ~correct))
    histogram = Histogram(
        plain(edges),
        tuple(Series(name, plain(np.histogram(scores[rows], edges)[0])) for name, rows in sides),
        Axis("Confidence"),
        Axis(f"{noun.capitalize()}s", "count"),
        title=f"Confidence of right and wrong {noun}s",
    )
    error, bias = expected_calibration_error(scores, correct), float(scores.mean() - correct.mean())
    noise = 2 * float(np.std(scores - correct) / np.sqrt(len(scores)))
    manner = "surer than it should be" if bias > 0 else "less sure than it could be"
    if error < _WELL_CALIBRATED or abs(bias) <= noise:
        manner = f"{'' if error < _WELL_CALIBRATED else 'on average '}about as sure as it should be"
    title = f"The model is {manner} (calibration error {show(error)})"
    scope = counted(len(scores), noun) + (f" that score {floor:g} or more" if floor else "")
    guide = f"Below the diagonal, confidence runs ahead of accuracy; the error (ECE) is the mean gap over {scope}."
    return Section("calibration", "Failures", title, "Calibration", guide, (reliability, histogram), folded=True)


def _merged(bins: Indices) -> Indices:
    """For the curve, a bin with too few cases joins the next, so that single cases draw no zigzag."""
    point, cases, points = 0, 0, []
    for size in np.bincount(bins):
        points.append(point)
        point, cases = (point + 1, 0) if cases + size >= _FEWEST_IN_A_POINT else (point, cases + size)
    return np.minimum(points, max(point - 1, 0))[bins]
