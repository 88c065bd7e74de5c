"""Errors dealt out anew to the samples, as they might have fallen if no slice were weak."""

from collections.abc import Callable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from reportgen.core.dataset import Floats, Indices
from reportgen.stats.resampling import MOST_UNPOOLED

SHUFFLES = 399
_STRATUM_WIDTH = 0.15
_MOST_PERMUTED = 5000  # groups of one stratum, in a large test set
_TURNS = 1024  # sets of turns, which the groups share

Shuffles = Callable[[slice], Floats]  # gives those samples × shuffles


def shuffles_of(levels: Floats, units: Indices, difficulty: Floats) -> Shuffles:
    """Groups swap their means, and each keeps its own departures from the mean, reordered.

    Errors vary more in hard classes than in easy ones, so groups swap only with those of like difficulty.
    """
    random, sizes = np.random.default_rng(0), np.bincount(units)
    means = (np.bincount(units, levels) / sizes).astype(np.float32)
    strata = np.round(np.bincount(units, difficulty) / sizes / _STRATUM_WIDTH)
    departures = levels - means[units] if len(sizes) < len(levels) else None
    if len(levels) <= MOST_UNPOOLED:
        return _permuted(means, strata, departures, units, random).__getitem__
    swapped = _rotated_means(means, strata, units, random)
    if departures is None:
        return swapped
    reordered = _rotated_departures(departures, units, random)
    return lambda block: swapped(block) + reordered(block)


def _permuted(
    means: Floats, strata: Floats, departures: Floats | None, units: Indices, random: np.random.Generator
) -> Floats:
    swapped = np.tile(means, (SHUFFLES, 1))
    for stratum in np.unique(strata):
        swapped[:, strata == stratum] = random.permuted(swapped[:, strata == stratum], axis=1)
    shuffled = swapped[:, units]
    if departures is not None:
        by_unit = np.argsort(units, kind="stable")
        for row in shuffled:
            row[by_unit] += departures[np.argsort(units + random.random(len(units)))]
    return shuffled.T


def _rotated_means(means: Floats, strata: Floats, units: Indices, random: np.random.Generator) -> Shuffles:
    """A stratum's groups stand in a ring, in random order, and each shuffle turns it one place (cyclic shifts).

    A group's shuffles are then the next stretch of the ring, so none is stored. A small ring would soon come full
    circle, and its groups get a stretch each from whole permutations.
    """
    stretches, starts, length = [], np.empty(len(means), int), 0
    for stratum in np.unique(strata):
        ring = random.permutation(np.flatnonzero(strata == stratum))
        if len(ring) > _MOST_PERMUTED:
            starts[ring] = length + 1 + np.arange(len(ring))
            stretches.append(np.resize(means[ring], len(ring) + SHUFFLES))
        else:
            starts[ring] = length + SHUFFLES * np.arange(len(ring))
            stretches.append(random.permuted(np.tile(means[ring], (SHUFFLES, 1)), axis=1).T.ravel())
        length += len(stretches[-1])
    windows = sliding_window_view(np.concatenate(stretches), SHUFFLES)
    return lambda block: windows[starts[units[block]]]


def _rotated_departures(departures: Floats, units: Indices, random: np.random.Generator) -> Shuffles:
    """Each group's samples stand in a ring of their own, which each shuffle turns at random."""
    order, sizes = np.argsort(units + random.random(len(units))), np.bincount(units)
    rings, places, firsts = departures[order], np.argsort(order), np.cumsum(sizes) - sizes
    turns, own_turns = random.integers(1 << 30, size=(_TURNS, SHUFFLES)), random.integers(_TURNS, size=len(sizes))

    def reordered(block: slice) -> Floats:
        groups = units[block]
        turned = (places[block, None] + turns[own_turns[groups]]) % sizes[groups, None]
        return rings[firsts[groups, None] + turned]

    return reordered
