"""YOLO label files with no data.yaml: splits come from the folders, and classes from a list of names."""

import re

from reportgen.readers.datasets import names
from reportgen.readers.datasets.documents import read_lines
from reportgen.readers.datasets.draft import Draft
from reportgen.readers.datasets.pairing import pair_up, photographs, report_orphans
from reportgen.readers.datasets.source import Source
from reportgen.readers.datasets.yolo_rows import add_label_files

_NAME_LISTS = ("classes.txt", "_classes.txt", "labels.txt", "names.txt", "_darknet.labels")
_ROW = re.compile(rb"[0-9.]+([ \t,;]+[-+0-9.e]+){4,}\s*([\r\n]|$)")


def find(source: Source) -> list[str]:
    files = [] if source.file else label_files(source)
    spread = files[:: max(len(files) // 50, 1)]
    return files if any(_ROW.match(source.glimpse(name)) for name in spread) else []


def read(source: Source, files: list[str]) -> Draft:
    draft = Draft()
    pairs, orphans = pair_up(source, files, photographs(source))
    report_orphans(draft, orphans)
    add_label_files(draft, pairs, class_names(draft, source), oriented=source.settings.task == "oriented-detection")
    return draft


def label_files(source: Source) -> list[str]:
    """Text files that are named after an image, or lie in a folder of labels."""
    texts = [name for name in source.tree if names.suffix(name) == ".txt" and names.base(name) not in _NAME_LISTS]
    return [
        name
        for name in texts
        if not _in_results(name) and (names.stem(names.base(name)) in source.image_stems or _in_labels(name))
    ]


def class_names(draft: Draft, source: Source) -> dict[int, str]:
    """The names in classes.txt or obj.names, one on each line, or none."""
    lists = [name for name in source.tree if names.base(name) in _NAME_LISTS or names.suffix(name) == ".names"]
    if not lists:
        return {}
    path = source.root / min(lists, key=lambda name: name.count("/"))
    draft.files.append(path)
    return dict(enumerate(line for _, line in read_lines(path)))


def _in_results(name: str) -> bool:
    return any(re.match("pred|result|runs|detections", folder) for folder in names.folders(name.lower()))


def _in_labels(name: str) -> bool:
    return not names.LABEL_FOLDERS.isdisjoint(names.folders(name.lower()))
