"""Seeded detection workloads, and pycocotools as the reference for them."""

import contextlib
import copy
import io
import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

COCO_METRICS = (
    *("map", "ap50", "ap75", "ap_small", "ap_medium", "ap_large"),
    *("ar1", "ar10", "ar100", "ar_small", "ar_medium", "ar_large"),
)


@dataclass
class Workload:
    truth: dict
    results: list

    def write(self, folder: Path) -> dict:
        """Writes both files, and returns them as options of `evaluate`."""
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "instances.json").write_text(json.dumps(self.truth))
        (folder / "results.json").write_text(json.dumps(self.results))
        return {"data": folder / "instances.json", "predictions": folder / "results.json"}


def coco_truth(objects, *, images=1, classes=("thing",), size=(640, 480)):
    """`objects` are (image id, category id, box), with ids counted from 1."""
    return {
        "images": [
            {"id": index + 1, "file_name": f"{index + 1:04}.jpg", "width": size[0], "height": size[1]}
            for index in range(images)
        ],
        "categories": [{"id": index + 1, "name": name} for index, name in enumerate(classes)],
        "annotations": [
            {"id": index + 1, "image_id": image, "category_id": category, "bbox": list(box)}
            | {"area": box[2] * box[3], "iscrowd": 0}
            for index, (image, category, box) in enumerate(objects)
        ],
    }


def coco_results(detections):
    """`detections` are (image id, category id, box, score)."""
    return [
        {"image_id": image, "category_id": category, "bbox": list(box), "score": score}
        for image, category, box, score in detections
    ]


def awkward_workload(seed, *, images=25, classes=5, crowds=0.1, score_decimals=1):
    """Boxes on a coarse grid and few distinct scores, so that overlaps and scores tie.

    It has crowds, empty images, a class with no labels, a class with no detections, and ids out of file order.
    """
    random = np.random.default_rng(seed)

    def box():
        return (random.integers(0, 12, 2) * 8).tolist() + (random.choice([1, 2, 4, 4, 8, 12, 16], 2) * 8).tolist()

    objects = [
        (image + 1, int(random.integers(1, classes)), box())
        for image in range(images)
        for _ in range(random.integers(0, 8) * (random.random() < 0.8))
    ]
    truth = coco_truth(objects, images=images, classes=[f"class {index}" for index in range(classes)])
    for annotation in truth["annotations"]:
        annotation["iscrowd"] = int(random.random() < crowds)
        annotation["area"] *= random.choice([1, 0.6])
    for image, name in zip(truth["images"], random.permutation(images), strict=True):
        image["file_name"] = f"frame_{name:04}.jpg"

    def near(original):
        shifted = np.add(original, random.choice([0, 0, 0, 1, 2, 4], 4))
        return shifted.tolist()

    detections = [
        (image, category if random.random() < 0.85 else int(random.integers(1, classes + 1)), near(original))
        for image, category, original in objects
        for _ in range(random.integers(0, 4))
    ] + [(int(random.integers(images)) + 1, int(random.integers(1, classes + 1)), box()) for _ in range(4 * images)]
    scored = [(*row, round(random.uniform(0.05, 1), score_decimals)) for row in detections if row[1] != 2]
    return Workload(truth, coco_results(scored[index] for index in random.permutation(len(scored))))


def pycocotools_run(workload, *, image_ids=None, kind="bbox", **parameters):
    with contextlib.redirect_stdout(io.StringIO()):
        truth = COCO()
        truth.dataset = {"info": {}} | copy.deepcopy(workload.truth)
        truth.createIndex()
        run = COCOeval(truth, truth.loadRes(copy.deepcopy(workload.results)), kind)
        if image_ids is not None:
            run.params.imgIds = sorted(image_ids)
        vars(run.params).update(parameters)
        run.evaluate()
        run.accumulate()
        if not parameters:
            run.summarize()
    return run


def pycocotools_figures(workload, **options):
    """The twelve figures, with None where pycocotools gives -1."""
    figures = pycocotools_run(workload, **options).stats
    return {metric: None if value < 0 else float(value) for metric, value in zip(COCO_METRICS, figures, strict=True)}
