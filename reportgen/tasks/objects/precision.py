"""Average precision of ranked lists, and totals of counts, under per-sample weights."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from reportgen.core.dataset import Floats, Indices, Mask
from reportgen.stats.resampling import Weights
from reportgen.tasks.objects import kernels
from reportgen.tasks.objects.metrics import ABSORBED_SHIFT

_RECALL_POINTS = 101
_STRETCHES, _SINGLE_HITS = 256, 16  # of a class's list; and those at its head that hold one hit each
_FEWEST_HITS, _FEWEST_HITS_A_CLASS = 50_000, 2000  # for stretches to save time


@dataclass(frozen=True)
class RankedLists:
    """Detections in rank order within each class. `bits` are as in a `match_` column, the high ones meaning skipped."""

    labels: Indices
    rows: Indices  # of the weights
    bits: Indices

    def __getitem__(self, chosen: Mask | Indices) -> Self:
        return type(self)(self.labels[chosen], self.rows[chosen], self.bits[chosen])

    def average_precision(self, weights: Weights, labelled: Floats, *, thresholds: int) -> Floats:
        """Classes × thresholds × weightings, from the weighted count of each class's labels. NaN where it has none."""
        classes, lanes = labelled.shape
        if self._hit_count >= max(_FEWEST_HITS, _FEWEST_HITS_A_CLASS * classes) and weights.max() > 1:
            return self._resampled_precision(weights, labelled, thresholds)
        starts = np.searchsorted(self.labels, np.arange(classes + 1, dtype=self.labels.dtype))
        counts, sums = np.zeros((1 + 2 * thresholds, lanes), np.int32), np.zeros((classes, thresholds, lanes))
        envelope, reached = np.empty((2, thresholds, lanes))
        rows, bits = (np.require(column, np.uint32, ["C", "W"]) for column in (self.rows, self.bits))
        divisor = np.maximum(labelled, 1, order="C")
        kernels.sum_precisions(starts, rows, bits, _for_kernel(weights), divisor, counts, envelope, reached, sums)
        sums /= np.where(labelled > 0, _RECALL_POINTS, np.nan)[:, None]
        return sums

    @cached_property
    def _is_hit(self) -> Mask:
        return self.bits % (1 << ABSORBED_SHIFT) > 0

    @cached_property
    def _hit_count(self) -> int:
        return int(np.count_nonzero(self._is_hit))

    @cached_property
    def _tallies(self) -> tuple[csr_array, Indices, Indices]:
        """Detections that share a stretch and their bits, counted by row of the weights; and those stretches and bits.

        A stretch ends on a hit. The first are the shortest, because precision varies most at the head of a list.
        """
        hits = np.bincount(self.labels[self._is_hit], minlength=self.labels.max() + 1)
        earlier = np.cumsum(self._is_hit) - self._is_hit - (np.cumsum(hits) - hits)[self.labels]
        share = earlier / np.maximum(hits, 1)[self.labels]
        place = np.minimum(earlier, _SINGLE_HITS) + ((_STRETCHES - _SINGLE_HITS - 1) * np.sqrt(share)).astype(int)
        stretch = self.labels.astype(np.int64) * _STRETCHES + place
        keys, kind = np.unique(stretch << 32 | self.bits, return_inverse=True)
        return csr_array((np.ones(len(kind)), (kind, self.rows))), keys >> 32, keys & 0xFFFFFFFF

    def _resampled_precision(self, weights: Weights, labelled: Floats, thresholds: int) -> Floats:
        """For resamples of long lists, precision is read only at the end of each stretch. No score itself is."""
        counts, stretches, bits = self._tallies
        classes, lanes = labelled.shape
        starts = np.searchsorted(stretches, np.arange(classes + 1) * _STRETCHES)
        work, sums = np.empty((1 + 4 * thresholds, lanes)), np.zeros((classes, thresholds, lanes))
        divisor = np.maximum(labelled, 1, order="C")
        kernels.sum_stretches(starts, stretches, bits, weighted_rows(counts, weights), divisor, work, sums)
        return sums / np.where(labelled > 0, _RECALL_POINTS, np.nan)[:, None]


def weighted_rows(counts: csr_array, weights: Weights) -> Floats:
    """`counts @ weights`, several times as fast."""
    sums = np.zeros((counts.shape[0], weights.shape[1]))
    starts, rows = counts.indptr.astype(np.int64), counts.indices.astype(np.uint32)
    kernels.sum_weighted(starts, rows, counts.data, _for_kernel(weights), sums)
    return sums


def _for_kernel(weights: Weights) -> Weights:
    """numba compiles a loop again for any other type or layout."""
    return np.require(weights, np.uint8, ["C", "W"])
