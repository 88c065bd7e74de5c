"""One permutation test over every class and slice.

If two models are equally good, it makes no difference which of them gave which outcome on a sample. So their counts
are swapped at random, and each real change is compared with the most extreme one that any class or slice then shows.
"""

import numpy as np
from scipy.sparse import csc_array

from reportgen.core.dataset import Floats, Indices
from reportgen.stats.resampling import Weights
from reportgen.tasks.scorer import Scorer, Scores

PERMUTATIONS = 1000
_SAMPLES_AT_ONCE = 2048  # bounds the memory for weights as floats
_ROUNDING = 1e-9


def random_swaps(units: Indices, *, seed: int) -> Weights:
    """Samples × permutations, with a unit's samples swapped together. The first column swaps nothing."""
    swaps = np.random.default_rng(seed).integers(2, size=(int(units.max()) + 1, 1 + PERMUTATIONS), dtype=np.uint8)
    swaps[:, 0] = 0
    return swaps[units]


def weighted_sums(counts: csc_array, members: Indices, weights: Weights) -> Floats:
    """Quantities × weightings, over those samples alone."""
    sums = np.zeros((counts.shape[0], weights.shape[1]))
    for start in range(0, len(members), _SAMPLES_AT_ONCE):
        batch = members[start : start + _SAMPLES_AT_ONCE]
        sums += counts[:, batch] @ weights[batch].astype(float)
    return sums


def difference(old: Scores, new: Scores) -> Scores:
    """New minus old, for the metrics that both have."""
    return Scores(
        {metric: new.overall[metric] - values for metric, values in old.overall.items() if metric in new.overall},
        {metric: new.by_class[metric] - values for metric, values in old.by_class.items() if metric in new.by_class},
    )


def swapped_changes(old: Scorer, new: Scorer, members: Indices, swaps: Weights) -> Scores:
    """The change in each metric on those samples under each column of swaps."""
    before, after = old.counts[:, members], new.counts[:, members]
    moved = weighted_sums(after - before, np.arange(len(members)), swaps[members])
    return difference(
        old.from_sums(before.sum(axis=1)[:, None] + moved), new.from_sums(after.sum(axis=1)[:, None] - moved)
    )


def adjusted_p_values(gains: Floats) -> Floats:
    """Two-sided, from tests × permutations whose first column is the real change."""
    gains = np.nan_to_num(gains)
    spread = np.sqrt(np.mean(gains**2, axis=1, keepdims=True))
    standardised = np.divide(gains, spread, out=np.zeros_like(gains), where=spread > 0)
    # Swapping the other samples instead negates every change, so each permutation counts twice.
    extremes = np.sort(np.concatenate([standardised.max(axis=0), -standardised.min(axis=0)]))
    as_extreme = len(extremes) - np.searchsorted(extremes, np.abs(standardised[:, 0]) - _ROUNDING)
    return np.minimum(2 * as_extreme / len(extremes), 1)
