"""Cuts clean pictures out of a dataset's images."""

import io
import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from reportgen.core.dataset import Dataset
from reportgen.core.errors import InputError
from reportgen.core.images import load_image, load_reduced
from reportgen.core.page import Picture
from reportgen.core.sections import Region
from reportgen.core.settings import Settings

WHOLE_PX = 480  # the longer side of a whole picture
_SMALLEST_LEGIBLE_PX = 40  # an object that would come out smaller gets a crop at native resolution
_CROP_PX, _CONTEXT = 160, 3
_BATCH = 32

Request = tuple[int, Region | None]  # a sample, and the part of it to show or None for all


def crop_for(focus: Region | None, size: tuple[int, int]) -> Region | None:
    """The crop that an object needs, or None when the whole picture shows it well enough.

    >>> crop_for((10, 1000, 20, 20), (4000, 3000)), crop_for((10, 100, 20, 20), (400, 300))
    ((0, 930, 160, 160), None)
    """
    shrink = WHOLE_PX / max(size)
    if focus is None or shrink >= 1 or max(focus[2:]) * shrink >= _SMALLEST_LEGIBLE_PX:
        return None
    sides = np.minimum(max(_CROP_PX, round(_CONTEXT * max(focus[2:]))), size)
    corner = np.clip(np.add(focus[:2], np.divide(focus[2:], 2)) - sides / 2, 0, size - sides).astype(int)
    return (*corner.tolist(), *sides.tolist())


def cut_pictures(dataset: Dataset, settings: Settings, requests: Sequence[Request]) -> Iterator[Picture | None]:
    """In order, a few ahead of the reader. None where the image cannot be read."""

    def cut(request: Request) -> Picture | None:
        sample, region = request
        path, width, height = dataset.samples.select("path", "width", "height").row(sample)
        if not (path and width and height):
            return None
        try:
            if region is None:
                pixels = load_reduced(path, longest_side_px=WHOLE_PX, size=(width, height), settings=settings.inference)
            else:
                pixels = _cropped(load_image(path, size=(width, height), settings=settings.inference), region)
        except InputError:
            return None
        return _encoded(sample, region or (0, 0, width, height), pixels) if pixels.size else None

    with ThreadPoolExecutor(min(os.cpu_count() or 1, 4)) as pool:
        for start in range(0, len(requests), _BATCH):
            yield from pool.map(cut, requests[start : start + _BATCH])


def _cropped(pixels: NDArray[np.uint8], region: Region) -> NDArray[np.uint8]:
    x, y, width, height = map(int, region)
    return pixels[y : y + height, x : x + width]


def _encoded(sample: int, region: Region, pixels: NDArray[np.uint8]) -> Picture:
    image, file = Image.fromarray(pixels), io.BytesIO()
    image.thumbnail((WHOLE_PX, WHOLE_PX))
    image.save(file, "JPEG", quality=68, optimize=True)  # a tenth of WebP's time, for a third more bytes
    return Picture(sample, region, image.width, file.getvalue())
