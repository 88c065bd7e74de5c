"""The slices that the search for weak ones considers. None of them depends on how the model did."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from reportgen.core.dataset import Floats, Indices, Mask
from reportgen.core.page import SampleColumn
from reportgen.core.wording import show
from reportgen.stats.binning import bin_name

FEWEST_SAMPLES = 10
MOST_PAIRED = 60  # conditions that are tried two at a time
_MOST_LEVELS = 50
# A slice that is harder to describe must stand out that much more to be named in place of a plainer one.
_PLAINNESS = {"metadata": 1.0, "image": 0.8}
_OTHER_PLAINNESS, _RANGE_PLAINNESS, _PAIR_PLAINNESS = 0.75, 0.98, 0.88


@dataclass(frozen=True)
class Condition:
    column: str
    text: str  # "site is tundra"
    holds: Mask
    plainness: float
    pairable: bool = True
    is_cluster: bool = False


@dataclass(frozen=True)
class Slices:
    """Each slice is one condition, or two together."""

    conditions: tuple[Condition, ...]
    parts: Indices  # slices × 2; a single condition is named twice
    paired_columns: int
    _holds: Mask

    def members(self, slices: int | slice | Indices) -> Mask:
        return self._holds[self.parts[slices, 0]] & self._holds[self.parts[slices, 1]]

    def text(self, index: int) -> str:
        return " and ".join(self.conditions[part].text for part in dict.fromkeys(self.parts[index].tolist()))

    def place(self, index: int, noun: str) -> str:
        """Such as "where site is tundra" or "in a group of similar images (cluster 2)"."""
        own = [self.conditions[part] for part in dict.fromkeys(self.parts[index].tolist())]
        groups = [f"in a group of similar {noun}s ({each.text})" for each in own if each.is_cluster]
        rules = " and ".join(each.text for each in own if not each.is_cluster)
        return " ".join(groups + [f"where {rules}"] * bool(rules))

    @property
    def plainness(self) -> Floats:
        each = np.array([condition.plainness for condition in self.conditions])[self.parts]
        return each.min(axis=1) * np.where(self.parts[:, 0] == self.parts[:, 1], 1, _PAIR_PLAINNESS)


def slices_of(columns: Sequence[SampleColumn], members: Indices) -> Slices:
    """Over `members` alone. Pairs come from as many whole columns as fit, the plainest and simplest first."""
    by_column = [list(filter(_sizeable, _conditions(column, members))) for column in columns]
    by_column = sorted(filter(None, by_column), key=lambda own: (-round(own[0].plainness, 1), len(own)))
    conditions = tuple(each for own in by_column for each in own)
    holds = np.array([each.holds for each in conditions]).reshape(len(conditions), len(members)).astype(bool)
    fitting = np.cumsum([sum(each.pairable for each in own) for own in by_column]) <= MOST_PAIRED
    paired = [index for index, each in enumerate(conditions) if each.pairable]
    paired = paired[: sum(each.pairable for own in by_column[: fitting.sum()] for each in own)]
    chosen = holds[paired].astype(np.float32)
    together = chosen @ chosen.T
    pairs = [
        (paired[first], paired[second])
        for first, second in combinations(range(len(paired)), 2)
        if conditions[paired[first]].column != conditions[paired[second]].column
        and FEWEST_SAMPLES <= together[first, second] < min(together[first, first], together[second, second])
    ]
    parts = np.array([*((index, index) for index in range(len(conditions))), *pairs], int).reshape(-1, 2)
    return Slices(conditions, parts, int(fitting.sum()), holds)


def _sizeable(condition: Condition) -> bool:
    return FEWEST_SAMPLES <= int(condition.holds.sum()) <= len(condition.holds) - FEWEST_SAMPLES


def _conditions(column: SampleColumn, members: Indices) -> Iterator[Condition]:
    plainness = _PLAINNESS.get(column.origin, _OTHER_PLAINNESS)
    values = np.array(column.values, float)[members] if column.values else np.empty(0)
    continuous = len(np.unique(values[np.isfinite(values)])) > len(column.levels)
    if column.codes:
        codes = np.array(column.codes)[members]
        sizes = np.bincount(codes + 1)
        for code in (np.argsort(-sizes, kind="stable")[:_MOST_LEVELS] - 1).tolist():
            level = column.levels[code] if code >= 0 else "blank"
            is_cluster = column.origin not in _PLAINNESS
            text = level if is_cluster else f"{column.name} is {level}"
            yield Condition(column.name, text, codes == code, plainness, not continuous, is_cluster)
        if column.kind == "number":  # neighbouring bins that are both weak are one slice
            for code in range(1, len(column.edges) - 1) if continuous else ():
                span = bin_name(column.edges, first=code, last=code + 1)
                holds = (codes == code) | (codes == code + 1)
                yield Condition(column.name, f"{column.name} is {span}", holds, plainness, False)
    if continuous or len(column.levels) > 3:
        yield from _tails(column.name, values, plainness * _RANGE_PLAINNESS, pairable=continuous)


def _tails(name: str, values: Floats, plainness: float, *, pairable: bool) -> Iterator[Condition]:
    """The lowest and highest tenth, third and half, cut at round numbers."""
    known = values[np.isfinite(values)]
    if not len(known) or known.min() == known.max():
        return
    spread = np.ptp(np.quantile(known, [0.1, 0.9])) or np.ptp(known)
    seen = set()
    for share in (1 / 3, 2 / 3, 0.5, 0.1, 0.9):
        cut = float(np.round(np.quantile(known, share), 1 - int(np.floor(np.log10(spread))))) or 0.0  # never −0
        written = show(cut, "number") if float(f"{cut:.4g}") == cut and abs(cut) < 1000 else f"{cut:.12g}"
        sides = [(f"under {written}", values < cut)] * (share <= 0.5)
        for text, holds in sides + [(f"{written} or more", values >= cut)] * (share >= 0.5):
            if text not in seen:
                seen.add(text)
                yield Condition(name, f"{name} is {text}", holds, plainness, pairable and share in (1 / 3, 2 / 3))
