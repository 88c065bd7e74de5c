"""From the folders and lists that a YOLO or Darknet file names to images and their label files."""

import os
from pathlib import Path

from reportgen.readers import names
from reportgen.readers.datasets.draft import Draft, Sample
from reportgen.readers.datasets.pairing import Pair, report_orphans
from reportgen.readers.datasets.source import Source, list_files
from reportgen.readers.text import read_lines


def locate(written: str, bases: list[Path]) -> Path | None:
    """A path as written, else ever shorter endings of it: datasets move, and Roboflow writes a spare `../`."""
    parts = written.replace("\\", "/").rstrip("/").split("/")
    for start in range(len(parts)):
        if start and names.split_named(parts[start - 1]) and len(parts) - start <= 2:
            break  # the rest could be another split's folder
        for top in bases:
            try:
                if (place := top / "/".join(parts[start:])).exists():
                    return place
            except (OSError, ValueError):
                continue
    return None


def folder_of_split(root: Path, split: str) -> Path | None:
    """The folder `val` where the file says `valid`."""
    found = [
        folder for folder in (*root.glob("*/"), *root.glob("images/*/")) if names.split_named(folder.name) == split
    ]
    return min(found, default=None)


def folder_pairs(draft: Draft, folder: Path, split: str) -> list[Pair]:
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
    missing = [sample.key for sample, _ in pairs if not sample.path]
    draft.left_out(
        missing,
        "image",
        f"of {listing.name} with no file",
        action="Restore them or correct the list.",
        cause=f"missing-images:{listing.name}",
    )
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


def note_unlisted(draft: Draft, source: Source, pairs: list[Pair]) -> None:
    if source.is_folder:
        used = {os.path.normpath(sample.path) for sample, _ in pairs if sample.path}
        rest = [name for name in source.images if str(source.root / name) not in used and not names.is_output(name)]
        draft.unlisted([(name, _pair(name, source.root / name, "")[1] is not None) for name in rest])
