"""For a class or slice that lies in a few groups: whether their luck could explain its change."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reportgen.compare.permutation import PairedMetric
from reportgen.core.dataset import Floats, Indices, Mask
from reportgen.core.estimates import Metric
from reportgen.stats.few_groups import GroupNoise, stabilised

FEWEST_GROUPS_SWAPPED = 15  # swapping fewer cannot reach significance among many tests
_NEARLY_ALONE = 0.8  # groups per sample, above which swapping groups loses nothing


@dataclass(frozen=True)
class Luck:
    p_value: float  # two-sided, and not adjusted
    half_width: float  # of the change's 95% interval


def in_few_groups(groups: Indices, members: Indices) -> bool:
    """
    >>> clips = np.arange(1000) // 25
    >>> [in_few_groups(clips, members) for members in (np.arange(100), np.arange(500), np.arange(0, 100, 25))]
    [True, False, False]
    """
    return len(np.unique(groups[members])) < min(FEWEST_GROUPS_SWAPPED, _NEARLY_ALONE * len(members))


@dataclass(frozen=True)
class GroupLuck:
    """`groups` counts from 0."""

    paired: PairedMetric
    groups: Indices

    def of_slice(self, members: Indices) -> Luck:
        """Against the groups that the slice has no part in."""
        own, sizes = np.unique(self.groups[members], return_counts=True)
        others = ~np.isin(np.arange(len(self._sizes)), own)
        inside = np.array(self.paired.by_group(self.groups, members))[:, 0]
        whole = np.array(self.paired.exact(members))[:, 0]
        return _luck(self.paired.metric, whole, inside, sizes, self._by_group[:, 0, others], self._sizes[others])

    def of_class(self, label: int, samples_by_group: Floats) -> Luck:
        """Against each other class in each of its groups. `samples_by_group` is classes × groups."""
        present: Mask = samples_by_group > 0
        own = present & (np.arange(len(present)) == label)[:, None]
        others = present & ~own
        values, sizes = self._by_group, samples_by_group
        whole = self._exact[:, label]
        return _luck(self.paired.metric, whole, values[:, own], sizes[own], values[:, others], sizes[others])

    @cached_property
    def _exact(self) -> Floats:
        return np.array(self.paired.exact())

    @cached_property
    def _by_group(self) -> Floats:
        """Versions × rows × groups."""
        return np.array(self.paired.by_group(self.groups))

    @cached_property
    def _sizes(self) -> Indices:
        return np.bincount(self.groups)


def _luck(
    metric: Metric, whole: Floats, own: Floats, sizes: Floats | Indices, others: Floats, other_sizes: Floats | Indices
) -> Luck:
    """The first axis of the values is old and new."""

    def noise(own: Floats, others: Floats) -> GroupNoise:
        return GroupNoise.borrowed(own[1] - own[0], sizes * 1.0, others[1] - others[0], other_sizes * 1.0)

    old, new = stabilised(metric, whole)
    stable = noise(stabilised(metric, own), stabilised(metric, others))
    return Luck(stable.p_value(new - old), noise(own, others).half_width)
