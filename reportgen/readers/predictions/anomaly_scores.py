"""An anomaly model's predictions: a table of scores, a folder of grey score maps, or both."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from reportgen.core.dataset import Dataset, Indices
from reportgen.core.errors import InputError
from reportgen.core.findings import Finding
from reportgen.core.predictions import ANOMALY_SCHEMA
from reportgen.core.settings import Settings, Source
from reportgen.core.wording import counted
from reportgen.imaging.score_maps import read_score_map
from reportgen.readers.keys import KEY_COLUMNS, first_rows
from reportgen.readers.predictions.folders import files_in, one_for_each_image
from reportgen.readers.predictions.images import samples_of_rows
from reportgen.readers.predictions.prediction_file import PredictionFile
from reportgen.readers.tables import Table, as_path, open_table
from reportgen.stats.spacing import spread
from reportgen.system.batches import each_in_parallel

_ANOMALY_COLUMNS = ("anomaly_score", "pred_score", "pred_scores", "image_score")
_SCORE_COLUMNS = ("score", *_ANOMALY_COLUMNS)
_CLASS_COLUMNS = ("label", "class", "prediction", "predicted")
_SUFFIXES = (".png", ".tif", ".tiff", ".bmp", ".pgm", ".npy")
_JPEG_SUFFIXES = (".jpg", ".jpeg")  # beside lossless maps, these are overlays
_TAG = re.compile(r"(?i)[_.-]((anomaly|score|heat)[_-]?)?(map|pred|prediction|scores?)$")
_LOOKED_AT, _FEWEST_TO_TELL = 5, 8
_FEW_LEVELS, _MOSTLY = 32, 0.9


def read(source: Source, dataset: Dataset, settings: Settings) -> PredictionFile:
    path = as_path(source)
    return _maps(path, dataset, settings) if path and path.is_dir() else _scores(source, dataset, settings)


def joined(files: Sequence[PredictionFile]) -> list[PredictionFile]:
    """Tables give the scores, and take their maps from the folders. With no table, a map's peak is its score."""
    tables = [file for file in files if not file.rows["map"].is_not_null().any()]
    folders = [file for file in files if file.rows["map"].is_not_null().any()]
    if not tables or not folders:
        return [replace(file, notes=(*file.notes, *_peak_note(file))) for file in files]
    maps = pl.concat(folder.rows.drop("score") for folder in folders)
    if maps["sample"].is_duplicated().any():
        raise InputError("An earlier folder has maps of the same images.", "Give one of them.", file=folders[-1].path)
    notes = tuple(note for folder in folders for note in folder.notes)
    findings = tuple(finding for folder in folders for finding in folder.findings)
    return [
        replace(
            table,
            rows=table.rows.drop("map").join(maps, on="sample", how="left", maintain_order="left"),
            notes=(*table.notes, *notes),
            findings=(*table.findings, *findings),
        )
        for table in tables
    ]


def _peak_note(file: PredictionFile) -> tuple[str, ...]:
    return ("Each image's score is the highest value of its map.",) if file.rows["map"].is_not_null().any() else ()


def are_anomaly_scores(source: Source, dataset: Dataset) -> bool:
    """Whether these can be no predictions of classes or masks, for a dataset that has those and good parts too."""
    path = as_path(source)
    if path and path.is_dir():
        files = spread(_map_files(path), _LOOKED_AT)
        return bool(files) and (dataset.kind.has_sample_classes or all(map(_is_graded, files)))
    table = _opened(source)
    if table.find(*_ANOMALY_COLUMNS) and not table.find(*_CLASS_COLUMNS):
        return True
    if not table.find("score") or (dataset.kind.has_sample_classes and table.find(*_CLASS_COLUMNS, *dataset.classes)):
        return False
    is_binary = dataset.kind.has_sample_classes and len(dataset.classes) == 2
    return not (is_binary and table.numbers("score").is_between(0, 1).all())


def _is_graded(file: Path) -> bool:
    """A mask of classes has few values, or with soft edges nearly all of its pixels have one of two."""
    counts = np.sort(np.unique(read_score_map(str(file)), return_counts=True)[1])
    return file.suffix == ".npy" or (len(counts) > _FEW_LEVELS and counts[-2:].sum() < _MOSTLY * counts.sum())


def _opened(source: Source) -> Table:
    return open_table(source, expected=(*KEY_COLUMNS, *_SCORE_COLUMNS))


def _scores(source: Source, dataset: Dataset, settings: Settings) -> PredictionFile:
    table = _opened(source)
    column = "column_1" if table.is_bare and table.frame.width == 1 else table.require(*_SCORE_COLUMNS)
    samples, notes = samples_of_rows(table, dataset, settings)
    scores = table.numbers(column)
    rows = first_rows(replace(table, frame=scores.to_frame()), samples, [column], dataset)
    frame = pl.DataFrame({"sample": samples[rows], "score": scores.gather(rows), "map": None}, ANOMALY_SCHEMA)
    return PredictionFile(path=table.file, samples=samples[rows], rows=frame, notes=notes)


def _map_files(folder: Path) -> list[Path]:
    return files_in(folder, _SUFFIXES) or files_in(folder, _JPEG_SUFFIXES)


def _maps(folder: Path, dataset: Dataset, settings: Settings) -> PredictionFile:
    """Each map is checked now, and read again when it is scored, so that none stays in memory."""
    if not (files := _map_files(folder)):
        fix = "Give a folder with a grey PNG or TIFF, or a NumPy file, for each image, named like it."
        raise InputError("There are no score maps here.", fix, file=folder)
    files, samples, notes = one_for_each_image(files, folder, dataset, settings, tag=_TAG, noun="map")
    lows, peaks, digests = zip(*each_in_parallel(_summary, files), strict=True)
    columns = {"sample": samples, "score": peaks, "map": [str(file) for file in files]}
    return PredictionFile(
        path=folder,
        samples=samples,
        rows=pl.DataFrame(columns, ANOMALY_SCHEMA),
        digest=hashlib.sha256(b"".join(digests)).hexdigest(),
        notes=notes,
        findings=tuple(_scaled_apart(lows, peaks, samples)),
    )


def _summary(file: Path) -> tuple[float, float, bytes]:
    values = read_score_map(str(file))
    return float(values.min()), float(values.max()), hashlib.sha256(values.tobytes()).digest()


def _scaled_apart(lows: Sequence[float], peaks: Sequence[float], samples: Indices) -> Iterator[Finding]:
    if len(samples) >= _FEWEST_TO_TELL and len(set(lows)) == len(set(peaks)) == 1 and lows[0] < peaks[0]:
        yield Finding(
            "setup",
            "high",
            f"All {counted(len(samples), 'score map')} run from exactly {lows[0]:g} to {peaks[0]:g}, "
            "so a good part's map peaks as high as a defect's.",
            "Save every map on one scale, without stretching each to its own lowest and highest value.",
            subject="maps scaled apart",
            headline="Each score map seems to have its own scale",
            id="setup:maps-scaled-apart",
        )
