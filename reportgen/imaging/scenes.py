"""Images that may be too large to hold. A big TIFF is read window by window, and anything else is decoded whole."""

import math
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray
from PIL import Image

from reportgen.core.errors import InputError
from reportgen.core.limits import MAX_IMAGE_PIXELS, MAX_SCENE_PIXELS
from reportgen.core.model_settings import ModelSettings
from reportgen.imaging.images import (
    AS_STORED,
    Decoded,
    ImageSource,
    Pixels,
    Size,
    UnreadableImage,
    decode_image,
    load_reduced,
    shrunk,
    to_rgb,
)
from reportgen.imaging.levels import PixelRange

Window = tuple[int, int, int, int]  # x, y, width, height

WINDOWED_FROM_PIXELS = 4096**2
OVERVIEW_PX = 1024
_SUFFIXES = (".tif", ".tiff")
_BLOCK_PX = 2048
_SCENES_REMEMBERED = 16


class Scene(ABC):
    size: Size

    @abstractmethod
    def window(self, window: Window) -> Pixels:
        """Safe to call from many threads."""

    @abstractmethod
    def overview(self) -> Decoded:
        """All of the scene, perhaps shrunk to OVERVIEW_PX, with the guesses that reading it took."""

    def whole(self) -> Pixels:
        return self.window((0, 0, *self.size))


class HeldScene(Scene):
    def __init__(self, decoded: Decoded) -> None:
        self._decoded, self.size = decoded, (decoded.pixels.shape[1], decoded.pixels.shape[0])

    def window(self, window: Window) -> Pixels:
        x, y, width, height = window
        return np.ascontiguousarray(self._decoded.pixels[y : y + height, x : x + width])

    def overview(self) -> Decoded:
        return self._decoded


@contextmanager
def open_scene(
    source: ImageSource, *, size: Size | None = None, settings: ModelSettings = AS_STORED, name: str | None = None
) -> Iterator[Scene]:
    """The same pixels as `load_image`. `name` stands for bytes in messages."""
    with _windowed(source, settings) as scene:
        yield scene or HeldScene(decode_image(source, size=size, settings=settings, name=name))


def load_overview(
    source: ImageSource, *, longest_side_px: int, size: Size | None = None, settings: ModelSettings = AS_STORED
) -> Pixels:
    """As `load_reduced`, for scenes of any size."""
    with _windowed(source, settings) as scene:
        if scene is None:
            return load_reduced(source, longest_side_px=longest_side_px, size=size, settings=settings)
        return shrunk(scene.overview().pixels, longest_side_px=longest_side_px)


def guessed_range(path: str, settings: ModelSettings) -> PixelRange | None:
    """The black and white that this image alone would be given."""
    with _windowed(path, settings) as scene:
        return scene.guessed_range() if scene else decode_image(path, settings=settings).guessed_range


def is_tiff(source: ImageSource) -> bool:
    return not isinstance(source, bytes) and Path(source).suffix.lower() in _SUFFIXES


@contextmanager
def _windowed(source: ImageSource, settings: ModelSettings) -> Iterator["_TiffScene | None"]:
    with ExitStack() as stack:
        page = None
        if is_tiff(source):
            import tifffile

            try:
                page = stack.enter_context(tifffile.TiffFile(str(source))).pages.first
            except Exception:  # What is wrong with the file is for `decode_image` to say.
                page = None
        yield _TiffScene(Path(str(source)), page, settings) if page and _suits_windows(page) else None


def _suits_windows(page: Any) -> bool:
    """Large, upright, grey or colour, and stored in pieces that can be decoded one at a time."""
    from tifffile import COMPRESSION, PHOTOMETRIC

    is_jpeg = (page.photometric, page.compression) == (PHOTOMETRIC.YCBCR, COMPRESSION.JPEG)
    return bool(
        page.imagewidth * page.imagelength >= WINDOWED_FROM_PIXELS
        and (is_jpeg or page.photometric in (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.RGB))
        and page.tags.valueof("Orientation", 1) == 1
        and page.imagedepth == 1
        and (page.is_final or math.prod(_piece_size(page)) <= MAX_IMAGE_PIXELS)
    )


def _piece_size(page: Any) -> Size:
    if page.is_tiled:
        return page.tilewidth, page.tilelength
    # Uncompressed rows can be read from anywhere, however they were divided into strips.
    return page.imagewidth, 64 if page.is_final else min(page.rowsperstrip or page.imagelength, page.imagelength)


