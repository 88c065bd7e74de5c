"""Pixels from either report, with both versions' shapes to draw over them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain

import msgspec
import numpy as np
from msgspec.structs import replace

from reportgen.compare.comparison import SIDES, Comparison
from reportgen.core.image_facts import THUMBNAIL_PX
from reportgen.core.page import Album, Drawing, Page, Picture
from reportgen.core.sections import Gallery, Region

Fetch = Callable[[list[tuple[str, Region | None]]], list[Picture | None]]

DEFAULT_SIZE = 10_000_000
_FIXED_BYTES = 2_000_000  # scripts, styles and markup
_DRAWING_BYTES = 1_000  # allowed for each picture that gets shapes


class Pixels:
    """The pictures of both reports, in the new report's numbering."""

    def __init__(self, comparison: Comparison) -> None:
        rows = comparison.pairing.pairs.new_of_old(comparison.old.samples.height)
        earlier = (replace(picture, sample=int(rows[picture.sample])) for picture in comparison.old.album.pictures)
        self._by_sample: dict[int, list[Picture]] = defaultdict(list)
        self.add(picture for picture in chain(comparison.new.album.pictures, earlier) if picture.sample >= 0)

    def add(self, pictures: Iterable[Picture]) -> None:
        for picture in pictures:
            self._by_sample[picture.sample].append(picture)

    def showing(self, sample: int, focus: Region | None) -> Picture | None:
        """The sharpest picture that holds the focus, or with no focus the widest. Thumbnails show too little."""
        usable = (
            picture
            for picture in self._by_sample.get(sample, ())
            if (picture.width_px > THUMBNAIL_PX or _sharpness(picture) > 0.9) and _holds(picture.region, focus)
        )
        return max(usable, key=_sharpness if focus else _extent, default=None)

    def overviews(self, samples: Iterable[int]) -> Iterator[Picture]:
        """A whole picture of each sample that has one."""
        return (max(self._by_sample[sample], key=_extent) for sample in samples if self._by_sample.get(sample))


def album_of(
    comparison: Comparison, page: Page, pixels: Pixels | None, order: Sequence[int], size: int | None
) -> Album:
    """The galleries' pictures first, then those of the samples in `order`, while there is room."""
    galleries = [block for section in page.sections for block in section.blocks if isinstance(block, Gallery)]
    shots = [exhibit.shots[0] for gallery in galleries for exhibit in gallery.exhibits]
    shown = [pixels.showing(shot.sample, shot.focus) for shot in shots] if pixels else []
    wanted = chain(filter(None, shown), pixels.overviews(order) if pixels else ())
    pictures = within_room(dict.fromkeys(wanted), room_beside(page, size))
    drawn = {*(shot.sample for shot in shots), *(picture.sample for picture in pictures)}
    return Album(pictures, _drawings(comparison, drawn))


def within_room(pictures: Iterable[Picture], room: int) -> tuple[Picture, ...]:
    wanted = tuple(pictures)
    spent = np.cumsum([len(picture.data) * 4 // 3 + _DRAWING_BYTES for picture in wanted])
    return wanted[: int((spent <= room).sum())]


def room_beside(page: Page, size: int | None) -> int:
    """The bytes left for pictures, taking the page's data to pack to half its size."""
    return (size or DEFAULT_SIZE) - _FIXED_BYTES - len(msgspec.json.encode(page)) // 2


def _drawings(comparison: Comparison, samples: set[int]) -> tuple[Drawing, ...]:
    if not comparison.scoring:
        return tuple(drawing for drawing in comparison.new.album.drawings if drawing.sample in samples)
    aligned = comparison.scoring.aligned
    sizes = comparison.new.samples.select("width", "height")[aligned.pairs.new]
    chosen = np.flatnonzero(np.isin(aligned.pairs.new, list(samples)) & sizes["width"].is_not_null().to_numpy())
    shapes = [comparison.task.shapes(side, chosen) for side in (aligned.old, aligned.new)]
    return tuple(
        Drawing(int(aligned.pairs.new[index]), sizes.row(index), side.get(index, ()), layer)
        for index in chosen.tolist()
        if any(index in side for side in shapes)
        for layer, side in zip(SIDES, shapes, strict=True)
    )


def _sharpness(picture: Picture) -> float:
    return picture.width_px / picture.region[2]


def _extent(picture: Picture) -> tuple[float, int]:
    return picture.region[2] * picture.region[3], picture.width_px


def _holds(region: Region, focus: Region | None) -> bool:
    slack = 2  # pixels: stored boxes are rounded
    return focus is None or all(
        region[axis] - slack <= focus[axis] and focus[axis] + focus[axis + 2] <= region[axis] + region[axis + 2] + slack
        for axis in (0, 1)
    )
