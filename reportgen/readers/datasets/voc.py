"""Pascal VOC: an XML file for each image, with splits from ImageSets or from folders."""

import re
from pathlib import Path
from xml.etree.ElementTree import Element

from msgspec.structs import replace

from reportgen.core.dataset import UNSPLIT
from reportgen.core.errors import InputError
from reportgen.core.limits import MAX_SMALL_FILE_BYTES
from reportgen.readers.datasets import names
from reportgen.readers.datasets.documents import number, read_lines, read_xml, size_in
from reportgen.readers.datasets.draft import Draft, Sample, Shape
from reportgen.readers.datasets.outlines import between
from reportgen.readers.datasets.pairing import Pair, add_pairs, identity, pair_up, photographs
from reportgen.readers.datasets.source import Source
from reportgen.readers.datasets.split_files import splits_of_files

_ROOT = re.compile(rb"<annotation[\s>/]", re.IGNORECASE)


def find(source: Source) -> list[str]:
    if source.file or source.settings.task == "semantic-segmentation":
        return []
    files = source.offered(".xml")
    spread = files[:: max(len(files) // 20, 1)]
    return files if any(_ROOT.search(source.glimpse(name)) for name in spread) else []


def read(source: Source, files: list[str]) -> Draft:
    draft = Draft()
    documents = {name: read_xml(source.root / name, limit=MAX_SMALL_FILE_BYTES) for name in files}
    roots = {source.root / name: root for name, root in documents.items() if root.tag == "annotation"}
    draft.left_out([name for name in files if source.root / name not in roots], "XML file", "of another kind")
    pairs, orphans = pair_up(source, [name for name in files if source.root / name in roots], photographs(source))
    pairs = _with_orphans(source, pairs, orphans, roots)
    for index, path in add_pairs(draft, in_image_sets(draft, source, pairs, "main")):
        sample = draft.samples[index]
        sample.width, sample.height = (size_in(roots[path].findtext(f"size/{side}")) for side in ("width", "height"))
        for position, element in enumerate(roots[path].iterfind("object"), 1):
            _add_object(draft, index, element, path, f"object {position}")
    return draft


def in_image_sets(draft: Draft, source: Source, pairs: list[Pair], preferred: str) -> list[Pair]:
    """The pairs that the lists in ImageSets name, each in its split; all of them when there are no lists."""
    lists = [name for name in source.tree if re.fullmatch(r"imagesets/(\w+/)?[^/]+\.txt", name.lower())]
    lists = [name for name in lists if names.split_named(names.stem(names.base(name)))]
    lists = [name for name in lists if preferred in names.folders(name.lower())] or lists
    if not lists:
        return pairs
    known = {identity(sample.key): (sample, file) for sample, file in pairs}
    known |= {identity(file.name): (sample, file) for sample, file in pairs if file and "/" not in sample.key}
    listed: list[Pair] = []
    unknown, used = [], set()
    for name, split in splits_of_files(Draft(), source, lists).items():
        draft.files.append(source.root / name)
        for line in dict.fromkeys(line.replace("\\", "/") for _, line in read_lines(source.root / name)):
            spellings = (f"{line}.xml", line, names.base(line), f"{line.split()[0]}.xml")
            if pair := next(filter(None, (known.get(identity(spelling)) for spelling in spellings)), None):
                listed.append((replace(pair[0], split=split), pair[1]))
                used.add(id(pair[0]))
            else:
                unknown.append(names.key_of(line))
    draft.left_out(unknown, "name", "in ImageSets with neither an image nor labels")
    if not listed:
        return pairs
    draft.left_out([sample.key for sample, _ in pairs if id(sample) not in used], "image", "that no split lists")
    return listed


def _with_orphans(source: Source, pairs: list[Pair], orphans: list[str], roots: dict[Path, Element]) -> list[Pair]:
    """An XML file that is not named after an image goes with the one that it names, or stands without one."""
    free = {(sample.split, sample.key.lower()): index for index, (sample, file) in enumerate(pairs) if not file}
    for name in orphans:
        path, split = source.root / name, source.split_of(name)
        written = names.base(names.key_of((roots[path].findtext("filename") or "").strip()))
        ending = names.suffix(written) if names.is_image(written) else ".jpg"
        index = free.pop((split, written.lower()), free.pop((UNSPLIT, written.lower()), None))
        if index is None:
            pairs.append((Sample(names.stem(names.key_of(name)) + ending, split), path))
        else:
            pairs[index] = (pairs[index][0], path)
    return pairs


def _add_object(draft: Draft, sample: int, element: Element, path: Path, place: str) -> None:
    name, box = (element.findtext("name") or "").strip(), element.find("bndbox")
    if box is None and element.find("polygon/pt") is not None:
        fix = "Convert it to LabelMe JSON, COCO or Pascal VOC."
        raise InputError("This is the XML of the LabelMe web tool, which cannot be read.", fix, file=path)
    if not name or box is None:
        draft.fault("objects without a name or a bndbox (left out)", sample)
        return
    x1, y1, x2, y2 = (number(box.findtext(tag), f"<{tag}>", path, place) for tag in ("xmin", "ymin", "xmax", "ymax"))
    if x2 < x1 or y2 < y1:
        draft.fault("boxes with their corners swapped (put in order)", sample)
    difficult = (element.findtext("difficult") or "").strip().lower() in ("1", "1.0", "true", "yes")
    draft.shapes.append(Shape(sample, draft.label(name), between(x1, y1, x2, y2), difficult=difficult))
