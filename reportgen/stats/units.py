"""What is drawn at random for a test set and its slices: whole groups (a cluster bootstrap), or single samples."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reportgen.core.dataset import Indices
from reportgen.stats.permutation import random_swaps
from reportgen.stats.resampling import (
    FEWEST_GROUPS,
    MOST_UNPOOLED,
    AnyWeights,
    PooledWeights,
    Weights,
    bootstrap_weights,
    by_sample,
    distinct_count,
    random_pools,
    too_few_groups,
    units_of,
)


@dataclass(frozen=True)
class Draws:
    """Random draws over a whole test set, each made when first needed."""

    units: Indices
    resamples: int
    seed: int

    @property
    def unit_count(self) -> int:
        return int(self.units.max()) + 1

    @cached_property
    def compact(self) -> AnyWeights:
        """The bootstrap. A large test set is dealt into pools, and those are drawn."""
        if len(self.units) <= MOST_UNPOOLED:
            return bootstrap_weights(self.units, self.resamples, seed=self.seed)
        pools = random_pools(self.units)
        return PooledWeights(pools, bootstrap_weights(np.arange(pools.max() + 1), self.resamples, seed=self.seed))

    @cached_property
    def weights(self) -> Weights:
        """The same with a row for each sample, which takes a gigabyte for a million."""
        return by_sample(self.compact)

    @cached_property
    def swaps(self) -> Weights:
        return random_swaps(self.units, seed=self.seed + 2)

    def further_swaps(self, batch: int) -> Weights:
        """Others than `swaps`, for a test that needs more."""
        return random_swaps(self.units, seed=self.seed + 2 + 10 * batch)


@dataclass(frozen=True)
class SliceDraws:
    """A slice's share of the draws, with a row for each of its members."""

    whole: Draws
    members: Indices

    @property
    def unit_count(self) -> int:
        return distinct_count(self.whole.units[self.members])

    @cached_property
    def weights(self) -> AnyWeights:
        return self.whole.compact[self.members]


class Resampler:
    """Draws by group, and falls back to samples for a slice that spans too few groups."""

    def __init__(self, groups: Indices, resamples: int, *, sample_seed: int = 0) -> None:
        size = len(groups)
        self.groups = groups
        self.by_unit = Draws(units_of(groups), resamples, seed=0)
        self._has_groups = distinct_count(groups) < size
        self.by_sample = self.by_unit
        if self.by_unit.unit_count < size:
            self.by_sample = Draws(np.arange(size), resamples, sample_seed)

    def of_slice(self, members: Indices, *, fewest_groups: int = FEWEST_GROUPS) -> SliceDraws:
        """
        >>> resampler = Resampler(np.arange(60) // 10, resamples=100)
        >>> [resampler.of_slice(np.arange(size)).unit_count for size in (50, 40)]
        [5, 40]
        """
        falls_back = self._has_groups and too_few_groups(self.groups[members], fewest_groups)
        return SliceDraws(self.by_sample if falls_back else self.by_unit, members)
