"""LabelMe JSON: a file of shapes for each image."""

import base64
import math
import re

import numpy as np
from msgspec import Struct

from reportgen.core.limits import MAX_IMAGE_PIXELS
from reportgen.imaging.boxes import enclosing_box
from reportgen.readers import names
from reportgen.readers.datasets import outlines
from reportgen.readers.datasets.draft import Draft, Shape
from reportgen.readers.datasets.pairing import add_pairs, pair_by_name, photographs
from reportgen.readers.datasets.source import Source
from reportgen.system.documents import read_json

_KEYWORD = re.compile(rb'\{.*"shapes"\s*:\s*\[', re.DOTALL)
_VOID = "__ignore__"  # its converters write this class as -1 or 255
_SKIPPED = {"point": "point", "points": "point set", "line": "line", "linestrip": "polyline"}


class _Shape(Struct):
    points: list[tuple[float, float]]
    label: str | None = None
    shape_type: str | None = None
    group_id: int | str | None = None
    mask: str | None = None


class _File(Struct, rename="camel"):
    shapes: list[_Shape]
    image_path: str | None = None
    image_width: float | None = None
    image_height: float | None = None
    flags: dict[str, bool] | None = None


def find(source: Source) -> list[str]:
    files = [name for name in source.offered(".json") if not names.is_output(name)]
    if not source.any_matches(files, _KEYWORD):
        return []
    return [name for name in files if source.names_image(name) or source.any_matches([name], _KEYWORD)]


def read(source: Source, files: list[str]) -> Draft:
    draft = Draft()
    contents = {source.root / name: read_json(source.root / name, _File) for name in files}
    written = {name: contents[source.root / name].image_path for name in files}
    pairs = pair_by_name(source, written, photographs(source))
    for index, path in add_pairs(draft, [pair for pair in pairs if pair[1] or not source.file]):
        content, sample = contents[path], draft.samples[index]
        sample.width, sample.height = content.image_width, content.image_height
        draft.tags += [
            (index, draft.label(flag)) for flag, on in (content.flags or {}).items() if on and not content.shapes
        ]
        for shape in content.shapes:
            _add_shape(draft, index, shape)
    draft.ignored_classes = (_VOID,) if _VOID in draft.classes else ()
    return draft


def _add_shape(draft: Draft, sample: int, written: _Shape) -> None:
    if written.shape_type in _SKIPPED:
        draft.skipped[_SKIPPED[written.shape_type]] += 1
    elif not written.label or len(written.points) < 2:
        draft.fault("shapes without a label or without two points (left out)", sample)
    else:
        shape = _object(draft, sample, draft.label(written.label), written)
        shape.group = written.group_id
        draft.shapes.append(shape)


def _object(draft: Draft, sample: int, label: int, written: _Shape) -> Shape:
    ring = _ring(written)
    match written.shape_type:
        case "rectangle":
            return Shape(sample, label, enclosing_box(ring))
        case "oriented_rectangle" if len(ring) == 8:
            return Shape(sample, label, corners=ring)
        case "mask":
            box = enclosing_box(ring)
            if (crop := _pixels(written.mask or "")) is None:
                return Shape(sample, label, box, segmentation=outlines.UNREADABLE)
            return outlines.cropped_mask(draft, sample, label, crop, box[0], box[1])
    return outlines.polygon(sample, label, ring)


def _ring(shape: _Shape) -> list[float]:
    if shape.shape_type != "circle":
        return [value for point in shape.points for value in point]
    radius = math.dist(*shape.points[:2])  # the centre, and a point on the rim
    return outlines.ellipse(*shape.points[0], radius, radius)


def _pixels(encoded: str) -> np.ndarray | None:
    from reportgen.imaging.images import open_image

    try:
        with open_image(base64.b64decode(encoded)) as image:
            is_usable = image.format == "PNG" and image.width * image.height <= MAX_IMAGE_PIXELS
            return np.asarray(image.convert("L")) > 0 if is_usable else None
    except (OSError, ValueError, SyntaxError):
        return None
