"""What a report says of where it came from, beyond the model and the dataset."""

import hashlib
from pathlib import Path

from reportgen.core.dataset import Dataset
from reportgen.core.report import InputFile, InputRole
from reportgen.core.settings import Settings
from reportgen.readers.tables import as_path
from reportgen.system.text import reading


def input_files(dataset: Dataset, settings: Settings) -> tuple[InputFile, ...]:
    """By name alone, since their folders may name a user."""
    given: list[tuple[InputRole, Path | None]] = [("metadata", dataset.metadata_file)]
    given.append(("training-log", settings.training_log))
    given += [("exclude", as_path(source)) for source in settings.exclude]
    return tuple(InputFile(role, path.resolve().name, _sha256(path)) for role, path in given if path)


def _sha256(path: Path) -> str | None:
    """None for a folder of logs, which may hold checkpoints too."""
    if not path.is_file():
        return None
    with reading(path), path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
