"""Tells data that has no labels from data whose labels were not found."""

from pathlib import Path

from reportgen.core.dataset import Dataset
from reportgen.core.errors import InputError
from reportgen.core.settings import Settings
from reportgen.core.unlabelled import NO_TARGET
from reportgen.readers import names
from reportgen.readers.tables import as_path


def refuse_if_labels_are_lost(dataset: Dataset, settings: Settings) -> None:
    """A folder for labels that gave none is a copy or an export that went wrong."""
    for folder in _folders(dataset, settings):
        if found := _label_folder_in(folder):
            fix = f"Restore its labels. If the images have none, give their own folder, or add --target {NO_TARGET}."
            raise InputError(f'No labels were found, though it has a folder "{found}".', fix, file=folder)


def label_folder_nearby(dataset: Dataset, settings: Settings) -> str:
    """The name of one beside the images or, in a layout such as images/val, beside their parent."""
    for folder in _folders(dataset, settings):
        own = folder.resolve()
        if not (names.is_structural(own.name) or names.split_mentioned(own.name)):
            continue
        around = [own.parent, *([own.parent.parent] if names.is_structural(own.parent.name) else [])]
        if found := next(filter(None, map(_label_folder_in, around)), ""):
            return found
    return ""


def _folders(dataset: Dataset, settings: Settings) -> list[Path]:
    if dataset.is_table or settings.target == NO_TARGET:
        return []
    return [path for path in map(as_path, settings.data) if path and path.is_dir()]


def _label_folder_in(folder: Path) -> str:
    found = (
        spelt for name in sorted(names.LABEL_FOLDERS) for spelt in (name, name.title()) if (folder / spelt).is_dir()
    )
    return next(found, "")
