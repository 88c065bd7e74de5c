"""Label Studio's tasks, with the labels as annotations and the suggestions as predictions, and their interface."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import msgspec
import numpy as np

from reportgen.core.errors import InputError
from reportgen.core.kinds import Kind
from reportgen.imaging.masks import runs_of
from reportgen.imaging.run_lengths import RunLengths, to_crop
from reportgen.writers.batch import Batch, Box, Image, Label

FILE_NAME = "tasks.json"
HOLDS_KEYPOINTS = False
Result = dict[str, Any]

# By the type of its results, each control's name and tag.
_CONTROLS = {
    "rectanglelabels": ("box", "RectangleLabels"),
    "polygonlabels": ("polygon", "PolygonLabels"),
    "brushlabels": ("mask", "BrushLabels"),
    "choices": ("class", "Choices"),
}
_FLAGS = "flags"
_CHANNELS = 4
_LENGTH_BITS = (3, 4, 8, 16)


def files(batch: Batch, path: Path) -> dict[Path, bytes]:
    tasks = [_task(image) for image in batch.images]
    results = (result for task in tasks for annotation in task["annotations"] for result in annotation["result"])
    interface = _interface(batch, {result["from_name"] for result in results})
    return {path: msgspec.json.encode(tasks), path.with_suffix(".config.xml"): interface}


def _task(image: Image) -> dict[str, Any]:
    labels = [
        result for number, label in enumerate(image.labels) for result in _regions(f"label{number}", label, image)
    ]
    if classes := [label for label in image.labels if label.box is None]:
        doubts = " ".join(label.doubt for label in classes if label.doubt)
        labels = [_result("classes", "choices", {"choices": [label.name for label in classes]}, image, doubts)]
    task = {
        "data": {"image": f"/data/local-files/?d={quote(image.name)}"},
        "annotations": [{"result": labels}] if image.labelled else [],
    }
    if suggestions := list(_suggestions(image)):
        score = max(one.score or 0 for one in image.suggestions)
        task["predictions"] = [{"model_version": "suggestions", "score": score, "result": suggestions}]
    return task


def _regions(region: str, label: Label, image: Image) -> Iterator[Result]:
    """An outlined object is its rectangle, with the outline's parts as child regions."""
    if label.box is None:
        return
    parts = [("polygonlabels", {"points": _points(ring, image), "closed": True}) for ring in label.polygons]
    parts += [("brushlabels", {"format": "rle", "rle": _brush(label.mask)})] if label.mask else []
    if not label.is_rotated:
        parts.insert(0, ("rectanglelabels", _rectangle(label.box, image)))
    flags = [flag for flag, is_set in label.flags.items() if is_set]
    for number, (kind, value) in enumerate(parts):
        own, parent = (f"{region}part{number}", {"parentID": region}) if number else (region, {})
        yield _result(own, kind, value | {kind: [label.name]}, image, label.doubt) | parent
        if flags:
            yield _result(own, "choices", value | {"choices": flags}, image) | {"from_name": _FLAGS} | parent


def _suggestions(image: Image) -> Iterator[Result]:
    for number, one in enumerate(image.suggestions):
        if one.box:
            value = _rectangle(one.box, image) | {"rectanglelabels": [one.name]}
            yield _result(f"suggestion{number}", "rectanglelabels", value, image, one.reason) | {
                "score": one.score or 0
            }
    if classes := [one for one in image.suggestions if not one.box]:
        reasons = " ".join(one.reason for one in classes)
        yield _result("suggested", "choices", {"choices": [one.name for one in classes]}, image, reasons)


def _result(region: str, kind: str, value: Result, image: Image, remark: str = "") -> Result:
    result = {"id": region, "type": kind, "from_name": _CONTROLS[kind][0], "to_name": "image", "value": value}
    size = {"original_width": image.width, "original_height": image.height} if image.width else {}
    return result | size | ({"meta": {"text": [remark]}} if remark else {})


def _points(ring: Any, image: Image) -> list[list[float]]:
    """In percent of the image's sides."""
    if not (image.width and image.height):
        fix = "Make the report again with --images, or export to coco."
        raise InputError(f"Label Studio needs the size of {image.name}, which is not known.", fix)
    return (100 * np.reshape(ring, (-1, 2)) / (image.width, image.height)).tolist()


def _rectangle(box: Box, image: Image) -> Result:
    (x, y), (width, height) = _points(box, image)
    return {"x": x, "y": y, "width": width, "height": height, "rotation": 0}


def _brush(mask: RunLengths) -> list[int]:
    """The form that `readers/datasets/brush_masks.py` describes, with every run as one value repeated."""
    pixels = np.zeros(mask["size"], bool)
    crop, (left, top) = to_crop(mask)
    pixels[top : top + crop.shape[0], left : left + crop.shape[1]] = crop
    bits = [f"{pixels.size * _CHANNELS:032b}{8 - 1:05b}", *(f"{width - 1:04b}" for width in _LENGTH_BITS)]
    longest = 2 ** _LENGTH_BITS[-1]
    for start, length in zip(*runs_of(pixels.ravel()), strict=True):
        for left_over in range(length * _CHANNELS, 0, -longest):
            stored = min(left_over, longest) - 1
            which = next(which for which, width in enumerate(_LENGTH_BITS) if stored < 2**width)
            bits.append(f"1{which:02b}{stored:0{_LENGTH_BITS[which]}b}{255 * int(pixels.flat[start]):08b}")
    return np.packbits(np.frombuffer("".join(bits).encode(), np.uint8) - ord("0")).tolist()


def _interface(batch: Batch, used: set[str]) -> bytes:
    """The labelling configuration that the tasks refer to."""
    view = Element("View")
    SubElement(view, "Image", name="image", value="$image", zoom="true")
    for name, tag in _CONTROLS.values():
        if name in used or name == ("box" if batch.kind.has_objects else "class"):
            control = SubElement(view, tag, name=name, toName="image")
            if tag == "Choices":
                control.set("choice", "multiple" if batch.kind is Kind.SEVERAL_CLASSES else "single")
            control.extend(Element("Choice" if tag == "Choices" else "Label", value=one) for one in batch.classes)
    if _FLAGS in used:
        control = SubElement(view, "Choices", name=_FLAGS, toName="image", perRegion="true", choice="multiple")
        control.extend(Element("Choice", value=flag) for flag in Label("").flags)
    indent(view)
    return f"{tostring(view, encoding='unicode')}\n".encode()
