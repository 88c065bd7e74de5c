"""Semantic segmentation: a mask image for each photograph, and perhaps a file that names the values or colours."""

import re
from pathlib import Path

from reportgen.core.errors import InputError
from reportgen.core.kinds import Kind, asked_kind
from reportgen.readers import names
from reportgen.readers.datasets.draft import Draft, Sample
from reportgen.readers.datasets.image_sets import in_image_sets
from reportgen.readers.datasets.pairing import add_pairs, pair_up, photographs
from reportgen.readers.datasets.source import Source
from reportgen.readers.documents import read_json
from reportgen.readers.text import read_lines

_ENDING = re.compile(r"[-_](mask|gt|label|labels|lab|seg|L)$")
_MASK_SUFFIXES = (".png", ".bmp", ".tif", ".tiff", ".gif", ".pgm")
_LEGEND = re.compile(r"(_?classes|labels|names|label_?map|label_colou?rs|class_(dict|names))\.(txt|csv)|id2label\.json")
_VOID_NAMES = ("void", "ignore", "ignored", "unlabelled", "unlabeled")
Entry = tuple[int | None, str, tuple[int, int, int] | None]  # value, name, colour


def find(source: Source) -> list[str]:
    masks = [name for name in source.offered(*_MASK_SUFFIXES) if source.is_folder and _as_photograph(name)]
    if not masks or asked_kind(source.settings.task) is Kind.PIXEL_MASKS:
        return masks
    photos = _photographs(source, masks)
    stems = {names.stem(names.base(photo.key)) for photo in photos}
    paired = [name for name in masks if names.stem(names.base(_as_photograph(name) or "")) in stems]
    # Beside no_mask/1.png, mask/1.png is a member of a class.
    classes = any("mask" in folder.lower() for photo in photos for folder in names.folders(photo.key))
    return masks if paired and not classes else []


def read(source: Source, files: list[str]) -> Draft:
    draft = Draft(kind=Kind.PIXEL_MASKS)
    aliases = {_as_photograph(name) or name: name for name in files}
    draft.left_out(sorted(set(files) - set(aliases.values())), "mask", "of images that have another")
    pairs, orphans = pair_up(source, aliases, _photographs(source, files))
    pairs += [(Sample(names.key_of(name), source.split_of(name)), source.root / name) for name in orphans]
    real = {source.root / alias: source.root / name for alias, name in aliases.items()}
    pairs = [(sample, file and real[file]) for sample, file in pairs]
    pairs = in_image_sets(draft, source, pairs, "segmentation")
    draft.masks = [(sample, str(path)) for sample, path in add_pairs(draft, pairs, background=False)]
    if legends := [name for name in source.tree if _LEGEND.fullmatch(names.base(name).lower())]:
        _add_classes(draft, source.root / min(legends, key=lambda name: (name.count("/"), "map" not in name, name)))
    return draft


def _photographs(source: Source, masks: list[str]) -> list[Sample]:
    taken = {str(source.root / name) for name in masks}
    return [sample for sample in photographs(source) if sample.path not in taken]


def _as_photograph(name: str) -> str | None:
    """Where a mask's photograph would be; None when the name is not that of a mask.

    >>> _as_photograph("valannot/a.png"), _as_photograph("train/a_mask.png"), _as_photograph("ski_mask/a.png")
    ('val/a.png', 'train/a.png', None)
    """
    if names.is_output(name):
        return None
    rests = (folder if (rest := names.mask_folder(folder)) is None else rest for folder in names.folders(name))
    folders = filter(None, rests)
    path = "/".join([*folders, _ENDING.sub("", names.stem(names.base(name))) + name[len(names.stem(name)) :]])
    return None if path == name else path


def _add_classes(draft: Draft, path: Path) -> None:
    draft.files.append(path)
    if path.suffix.lower() == ".json":
        entries: list[Entry] = [(value, name, None) for value, name in read_json(path, dict[int, str]).items()]
    else:
        lines = [(number, line) for number, line in read_lines(path) if not line.startswith("#")]
        entries = [_entry(line, path, number) for number, line in lines]
        if any(value is not None or colour for value, _, colour in entries):  # what has neither is a header
            entries = [entry for entry in entries if entry[0] is not None or entry[2]]
    values = [row if value is None else value for row, (value, _, _) in enumerate(entries)]
    labels = draft.declare(sorted(zip(values, (name for _, name, _ in entries), strict=True)))
    draft.colours = {colour: labels[value] for value, (_, _, colour) in zip(values, entries, strict=True) if colour}
    draft.ignored_classes = tuple(name for name in draft.classes if name.lower() in _VOID_NAMES)


def _entry(line: str, path: Path, number: int) -> Entry:
    """A name with up to four numbers on either side: a value, a colour, or both.

    >>> [_entry(line, Path(), 1) for line in ("road sign:128,0,0::", "3, car", "0 64 0 tree")]
    [(None, 'road sign', (128, 0, 0)), (3, 'car', None), (None, 'tree', (0, 64, 0))]
    """
    if labelmap := re.fullmatch(r"([^:]+:[0-9, ]*):[^:]*:[^:]*", line):  # without its parts and actions
        line = labelmap[1]
    fields = [field.strip("\"'") for field in re.split(r"[\s,;:]+", line) if field]
    numbers = [int(field) for field in fields if re.fullmatch("[0-9]{1,9}", field)]
    words = [field for field in fields if not re.fullmatch("[0-9]{1,9}", field)]
    if not words and len(numbers) in (1, 4):
        return None, str(numbers[0]), (numbers[1], numbers[2], numbers[3]) if numbers[1:] else None
    if not words or len(numbers) not in (0, 1, 3, 4) or (len(numbers) > 1 and max(numbers[-3:]) > 255):
        fix = "Write a name on each line, with its mask value or its red, green and blue from 0 to 255."
        raise InputError("This does not describe a class.", fix, file=path, place=f"line {number}")
    colour = (numbers[-3], numbers[-2], numbers[-1]) if len(numbers) > 1 else None
    return numbers[0] if len(numbers) in (1, 4) else None, " ".join(words), colour
