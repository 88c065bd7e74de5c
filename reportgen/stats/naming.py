"""Names a set of samples in a few plain words, from what sets it apart.

The method is subgroup description: a greedy search for the conjunction of traits that correlates best with
membership (the phi coefficient), among those that are true of most members.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from reportgen.core.dataset import Floats, Indices, Mask
from reportgen.core.slice_ids import level_id, range_id
from reportgen.core.slices import SliceColumn
from reportgen.core.wording import class_name, listed
from reportgen.stats.binning import bin_name
from reportgen.stats.traits import IMAGE_PROPERTIES, Traits

Source = Literal["image", "class", "metadata"]

_MOST_TRAITS = 3
_TRUE_OF_MOST = 0.6  # the share of the members that a name must hold for
_LEAST_FIT = 0.2
_WORTH_A_WORD = 0.04  # the gain in fit that a further trait must bring
_TAILS = (0.1, 0.2, 1 / 3)  # how far from an end "bright" or "blurry" may reach
_IS_THE_TAIL = 0.95
# Where two traits fit about as well, what the user recorded is easier to act on than what we measured.
_PREFERENCE: dict[Source, float] = {"metadata": 1.0, "class": 0.95, "image": 0.85}


@dataclass(frozen=True)
class Name:
    text: str  # a plural noun phrase: "bright, pale images", "images where site is tundra"
    label: str  # the same for a chart, without the noun: "bright, pale", "site: tundra"
    traits: tuple[str, ...] = ()  # ids of what it is made of: "site=tundra", "image.brightness:high", "class:cat"
    fit: float = 0.0  # from 0, where nothing sets the samples apart, to 1, where the name is exact


@dataclass(frozen=True)
class _Trait:
    source: Source
    column: str  # a name uses each only once
    id: str
    words: str
    label: str
    holds: Mask


def name_samples(members: Mask, traits: Traits, *, among: Mask | None = None, most: int = _MOST_TRAITS) -> Name:
    """What sets `members` apart from the rest of `among`, which is every sample unless given.

    >>> light = np.linspace(0, 1, 100)
    >>> name_samples(light > 0.92, Traits(properties={"image.brightness": light})).text
    'the brightest 8% of images'
    """
    among = np.ones(len(members), bool) if among is None else among | members
    chosen, fit = _best_conjunction(members, among, list(_candidates(members, among, traits)), most)
    if all(trait.source == "image" for trait in chosen) and (tail := _as_tail(members, among, traits)):
        return tail
    return _worded(chosen, fit, traits.noun)


def name_groups(codes: Indices, traits: Traits, *, most: int = _MOST_TRAITS) -> tuple[Name, ...]:
    """A different name for each group, such as the clusters of an embedding. Code -1 is in no group."""
    among = codes >= 0
    groups = [codes == code for code in range(codes.max(initial=-1) + 1)]
    found = [_best_conjunction(group, among, list(_candidates(group, among, traits)), most) for group in groups]
    labels = [_worded(chosen, fit, traits.noun).label for chosen, fit in found]
    names = []
    for code, (chosen, fit) in enumerate(found):
        namesakes = np.isin(codes, [other for other, label in enumerate(labels) if label == labels[code]])
        if (namesakes & ~groups[code]).any():
            chosen = [*chosen, *_telling_apart(groups[code], namesakes, chosen, traits, among)]
        names.append(_worded(chosen, fit, traits.noun))
    return numbered_where_equal(names)


def tail_name(property_id: str, share: float, *, high: bool, noun: str = "image") -> str:
    """
    >>> tail_name("image.sharpness", 0.08, high=False)
    'the blurriest 8% of images'
    """
    return f"the {IMAGE_PROPERTIES[property_id].superlatives[high]} {max(share, 0.01):.0%} of {noun}s"


def _telling_apart(group: Mask, namesakes: Mask, used: Sequence[_Trait], traits: Traits, among: Mask) -> list[_Trait]:
    columns = {trait.column for trait in used}
    unused = [trait for trait in _candidates(group, among, traits) if trait.column not in columns]
    return _best_conjunction(group, namesakes, unused)[0][:1]


def numbered_where_equal(names: Sequence[Name]) -> tuple[Name, ...]:
    labels = [name.label for name in names]
    numbered = []
    for place, name in enumerate(names):
        suffix = f" (group {labels[: place + 1].count(name.label)})" if labels.count(name.label) > 1 else ""
        numbered.append(Name(name.text + suffix, name.label + suffix, name.traits, name.fit))
    return tuple(numbered)


def _best_conjunction(
    members: Mask, among: Mask, candidates: list[_Trait], most: int = _MOST_TRAITS
) -> tuple[list[_Trait], float]:
    chosen: list[_Trait] = []
    holds, fit = among, 0.0
    while len(chosen) < most:
        needed = fit + _WORTH_A_WORD if chosen else _LEAST_FIT
        fits = [(_fit(holds & trait.holds, members, among), trait) for trait in candidates]
        fits = [(value, trait) for value, trait in fits if value >= needed]
        if not fits:
            break
        fit, best = max(fits, key=lambda pair: pair[0] * _PREFERENCE[pair[1].source])
        chosen.append(best)
        holds = holds & best.holds
        candidates = [trait for trait in candidates if trait.column != best.column]
    return chosen, fit


def _fit(holds: Mask, members: Mask, among: Mask) -> float:
    """The phi coefficient, or 0 where the description is untrue of too many members."""
    both, described, size, total = (int(np.count_nonzero(mask)) for mask in (holds & members, holds, members, among))
    spread = float(described) * (total - described) * size * (total - size)
    if not spread or both < _TRUE_OF_MOST * size:
        return 0.0
    return float((both * total - described * size) / np.sqrt(spread))


def _candidates(members: Mask, among: Mask, traits: Traits) -> Iterator[_Trait]:
    needed = max(_TRUE_OF_MOST * np.count_nonzero(members), 1)
    for column in traits.slices:
        yield from _levels(column, members, needed)
    yield from _classes(traits, members, needed)
    for property_id, values in traits.properties.items():
        yield from _ends(property_id, values, among)


def _levels(column: SliceColumn, members: Mask, needed: float) -> Iterator[_Trait]:
    def trait(trait_id: str, level: str, holds: Mask) -> _Trait:
        return _Trait("metadata", column.name, trait_id, f"{column.name} is {level}", f"{column.name}: {level}", holds)

    counts = np.bincount(column.codes[members] + 1, minlength=len(column.levels) + 1)[1:]
    if not column.edges:
        for code in np.flatnonzero(counts >= needed):
            yield trait(level_id(column.name, column.levels[code]), column.levels[code], column.codes == code)
        return
    bounds = (None, *column.edges, None)
    for first in range(len(counts)):
        for last in range(first, len(counts)):
            if last - first < len(column.edges) and counts[first : last + 1].sum() >= needed:
                span_id = range_id(column.name, low=bounds[first], high=bounds[last + 1])
                holds = (column.codes >= first) & (column.codes <= last)
                yield trait(span_id, bin_name(column.edges, first=first, last=last), holds)


def _classes(traits: Traits, members: Mask, needed: float) -> Iterator[_Trait]:
    if traits.labels is None or not traits.classes:
        return
    samples, labels = (traits.labels[column].to_numpy() for column in ("sample", "label"))
    for label in np.flatnonzero(np.bincount(labels[members[samples] & (labels >= 0)]) >= needed).tolist():
        holds = np.zeros(len(members), bool)
        holds[samples[labels == label]] = True
        class_id, words = f"class:{traits.classes[label]}", class_name(traits.classes[label])
        yield _Trait("class", class_id, class_id, words, words, holds)


def _ends(property_id: str, values: Floats, among: Mask) -> Iterator[_Trait]:
    known = values[among & np.isfinite(values)]
    if not len(known):
        return
    low, high = IMAGE_PROPERTIES[property_id].adjectives
    for share in _TAILS:
        under, over = np.quantile(known, [share, 1 - share])
        yield _Trait("image", property_id, f"{property_id}:low", low, low, values < under)
        yield _Trait("image", property_id, f"{property_id}:high", high, high, values > over)


def _as_tail(members: Mask, among: Mask, traits: Traits) -> Name | None:
    """Where the members are simply one end of a property, that is the exact name."""
    size, total = int(members.sum()), int(among.sum())
    if not 0 < size <= total / 2:
        return None
    for property_id, values in traits.properties.items():
        for high, end in enumerate(("low", "high")):
            signed = -values if high else values
            inside = among & (signed <= np.sort(signed[among])[size - 1])
            overlap = (inside & members).sum() / (inside | members).sum()
            if overlap >= _IS_THE_TAIL:
                text = tail_name(property_id, size / total, high=bool(high), noun=traits.noun)
                label = IMAGE_PROPERTIES[property_id].superlatives[high]
                return Name(text, label, (f"{property_id}:{end}",), float(overlap))
    return None


def _worded(chosen: Sequence[_Trait], fit: float, noun: str) -> Name:
    if not chosen:
        return Name(f"assorted {noun}s", "assorted")
    adjectives, classes, rules = (
        [trait.words for trait in chosen if trait.source == source] for source in ("image", "class", "metadata")
    )
    phrases = [", ".join(adjectives), f"{noun}s"]
    if classes:
        phrases.append(f"labelled {listed(classes)}")
    if rules:
        phrases.append(f"where {' and '.join(rules)}")
    label = ", ".join(trait.label for trait in chosen)
    return Name(" ".join(filter(None, phrases)), label, tuple(trait.id for trait in chosen), fit)
