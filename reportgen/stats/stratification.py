"""Stratified group splitting: whole groups go to parts of given sizes, with every class shared out alike."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

from reportgen.core.dataset import Floats, Indices

_BUNDLES_OF_A_KIND = 1000  # more groups than this with equal contents are dealt several at a time
_MOST_MOVES = 300
_WORTH_A_MOVE = 1e-6
_RELUCTANCE = 0.5  # to leave home, for each share of the whole; it lets a part be about a twelfth too large
_ROOM_FOR_A_CLASS = 1.1  # of a part's share of it
_ENOUGH_GROUPS = 10  # a class in fewer cannot be shared out evenly, and must not bend the sizes by trying


def deal(contents: csr_array, weights: Floats, shares: Sequence[float], homes: Indices, *, seed: int = 0) -> Indices:
    """The part of each group. It stays in its home (a part, or -1) where there is room.

    `contents` has a row for each group: its size, then its count of each class. The aim is the least chi-squared
    distance from `shares`, with `weights` for the columns that add up to about 3. Groups are placed greedily, the
    bulkiest first, and then moved one at a time while that clearly helps.

    >>> deal(csr_array([[6, 6], [2, 2], [2, 2]]), np.array([2, 1]), [0.6, 0.2, 0.2], np.array([2, 2, -1])).tolist()
    [0, 2, 1]
    """
    random = np.random.default_rng(seed)
    bundles = _bundles(contents, homes, random)
    members = csr_array((np.ones(len(bundles)), (bundles, np.arange(len(bundles)))))
    bundle_homes = np.empty(members.shape[0], int)
    bundle_homes[bundles] = homes
    dealer = _Dealer(members @ contents, weights, np.array(shares, float) / sum(shares), bundle_homes)
    dealer.place_all(random)
    dealer.fill_empty_parts()
    dealer.improve()
    return dealer.parts[bundles]


def _bundles(contents: csr_array, homes: Indices, random: np.random.Generator) -> Indices:
    """Per group, a number that it shares with a few interchangeable others, so that a long table is dealt quickly."""
    signatures = contents @ random.random(contents.shape[1]) + homes * random.random()
    _, kinds, counts = np.unique(signatures, return_inverse=True, return_counts=True)
    order = np.lexsort((random.random(len(kinds)), kinds))
    place_in_kind = np.empty(len(kinds), int)
    place_in_kind[order] = np.arange(len(kinds)) - np.repeat(np.cumsum(counts) - counts, counts)
    return np.unique(kinds * _BUNDLES_OF_A_KIND + place_in_kind % _BUNDLES_OF_A_KIND, return_inverse=True)[1]


class _Dealer:
    def __init__(self, contents: csr_array, weights: Floats, shares: Floats, homes: Indices) -> None:
        totals = contents.sum(axis=0)
        contents = contents[:, np.flatnonzero(totals)]
        self._portions = csr_array(contents / totals[totals > 0])  # of each column's total
        spread = np.minimum((contents > 0).sum(axis=0) / _ENOUGH_GROUPS, 1)
        self._weights = weights[totals > 0] * np.append(1, spread[1:] ** 2)
        self._shares, self._homes = shares, homes
        self._sizes = self._portions[:, [0]].toarray().ravel()
        self._curvatures = (self._portions.power(2) @ self._weights)[:, None] / shares
        self._held = np.zeros((len(shares), contents.shape[1]))
        self.parts = np.full(contents.shape[0], -1)

    def place_all(self, random: np.random.Generator) -> None:
        """Small groups have their places at home reserved before any stranger comes, and then even out the rest."""
        bulk = self._portions.max(axis=1).toarray().ravel()
        is_bulky = bulk > self._shares.min() / 4
        homes, homeless = self._homes, []
        for group in np.lexsort((random.random(len(bulk)), -bulk * is_bulky)):
            if homes[group] >= 0 and self._has_room(group, homes[group]):
                self._move(group, homes[group])
            elif is_bulky[group]:
                self._move(group, int(self._fullness(group).argmin()))
            else:
                homeless.append(group)
        for group in sorted(homeless, key=lambda group: -bulk[group]):
            self._move(group, int(self._fullness(group).argmin()))

    def fill_empty_parts(self) -> None:
        """The last part first, since that is the one that is scored."""
        for part in reversed(range(len(self._shares))):
            costs = self._costs_of_moves()[:, part]
            if not (self.parts == part).any() and np.isfinite(costs).any():
                self._move(int(costs.argmin()), part)

    def improve(self) -> None:
        for _ in range(_MOST_MOVES):
            costs = self._costs_of_moves()
            group, part = np.unravel_index(costs.argmin(), costs.shape)
            if costs[group, part] > -_WORTH_A_MOVE:
                return
            self._move(int(group), int(part))

    def _row(self, group: int) -> tuple[Indices, Floats]:
        row = slice(self._portions.indptr[group], self._portions.indptr[group + 1])
        return self._portions.indices[row], self._portions.data[row]

    def _has_room(self, group: int, part: int) -> bool:
        columns, portions = self._row(group)
        classes = columns[columns > 0]
        weights = self._weights[classes] * portions[columns > 0]
        fits = self._held[part, 0] + self._sizes[group] / 2 <= self._shares[part]
        return bool(
            fits and self._held[part, classes] @ weights <= _ROOM_FOR_A_CLASS * self._shares[part] * weights.sum()
        )

    def _fullness(self, group: int) -> Floats:
        """Per part, how full it would be of what the group holds, halfway through adding it. 1 is its share."""
        columns, portions = self._row(group)
        weights = self._weights[columns] * portions
        return (self._held[:, columns] + portions / 2) @ weights / weights.sum() / self._shares

    def _move(self, group: int, part: int) -> None:
        columns, portions = self._row(group)
        if self.parts[group] >= 0:
            self._held[self.parts[group], columns] -= portions
        self._held[part, columns] += portions
        self.parts[group] = part

    def _costs_of_moves(self) -> Floats:
        """Groups × parts: the change in imbalance; infinite for staying, and for leaving a part empty."""
        shares, groups = self._shares, np.arange(len(self.parts))
        slopes = self._portions @ (2 * self._weights * (self._held / shares[:, None] - 1)).T
        costs = slopes + self._curvatures + (self._curvatures - slopes)[groups, self.parts][:, None]
        costs += (_RELUCTANCE * self._sizes * (self.parts == self._homes))[:, None]
        costs[groups, self.parts] = np.inf
        costs[np.bincount(self.parts)[self.parts] == 1] = np.inf
        return costs
