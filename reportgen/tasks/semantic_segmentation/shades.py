"""Tells the shades that resizing and JPEG leave along the edges of a mask from values that are classes."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

import cv2
import numpy as np

from reportgen.imaging.masks import HALF_WHITE, WHITE, Runs

_GREYS = range(32, 224)  # neither nearly black nor nearly white
_MID_GREYS = range(64, 192)  # which JPEG's ringing does not reach
_JPEG_RIPPLE = 24  # how far values vary within a flat region
_MOSTLY, _NEARLY_ALL = 0.6, 0.8
_PLATEAU_SHARE = 0.1  # of the grey pixels: a flat region this large is a class
_RAMP_VALUES, _BRIGHT_RAMP_VALUES = 24, 6
_FEWEST_BLENDS = 8

Examples = Callable[[], Iterable[Runs]]  # a few of the masks with the most values, read only when needed


class _Relief(NamedTuple):
    """Pixels of each value."""

    seen: Counter[int]
    on_slope: Counter[int]  # with both a lower and a higher value nearby
    on_plateau: Counter[int]  # with no other value nearby


def are_two_tone(totals: Mapping[int, int], examples: Examples, *, lossy: bool) -> bool:
    """Whether masks with these numbers of pixels of each grey are black and white, with shades at the edges."""
    between = sorted(code for code in totals if 0 < code < WHITE)
    if not between or min(totals) < 0 or not HALF_WHITE <= max(totals) <= WHITE:
        return False
    if _among(totals, _GREYS) > (1 - _MOSTLY) * sum(totals.values()):
        return False
    if lossy:
        relief = _relief(examples(), reach=2, ripple=_JPEG_RIPPLE)
        return _among(relief.on_plateau, _MID_GREYS) <= _PLATEAU_SHARE * _among(relief.seen, _MID_GREYS)
    if len(between) < 2 or between[-1] < _GREYS.start:
        return False
    relief = _relief(examples())
    if max(relief.on_plateau[code] for code in _GREYS) > _PLATEAU_SHARE * _among(relief.seen, between):
        return False
    return _among(relief.on_slope, between) > _among(relief.seen, between) / 2 or _is_ramp(between, totals)


def _is_ramp(between: list[int], totals: Mapping[int, int]) -> bool:
    """A soft edge that was enlarged into blocks has no slope, but its values run unevenly up to white."""
    bright = sum(code >= _MID_GREYS.stop for code in between)
    is_uneven = len(set(np.diff(between).tolist())) > 2 or len(between) > _MID_GREYS.stop
    is_ramp = len(between) >= _RAMP_VALUES and bright >= _BRIGHT_RAMP_VALUES and is_uneven
    return is_ramp and _among(totals, (0, WHITE)) > _MOSTLY * sum(totals.values())


def are_blended(unnamed: list[int], examples: Examples) -> bool:
    """Whether most of these values are only found between two others, in masks that have flat regions otherwise."""
    if len(unnamed) < _FEWEST_BLENDS:
        return False
    seen, on_slope, on_plateau = _relief(examples())
    blends = sum(on_slope[code] > _NEARLY_ALL * seen[code] for code in unnamed)
    found = sum(seen[code] > 0 for code in unnamed)
    return blends >= max(_FEWEST_BLENDS, found / 2) and on_plateau.total() > seen.total() / 2


def is_shaded_prediction(runs: Runs) -> bool:
    """Whether a mask that is scored against two classes holds greys, such as probabilities, and not a stray class."""
    codes = set(np.unique(runs.codes).tolist())
    others = codes - {0, 1, WHITE}
    if not others or max(codes) > WHITE:
        return False
    fewest = 2 if max(codes) >= _GREYS.start else _FEWEST_BLENDS
    return runs.lossy or max(others) >= _GREYS.stop or len(others) >= fewest


def _among(pixels: Mapping[int, int], codes: Iterable[int]) -> int:
    return sum(pixels.get(code, 0) for code in codes)


def _relief(masks: Iterable[Runs], *, reach: int = 1, ripple: int = 0) -> _Relief:
    """By greyscale erosion and dilation, which give the lowest and the highest value near each pixel."""
    relief = _Relief(Counter(), Counter(), Counter())
    square = np.ones((2 * reach + 1,) * 2, np.uint8)
    for runs in masks:
        codes, which = np.unique(runs.codes, return_inverse=True)
        ranks = np.repeat(which, runs.lengths).reshape(runs.size[::-1])
        levels = (codes - codes[0]).astype(np.float32)[ranks]
        lowest, highest = cv2.erode(levels, square), cv2.dilate(levels, square)
        places = (ranks.ravel(), ranks[(lowest < levels) & (levels < highest)], ranks[highest - lowest <= ripple])
        for counts, found in zip(relief, places, strict=True):
            counts.update(dict(zip(codes.tolist(), np.bincount(found, minlength=len(codes)).tolist(), strict=True)))
    return relief
