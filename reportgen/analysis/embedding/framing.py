"""Makes a UMAP or t-SNE layout fill its frame. Which way it faces, and how far apart its islands lie, mean nothing."""

import numpy as np

from reportgen.stats.vectors import Vectors, subsample_rows

FRAME_ASPECT = 1.35
_TURNS = 24
_WIDEST_GAP = 0.06  # as a share of the width that is inhabited
_MOST_STRETCH = 1.25


def framed(coordinates: Vectors) -> Vectors:
    """Turned to where it can be drawn largest, with wide empty bands narrowed."""
    sample = coordinates[subsample_rows(len(coordinates), 2_000)]
    angles = np.arange(_TURNS) * np.pi / _TURNS
    heights = [(np.ptp(_closed_up(sample, angle), axis=0) / [FRAME_ASPECT, 1]).max() for angle in angles]
    closed = _closed_up(coordinates, angles[np.argmin(heights)])
    width, height = np.ptp(closed, axis=0)
    stretch = np.clip(FRAME_ASPECT * height / (width or 1), 1 / _MOST_STRETCH, _MOST_STRETCH)
    return (closed * [stretch, 1]).astype(np.float32)


def _closed_up(coordinates: Vectors, angle: float) -> Vectors:
    turned = coordinates @ [[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]]
    order = np.argsort(turned, axis=0, kind="stable")
    gaps = np.diff(np.take_along_axis(turned, order, axis=0), axis=0)
    inhabited = np.minimum(gaps, _WIDEST_GAP * gaps.sum(axis=0).max()).sum(axis=0).max()
    widest = max(_WIDEST_GAP, 4 / len(coordinates)) * inhabited  # a few points are all gaps
    places = np.pad(np.minimum(gaps, widest).cumsum(axis=0), ((1, 0), (0, 0)))
    np.put_along_axis(turned, order, places, axis=0)
    return turned
