"""A folder of predicted masks, named like the images."""

import re
from pathlib import Path

import polars as pl

from reportgen.core.dataset import Dataset
from reportgen.core.errors import InputError
from reportgen.core.predictions import PREDICTED_MASK_SCHEMA
from reportgen.core.settings import Settings, Source
from reportgen.imaging.masks import open_mask
from reportgen.readers.predictions.folders import files_in, one_for_each_image
from reportgen.readers.predictions.prediction_file import PredictionFile
from reportgen.readers.tables import as_path
from reportgen.system.text import read_bytes

_SUFFIXES = (".png", ".tif", ".tiff", ".bmp")
_JPEG_SUFFIXES = (".jpg", ".jpeg")  # beside lossless masks, these are overlays
_TAG = re.compile(r"(?i)[_.-](pred|prediction|mask|seg)$")


def read(source: Source, dataset: Dataset, settings: Settings) -> PredictionFile:
    folder = as_path(source)
    files = files_in(folder, _SUFFIXES) or files_in(folder, _JPEG_SUFFIXES) if folder else []
    if folder is None or not files:
        fix = "Give a folder with a PNG, TIFF or BMP mask for each image, named like it."
        raise InputError("There are no predicted masks here.", fix, file=folder)
    files, samples, notes = one_for_each_image(files, folder, dataset, settings, tag=_TAG, noun="mask")
    rows = pl.DataFrame({"sample": samples, "mask": list(map(_mask_bytes, files))}, PREDICTED_MASK_SCHEMA)
    return PredictionFile(path=folder, samples=samples, rows=rows, classes=dataset.classes, notes=notes)


def _mask_bytes(path: Path) -> bytes:
    """Checked here, while an error can still name the file."""
    data = read_bytes(path)
    with open_mask(data, name=str(path)) as image:
        image.verify()
    return data
