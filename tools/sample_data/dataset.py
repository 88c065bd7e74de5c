"""Writes the sample dataset in COCO layout, with its metadata and the list of planted faults."""

import csv
import json
from itertools import count
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from .faults import Copy, Faults, LabelError, plant_faults
from .samples import SCENES_PER_SITE, Label, Sample, draw_samples, shuffle_and_number
from .vehicles import KINDS

CATEGORY_IDS = {name: number for number, name in enumerate(KINDS, start=1)}
CATEGORIES = [{"id": CATEGORY_IDS[name], "name": name, "supercategory": KINDS[name].supercategory} for name in KINDS]
INFO = {"description": "Drawn aerial scenes. Images, labels and metadata are generated."}


def write_dataset(root: Path) -> None:
    rng = np.random.default_rng(0)
    samples = draw_samples(rng)
    faults = plant_faults(samples)
    samples = shuffle_and_number(samples, rng)
    for sample in samples:
        _write_image(root / "aerial" / sample.split / sample.file_name, sample)
    for split, document in _coco_documents(samples).items():
        _write_json(root / "aerial" / "annotations" / f"instances_{split}.json", document, separators=(",", ":"))
    write_table(root / "aerial" / "metadata.csv", [{"file_name": each.file_name, **each.metadata} for each in samples])
    _write_json(root / "planted.json", _describe(faults), indent=2)


def write_table(path: Path, rows: list[dict[str, Any]]) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


def _write_json(path: Path, document: dict[str, Any], **layout: Any) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(document, **layout) + "\n", encoding="utf-8", newline="\n")


def _write_image(path: Path, sample: Sample) -> None:
    options = [cv2.IMWRITE_JPEG_QUALITY, sample.quality, cv2.IMWRITE_JPEG_OPTIMIZE, 1]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(cv2.imencode(".jpg", sample.pixels[..., ::-1], options)[1].tobytes())


def _geometry(label: Label) -> dict[str, Any]:
    corners = label.corners.round(1)
    return {
        "bbox": [*corners.min(0).tolist(), *np.ptp(corners, axis=0).round(1).tolist()],
        "area": round(cv2.contourArea(corners.astype(np.float32)), 1),
        "segmentation": [corners.ravel().tolist()],
    }


def _coco_documents(samples: list[Sample]) -> dict[str, dict[str, Any]]:
    documents: dict[str, dict[str, Any]] = {
        split: {"info": INFO, "categories": CATEGORIES, "images": [], "annotations": []} for split in SCENES_PER_SITE
    }
    annotation_ids = count(1)
    for sample in samples:
        document, (height, width) = documents[sample.split], sample.pixels.shape[:2]
        document["images"].append({"id": sample.id, "file_name": sample.file_name, "width": width, "height": height})
        for label in sample.labels:
            ids = {"id": next(annotation_ids), "image_id": sample.id, "category_id": CATEGORY_IDS[label.name]}
            document["annotations"].append({**ids, **_geometry(label), "iscrowd": 0})
    return documents


def _key(sample: Sample) -> str:
    return f"{sample.split}/{sample.file_name}"


def _describe_copy(copy: Copy) -> dict[str, Any]:
    return {"image": _key(copy.sample), "source": _key(copy.source), "change": copy.change}


def _describe_error(error: LabelError) -> dict[str, Any]:
    return {
        "image": _key(error.sample),
        "kind": error.kind,
        "bbox": _geometry(error.labelled or error.truth)["bbox"],
        "true_class": error.truth.name,
        "labelled_as": error.labelled.name if error.labelled else None,
    }


def _describe(faults: Faults) -> dict[str, Any]:
    return {
        "leaks": [_describe_copy(copy) for copy in faults.leaks],
        "duplicates": [_describe_copy(copy) for copy in faults.duplicates],
        "label_errors": [_describe_error(error) for error in faults.label_errors],
    }
