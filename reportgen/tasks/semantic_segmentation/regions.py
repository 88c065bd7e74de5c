"""Regions of a mask as polygons to draw."""

from collections.abc import Sequence

import numpy as np

from reportgen.core.dataset import Indices, Mask
from reportgen.core.page import Shape
from reportgen.core.sections import Region
from reportgen.imaging.contours import Patch, patches
from reportgen.imaging.masks import NO_CLASS, runs_of

_WORKING_PX = 640
_MOST_KINDS, _MOST_SHAPES = 24, 16
_SMALLEST_SHARE = 0.0005  # of the picture


def label_shapes(truth: Indices, classes: Sequence[str]) -> tuple[Shape, ...]:
    small, step = _reduced(truth)
    return tuple(Shape("label", classes[label], patch.points) for label, patch in _largest(small, step))


def error_shapes(truth: Indices, predicted: Indices, classes: Sequence[str]) -> tuple[Shape, ...]:
    """The largest patches of wrong pixels, each of one labelled and one predicted class."""
    (truth, step), (predicted, _) = _reduced(truth), _reduced(predicted)
    names = (*classes, "no class")
    kinds = np.where(truth == predicted, NO_CLASS, truth * len(names) + predicted % len(names))
    return tuple(
        Shape("prediction", names[kind % len(names)], patch.points, None, False, f"is {names[kind // len(names)]}")
        for kind, patch in _largest(kinds, step)
    )


def largest_region(mask: Mask) -> Region | None:
    small, step = _reduced(mask)
    found = patches(small > 0, scale=step)
    return found[0].box if found else None


def _reduced(values: Indices | Mask) -> tuple[Indices, int]:
    step = -(-max(values.shape) // _WORKING_PX)
    return values[::step, ::step].astype(np.int64), step


def _largest(kinds: Indices, step: int) -> list[tuple[int, Patch]]:
    starts, lengths = runs_of(kinds.ravel())
    present, which = np.unique(kinds.ravel()[starts], return_inverse=True)
    amounts, smallest = np.bincount(which, lengths), _SMALLEST_SHARE * kinds.size
    common = [int(present[at]) for at in np.argsort(-amounts)[:_MOST_KINDS] if amounts[at] >= smallest]
    found = [
        (kind, patch)
        for kind in common
        if kind != NO_CLASS
        for patch in patches(kinds == kind, scale=step, smallest_px=smallest)
    ]
    return sorted(found, key=lambda pair: -pair[1].area)[:_MOST_SHAPES]
