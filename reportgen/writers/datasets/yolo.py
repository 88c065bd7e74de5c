"""YOLO as Ultralytics reads it: images/SPLIT, labels/SPLIT and data.yaml."""

import re
from typing import Any

import yaml

from reportgen.readers import names
from reportgen.readers.datasets.layouts.yolo import classes_of
from reportgen.system.documents import read_yaml
from reportgen.writers.datasets.folder import Folder
from reportgen.writers.datasets.plan import Plan

# Without `path`, Ultralytics looks beside the file. A download script would fetch the old splits.
_REPLACED = ("path", "train", "val", "valid", "validation", "test", "minival", "download", "names", "nc")


def write(plan: Plan, folder: Folder) -> None:
    dataset = plan.dataset
    for one in plan.placed():
        folder.image(f"images/{one.split}/{one.name}", one.image)
        name = f"labels/{one.split}/{names.stem(one.name)}.txt"
        if original := dataset.label_files[one.sample]:
            folder.copy(name, original)
        elif dataset.samples["labelled"][one.sample]:
            folder.write(name, "")
    write_description(plan, folder)
    if dataset.layout == "darknet":
        folder.note("The label files are unchanged, but data.yaml stands in for Darknet's obj.data and lists.")


def write_description(plan: Plan, folder: Folder, **changed: str) -> None:
    """The original's data.yaml with the new splits."""
    dataset = plan.dataset
    content: dict[str, Any] = {split: f"images/{split}" for split in plan.present}
    if path := next((path for path in dataset.files if path.suffix.lower() in (".yaml", ".yml")), None):
        described = {key.lower(): value for key, value in read_yaml(path).items()}
        content["names"] = classes_of(described, path)
        content |= {key: _with_numbers(value) for key, value in described.items() if key not in _REPLACED}
    else:
        content["names"] = dict(zip(dataset.class_ids, dataset.classes, strict=True))
    folder.write("data.yaml", yaml.safe_dump(content | changed, sort_keys=False, allow_unicode=True))


def _with_numbers(value: Any) -> Any:
    """YAML is read as text, and a trainer needs the numbers in `kpt_shape` and the like.

    >>> _with_numbers({"kpt_shape": ["17", "3"], "version": "007"})
    {'kpt_shape': [17, 3], 'version': '007'}
    """
    if isinstance(value, dict):
        return {_with_numbers(key): _with_numbers(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return list(map(_with_numbers, value))
    if re.fullmatch(r"-?\d+\.\d+", str(value)):
        return float(value)
    return names.as_id(str(value))
