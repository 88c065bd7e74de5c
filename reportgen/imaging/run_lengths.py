"""COCO's run-length encoding (RLE) of a binary mask.

Runs go down each column in turn, and alternate between background and object, starting with background.
"""

import re
from typing import Any, TypedDict

import msgspec
import numpy as np
from pycocotools import mask as codec

from reportgen.core.dataset import Indices, Mask

MAX_PIXELS = 2**32  # COCO counts runs in 32 bits
_COMPRESSED = re.compile("[0-o]*[0-O]")  # pycocotools would read past any other ending
_LONGEST_NUMBER = 8  # characters


class RunLengths(TypedDict):
    size: tuple[int, int]  # height and width
    counts: list[int] | str  # as text when compressed


def is_well_formed(mask: RunLengths) -> bool:
    """Whether pycocotools, which trusts its input, can be given this mask."""
    (height, width), counts = mask["size"], mask["counts"]
    if min(height, width) <= 0 or height * width >= MAX_PIXELS:
        return False
    if isinstance(counts, str):
        return bool(_COMPRESSED.fullmatch(counts))
    return min(counts, default=0) >= 0 and max(counts, default=0) < MAX_PIXELS


def fills_its_size(mask: RunLengths) -> bool:
    """Whether the runs account for every pixel, and no more."""
    if not is_well_formed(mask):
        return False
    height, width = mask["size"]
    counts = _counts(mask)
    return bool(counts.sum() == height * width and counts.min() >= 0)


def compressed(mask: RunLengths) -> Any:
    """The form that pycocotools' functions take."""
    return mask if isinstance(mask["counts"], str) else codec.frPyObjects(mask, *mask["size"])


def box_and_area(mask: RunLengths) -> tuple[list[float], float]:
    """The box is x, y, width and height."""
    packed = compressed(mask)
    return codec.toBbox(packed).tolist(), float(codec.area(packed))


def from_crop(crop: Mask, corner: tuple[int, int], size: tuple[int, int]) -> RunLengths:
    """A mask that is empty outside `crop`, whose top left is at `corner`. `size` is the image's width and height.

    >>> from_crop(np.ones((1, 2), bool), (1, 0), (3, 2))
    {'size': (2, 3), 'counts': [2, 1, 1, 1, 1]}
    """
    (left, top), (width, height) = corner, size
    rows, columns = crop.shape
    padded = np.zeros((columns, rows + 2), bool)
    padded[:, 1:-1] = crop.T
    column, row = np.divmod(np.flatnonzero(padded[:, 1:] != padded[:, :-1]), rows + 1)
    edges = (left + column) * height + top + row
    if rows == height:  # A run may carry on into the next column.
        places, repeats = np.unique(edges, return_counts=True)
        edges = places[repeats == 1]
    counts = np.diff(np.concatenate([[0], edges, [width * height]]))
    return RunLengths(size=(height, width), counts=counts.tolist())


def to_crop(mask: RunLengths) -> tuple[Mask, tuple[int, int]]:
    """A mask's pixels and their top left corner, without unpacking the rest of what may be a large scene."""
    height = mask["size"][0]
    edges = np.cumsum(_counts(mask).clip(0))
    spans = edges[: len(edges) // 2 * 2].reshape(-1, 2)
    spans = spans[spans[:, 0] < spans[:, 1]]
    if not len(spans):
        return np.zeros((1, 1), bool), (0, 0)
    columns, rows = np.divmod(spans - [0, 1], height)
    wraps = (columns[:, 0] != columns[:, 1]).any()
    top, bottom = (0, height) if wraps else (int(rows.min()), int(rows.max()) + 1)
    left, right = int(columns.min()), int(columns.max()) + 1
    within = (columns - left) * (bottom - top) + rows - top + [0, 1]
    lengths = np.diff(within.ravel(), prepend=0, append=(right - left) * (bottom - top))
    return alternating(lengths).reshape(right - left, -1).T, (left, top)


def alternating(lengths: Indices) -> Mask:
    """Flat pixels from runs of background and object in turn."""
    return np.repeat(np.arange(len(lengths)) % 2 == 1, lengths)


def to_json(mask: RunLengths) -> str:
    """Compressed, as pycocotools would encode the same pixels."""
    counts = mask["counts"]
    if isinstance(counts, list):
        without_empty_end = counts if counts[-1] else counts[:-1]
        counts = compressed(RunLengths(size=mask["size"], counts=without_empty_end))["counts"].decode()
    return msgspec.json.encode(RunLengths(size=mask["size"], counts=counts)).decode()


def _counts(mask: RunLengths) -> Indices:
    counts = mask["counts"]
    return _decompressed(counts) if isinstance(counts, str) else np.array(counts, np.int64)


def _decompressed(text: str) -> Indices:
    """Five bits a character, signed, and from the fourth on as a change from the one two before. Empty if faulty.

    >>> _decompressed("52203").tolist()
    [5, 2, 2, 2, 5]
    """
    digits = np.frombuffer(text.encode(), np.uint8).astype(np.int64) - 48
    last = np.flatnonzero(digits & 32 == 0)
    lengths = np.diff(last, prepend=-1)
    if not len(last) or lengths.max() > _LONGEST_NUMBER:
        return np.zeros(0, np.int64)
    first = last - lengths + 1
    places = np.arange(lengths.sum()) - np.repeat(first, lengths)
    unsigned = np.add.reduceat((digits[: len(places)] & 31) << (5 * places), first)
    counts: Indices = unsigned - ((digits[last] & 16) << (5 * lengths - 4))  # the last character's top bit is the sign
    for start in (1, 2):
        counts[start::2] = counts[start::2].cumsum()
    return counts
