"""A linear classifier in closed form, cross-validated for many targets at once.

It is a nearest-centroid classifier in whitened principal components. For two classes that is linear discriminant
analysis with equal priors, so a rare class counts as much as a common one.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from reportgen.core.dataset import Floats, Indices
from reportgen.core.estimates import Estimate
from reportgen.stats.vectors import single_threaded_blas, squared_norms

FEWEST_SAMPLES = 5  # of a level that is to be recovered
FEWEST_UNITS = 2  # a level inside one group is never seen in training when that group is held out
_SMALLEST_LIFT = 0.1


@dataclass(frozen=True)
class ProbeScore:
    """Balanced accuracy on held-out points."""

    accuracy: float
    chance: float
    effective_size: float  # Kish's: how many independent points the accuracy is worth

    @property
    def lift(self) -> float:
        """0 at chance, 1 when perfect."""
        return (self.accuracy - self.chance) / (1 - self.chance)

    @property
    def estimate(self) -> Estimate:
        """With Wilson's score interval."""
        pull = 1.96**2 / self.effective_size
        middle = self.accuracy + pull / 2
        reach = (pull * self.accuracy * (1 - self.accuracy) + pull**2 / 4) ** 0.5
        low, high = np.clip([(middle - reach) / (1 + pull), (middle + reach) / (1 + pull)], 0, 1).tolist()
        return Estimate(self.accuracy, min(low, self.accuracy), max(high, self.accuracy))

    def beats_chance(self, *, among: int) -> bool:
        """By enough to matter, and by a one-sided z-test with a Bonferroni correction for `among` probes."""
        # Folds share their training data, which widens the standard error of a probe that has nothing to find.
        standard_error = 1.25 * (self.chance * (1 - self.chance) / self.effective_size) ** 0.5
        critical_value = self.chance + standard_error * NormalDist().inv_cdf(1 - 0.025 / among)
        return self.lift >= _SMALLEST_LIFT and self.accuracy > critical_value


def whiten(scores: Floats) -> Floats:
    """Regularised PCA whitening: faint components are damped, the more so where there are few points."""
    variances = scores.var(axis=0)
    damping = variances.mean() * (1e-4 + scores.shape[1] / len(scores))
    return scores / np.sqrt(variances + damping + 1e-30)


def drop_rare_levels(codes: Indices, units: Indices) -> Indices:
    """The codes with -1 for levels too rare to be recovered."""
    levels, stride = int(codes.max()) + 2, int(units.max()) + 1
    shifted = codes.astype(np.int64) + 1
    enough = np.bincount(shifted, minlength=levels) >= FEWEST_SAMPLES
    if stride < len(units):
        enough &= np.bincount(np.unique(shifted * stride + units) // stride, minlength=levels) >= FEWEST_UNITS
    return np.where(enough[shifted], codes, -1)


@single_threaded_blas
def cross_val_predict(points: Floats, targets: Sequence[Indices], folds: Indices) -> list[Indices]:
    """For each target, a level for every point (blank ones too), from the points of the other folds."""
    starts = np.cumsum([0, *(int(codes.max()) + 1 for codes in targets)])
    moments = np.column_stack([points, squared_norms(points), np.ones(len(points), points.dtype)])
    members = [np.flatnonzero(folds == fold) for fold in np.unique(folds)]
    sums = [_one_hot(targets, starts, rows) @ moments[rows] for rows in members]
    everything = np.sum(sums, axis=0, dtype=np.float64)
    predictions: list[Indices] = [np.zeros(len(points), np.int32) for _ in targets]
    for rows, own in zip(members, sums, strict=True):
        discriminants = _discriminants(points[rows], everything - own)
        for predicted, start, end in zip(predictions, starts, starts[1:], strict=False):
            predicted[rows] = discriminants[:, start:end].argmax(axis=1)
    return predictions


def _one_hot(targets: Sequence[Indices], starts: Indices, rows: Indices) -> Floats:
    """The levels of all targets × those points."""
    matrix = np.zeros((starts[-1], len(rows)), np.float32)
    for codes, start in zip(targets, starts, strict=False):
        known = np.flatnonzero(codes[rows] >= 0)
        matrix[start + codes[rows[known]], known] = 1
    return matrix


def _discriminants(points: Floats, moments: Floats) -> Floats:
    sums, squares, count = moments[:, :-2], moments[:, -2], moments[:, -1]
    # The mean of a few points is longer than the true mean, which would push every prediction away from rare levels.
    pairs = np.maximum(count * (count - 1), 1)
    squared_length = np.where(count > 1, (squared_norms(sums) - squares) / pairs, squares)
    means = (sums / np.maximum(count, 1)[:, None]).astype(points.dtype)
    return points @ means.T - np.where(count > 0, squared_length / 2, np.inf).astype(points.dtype)


def probe_score(codes: Indices, predictions: Indices, units: Indices) -> ProbeScore:
    known = codes >= 0
    codes, predictions, units = codes[known].astype(np.int64), predictions[known], units[known]
    sizes = np.bincount(codes)
    levels = np.count_nonzero(sizes)
    weights = 1 / (levels * sizes[codes])
    if np.bincount(units).max() > 1:  # the points of one level in one group may all be right or wrong together
        weights_of_cells = np.bincount(np.unique(units * len(sizes) + codes, return_inverse=True)[1], weights)
    else:
        weights_of_cells = weights
    accuracy = np.mean(np.bincount(codes, codes == predictions)[sizes > 0] / sizes[sizes > 0])
    return ProbeScore(float(accuracy), 1 / levels, float(1 / np.sum(weights_of_cells**2)))
