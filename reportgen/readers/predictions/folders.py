"""Folders with a file of predictions for each image."""

from collections.abc import Collection
from pathlib import Path

from reportgen.core.dataset import Indices
from reportgen.core.errors import InputError
from reportgen.readers.predictions.images import ImageNames


def files_in(folder: Path, suffixes: Collection[str]) -> list[Path]:
    """At any depth, without hidden files."""
    files = (path for path in folder.rglob("*") if path.suffix.lower() in suffixes and path.is_file())
    return sorted(
        path for path in files if not any(predictions.startswith(".") for predictions in path.relative_to(folder).parts)
    )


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
