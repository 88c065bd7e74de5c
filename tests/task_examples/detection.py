import json

import numpy as np

from tests.task_examples import NAMES, SAMPLES, SIZE, Example, write_images
from tests.workloads import coco_results, coco_truth


def write(folder):
    random = np.random.default_rng(0)
    metadata = write_images(folder)
    objects = [
        (image + 1, int(random.integers(1, 4)), [left, int(random.integers(8, 24)), 28, 24])
        for image in range(SAMPLES)
        for left in (8, 56)
    ]
    truth = coco_truth(objects, images=SAMPLES, classes=("car", "bus", "van"), size=SIZE)
    for image, name in zip(truth["images"], NAMES, strict=True):
        image["file_name"] = name

    def saved(name, content):
        (path := folder / f"{name}.json").write_text(json.dumps(content))
        return path

    def predictions(name, error_rate, shift_px):
        detections = [
            (image, label % 3 + 1 if random.random() < error_rate else label, moved.tolist(), random.random())
            for image, label, box in objects
            if random.random() > error_rate and (moved := random.normal(box, shift_px)).min() > 0
        ]
        return saved(name, coco_results(detections))

    options = {"data": saved("instances", truth), "metadata": metadata}
    return Example(options, predictions("weak", 0.3, 2), predictions("strong", 0.05, 0.7))
