"""Average precision of ranked lists, and totals of counts, under per-sample weights."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from reportgen.core.dataset import Floats, Indices, Mask
from reportgen.stats.resampling import Weights
from reportgen.tasks.objects import kernels

_RECALL_POINTS = 101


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
        starts = np.searchsorted(self.labels, np.arange(classes + 1, dtype=self.labels.dtype))
        counts, sums = np.zeros((1 + 2 * thresholds, lanes), np.int32), np.zeros((classes, thresholds, lanes))
        envelope, reached = np.empty((2, thresholds, lanes))
        rows, bits = (np.require(column, np.uint32, ["C", "W"]) for column in (self.rows, self.bits))
        divisor = np.maximum(labelled, 1, order="C")
        kernels.sum_precisions(starts, rows, bits, _for_kernel(weights), divisor, counts, envelope, reached, sums)
        sums /= np.where(labelled > 0, _RECALL_POINTS, np.nan)[:, None]
        return sums


def weighted_rows(counts: csr_array, weights: Weights) -> Floats:
    """`counts @ weights`, several times as fast."""
    sums = np.zeros((counts.shape[0], weights.shape[1]))
    starts, rows = counts.indptr.astype(np.int64), counts.indices.astype(np.uint32)
    kernels.sum_weighted(starts, rows, counts.data, _for_kernel(weights), sums)
    return sums


def _for_kernel(weights: Weights) -> Weights:
    """numba compiles a loop again for any other type or layout."""
    return np.require(weights, np.uint8, ["C", "W"])
