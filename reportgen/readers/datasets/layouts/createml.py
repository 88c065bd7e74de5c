"""Create ML JSON from Apple's tools, Roboflow or labelImg: images, with boxes as centre and size in pixels."""

import re
from functools import cache, partial

from msgspec import Struct, field

from reportgen.core.errors import InputError
from reportgen.readers import names
from reportgen.readers.datasets.absolute_paths import AbsolutePaths
from reportgen.readers.datasets.draft import Draft, Sample, Shape
from reportgen.readers.datasets.image_files import ImageFinder
from reportgen.readers.datasets.source import Source
from reportgen.readers.datasets.split_files import splits_of_files
from reportgen.system.documents import read_json

_KEYWORDS = re.compile(rb'\[(?=.*"annotations?"\s*:).*"coordinates"\s*:\s*\{', re.DOTALL)


class _Box(Struct):
    x: float
    y: float
    width: float
    height: float


class _Annotation(Struct):
    label: str
    coordinates: _Box


class _Image(Struct):
    """Apple's own guides spell these in several ways."""

    image: str = ""
    imagefilename: str = ""
    camel_case: str = field(default="", name="imageFilename")
    annotations: list[_Annotation] = []
    annotation: list[_Annotation] = []

    @property
    def file(self) -> str:
        return self.image or self.imagefilename or self.camel_case


def find(source: Source) -> list[str]:
    files = source.offered(".json")
    if not source.any_matches(files, _KEYWORDS):
        return []
    return [name for name in files if source.names_image(name) or _KEYWORDS.match(source.glimpse(name))]


def read(source: Source, files: list[str]) -> Draft:
    draft = Draft(listed_in_order=True)
    splits = {name: source.split_of(name) for name in files if source.names_image(name)}

    def images_in(name: str) -> set[str]:
        return {image.file for image in read_json(source.root / name, list[_Image])}

    splits |= splits_of_files(draft, source, [name for name in files if name not in splits], images_in)
    finder = cache(partial(ImageFinder, source))
    for name, split in splits.items():
        path = source.root / name
        draft.files.append(path)
        images = read_json(path, list[_Image])
        absolute = AbsolutePaths(image.file for image in images)
        for position, image in enumerate(images):
            if not (written := image.file):
                raise InputError("No image is named.", 'Add "image".', file=path, place=f"at [{position}]")
            file = absolute.find(written, finder(path.parent, split))
            sample = draft.add(Sample(names.key_of(absolute.shortened(written)), split, file))
            for annotation in image.annotations or image.annotation:
                box = annotation.coordinates
                corner = (box.x - box.width / 2, box.y - box.height / 2)
                draft.shapes.append(Shape(sample, draft.label(annotation.label), (*corner, box.width, box.height)))
    return draft
