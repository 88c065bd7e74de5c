"""Layouts with a label file for each image, and a folder for each split."""

from pathlib import Path

import msgspec

from reportgen.readers import names
from reportgen.system.documents import read_json
from reportgen.writers.datasets.folder import Folder
from reportgen.writers.datasets.plan import Plan

# Of the images, and of their labels.
_FOLDERS = {
    "dota": ("images/", "labelTxt/"),
    "kitti": ("image_2/", "label_2/"),
    "visdrone": ("images/", "annotations/"),
    "labelme": ("", ""),
}


def write(plan: Plan, folder: Folder) -> None:
    images, labels = _FOLDERS[plan.dataset.layout]
    for one in plan.placed():
        folder.image(f"{one.split}/{images}{one.name}", one.image)
        if not (original := plan.dataset.label_files[one.sample]):
            continue
        name = f"{one.split}/{labels}{names.stem(one.name)}{names.suffix(original)}"
        if plan.dataset.layout == "labelme":
            folder.write(name, msgspec.json.encode(read_json(Path(original)) | {"imagePath": names.base(one.name)}))
        else:
            folder.copy(name, original)
