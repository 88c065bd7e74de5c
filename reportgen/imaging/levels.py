"""Which values of a deep or float image are black and white, when nothing states it."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

PixelRange = tuple[float, float]  # black, white

BIT_DEPTHS = (8, 10, 12, 14, 16)
_MOST_PIXELS = 250_000  # that a percentile is taken over
_STRAY_SHARE = 0.001
_SIGNED_FROM_SHARE = 0.05
_FRACTIONS_UP_TO = 2  # Reflectances and resampled floats overshoot 1.
_TRUSTED_IMAGES = 0.9


def robust_range(values: NDArray[Any], nodata: float | None = None) -> PixelRange:
    """White is the top of the smallest usual bit depth that holds the picture, stray pixels aside.

    >>> sensor = np.full((100, 100, 1), 3000, np.uint16)
    >>> sensor[5, 5], sensor[:, :20] = 40_000, 65_535  # a hot pixel, and a border that was never exposed
    >>> robust_range(sensor), robust_range(np.linspace(-1, 1.01, 100).reshape(10, 10, 1))
    ((0, 4095), (-1, 1))
    """
    import cv2  # A dataset without images need not pay for it.

    levels = _without_markers(values, nodata)
    sample = levels.ravel()[:: max(levels.size // _MOST_PIXELS, 1)]
    # Erosion drops hot pixels and columns, and keeps small bright objects, which a percentile would lose.
    brightest_patch = max(cv2.erode(band, np.ones((3, 3), np.uint8)).max() for band in np.moveaxis(levels, 2, 0))
    brightest = max(float(brightest_patch), float(np.quantile(sample, 1 - _STRAY_SHARE, method="higher")))
    white = _white(brightest, fractional=values.dtype.kind in "fb")
    return _black(sample, white), white


def shared_range(ranges: Iterable[PixelRange]) -> PixelRange:
    """One range for many images: wide enough for nine in ten, so that a faulty frame darkens no other."""
    blacks, whites = zip(*ranges, strict=True)
    place = math.ceil(_TRUSTED_IMAGES * (len(whites) - 1))
    return sorted(blacks, reverse=True)[place], sorted(whites)[place]


def _without_markers(values: NDArray[Any], nodata: float | None) -> NDArray[np.float32]:
    """The type's own extremes mark dead pixels, no data and burnt-in text far more often than they measure light."""
    levels = values.astype(np.float32)
    is_marker = ~(np.abs(levels) < 1e30) | (levels == nodata)
    if values.dtype.kind in "iu" and values.itemsize > 1:
        is_marker |= np.isin(values, (np.iinfo(values.dtype).min, np.iinfo(values.dtype).max))
    levels[is_marker] = 0
    return levels


def _white(brightest: float, *, fractional: bool) -> float:
    if fractional and brightest <= _FRACTIONS_UP_TO:
        return 1
    tops = (2**bits - 1 for bits in BIT_DEPTHS)
    power_of_two = 2 ** math.ceil(math.log2(max(brightest, 1)))
    return power_of_two if fractional and brightest <= 64 else next((t for t in tops if brightest <= t), power_of_two)


def _black(sample: NDArray[np.float32], white: float) -> float:
    """0, unless much of the picture is negative. One negative value alone, such as -9999, marks missing data."""
    negative = sample[sample < 0]
    measured = negative[negative > negative.min(initial=0)]
    if len(measured) < _SIGNED_FROM_SHARE * len(sample):
        return 0
    darkest = -float(np.quantile(measured, _STRAY_SHARE))
    return 0 if darkest < white / 16 else -(2 ** math.ceil(math.log2(darkest)))
