"""DOTA, and Roboflow's YOLOv5 OBB export: four corners in pixels, a class name and a difficulty on each line."""

import re

from reportgen.core.errors import InputError
from reportgen.core.kinds import Kind
from reportgen.readers.datasets.draft import Draft, Shape
from reportgen.readers.datasets.fields import number
from reportgen.readers.datasets.pairing import add_text_pairs, text_label_files
from reportgen.readers.datasets.source import Source
from reportgen.system.text import read_lines

_HEADERS = ("imagesource:", "gsd:")
_ROW = re.compile(rb"imagesource:|gsd:|(-?[0-9.]+[ \t]+){8}[^-+.0-9\s]")
_YOLO_ROW = re.compile(rb"[0-9]+([ \t]+-?[01]\.[-0-9e]+){8}[ \t]*([\r\n]|$)")


def find(source: Source) -> list[str]:
    files = text_label_files(source) if source.is_folder else []
    if source.any_matches(files, _YOLO_ROW):  # Ultralytics keeps the originals beside its converted labels
        return []
    return files if source.any_matches(files, _ROW) or any("labeltxt/" in name.lower() for name in files) else []


def read(source: Source, files: list[str]) -> Draft:
    draft = Draft(kind=Kind.ROTATED_BOXES)
    for sample, path in add_text_pairs(draft, source, files):
        for line_number, line in read_lines(path):
            if line.lower().startswith(_HEADERS):
                continue
            place, fields = f"line {line_number}", line.split()
            if len(fields) < 9:
                fix = "Write eight coordinates, a class name and a difficulty."
                raise InputError("The row is too short for DOTA.", fix, file=path, place=place)
            corners = [number(field, "A coordinate", path, place) for field in fields[:8]]
            difficulty = fields.pop() if len(fields) > 9 and fields[-1].isdecimal() else "0"
            label = draft.label(" ".join(fields[8:]))
            draft.shapes.append(Shape(sample, label, difficult=difficulty != "0", corners=corners))
    return draft
