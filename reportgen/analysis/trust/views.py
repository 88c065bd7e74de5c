"""The graph of images that overlap, grown outwards from the most promising pairs."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
from scipy.cluster.hierarchy import DisjointSet

from reportgen.analysis.matches import NEARLY_ALL
from reportgen.analysis.trust.frames import LEAST_OVERLAP
from reportgen.analysis.trust.pixels import Judge
from reportgen.core.dataset import Indices
from reportgen.system.threads import thread_count

MOST_PARTNERS = 12  # in another split, after which an image is compared only with those that have fewer
PATIENCE = 50  # refusals in a row, and one more for each pair found, after which the less promising are left alone
_MOST_REFUSALS = 16  # of one image
_LATEST_KEPT = 2  # frames of a scene that the next one is compared with
_AT_ONCE = 8  # fixed, so that the result does not depend on the number of threads

Pair = tuple[int, int]


class ViewGraph:
    """A breadth-first search: where two images overlap, each is compared with the other's neighbours.

    Within a split a spanning forest is enough. Across splits every pair is wanted, since each image on either side
    is part of a leak. Caps on an image's partners and refusals keep the number of comparisons linear.
    """

    def __init__(self, judge: Judge, by_name: Indices, splits: Indices, copies: Indices) -> None:
        """`by_name` lists the images to search. `splits` and `copies` number each sample's split and set of copies."""
        self._judge, self._splits, self._copies = judge, splits.tolist(), copies.tolist()
        self._by_name: list[int] = by_name.tolist()
        self._place = {sample: place for place, sample in enumerate(self._by_name)}
        self._scenes = DisjointSet(self._by_name)
        self._partners: defaultdict[int, list[int]] = defaultdict(list)
        self._partners_in: Counter[Pair] = Counter()  # by image and split
        self._refusals: Counter[int] = Counter()
        self._asked: set[Pair] = set()
        self.overlaps: dict[Pair, float] = {}  # lower sample first
        self.links_left: dict[int, int] = {}  # by split, where the search within it has a budget

    def grow(self, proposals: Indices) -> None:
        """`proposals` are pairs × 2, the most promising first."""
        waiting: deque[Pair] = deque((sample, other) for sample, other in proposals.tolist())
        leads: deque[Pair] = deque()
        refusals = 0
        with ThreadPoolExecutor(thread_count()) as pool:
            while leads or (waiting and refusals < PATIENCE + len(self.overlaps)):
                source = leads or waiting
                pairs = self._next_wanted(source)
                for pair, overlap in zip(pairs, pool.map(lambda pair: self._judge.overlap(*pair), pairs), strict=True):
                    if self._record(pair, overlap):
                        leads.extend(self._leads_from(pair))
                    if source is waiting:
                        refusals = 0 if pair in self.overlaps else refusals + 1

    def thinned(self) -> dict[int, int]:
        """The frames that a split can do without, each with the kept frame that shows nearly all of it.

        Leader clustering, in the order of names: a slow pan keeps a frame whenever the view has moved on.
        """
        leaders: dict[int, int] = {}
        scenes = {sample: self._scenes[sample] for sample in self._by_name}
        latest: defaultdict[Pair, deque[int]] = defaultdict(lambda: deque(maxlen=_LATEST_KEPT))  # by scene and split
        for sample in self._by_name:
            kept = latest[scenes[sample], self._splits[sample]]
            partners = [other for other in self._partners[sample] if self._in_one_split(sample, other)]
            earlier = [leaders.get(other, other) for other in partners if self._place[other] < self._place[sample]]
            tried = dict.fromkeys([*earlier, *kept])
            leader = next((other for other in tried if self._overlap(sample, other) >= NEARLY_ALL), None)
            if leader is None:
                kept.appendleft(sample)
            else:
                leaders[sample] = leader
        return leaders

    def _overlap(self, sample: int, other: int) -> float:
        pair = _ordered(sample, other)
        if pair not in self._asked:
            self._asked.add(pair)
            self._record(pair, self._judge.overlap(*pair))
        return self.overlaps.get(pair, 0.0)

    def _in_one_split(self, sample: int, other: int) -> bool:
        return bool(self._splits[sample] == self._splits[other])

    def _next_wanted(self, queue: deque[Pair]) -> list[Pair]:
        pairs: list[Pair] = []
        while queue and len(pairs) < _AT_ONCE:
            pair = _ordered(*queue.popleft())
            if pair not in self._asked and self._is_wanted(*pair):
                self._asked.add(pair)
                pairs.append(pair)
        return pairs

    def _is_wanted(self, sample: int, other: int) -> bool:
        if self._copies[sample] == self._copies[other]:
            return False
        if min(self._refusals[sample], self._refusals[other]) >= _MOST_REFUSALS:
            return False
        if self._in_one_split(sample, other):
            in_sequence = abs(self._place[sample] - self._place[other]) == 1  # the likeliest to be nearly the same
            has_budget = self.links_left.get(self._splits[sample], 1) > 0
            return has_budget and (in_sequence or not self._scenes.connected(sample, other))
        known = self._partners_in[sample, self._splits[other]], self._partners_in[other, self._splits[sample]]
        return min(known) < MOST_PARTNERS

    def _record(self, pair: Pair, overlap: float) -> bool:
        """Whether the two overlap."""
        if overlap < LEAST_OVERLAP:
            self._refusals.update(pair)
            return False
        self.overlaps[pair] = overlap
        self._scenes.merge(*pair)
        for sample, other in (pair, pair[::-1]):
            self._partners[sample].append(other)
            self._partners_in[sample, self._splits[other]] += 1
        if self._in_one_split(*pair) and self._splits[pair[0]] in self.links_left:
            self.links_left[self._splits[pair[0]]] -= 1
        return True

    def _leads_from(self, pair: Pair) -> Iterator[Pair]:
        for sample, other in (pair, pair[::-1]):
            place = self._place[other]
            beside = self._by_name[max(place - 2, 0) : place + 3]
            for neighbour in (*beside, *self._partners[other][:MOST_PARTNERS]):
                yield sample, neighbour


def budget_within(size: int) -> int:
    """The most overlapping pairs that a report confirms within a split of that size, unless it is held out."""
    return 200 + size // 20


def name_ranks(names: pl.Series) -> Indices:
    """Each name's place in natural order.

    >>> name_ranks(pl.Series(["frame10", "frame9", "clip"])).tolist()
    [2, 1, 0]
    """
    padded = names.str.replace_all(r"(\d+)", "0" * 15 + "${1}")
    return np.argsort(padded.str.replace_all(r"0*(\d{16})", "${1}").arg_sort().to_numpy())


def _ordered(sample: int, other: int) -> Pair:
    return (sample, other) if sample < other else (other, sample)
