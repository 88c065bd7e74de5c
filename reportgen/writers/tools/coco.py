"""COCO JSON. Suggestions are a list of their own, in the form of results, so that no trainer takes them for labels."""

from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import Any

import msgspec

from reportgen.core.skeletons import Skeleton
from reportgen.readers.names import as_id
from reportgen.writers.batch import Batch, Label

FILE_NAME = "annotations.json"
HOLDS_KEYPOINTS = True


def files(batch: Batch, path: Path) -> dict[Path, bytes]:
    return {path: coco_json(batch)}


def coco_json(batch: Batch) -> bytes:
    category_ids = dict(zip(batch.classes, _numbered([batch.class_ids.get(n) for n in batch.classes]), strict=True))
    image_ids = _numbered([image.id and as_id(image.id) for image in batch.images])
    images, suggestions = [], []
    annotations: list[dict[str, Any]] = []
    for image, image_id in zip(batch.images, image_ids, strict=True):
        images.append({"id": image_id, "file_name": image.name, "width": image.width, "height": image.height})
        for label in image.labels:
            ids = {"id": len(annotations) + 1, "image_id": image_id, "category_id": category_ids[label.name]}
            annotations.append(ids | _fields(label))
        for one in image.suggestions:
            result = {"image_id": image_id, "category_id": category_ids[one.name], "score": one.score}
            suggestions.append(result | ({"bbox": one.box} if one.box else {}) | {"reason": one.reason})
    categories = [
        {"id": number, "name": name, "supercategory": batch.parents.get(name, "")}
        | _skeleton(batch.skeletons.get(name))
        for name, number in category_ids.items()
    ]
    content = {"info": {"description": batch.name}, "licenses": [], "categories": categories, "images": images}
    content["annotations"] = annotations
    return msgspec.json.encode(content | ({"suggestions": suggestions} if suggestions else {}))


def _fields(label: Label) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    if label.box:
        outline = label.mask or label.polygons
        fields = {"bbox": label.box, "area": label.area, "iscrowd": int(label.crowd), "segmentation": outline}
    if label.keypoints:
        values = [int(value) if value.is_integer() else value for value in label.keypoints]
        fields |= {"keypoints": values, "num_keypoints": sum(flag > 0 for flag in values[2::3])}
        if label.area is None:
            del fields["area"]
    attributes = {"difficult": label.difficult, "doubt": label.doubt}
    if attributes := {name: value for name, value in attributes.items() if value}:
        fields["attributes"] = attributes
    return fields


def _skeleton(skeleton: Skeleton | None) -> dict[str, Any]:
    if skeleton is None:
        return {}
    return {"keypoints": skeleton.names, "skeleton": [(start + 1, end + 1) for start, end in skeleton.links]}


def _numbered(own: Sequence[int | str | None]) -> list[int]:
    """The dataset's own ids where they are numbers and do not repeat, so that corrections can be merged back.

    >>> _numbered([7, None, 7, "a"])
    [7, 8, 9, 10]
    """
    spare = count(max((number for number in own if isinstance(number, int)), default=0) + 1)
    numbers: dict[int, None] = {}
    for number in own:
        numbers[number if isinstance(number, int) and number not in numbers else next(spare)] = None
    return list(numbers)
