"""The slices that the search for weak ones considers. None of them depends on how the model did."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from reportgen.core.dataset import Floats, Indices, Mask
from reportgen.core.page import SampleColumn
from reportgen.core.slice_ids import conjunction_id, level_id, range_id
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
    id: str  # "site=tundra"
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

    def conditions_of(self, index: int) -> list[Condition]:
        return [self.conditions[part] for part in dict.fromkeys(self.parts[index].tolist())]

    def id(self, index: int) -> str:
        return conjunction_id(condition.id for condition in self.conditions_of(index))

    def text(self, index: int) -> str:
        return " and ".join(condition.text for condition in self.conditions_of(index))

    def place(self, index: int, noun: str) -> str:
        """Such as "where site is tundra" or "in a group of similar images (cluster 2)"."""
        own = self.conditions_of(index)
        phrases = [f"in a group of similar {noun}s ({each.text})" for each in own if each.is_cluster]
        if rules := [each.text for each in own if not each.is_cluster]:
            phrases.append(f"where {' and '.join(rules)}")
        return " ".join(phrases)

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
    column_id = column.name if column.origin == "metadata" else column.id  # the user's name is a value; ours is words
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
            yield Condition(
                column.name,
                _level_id(column, column_id, code),
                text,
                codes == code,
                plainness,
                not continuous,
                is_cluster,
            )
        if column.kind == "number":  # neighbouring bins that are both weak are one slice
            for code in range(1, len(column.edges) - 1) if continuous else ():
                span = bin_name(column.edges, first=code, last=code + 1)
                holds = (codes == code) | (codes == code + 1)
                span_id = range_id(column_id, low=column.edges[code - 1], high=column.edges[code + 1])
                yield Condition(column.name, span_id, f"{column.name} is {span}", holds, plainness, False)
    if continuous or len(column.levels) > 3:
        yield from _tails(column.name, column_id, values, plainness * _RANGE_PLAINNESS, pairable=continuous)


def _level_id(column: SampleColumn, column_id: str, code: int) -> str:
    if column.origin not in _PLAINNESS:
        return level_id(column_id, None if code < 0 else str(code + 1))
    if code < 0:
        return level_id(column_id, None)
    if column.edges:
        bounds = (None, *column.edges, None)
        return range_id(column_id, low=bounds[code], high=bounds[code + 1])
    return level_id(column_id, column.levels[code])


def _tails(name: str, column_id: str, values: Floats, plainness: float, *, pairable: bool) -> Iterator[Condition]:
    """The lowest and highest tenth, third and half, cut at round numbers."""
    known = values[np.isfinite(values)]
    if not len(known) or known.min() == known.max():
        return
    spread = np.ptp(np.quantile(known, [0.1, 0.9])) or np.ptp(known)
    seen = set()
    for share in (1 / 3, 2 / 3, 0.5, 0.1, 0.9):
        cut = float(np.round(np.quantile(known, share), 1 - int(np.floor(np.log10(spread))))) or 0.0  # never −0
        written = show(cut, "number") if float(f"{cut:.4g}") == cut and abs(cut) < 1000 else f"{cut:.12g}"
        tails = []
        if share <= 0.5:
            tails.append((range_id(column_id, high=cut), f"under {written}", values < cut))
        if share >= 0.5:
            tails.append((range_id(column_id, low=cut), f"{written} or more", values >= cut))
        is_pairable = pairable and share in (1 / 3, 2 / 3)
        for tail_id, text, holds in tails:
            if tail_id not in seen:
                seen.add(tail_id)
                yield Condition(name, tail_id, f"{name} is {text}", holds, plainness, is_pairable)
