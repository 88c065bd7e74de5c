"""Finds the slices whose errors stand out from those of every slice tried."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from reportgen.analysis.trust.class_mix import class_effects
from reportgen.analysis.trust.conditions import FEWEST_SAMPLES, Slices
from reportgen.core.dataset import Floats, Indices, Mask

FALSE_ALARMS = 0.01  # the chance of naming any slice when none is weak
_SHUFFLES = 399
_MOST_NAMED, _MOST_ROUNDS = 5, 8
_CELLS_AT_ONCE = 4_000_000
_MOSTLY_THE_SAME, _NEARLY_ALL = 0.6, 0.9
_STRATUM_WIDTH = 0.15


@dataclass(frozen=True)
class Weak:
    index: int
    aliases: tuple[int, ...]  # slices of other columns that hold mostly the same samples


def weak_slices(slices: Slices, errors: Floats, units: Indices, mix: csr_array | None = None) -> list[Weak]:
    """A permutation test on the most extreme slice, which corrects for the whole search however the slices overlap.

    `mix` holds each class's share of each sample's labels. What those explain of the errors is taken out first.
    Once a slice is named, another is named only if it still stands out among the remaining samples.
    """
    if not len(slices.parts) or np.ptp(errors) == 0:
        return []
    levels = _as_shares(errors)
    due_to_classes = np.zeros_like(levels) if mix is None else class_effects(mix, levels)
    levels = levels - due_to_classes
    remaining = np.ones(len(levels), bool)
    everything = _excess(slices, np.column_stack([levels, _shuffled(levels, units, due_to_classes)]), remaining)
    excess, extremes = everything[:, 0], np.sort(everything[:, 1:].max(axis=0))
    bar = max(float(extremes[-round(FALSE_ALARMS * (_SHUFFLES + 1))]), 0) * (1 + 1e-4)  # ties do not pass
    significant, plainness = excess > bar, slices.plainness
    found: list[int] = []
    for _ in range(_MOST_ROUNDS):
        standing = significant & (excess > bar)
        if len(found) == _MOST_NAMED or not standing.any():
            break
        index = int(np.argmax(np.where(standing, excess * plainness, 0)))
        found = _told_once(slices, found, index)
        remaining &= ~slices.members(index)
        excess = _excess(slices, levels[:, None], remaining)[:, 0]
    return [Weak(index, _aliases(slices, index, np.flatnonzero(significant))) for index in found]


def _told_once(slices: Slices, found: list[int], index: int) -> list[int]:
    """A weakness that fades along a column is one finding. A plain slice takes the place of those that it holds."""
    members, own = slices.members(index), slices.conditions_of(index)
    held = [earlier for earlier in found if members[slices.members(earlier)].mean() >= _NEARLY_ALL]
    if held and len(own) == 1:
        return [*(earlier for earlier in found if earlier not in held), index]
    named = (condition for earlier in found for condition in slices.conditions_of(earlier))
    continues = any(condition.touches(other) for condition in named for other in own)
    return found if held or continues else [*found, index]


def _as_shares(errors: Floats) -> Floats:
    """Ranks from 0 to 1, so that a few huge errors do not decide the test. Right and wrong become 0 and 1."""
    ranks = np.searchsorted(np.sort(errors), errors)
    return (ranks / ranks.max()).astype(np.float32)


def _shuffled(levels: Floats, units: Indices, difficulty: Floats) -> Floats:
    """Samples × shuffles. Groups swap their means, and each keeps its own departures from the mean, reordered.

    Errors vary more in hard classes than in easy ones, so groups swap only with those of like difficulty.
    """
    random, sizes = np.random.default_rng(0), np.bincount(units)
    means = (np.bincount(units, levels) / sizes).astype(np.float32)
    strata = np.round(np.bincount(units, difficulty) / sizes / _STRATUM_WIDTH)
    swapped = np.tile(means, (_SHUFFLES, 1))
    for stratum in np.unique(strata):
        swapped[:, strata == stratum] = random.permuted(swapped[:, strata == stratum], axis=1)
    shuffled = swapped[:, units]
    if len(sizes) < len(levels):
        departures, by_unit = levels - means[units], np.argsort(units, kind="stable")
        for row in shuffled:
            row[by_unit] += departures[np.argsort(units + random.random(len(units)))]
    return shuffled.T


def _excess(slices: Slices, levels: Floats, among: Mask) -> Floats:
    """Slices × columns of `levels`: each slice's mean above the rest's, scaled to vary alike at any size and rate."""
    totals, step = among.astype(np.float32) @ levels, max(_CELLS_AT_ONCE // len(levels), 1)
    blocks = []
    for start in range(0, len(slices.parts), step):
        members = (slices.members(slice(start, start + step)) & among).astype(np.float32)
        inside = members.sum(axis=1, keepdims=True)
        outside = np.float32(among.sum()) - inside
        sums = members @ levels
        own, rest = (
            np.arcsin(np.sqrt(np.clip(total / np.maximum(count, 1), 0, 1)))
            for total, count in ((sums, inside), (totals - sums, outside))
        )
        weight = np.sqrt(inside * outside / np.maximum(inside + outside, 1))
        blocks.append((own - rest) * weight * (np.minimum(inside, outside) >= FEWEST_SAMPLES))
    return np.concatenate(blocks)


def _aliases(slices: Slices, index: int, significant: Indices) -> tuple[int, ...]:
    members = slices.members(index)
    single = significant[slices.parts[significant, 0] == slices.parts[significant, 1]]
    others = slices.members(single)
    shared = (others & members).sum(axis=1) / (others | members).sum(axis=1)
    columns = {slices.conditions[part].column for part in slices.parts[index]}
    aliases = []
    for other in single[np.argsort(-shared, kind="stable")[: (shared >= _MOSTLY_THE_SAME).sum()]].tolist():
        condition = slices.conditions[other]
        if condition.column not in columns and condition.origin != "region":  # a region is named after the others
            columns.add(condition.column)
            aliases.append(other)
    return tuple(aliases[:2])
