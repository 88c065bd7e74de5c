"""VisDrone-DET: left, top, width, height, a flag that is 0 where the box is not scored, a category and two more."""

import re
from collections.abc import Sequence

from reportgen.core.errors import InputError
from reportgen.readers.datasets.draft import Draft, Shape
from reportgen.readers.datasets.fields import number
from reportgen.readers.datasets.pairing import add_text_pairs, text_label_files
from reportgen.readers.datasets.source import Source
from reportgen.system.text import read_lines

_CLASSES = (
    *("ignored regions", "pedestrian", "people", "bicycle", "car", "van"),
    *("truck", "tricycle", "awning-tricycle", "bus", "motor", "others"),
)
_ROW = re.compile(rb"(-?[0-9]+, ?){7}[0-9]+,?[ \t]*([\r\n]|$)")


def find(source: Source) -> list[str]:
    files = text_label_files(source) if source.is_folder else []
    return files if source.any_matches(files, _ROW) else []


def read(source: Source, files: list[str]) -> Draft:
    draft = Draft(ignored_classes=_CLASSES[:1])
    draft.declare(enumerate(_CLASSES))
    for sample, path in add_text_pairs(draft, source, files):
        shapes = []
        for line_number, line in read_lines(path):
            place = f"line {line_number}"
            values = [number(field, "A value", path, place) for field in line.rstrip(",").split(",")]
            if len(values) != 8 or values[5] not in range(len(_CLASSES)):
                fix = "Write eight numbers, of which the sixth is a category from 0 to 11."
                raise InputError("This is not a VisDrone row.", fix, file=path, place=place)
            label = int(values[5])
            unscored = label != 0 and (values[4] == 0 or _CLASSES[label] == "others")
            shapes.append(Shape(sample, label, values[:4], difficult=unscored))
        regions = [shape.box for shape in shapes if shape.label == 0 and shape.box]
        for shape in shapes:
            shape.difficult |= bool(shape.label and shape.box and any(_is_within(shape.box, each) for each in regions))
        draft.shapes += shapes
    return draft


def _is_within(box: Sequence[float], region: Sequence[float]) -> bool:
    """VisDrone's own toolkit does not score an object that lies half or more in an ignored region."""
    width, height = (
        min(box[at] + box[at + 2], region[at] + region[at + 2]) - max(box[at], region[at]) for at in (0, 1)
    )
    return min(width, height) > 0 and 2 * width * height >= box[2] * box[3]
