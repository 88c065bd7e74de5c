"""A paired permutation test of many hypotheses at once (Westfall and Young's single-step max-T).

If two models are equally good, it makes no difference which of them gave which outcome on a sample. So their counts
are swapped at random, and each real change is compared with the most extreme one that any test then shows.
"""

import numpy as np
from scipy.sparse import csc_array

from reportgen.core.dataset import Floats, Indices
from reportgen.stats.resampling import Weights

PERMUTATIONS = 1000
_SAMPLES_AT_ONCE = 2048  # bounds the memory for weights as floats
_ROUNDING = 1e-9


def random_swaps(units: Indices, *, seed: int) -> Weights:
    """Samples × permutations, with a unit's samples swapped together. The first column swaps nothing."""
    swaps = np.random.default_rng(seed).integers(2, size=(int(units.max()) + 1, 1 + PERMUTATIONS), dtype=np.uint8)
    swaps[:, 0] = 0
    return swaps[units]


def weighted_sums(counts: csc_array, weights: Weights) -> Floats:
    """Quantities × weightings, from quantities × samples and samples × weightings."""
    sums = np.zeros((counts.shape[0], weights.shape[1]))
    for start in range(0, len(weights), _SAMPLES_AT_ONCE):
        batch = slice(start, start + _SAMPLES_AT_ONCE)
        sums += counts[:, batch] @ weights[batch].astype(float)
    return sums


def swapped_sums(old: csc_array, new: csc_array, swaps: Weights) -> tuple[Floats, Floats]:
    """Each side's totals, as quantities × permutations, once the swapped samples have changed sides."""
    moved = weighted_sums(new - old, swaps)
    return old.sum(axis=1)[:, None] + moved, new.sum(axis=1)[:, None] - moved


def adjusted_p_values(gains: Floats) -> Floats:
    """Two-sided and family-wise, from tests × permutations whose first column is the real change."""
    gains = np.nan_to_num(gains)
    spread = np.sqrt(np.mean(gains**2, axis=1, keepdims=True))
    standardised = np.divide(gains, spread, out=np.zeros_like(gains), where=spread > 0)
    # Swapping the other samples instead negates every change, so each permutation counts twice.
    extremes = np.sort(np.concatenate([standardised.max(axis=0), -standardised.min(axis=0)]))
    as_extreme = len(extremes) - np.searchsorted(extremes, np.abs(standardised[:, 0]) - _ROUNDING)
    return np.minimum(2 * as_extreme / len(extremes), 1)
