"""Images with no label files: in a folder for each class, or not labelled at all."""

import re

from reportgen.core.dataset import UNSPLIT
from reportgen.core.errors import InputError
from reportgen.core.wording import counted, listed
from reportgen.readers.datasets import names
from reportgen.readers.datasets.draft import Draft, Sample
from reportgen.readers.datasets.source import Source

_LABEL_SUFFIXES = (".json", ".jsonl", ".xml", ".txt", ".mat", ".pkl", ".npy", ".yaml", ".geojson", ".csv")
_PACKED_SUFFIXES = (".tfrecord", ".tfrecords", ".record")


def find(source: Source) -> list[str]:
    return source.images if source.is_folder else []


def read(source: Source, files: list[str]) -> Draft:
    _refuse_unread_labels(source, "annotation")
    depth = _depth_of_classes(files)
    draft = Draft(task="classification")
    folders = {}
    for name in files:
        parts = name.split("/")
        above = parts[: min(depth, len(parts) - 1)]
        split = source.split_of("/".join([*above, ""]))
        split = above[-1] if split == UNSPLIT and above and not names.is_structural(above[-1]) else split
        index = draft.add(Sample("/".join(parts[len(above) :]), split, str(source.root / name), labelled=False))
        if len(parts) > depth + 1 and parts[depth] != "no_label":  # where Datumaro and CVAT put unlabelled images
            folders[index] = parts[depth]
    task = source.settings.task
    if task not in (None, "classification", "multilabel") or len(set(folders.values())) < (1 if task else 2):
        _refuse_unread_labels(source, r"instances|coco|label.*\.(json|xml|csv)")
        draft.task = task or "detection"
        draft.notes.append("No labels were found, so nothing is scored.")
        return draft
    for index, folder in folders.items():
        draft.samples[index].labelled = True
        draft.tags.append((index, draft.label(folder)))
    if loose := len(files) - len(folders):
        draft.notes.append(f"Not scored, for lying in no class's folder: {counted(loose, 'image')}.")
    return draft


def _depth_of_classes(files: list[str]) -> int:
    """How many levels of `images` and split folders lie on top. One class called "train" does not make a level."""
    paths = {tuple(names.folders(name)) for name in files}
    depth = 0
    while level := {path[depth] for path in paths if len(path) > depth}:
        if not all(map(names.is_structural, level)) and len({*filter(None, map(names.split_named, level))}) < 2:
            break
        depth += 1
    return depth


def _refuse_unread_labels(source: Source, telltale: str) -> None:
    """Labels in an unknown layout must not pass for no labels."""
    unread = [
        name
        for name in source.offered(*_LABEL_SUFFIXES, *_PACKED_SUFFIXES)
        if not names.is_output(name)
        and (
            names.suffix(name) in _PACKED_SUFFIXES
            or source.names_image(name)
            or names.in_label_folder(name)
            or re.search(telltale, names.base(name).lower())
        )
    ]
    if unread:
        cause = f"These look like labels, but are empty or in no known layout: {listed(unread, most=3)}."
        fix = "Convert them to COCO, YOLO or Pascal VOC, or give the folder of images alone."
        raise InputError(cause, fix, file=source.given)
