"""Cheap facts about one picture."""

import io
from dataclasses import dataclass

import numpy as np
from PIL import Image

from reportgen.core.image_facts import MINIATURE_PX, THUMBNAIL_PX
from reportgen.imaging.images import Decoded, Size, resized
from reportgen.imaging.levels import PixelRange
from reportgen.inference.result import Array

_REDUCTION = 4  # Sharpness is measured at this many times a thumbnail's size, so that it compares across resolutions.


@dataclass(frozen=True, kw_only=True, slots=True)
class Measurements:
    row: tuple[int, int, float, float, float, float, float, float, float, bytes]  # IMAGE_SCHEMA after the hash
    miniature: Array
    guessed_range: PixelRange | None
    guessed_bands: int | None


def measure(decoded: Decoded, size: Size) -> Measurements:
    """`decoded` may be an overview of an image of that size."""
    import cv2  # A dataset without images need not pay for it.

    width, height = size
    small_size = [max(1, round(side * THUMBNAIL_PX / max(width, height))) for side in (width, height)]
    working = resized(decoded.pixels, (small_size[0] * _REDUCTION, small_size[1] * _REDUCTION))
    small = cv2.resize(working, small_size, interpolation=cv2.INTER_AREA)
    grey = cv2.cvtColor(working, cv2.COLOR_RGB2GRAY)
    brightness, contrast = (value.item() / 255 for value in cv2.meanStdDev(grey))
    sharpness = cv2.meanStdDev(cv2.Laplacian(grey, cv2.CV_16S))[1].item() / 255
    saturation = cv2.mean(cv2.cvtColor(small, cv2.COLOR_RGB2HSV))[1] / 255
    red, green, blue = cv2.mean(small)[:3]
    thumbnail = io.BytesIO()
    Image.fromarray(small).save(thumbnail, "WEBP", quality=60, method=2)
    return Measurements(
        row=(width, height, red, green, blue, brightness, contrast, sharpness, saturation, thumbnail.getvalue()),
        miniature=np.asarray(cv2.resize(small, (MINIATURE_PX, MINIATURE_PX), interpolation=cv2.INTER_AREA)),
        guessed_range=decoded.guessed_range,
        guessed_bands=decoded.guessed_bands,
    )
