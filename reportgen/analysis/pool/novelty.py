"""Which samples resemble none of a baseline's, by their distance to its nearest (a k-nearest-neighbour score)."""

from dataclasses import dataclass

import numpy as np

from reportgen.analysis.pool.baseline import SharedSpace
from reportgen.core.dataset import Floats, Indices
from reportgen.stats.neighbours import nearest, nearest_others

_NEIGHBOURS = 3
_FEWEST_EARLIER = 20
_USUAL = 0.99  # the share of the baseline that is closer to the rest of it than a new sample is


@dataclass(frozen=True)
class Novelty:
    samples: Indices
    distances: Floats  # per sample, as multiples of what is usual within the baseline
    limit: float

    @property
    def farthest(self) -> Indices:
        """Positions in `samples`."""
        return np.argsort(-self.distances, kind="stable")

    @property
    def new(self) -> Indices:
        """The farthest first."""
        return self.samples[self.farthest[: np.count_nonzero(self.distances > self.limit)]]


def novelty_of(space: SharedSpace) -> Novelty | None:
    earlier = np.unique(space.earlier, axis=0)  # copies would make every other sample seem far
    if len(earlier) < _FEWEST_EARLIER or not len(space.samples):
        return None
    within = nearest_others(earlier, _NEIGHBOURS)[1].mean(axis=1)
    across = nearest(space.vectors, earlier, _NEIGHBOURS)[1].mean(axis=1)
    usual = float(np.median(within)) or 1.0
    return Novelty(space.samples, across / usual, float(np.quantile(within, _USUAL)) / usual)
