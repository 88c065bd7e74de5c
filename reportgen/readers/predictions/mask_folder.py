"""A folder of predicted masks, named like the images."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from reportgen.core.dataset import Dataset
from reportgen.core.errors import InputError
from reportgen.core.predictions import PREDICTED_MASK_SCHEMA
from reportgen.core.settings import Settings, Source
from reportgen.imaging.masks import open_mask
from reportgen.readers.keys import by_name
from reportgen.readers.predictions.folders import files_in, names_of
from reportgen.readers.predictions.images import match_samples
from reportgen.readers.predictions.prediction_file import PredictionFile
from reportgen.readers.tables import as_path
from reportgen.readers.text import read_bytes

_SUFFIXES = (".png", ".tif", ".tiff", ".bmp")
_JPEG_SUFFIXES = (".jpg", ".jpeg")  # beside lossless masks, these are overlays
_TAG = re.compile(r"(?i)[_.-](pred|prediction|mask|seg)$")


def read(source: Source, dataset: Dataset, settings: Settings) -> PredictionFile:
    folder = as_path(source)
    files = files_in(folder, _SUFFIXES) or files_in(folder, _JPEG_SUFFIXES) if folder else []
    if folder is None or not files:
        fix = "Give a folder with a PNG, TIFF or BMP mask for each image, named like it."
        raise InputError("There are no predicted masks here.", fix, file=folder)
    names = names_of(files, folder, np.arange(len(files)))
    if not any(by_name(names.values, dataset)):
        names = replace(names, values=[_TAG.sub("", name) for name in names.values])
    samples, notes = match_samples(names, dataset, settings)
    order = np.argsort(samples, kind="stable")
    if len(repeats := np.flatnonzero(np.diff(samples[order]) == 0)):
        first, second = (files[at] for at in order[repeats[0] :][:2])
        raise InputError(f"{first.name} is a mask of the same image.", "Keep one of them.", file=second)
    masks = [_mask_bytes(files[at]) for at in order]
    rows = pl.DataFrame({"sample": samples[order], "mask": masks}, PREDICTED_MASK_SCHEMA)
    return PredictionFile(path=folder, samples=samples[order], rows=rows, classes=dataset.classes, notes=notes)


def _mask_bytes(path: Path) -> bytes:
    """Checked here, while an error can still name the file."""
    data = read_bytes(path)
    with open_mask(data, name=str(path)) as image:
        image.verify()
    return data