class _TiffScene(Scene):
    _overviews: dict[object, Decoded] = {}  # noqa: RUF012 - each takes a pass over the file, and a run needs it again

    def __init__(self, path: Path, page: Any, settings: ModelSettings) -> None:
        self.size = page.imagewidth, page.imagelength
        if math.prod(self.size) > MAX_SCENE_PIXELS:
            cause = f"The scene is {self.size[0]:,} × {self.size[1]:,}, past the limit of {MAX_SCENE_PIXELS:,} pixels."
            raise InputError(cause, "Cut it up.", file=path)
        self._path, self._page, self._settings = path, page, settings
        self._planes, self._bands = page.shaped[0], page.shaped[-1]
        self._piece_size = _piece_size(page)
        self._grid = [-(-side // piece) for side, piece in zip(self.size, self._piece_size, strict=True)]
        # Enough pieces for a block, so that neighbouring windows do not decode the same strip again.
        across, down = (_BLOCK_PX // piece + 2 for piece in self._piece_size)
        self._piece = lru_cache(self._planes * min(across, self._grid[0]) * (down // 2 + 2))(self._decode)
        self._file_lock, self._overview_lock = threading.Lock(), threading.Lock()

    def window(self, window: Window) -> Pixels:
        if window[2] * window[3] > MAX_IMAGE_PIXELS:
            cause = f"The image is {self.size[0]:,} × {self.size[1]:,}, too large for a model to see at once."
            raise InputError(cause, "Add --tile with the model's input size, as in --tile 640.", file=self._path)
        return self._rgb(window, self.overview().guessed_range if self._needs_range else None).pixels

    def overview(self) -> Decoded:
        stat, settings = self._path.stat(), self._settings
        key = (self._path, stat.st_mtime_ns, stat.st_size, settings.bands, settings.pixel_range, settings.nodata)
        with self._overview_lock:
            overview = self._overviews.pop(key, None) or self._shrunk()
            self._overviews[key] = overview
            for old in list(self._overviews)[:-_SCENES_REMEMBERED]:
                self._overviews.pop(old, None)
            return overview

    def guessed_range(self) -> PixelRange | None:
        """One throughout the scene, or a dark window would come out brighter than its neighbours."""
        if not self._needs_range:
            return None
        ranges = [self._rgb(block, None).guessed_range or (0, 0) for block in self._blocks()]
        return min(black for black, _ in ranges), max(white for _, white in ranges)

    @property
    def _needs_range(self) -> bool:
        return bool(self._page.dtype != np.uint8 and not self._settings.pixel_range)

    @property
    def _reduction(self) -> int:
        return int(-(-max(self.size) // OVERVIEW_PX))

    def _blocks(self) -> list[Window]:
        (width, height), factor = self.size, self._reduction
        across, down = (max(side // factor, 1) * factor for side in (2 * _BLOCK_PX, _BLOCK_PX // 4))
        return [
            (x, y, min(across, width - x), min(down, height - y))
            for y, x in product(range(0, height, down), range(0, width, across))
        ]

    def _shrunk(self) -> Decoded:
        (width, height), factor, scale = self.size, self._reduction, self.guessed_range()
        picture, bands = Image.new("RGB", (-(-width // factor), -(-height // factor))), None
        for block in self._blocks():
            pixels, _, bands = self._rgb(block, scale)
            picture.paste(Image.fromarray(pixels).reduce(factor), (block[0] // factor, block[1] // factor))
        return Decoded(np.asarray(picture), scale, bands)

    def _rgb(self, window: Window, scale: PixelRange | None) -> Decoded:
        values = self._values(window)
        if values.dtype == np.uint8 and any(self._page.extrasamples[-1:]):  # alpha
            values = values[..., :-1]
        settings = replace(self._settings, pixel_range=scale) if scale else self._settings
        return to_rgb(values, settings, name=str(self._path))

    def _values(self, window: Window) -> NDArray[Any]:
        (x, y, width, height), (wide, high) = window, self._piece_size
        values = np.zeros((height, width, self._planes, self._bands), self._page.dtype)
        rows = range(y // high, min(-(-(y + height) // high), self._grid[1]))
        columns = range(x // wide, min(-(-(x + width) // wide), self._grid[0]))
        for plane, row, column in product(range(self._planes), rows, columns):
            if (piece := self._piece(plane, row, column)) is not None:
                left, top = column * wide - x, row * high - y
                part = piece[max(-top, 0) : height - top, max(-left, 0) : width - left]
                values[max(top, 0) :, max(left, 0) :, plane][: part.shape[0], : part.shape[1]] = part
        return values.reshape(height, width, -1)

    def _decode(self, plane: int, row: int, column: int) -> NDArray[Any] | None:
        """None for a piece that a sparse file leaves out."""
        page, (width, height), high = self._page, self.size, self._piece_size[1]
        try:
            if page.is_final and not page.is_tiled:
                stride, rows = width * self._bands * page.dtype.itemsize, min(high, height - row * high)
                data = self._read(page.dataoffsets[0] + (plane * height + row * high) * stride, rows * stride)
                return np.frombuffer(data, page.parent.byteorder + page.dtype.char).reshape(rows, width, self._bands)
            index = (plane * self._grid[1] + row) * self._grid[0] + column
            data = self._read(page.dataoffsets[index], page.databytecounts[index])
            piece = page.decode(data or None, index, jpegtables=page.jpegtables)[0]
        except (ImportError, MemoryError):
            raise
        except Exception as error:  # On a damaged file, the decoders raise errors of every kind.
            raise UnreadableImage("The image is cut short or damaged.", "Replace it.", file=self._path) from error
        return None if piece is None else piece[0]

    def _read(self, offset: int, count: int) -> bytes:
        with self._file_lock:
            self._page.parent.filehandle.seek(offset)
            data: bytes = self._page.parent.filehandle.read(count)
        if len(data) < count:
            raise EOFError
        return data
