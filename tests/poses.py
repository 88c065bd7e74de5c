"""Seeded workloads of keypoints, and pycocotools as the reference for them."""

import numpy as np

from tests.workloads import Workload, awkward_workload, coco_truth, pycocotools_run

POSE_METRICS = ("map", "ap50", "ap75", "ap_medium", "ap_large", "ar", "ar50", "ar75", "ar_medium", "ar_large")
NAMES = ["head", "left_hand", "right_hand", "tail"]
MIRROR = [0, 2, 1, 3]
PLACES = np.array([(50, 10), (10, 50), (90, 50), (50, 90)], float)  # in a box of 100 px


def flat(points, flags=2):
    return np.column_stack([points, np.broadcast_to(flags, len(points))]).ravel().tolist()


def figures(images, move=lambda image, points: points):
    """A figure in each image, and a detection of it whose points `move` gives."""
    truth = coco_truth([(image + 1, 1, [0, 0, 100, 100]) for image in range(images)], images=images)
    truth["categories"][0] |= {"keypoints": NAMES, "skeleton": [[1, 2], [1, 3], [1, 4]]}
    for annotation in truth["annotations"]:
        annotation |= {"keypoints": flat(PLACES), "num_keypoints": len(PLACES)}
    results = [
        {"image_id": image + 1, "category_id": 1, "bbox": [0, 0, 100, 100], "score": 0.95 - image / 10_000}
        | {"keypoints": flat(move(image, PLACES.copy()), 0.9)}
        for image in range(images)
    ]
    return Workload(truth, results)


def awkward_poses(seed, *, count=17, with_boxes=True, crowded=0):
    """Crowds, objects with no labelled point, areas on the edges of COCO's ranges, tied scores, and images with more
    detections than its cap. The first image has `crowded` further objects."""
    random = np.random.default_rng(seed)
    truth = awkward_workload(seed, images=12, classes=3).truth
    annotations, results = truth["annotations"], []
    for _ in range(crowded):
        box = [*random.integers(0, 400, 2).tolist(), 60, 90]
        annotations.append({"id": len(annotations) + 1, "image_id": 1, "category_id": 1, "bbox": box, "iscrowd": 0})
    for annotation in annotations:
        corner, size = np.reshape(annotation["bbox"], (2, 2))
        points = (corner + random.random((count, 2)) * size).round()
        flags = random.choice([0, 1, 2, 2], count) * (random.random() > 0.2)
        annotation["area"] = float(random.choice([size.prod(), size.prod() * 0.6, 32**2, 96**2]))
        annotation |= {"keypoints": flat(points * (flags > 0)[:, None], flags), "num_keypoints": int((flags > 0).sum())}
        for _ in range(random.choice([0, 1, 1, 2, 3, 15]) if len(results) else 30):
            spread = random.choice([0, 0.02, 0.05, 0.1, 0.3, 1.5]) * annotation["area"] ** 0.5
            category = annotation["category_id"] if random.random() < 0.9 else int(random.integers(1, 4))
            result = {"image_id": annotation["image_id"], "category_id": category}
            result |= {
                "score": round(random.uniform(0.05, 1), 1),
                "keypoints": flat(random.normal(points, spread), 0.5),
            }
            results.append(result | ({"bbox": annotation["bbox"]} if with_boxes else {}))
    return Workload(truth, [results[index] for index in random.permutation(len(results))])


def pycocotools_poses(workload, **parameters):
    """The ten figures, with None where pycocotools gives -1."""
    run = pycocotools_run(workload, kind="keypoints", **parameters)
    if parameters:
        run.summarize()
    return {metric: None if value < 0 else float(value) for metric, value in zip(POSE_METRICS, run.stats, strict=True)}
