"""Masks as Kaggle's tables write them: pairs of a first pixel, counted from 1, and a length."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Literal, NamedTuple

import numpy as np

from reportgen.core.dataset import Indices, Mask
from reportgen.core.errors import InputError
from reportgen.imaging import run_lengths
from reportgen.imaging.masks import open_mask
from reportgen.imaging.run_lengths import RunLengths
from reportgen.stats.spacing import spread

Direction = Literal["columns", "rows"]
_LOOKED_AT = 30
_LARGEST_LOOKED_AT = 25_000_000  # pixels
_CLEARLY_SHORTER = 1.5
_CLEARLY_SHARPER = 1.25


class CellMask(NamedTuple):
    counts: Indices  # background and object in turn, over the whole image
    size: tuple[int, int]  # width and height
    image: str | None

    def pixels(self, direction: Direction) -> Mask:
        flat = run_lengths.alternating(self.counts)
        return flat.reshape(self.size).T if direction == "columns" else flat.reshape(self.size[::-1])

    def as_coco(self, direction: Direction) -> RunLengths:
        if direction == "columns":
            return RunLengths(size=(self.size[1], self.size[0]), counts=self.counts.tolist())
        return run_lengths.from_crop(self.pixels(direction), (0, 0), self.size)


def counts_of(cell: str, pixels: int) -> Indices:
    """Raises ValueError where the runs overlap or leave the image.

    >>> counts_of("1 2 5 1", 6).tolist()
    [0, 2, 2, 1, 1]
    """
    starts, lengths = np.array(cell.split(), np.int64).reshape(-1, 2).T
    edges = np.column_stack([starts - 1, starts - 1 + lengths]).ravel()
    counts = np.diff(edges, prepend=0, append=pixels)
    if counts.min() < 0 or pixels >= run_lengths.MAX_PIXELS:
        raise ValueError(cell)
    return counts


def measured_direction(masks: Sequence[CellMask]) -> Direction | None:
    """Read the wrong way, a mask falls into stripes, or in a square image no longer follows its edges."""
    small = spread([mask for mask in masks if mask.counts.sum() <= _LARGEST_LOOKED_AT], _LOOKED_AT)
    down, across = (sum(int(_outline(mask.pixels(way)).sum()) for mask in small) for way in ("columns", "rows"))
    if max(down, across) > _CLEARLY_SHORTER * min(down, across):
        return "columns" if down < across else "rows"
    sharp_down, sharp_across = np.sum([(0, 0), *map(_sharpness, small)], axis=0)
    if max(sharp_down, sharp_across) > _CLEARLY_SHARPER * min(sharp_down, sharp_across):
        return "columns" if sharp_down > sharp_across else "rows"
    return None


def _outline(pixels: Mask) -> Mask:
    inner = pixels[1:, 1:]
    outline: Mask = (inner != pixels[:-1, 1:]) | (inner != pixels[1:, :-1])
    return outline


def _sharpness(mask: CellMask) -> tuple[float, float]:
    """The image's mean gradient along the outline, for each direction."""
    grey = None
    with suppress(InputError), open_mask(mask.image or "", name="") as image:
        grey = np.asarray(image.convert("F"))
    if grey is None or grey.shape != mask.size[::-1]:
        return 0, 0
    gradient = np.abs(grey[1:, 1:] - grey[:-1, 1:]) + np.abs(grey[1:, 1:] - grey[1:, :-1])
    down, across = (gradient[_outline(mask.pixels(way))] for way in ("columns", "rows"))
    return (float(down.mean()), float(across.mean())) if len(down) and len(across) else (0, 0)
