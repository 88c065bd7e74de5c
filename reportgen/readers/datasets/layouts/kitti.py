"""KITTI objects: a class, three numbers on visibility, the box's corners in pixels, and a 3-D box on each line."""

import re
from pathlib import Path

from reportgen.core.errors import InputError
from reportgen.imaging.boxes import box_between
from reportgen.readers import names
from reportgen.readers.datasets.draft import Draft, Sample, Shape
from reportgen.readers.datasets.fields import number
from reportgen.readers.datasets.image_sets import in_image_sets
from reportgen.readers.datasets.pairing import Pair, add_pairs, pair_by_name, photographs, text_label_files
from reportgen.readers.datasets.source import Source
from reportgen.system.text import read_lines

_NUMBERS = 14
_CORNERS = slice(3, 7)
_ROW = re.compile(rb"[^-+.0-9\s][^\s:]*([ \t]+[-+0-9.e]+){14,15}[ \t]*([\r\n]|$)")
_IMAGES, _LABELS = "image_2", "label_2"  # of the left colour camera, which is the one that is labelled
_NOT_SCORED = "DontCare"


def find(source: Source) -> list[str]:
    files = text_label_files(source) if source.is_folder else []
    files = [name for name in files if _LABELS in names.folders(name)] or files  # calib/ is named after images too
    return files if source.any_matches(files, _ROW) else []


def read(source: Source, files: list[str]) -> Draft:
    draft = Draft()
    pairs = pair_by_name(source, dict.fromkeys(files), _labelled_camera(photographs(source)))
    for sample, path in add_pairs(draft, _in_splits(draft, source, pairs)):
        for line_number, line in read_lines(path):
            draft.shapes.append(_shape(draft, sample, line, path, f"line {line_number}"))
    draft.ignored_classes = (_NOT_SCORED,) if _NOT_SCORED in draft.classes else ()
    return draft


def _labelled_camera(samples: list[Sample]) -> list[Sample]:
    prefix = f"{_IMAGES}/"
    if not (own := [sample for sample in samples if sample.key.startswith(prefix)]):
        return samples
    for sample in own:
        sample.key = sample.key.removeprefix(prefix)
    return own


def _in_splits(draft: Draft, source: Source, pairs: list[Pair]) -> list[Pair]:
    """ImageSets divides `training`. The images of `testing` have the same names, so its list is not followed."""
    testing = [pair for pair in pairs if pair[0].split == "test"]
    training = [pair for pair in pairs if pair[0].split != "test"]
    return in_image_sets(draft, source, training, "main", without="test" if testing else None) + testing


def _shape(draft: Draft, sample: int, line: str, path: Path, place: str) -> Shape:
    name, *fields = line.split()
    if len(fields) not in (_NUMBERS, _NUMBERS + 1):  # some exporters add a score
        fix = f"Write a class name without spaces, and then {_NUMBERS} numbers."
        raise InputError("This is not a KITTI row.", fix, file=path, place=place)
    corners = (number(field, "A coordinate", path, place) for field in fields[_CORNERS])
    return Shape(sample, draft.label(name), box_between(*corners))
