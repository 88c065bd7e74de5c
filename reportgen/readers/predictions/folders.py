"""Folders with a file of predictions for each image."""

import re
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import numpy as np

from reportgen.core.dataset import Dataset, Indices
from reportgen.core.errors import InputError
from reportgen.core.settings import Settings
from reportgen.readers.keys import by_name
from reportgen.readers.predictions.images import ImageNames, match_samples


def files_in(folder: Path, suffixes: Collection[str]) -> list[Path]:
    """At any depth, without hidden files."""
    files = (path for path in folder.rglob("*") if path.suffix.lower() in suffixes and path.is_file())
    return sorted(
        path for path in files if not any(predictions.startswith(".") for predictions in path.relative_to(folder).parts)
    )


def one_for_each_image(
    files: list[Path], folder: Path, dataset: Dataset, settings: Settings, *, tag: re.Pattern[str], noun: str
) -> tuple[list[Path], Indices, tuple[str, ...]]:
    """The files in the order of their samples, those samples, and notes. A file's name may end in a `tag`."""
    names = names_of(files, folder, np.arange(len(files)))
    if not any(by_name(names.values, dataset)):
        names = replace(names, values=[tag.sub("", name) for name in names.values])
    samples, notes = match_samples(names, dataset, settings)
    order = np.argsort(samples, kind="stable")
    if len(repeats := np.flatnonzero(np.diff(samples[order]) == 0)):
        first, second = (files[at] for at in order[repeats[0] :][:2])
        raise InputError(f"{first.name} is a {noun} of the same image.", "Keep one of them.", file=second)
    return [files[at] for at in order], samples[order], notes


def names_of(files: list[Path], folder: Path, codes: Indices, lines: Indices | None = None) -> ImageNames:
    """The images that the files are named after. `codes` and `lines` give each row's file and place in it."""

    def row_error(row: int, cause: str, fix: str) -> InputError:
        return InputError(
            cause,
            fix,
            file=folder if lines is None else files[codes[row]],
            place="" if lines is None else f"line {lines[row]}",
        )

    return ImageNames([path.relative_to(folder).with_suffix("").as_posix() for path in files], codes, folder, row_error)
