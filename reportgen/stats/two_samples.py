"""One permutation test of whether two sets of samples differ in any of many ways.

If both come from one source, it makes no difference which set a sample is in. So the samples are dealt out again at
random, once for all the statistics. Within a family of statistics the largest counts (Westfall and Young's max-T), and
among families the least likely (their min-P), so that a hundred classes do not drown out one confidence.
"""

from collections.abc import Hashable, Sequence

import numpy as np
from scipy.sparse import csr_array
from scipy.special import rel_entr

from reportgen.core.dataset import Floats, Indices

DEALS = 999
_ROUNDING = 1e-6
_NO_DEVIANCE = 1e-9  # of a total; less is rounding error


def random_deals(first: Indices, second: Indices) -> Floats:
    """Samples × deals, with 1 for the second set, from each set's units counted from 0. The first deal is the real one.

    >>> random_deals(np.array([0, 0]), np.array([0, 1]))[:, 0].tolist()
    [0.0, 0.0, 1.0, 1.0]
    """
    sizes = int(first.max()) + 1, int(second.max()) + 1
    real = np.repeat(np.array([0, 1], np.uint8), sizes)
    dealt = np.random.default_rng(0).permuted(np.tile(real, (DEALS, 1)), axis=1)
    return np.vstack([real, dealt]).T[np.concatenate([first, second + sizes[0]])].astype(np.float32)


def ratio_scores(numerators: csr_array, denominators: Floats, deals: Floats) -> Floats:
    """Ratios × deals: how far each ratio of sums differs between the sets, as an absolute standard score.

    `numerators` is samples × ratios, none negative, and they share their denominators. The score is the root of the
    binomial deviance, which sees sooner than a difference does that one set has none of something.
    """
    totals = np.asarray(numerators.sum(axis=0), float)[:, None]
    held = np.clip(numerators.T.astype(np.float32) @ deals, 0, totals)
    fair = np.clip(denominators @ deals / denominators.sum(), _ROUNDING, 1 - _ROUNDING)
    deviance = rel_entr(held, totals * fair) + rel_entr(totals - held, totals * (1 - fair))
    return standard_scores(np.sqrt(np.where(deviance > _NO_DEVIANCE * totals, deviance, 0)))


def standard_scores(statistics: Floats) -> Floats:
    """Each row in units of its root mean square over the deals."""
    spread = np.sqrt(np.mean(np.square(statistics), axis=-1, keepdims=True))
    return np.divide(statistics, spread, out=np.zeros(statistics.shape), where=spread > 0)


def family_wise_p_values(scores: Floats, families: Sequence[Hashable]) -> Floats:
    """For each row of statistics × deals, the chance that alike sets give anything as unlikely in any row.

    >>> scores = np.array([[9.0, 1, 2, 3], [0, 1, 2, 3]])
    >>> family_wise_p_values(scores, ["a", "a"]).tolist()
    [0.25, 1.0]
    """
    least, real = np.ones(scores.shape[1]), np.ones(len(scores))
    for family in dict.fromkeys(families):
        rows = np.array([own == family for own in families])
        largest = scores[rows].max(axis=0)
        least = np.minimum(least, _share_as_large(largest, among=largest))
        real[rows] = _share_as_large(scores[rows, 0], among=largest)
    return _share_as_large(-real, among=-least)


def _share_as_large(values: Floats, *, among: Floats) -> Floats:
    return (len(among) - np.searchsorted(np.sort(among), values - _ROUNDING)) / len(among)
