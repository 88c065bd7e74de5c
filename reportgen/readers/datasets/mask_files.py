"""Masks as pixels: telling them from photographs where names do not, and standing in for a blank one."""

from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

import numpy as np

from reportgen.core.errors import InputError
from reportgen.imaging.masks import encode_png, open_mask
from reportgen.stats.spacing import spread
from reportgen.system.scratch import scratch_file

_LOOKED_AT = 5
_FLAT_SHARE = 0.75  # of pixels that equal their neighbour
_JPEG_NOISE = 8  # grey levels
_MOST_LEVELS = 0.9  # of a mask's pixels have one of its few commonest values
_FEW_VALUES = 40


def are_masks_of(pairs: Sequence[tuple[str, str]]) -> bool:
    """Whether the first file of each pair is a mask, and the second its photograph."""
    try:
        pixels = [(_grey(mask), _grey(photo)) for mask, photo in spread(pairs, _LOOKED_AT)]
    except InputError:
        return False
    if not all(_is_flat(mask) for mask, _ in pixels):
        return False
    return any(mask.shape == photo.shape and np.abs(mask - photo).mean() > _JPEG_NOISE for mask, photo in pixels)


def folder_of_masks(members: Mapping[str, Sequence[str]]) -> str | None:
    """Among folders of images, one that holds the masks of another's photographs under the same names."""
    by_stem = {folder: {Path(path).stem: path for path in paths} for folder, paths in members.items()}
    for folder, masks in by_stem.items():
        for photos in by_stem.values():
            if photos is not masks and len(masks) > 1 and masks.keys() <= photos.keys():
                pairs = [(mask, photos[stem]) for stem, mask in masks.items()]
                if are_masks_of(pairs) and not are_masks_of([pair[::-1] for pair in pairs]):
                    return folder
    return None


@cache
def blank_mask(size: tuple[int, int]) -> Path:
    return Path(scratch_file(encode_png(np.zeros(size[::-1], np.uint8)), ".png"))


def _grey(path: str) -> np.ndarray:
    with open_mask(path, name=path) as image:
        return np.asarray(image if image.mode == "P" else image.convert("L"), np.int16)


def _is_flat(pixels: np.ndarray) -> bool:
    commonest = np.sort(np.bincount(pixels.ravel()))[-_FEW_VALUES:]
    is_even = pixels.shape[1] < 2 or (pixels[:, 1:] == pixels[:, :-1]).mean() >= _FLAT_SHARE
    return bool(is_even and commonest.sum() >= _MOST_LEVELS * pixels.size)
