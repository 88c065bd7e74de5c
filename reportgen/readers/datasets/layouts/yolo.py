"""YOLO as Ultralytics and Roboflow write it: data.yaml names the classes and the images of each split."""

import re
from pathlib import Path
from typing import Any

from reportgen.core.errors import InputError
from reportgen.core.kinds import Kind
from reportgen.readers import names
from reportgen.readers.datasets.draft import Draft, check_class_count
from reportgen.readers.datasets.pairing import Pair, pair_up, photographs, report_orphans, text_label_files
from reportgen.readers.datasets.source import Source
from reportgen.readers.datasets.yolo_paths import folder_of_split, folder_pairs, listed_pairs, locate, note_unlisted
from reportgen.readers.datasets.yolo_rows import add_label_files
from reportgen.readers.documents import read_yaml

_SPLIT_KEYS = {"train": "train", "val": "val", "valid": "val", "validation": "val", "test": "test"}
_NULLS = ("", "null", "Null", "NULL", "None", "~")
_KEYWORDS = re.compile(rb"""(^|[\r\n{,])\s*["']?(names|nc)["']?\s*:""", re.IGNORECASE)


def find(source: Source) -> list[str]:
    files = source.offered(".yaml", ".yml")
    if source.file:
        return files
    files = [name for name in files if _KEYWORDS.search(source.glimpse(name))]
    return files if files and (text_label_files(source) or not source.images) else []


def read(source: Source, files: list[str]) -> Draft:
    chosen = min(files, key=lambda name: (names.stem(name) not in ("data", "dataset"), len(name), name))
    path = source.root / chosen
    draft = Draft(files=[path])
    draft.left_out([name for name in files if name != chosen], "YAML file", f"in favour of {chosen}")
    content = read_yaml(path)
    if not isinstance(content, dict):
        raise InputError("This does not describe a YOLO dataset.", "It needs `names`, and `train` or `val`.", file=path)
    content = {key.lower(): value for key, value in content.items() if value not in _NULLS}
    classes = _classes(content, path)
    pairs = [] if source.settings.images else _declared_pairs(draft, source, content, path)
    if not pairs:
        pairs, orphans = pair_up(source, text_label_files(source), photographs(source))
        report_orphans(draft, orphans)
    draft.kind = Kind.ROTATED_BOXES if content.get("task") == "obb" else draft.kind
    add_label_files(draft, source, pairs, classes, keypoints="kpt_shape" in content)
    return draft


def _classes(content: dict[str, Any], path: Path) -> dict[int, str]:
    written, count = content.get("names"), content.get("nc")
    count = int(count) if isinstance(count, str) and re.fullmatch("[0-9]{1,18}", count) else None
    if written is None and count:
        check_class_count(count, path)
        return {class_id: str(class_id) for class_id in range(count)}
    if isinstance(written, list):
        written = {str(class_id): name for class_id, name in enumerate(written)}
    entries = written.items() if isinstance(written, dict) else ()
    if not entries or not all(re.fullmatch("[0-9]{1,9}", key) and isinstance(name, str) for key, name in entries):
        fix = "Write `names: [cat, dog]`, or a line such as `0: cat` for each class below `names:`."
        raise InputError("`names` is not a list of class names.", fix, file=path)
    check_class_count(len(entries), path)
    if count is not None and count != len(entries):
        raise InputError(f"`nc` is {count}, but `names` has {len(entries)}.", "Make them agree.", file=path)
    return {int(key): name.strip() or key for key, name in entries}


def _declared_pairs(draft: Draft, source: Source, content: dict[str, Any], path: Path) -> list[Pair]:
    root = str(content["path"]).replace("\\", "/") if isinstance(content.get("path"), str) else ""
    bases = [path.parent / root, path.parent, path.parent.parent / root, path.parent / names.base(root.rstrip("/"))]
    pairs: list[Pair] = []
    absent = []
    for key, split in _SPLIT_KEYS.items():
        entries = content.get(key, []) if isinstance(content.get(key, []), list) else [content[key]]
        if not all(isinstance(entry, str) for entry in entries):
            raise InputError(f"`{key}` is neither a path nor a list of paths.", "Correct it.", file=path)
        for entry in dict.fromkeys(entries):
            if place := locate(entry, bases) or folder_of_split(path.parent, split):
                pairs += (
                    folder_pairs(draft, place, split) if place.is_dir() else listed_pairs(draft, place, split, bases)
                )
            else:
                absent.append(split)
    if pairs:
        draft.left_out(absent, "split", f"that {path.name} names but whose images were not found")
        note_unlisted(draft, source, pairs)
    return pairs
