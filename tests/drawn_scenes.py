"""Large scenes from the sample generator, as datasets."""

import json
from pathlib import Path

import numpy as np
from PIL import Image

DETECTOR = Path(__file__).parents[1] / "sample_data/models/v2.onnx"
TILE_PX = 320


def objects_of(scene):
    """Rows of a class name and a box."""
    return [
        (each.label, *each.corners.min(axis=0).tolist(), *np.ptp(each.corners, axis=0).tolist())
        for each in scene.vehicles
    ]


def write_coco(folder, images):
    """`images` maps the name of a file in `folder` to its size and its objects."""
    names = sorted({name for _, objects in images.values() for name, *_ in objects})
    content = {"images": [], "annotations": [], "categories": [{"id": at, "name": n} for at, n in enumerate(names, 1)]}
    for number, (file_name, ((width, height), objects)) in enumerate(images.items(), 1):
        content["images"].append({"id": number, "file_name": file_name, "width": width, "height": height})
        for name, *box in objects:
            ids = {"id": len(content["annotations"]) + 1, "image_id": number, "category_id": names.index(name) + 1}
            content["annotations"].append(ids | {"bbox": box})
    (folder / "labels.json").write_text(json.dumps(content))
    return folder / "labels.json"


def write_small_images(folder, pixels, objects):
    """The scene cut into TILE_PX squares. An object that a cut crosses is a crowd there: neither missed nor false."""
    folder.mkdir(exist_ok=True)
    images, crossed = {}, []
    boxes = np.array([box for _, *box in objects])
    corners = np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]])
    for top, left in np.ndindex(pixels.shape[0] // TILE_PX, pixels.shape[1] // TILE_PX):
        x, y, name = left * TILE_PX, top * TILE_PX, f"{top}_{left}.bmp"
        Image.fromarray(pixels[y : y + TILE_PX, x : x + TILE_PX]).save(folder / name)
        moved = corners - (x, y, x, y)
        parts = moved.clip(0, TILE_PX)
        rows = np.flatnonzero((parts[:, 2:] > parts[:, :2]).all(axis=1))
        inside = [(objects[row][0], *parts[row, :2], *(parts[row, 2:] - parts[row, :2])) for row in rows]
        images[name] = (TILE_PX, TILE_PX), inside
        crossed += (parts[rows] != moved[rows]).any(axis=1).tolist()
    content = json.loads((path := write_coco(folder, images)).read_text())
    for annotation, is_crossed in zip(content["annotations"], crossed, strict=True):
        annotation["iscrowd"] = int(is_crossed)
    path.write_text(json.dumps(content))
    return path
