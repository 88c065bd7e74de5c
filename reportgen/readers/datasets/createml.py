"""Create ML JSON, one of Roboflow's exports: a list of images, with boxes given by centre and size in pixels."""

import re

from msgspec import Struct

from reportgen.readers.datasets import names
from reportgen.readers.datasets.draft import Draft, Sample, Shape
from reportgen.readers.datasets.image_files import ImageFinder
from reportgen.readers.datasets.source import Source
from reportgen.readers.datasets.split_files import splits_of_files
from reportgen.readers.text import read_json

_KEYWORDS = re.compile(rb'\[(?=.*"annotations"\s*:).*"coordinates"\s*:\s*\{', re.DOTALL)


class _Box(Struct):
    x: float
    y: float
    width: float
    height: float


class _Annotation(Struct):
    label: str
    coordinates: _Box


class _Image(Struct):
    image: str
    annotations: list[_Annotation]


def find(source: Source) -> list[str]:
    files = [name for name in source.offered(".json") if not source.names_image(name)]
    return [name for name in files if _KEYWORDS.match(source.glimpse(name))]


def read(source: Source, files: list[str]) -> Draft:
    draft = Draft(listed_in_order=True)
    for name, split in splits_of_files(draft, source, files).items():
        path = source.root / name
        draft.files.append(path)
        finder = ImageFinder(source, path.parent, split)
        for image in read_json(path, list[_Image]):
            sample = draft.add(Sample(names.key_of(image.image), split, finder.find(image.image)))
            for annotation in image.annotations:
                box = annotation.coordinates
                corner = (box.x - box.width / 2, box.y - box.height / 2)
                draft.shapes.append(Shape(sample, draft.label(annotation.label), (*corner, box.width, box.height)))
    return draft
