"""Labels in a form that compares across layouts, and a dataset with every kind of them."""

import json

import numpy as np
from PIL import Image
from pycocotools import mask as codec

from reportgen.imaging.run_lengths import compressed
from tests.analysis.trust_cases import texture
from tests.readers.datasets.writers import put

WIDTH, HEIGHT = 160, 120


def labels_by_key(dataset):
    found = {key: [] for key in dataset.samples["key"]}
    for row in dataset.labels.drop("area", strict=False).iter_rows(named=True):
        key = dataset.samples["key"][row.pop("sample")]
        if "label" in row:
            row["label"] = dataset.classes[row["label"]]
        outline = json.loads(row.pop("segmentation", None) or "null")
        if outline and "corners" not in row:  # a rotated box is written as a polygon
            row["outline"] = codec.decode(compressed(outline)).tobytes() if isinstance(outline, dict) else outline
        found[key].append({name: _rounded(value) for name, value in row.items() if name != "mask"})
    return found


def _rounded(value):
    if isinstance(value, list):
        return [_rounded(each) for each in value]
    return round(float(value), 5) if type(value) in (int, float) else value


def snapshot(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def outlined_coco(root):
    """Plain boxes, polygons of one and two parts, a crowd's mask, an empty image, and awkward names."""
    names = ["a.jpg", "north side/b & <c>.jpg", "=ü%20.jpg", "empty.jpg"]
    for number, name in enumerate(names):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(texture(number, WIDTH, HEIGHT)).save(root / name)
    pixels = np.zeros((HEIGHT, WIDTH), np.uint8, order="F")
    pixels[10:50, 20:70] = np.random.default_rng(0).random((40, 50)) < 0.7
    crowd = codec.encode(pixels)
    objects = [
        (11, 3, [10.123, 20.7, 30.01, 40.456], {}),
        (11, 7, [5, 5, 21.5, 20], {"segmentation": [[5, 5, 25.25, 5, 15, 25]]}),
        (11, 7, [50, 50, 10, 10], {"attributes": {"difficult": True}}),
        (12, 7, [1, 2, 59, 58], {"segmentation": [[1, 2, 9, 2, 9, 9], [50, 50, 60, 50, 60, 60]]}),
        (13, 3, [20, 10, 50, 40], {"iscrowd": 1, "segmentation": crowd | {"counts": crowd["counts"].decode()}}),
    ]
    content = {
        "categories": [{"id": 3, "name": "car"}, {"id": 7, "name": 'bus & "coach"'}, {"id": 9, "name": "unused"}],
        "images": [{"id": 11 + n, "file_name": name, "width": WIDTH, "height": HEIGHT} for n, name in enumerate(names)],
        "annotations": [
            {"id": number, "image_id": image, "category_id": category, "bbox": box, **more}
            for number, (image, category, box, more) in enumerate(objects, 1)
        ],
    }
    put(root / "annotations.json", content)
    return names
