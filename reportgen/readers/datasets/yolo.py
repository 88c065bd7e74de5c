"""YOLO as Ultralytics and Roboflow write it: data.yaml names the classes and the images of each split."""

import re
from pathlib import Path
from typing import Any

from reportgen.core.errors import InputError
from reportgen.readers.datasets import names
from reportgen.readers.datasets.documents import read_lines, read_yaml
from reportgen.readers.datasets.draft import Draft, Sample, check_class_count
from reportgen.readers.datasets.pairing import Pair, pair_up, photographs, report_orphans
from reportgen.readers.datasets.source import Source, list_files
from reportgen.readers.datasets.yolo_folders import label_files
from reportgen.readers.datasets.yolo_rows import add_label_files

_SPLIT_KEYS = {"train": "train", "val": "val", "valid": "val", "validation": "val", "test": "test"}
_NULLS = ("", "null", "Null", "NULL", "None", "~")
_KEYWORDS = re.compile(rb"""(^|[\r\n{,])\s*["']?(names|nc)["']?\s*:""", re.IGNORECASE)


def find(source: Source) -> list[str]:
    files = source.offered(".yaml", ".yml")
    if source.file:
        return files
    files = [name for name in files if _KEYWORDS.search(source.glimpse(name))]
    return files if files and (label_files(source) or not source.images) else []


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
        pairs, orphans = pair_up(source, label_files(source), photographs(source))
        report_orphans(draft, orphans)
    oriented = source.settings.task == "oriented-detection"
    add_label_files(draft, pairs, classes, keypoints="kpt_shape" in content, oriented=oriented)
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
    return {int(key): name for key, name in entries}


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
            if place := locate(entry, bases) or _folder_of_split(path.parent, split):
                pairs += (
                    _folder_pairs(draft, place, split) if place.is_dir() else listed_pairs(draft, place, split, bases)
                )
            else:
                absent.append(split)
    if pairs:
        draft.left_out(absent, "split", f"that {path.name} names but whose images were not found")
    if pairs and not source.file:
        used = {Path(sample.path).resolve() for sample, _ in pairs if sample.path}
        rest = [name for name in source.images if (source.root / name).resolve() not in used]
        draft.left_out(rest, "image", "that no split lists")
    return pairs


def locate(written: str, bases: list[Path]) -> Path | None:
    """A path as written, else ever shorter endings of it: datasets move, and Roboflow writes a spare `../`."""
    parts = written.replace("\\", "/").rstrip("/").split("/")
    for start in range(len(parts)):
        if start and not names.is_image(parts[-1]) and _names_split(parts[:start]) and not _names_split(parts[start:]):
            break  # the rest could be another split's folder
        for top in bases:
            try:
                if (place := top / "/".join(parts[start:])).exists():
                    return place
            except (OSError, ValueError):
                continue
    return None


def _names_split(parts: list[str]) -> bool:
    return any(map(names.split_mentioned, parts))


def _folder_of_split(root: Path, split: str) -> Path | None:
    """The folder `val` where the file says `valid`."""
    found = [
        folder for folder in (*root.glob("*/"), *root.glob("images/*/")) if names.split_named(folder.name) == split
    ]
    return min(found, default=None)


def _folder_pairs(draft: Draft, folder: Path, split: str) -> list[Pair]:
    folder = folder / "images" if (folder / "images").is_dir() else folder
    images = [name for name in list_files(folder) if names.is_image(name)]
    pairs = [_pair(names.key_of(name), folder / name, split) for name in images]
    labels_folder = _labels_folder(folder)
    if labels_folder != folder and labels_folder.is_dir():
        stems = {names.stem(name) for name in images} | {"classes"}
        spare = [name for name in list_files(labels_folder) if name.endswith(".txt") and names.stem(name) not in stems]
        report_orphans(draft, [f"{split}/{name}" for name in spare])
    return pairs


def listed_pairs(draft: Draft, listing: Path, split: str, bases: list[Path]) -> list[Pair]:
    """The images that a text file lists, with their label files."""
    draft.files.append(listing)
    pairs = []
    for line in dict.fromkeys(line for _, line in read_lines(listing)):
        top = [listing.parent, *bases]
        if image := locate(line, top):
            below = next((image.relative_to(folder) for folder in top if image.is_relative_to(folder)), image)
            pairs.append(_pair(names.key_of(below.as_posix()), image, split))
        else:
            pairs.append((Sample(names.key_of(line), split), None))
    draft.left_out([sample.key for sample, _ in pairs if not sample.path], "listed image", "with no file")
    return [pair for pair in pairs if pair[0].path]


def _pair(key: str, image: Path, split: str) -> Pair:
    name = names.stem(image.name) + ".txt"
    places = (_labels_folder(image.parent), image.parent, image.parent.parent / "labels")
    label = next((folder / name for folder in places if (folder / name).is_file()), None)
    return Sample(key, split, str(image.absolute())), label


def _labels_folder(images: Path) -> Path:
    """The last `images` in the path becomes `labels`."""
    for folder in (images, *images.parents):
        if folder.name.lower() == "images":
            return folder.with_name("Labels" if folder.name == "Images" else "labels") / images.relative_to(folder)
    return images
