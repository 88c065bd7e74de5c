"""Cuts clean pictures out of a dataset's images."""

import io
import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from PIL import Image

from reportgen.core.dataset import Dataset
from reportgen.core.errors import InputError
from reportgen.core.images import Pixels, Size
from reportgen.core.page import Picture
from reportgen.core.scenes import OVERVIEW_PX, Window, load_overview, open_scene
from reportgen.core.sections import Region
from reportgen.core.settings import Settings

WHOLE_PX = 480  # the longer side of a whole picture
_SCENE_PX = 5000  # from this size on, past that of photographs, a whole picture is an overview of OVERVIEW_PX
_SMALLEST_LEGIBLE_PX = 40  # an object that would come out smaller gets a crop at native resolution
_CROP_PX, _CONTEXT = 160, 3
_BATCH = 32

Request = tuple[int, Region | None]  # a sample, and the part of it to show or None for all


def crop_for(focus: Region | None, size: tuple[int, int]) -> Region | None:
    """The crop that an object needs, or None when the whole picture shows it well enough.

    >>> crop_for((10, 1000, 20, 20), (4000, 3000)), crop_for((10, 100, 20, 20), (400, 300))
    ((0, 930, 160, 160), None)
    """
    shrink = _whole_px(size) / max(size)
    if focus is None or shrink >= 1 or max(focus[2:]) * shrink >= _SMALLEST_LEGIBLE_PX:
        return None
    sides = np.minimum(max(_CROP_PX, round(_CONTEXT * max(focus[2:]))), size)
    corner = np.clip(np.add(focus[:2], np.divide(focus[2:], 2)) - sides / 2, 0, size - sides).astype(int)
    return (*corner.tolist(), *sides.tolist())


def cut_pictures(dataset: Dataset, settings: Settings, requests: Sequence[Request]) -> Iterator[Picture | None]:
    """In order, a few ahead of the reader. None where the image cannot be read. Each image is opened once."""
    wanted: dict[int, list[Region | None]] = {}
    for sample, region in dict.fromkeys(requests):
        wanted.setdefault(sample, []).append(region)
    sources = dataset.samples.select("path", "width", "height")

    def cut(sample: int) -> dict[Request, Picture]:
        path, width, height = sources.row(sample)
        try:
            parts = _parts(path, (width, height), wanted[sample], settings) if path and width and height else {}
        except InputError:
            return {}
        whole = (0, 0, width, height)
        return {(sample, at): _encoded(sample, at or whole, pixels) for at, pixels in parts.items() if pixels.size}

    ready: dict[Request, Picture] = {}
    opened: set[int] = set()
    with ThreadPoolExecutor(min(os.cpu_count() or 1, 4)) as pool:
        for start in range(0, len(requests), _BATCH):
            batch = requests[start : start + _BATCH]
            for pictures in pool.map(cut, {sample for sample, _ in batch} - opened):
                ready |= pictures
            opened.update(sample for sample, _ in batch)
            yield from map(ready.get, batch)


def _parts(path: str, size: Size, regions: list[Region | None], settings: Settings) -> dict[Region | None, Pixels]:
    longest = _whole_px(size)
    if regions == [None]:
        return {None: load_overview(path, longest_side_px=longest, size=size, settings=settings.inference)}
    with open_scene(path, size=size, settings=settings.inference) as scene:
        crops = sorted(filter(None, regions), key=lambda region: region[1])  # from the top, as strips are stored
        parts: dict[Region | None, Pixels] = {
            region: _within(scene.window(_whole_numbers(region)), WHOLE_PX) for region in crops
        }
        return parts | ({None: _within(scene.overview().pixels, longest)} if None in regions else {})


def _whole_px(size: Size) -> int:
    return OVERVIEW_PX if max(size) >= _SCENE_PX else WHOLE_PX


def _whole_numbers(region: Region) -> Window:
    return int(region[0]), int(region[1]), int(region[2]), int(region[3])


def _within(pixels: Pixels, longest_side_px: int) -> Pixels:
    if not pixels.size:
        return pixels
    image = Image.fromarray(pixels)
    image.thumbnail((longest_side_px, longest_side_px))
    return np.asarray(image)


def _encoded(sample: int, region: Region, pixels: Pixels) -> Picture:
    file = io.BytesIO()
    # JPEG takes a tenth of WebP's time, for a third more bytes.
    Image.fromarray(pixels).save(file, "JPEG", quality=68, optimize=True)
    return Picture(sample, region, pixels.shape[1], file.getvalue())
