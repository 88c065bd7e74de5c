"""CVAT for images 1.1. Suggestions have labels of their own, as attributes are lost where a task lacks them."""

import re
from collections.abc import Iterator, Mapping
from itertools import count
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import msgspec
import numpy as np

from reportgen.imaging.masks import runs_of
from reportgen.imaging.run_lengths import RunLengths, to_crop
from reportgen.readers.datasets.suggestions import SUGGESTED
from reportgen.writers.batch import Batch, Box, Image, Label

FILE_NAME = "annotations.xml"
HOLDS_KEYPOINTS = False
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f]")


def files(batch: Batch, path: Path) -> dict[Path, bytes]:
    root = Element("annotations")
    _children(root, version="1.1")
    task = SubElement(SubElement(root, "meta"), "task")
    _children(task, name=batch.name, size=str(len(batch.images)), mode="annotation")
    labels, declared = SubElement(task, "labels"), _declared_labels(batch)
    for label in declared:
        _declare(SubElement(labels, "label"), label)
    for number, image in enumerate(batch.images):
        size = {"width": str(image.width or 0), "height": str(image.height or 0)}
        _add_shapes(SubElement(root, "image", {"id": str(number), "name": image.name, **size}), image)
    indent(root)
    text = _NOT_IN_XML.sub("\ufffd", tostring(root, encoding="unicode"))
    return {
        path: f'<?xml version="1.0" encoding="utf-8"?>\n{text}\n'.encode(),
        path.with_suffix(".config.json"): msgspec.json.format(msgspec.json.encode(declared)),
    }


def _declared_labels(batch: Batch) -> list[dict[str, Any]]:
    """As the "Raw" editor of a task's labels takes them."""
    labels = (label for image in batch.images for label in image.labels)
    flags = sorted({flag for label in labels for flag, is_set in label.flags.items() if is_set})
    attributes = [
        {"name": name, "mutable": False, "input_type": input_type, "default_value": default, "values": [default]}
        for name, input_type, default in (("doubt", "text", ""), *((flag, "checkbox", "false") for flag in flags))
    ]
    suggested = sorted({SUGGESTED + one.name for image in batch.images for one in image.suggestions})
    return [{"name": name, "type": "any", "attributes": attributes} for name in (*batch.class_ids, *suggested)]


def _declare(label: Element, declared: dict[str, Any]) -> None:
    _children(label, name=declared["name"], type=declared["type"])
    listing = SubElement(label, "attributes")
    for attribute in declared["attributes"]:
        texts = attribute | {"mutable": str(attribute["mutable"]), "values": "\n".join(attribute["values"])}
        _children(SubElement(listing, "attribute"), **texts)


def _add_shapes(parent: Element, image: Image) -> None:
    groups = count(1)
    for label in image.labels:
        shapes = list(_shapes(label))
        group = {"group_id": str(next(groups))} if len(shapes) > 1 else {}
        attributes = {flag: "true" for flag, is_set in label.flags.items() if is_set} | {"doubt": label.doubt}
        for tag, geometry in shapes:
            _add(parent, tag, {"label": label.name, "source": "file", **geometry, **group}, attributes)
    for one in image.suggestions:
        tag, geometry = ("box", _corners(one.box)) if one.box else ("tag", {})
        _add(parent, tag, {"label": SUGGESTED + one.name, "source": "auto", **geometry}, {"doubt": one.reason})


def _shapes(label: Label) -> Iterator[tuple[str, dict[str, str]]]:
    """An outlined object is a group of its box and its outline's parts."""
    if label.box is None:
        yield "tag", {}
    elif not label.is_rotated:
        yield "box", _corners(label.box)
    for ring in label.polygons:
        points = (f"{_number(x)},{_number(y)}" for x, y in zip(ring[::2], ring[1::2], strict=True))
        yield "polygon", {"points": ";".join(points)}
    if label.mask and (geometry := _mask(label.mask)):
        yield "mask", geometry


def _mask(mask: RunLengths) -> dict[str, str]:
    """Runs along the rows of the mask's own box, starting with background. Nothing for an empty mask."""
    crop, (left, top) = to_crop(mask)
    if not crop.any():
        return {}
    runs = np.append([0] * int(crop[0, 0]), runs_of(crop.ravel())[1]).astype(int)
    place = {"left": left, "top": top, "width": crop.shape[1], "height": crop.shape[0]}
    return {"rle": ", ".join(map(str, runs.tolist()))} | {name: str(value) for name, value in place.items()}


def _corners(box: Box) -> dict[str, str]:
    x, y, width, height = box
    return dict(zip(("xtl", "ytl", "xbr", "ybr"), map(_number, (x, y, x + width, y + height)), strict=True))


def _number(value: float) -> str:
    return str(round(value, 9))  # which drops the noise of adding a width


def _add(parent: Element, tag: str, fields: dict[str, str], attributes: Mapping[str, str]) -> None:
    shape = SubElement(parent, tag, fields if tag == "tag" else fields | {"occluded": "0", "z_order": "0"})
    for name, value in attributes.items():
        if value:
            SubElement(shape, "attribute", name=name).text = value


def _children(parent: Element, **texts: str) -> None:
    for tag, text in texts.items():
        SubElement(parent, tag).text = text
