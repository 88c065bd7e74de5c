import json

import numpy as np

from tests.task_examples import Example, detection

POINTS = ["head", "left_hand", "right_hand", "left_foot", "right_foot"]
PLACES = np.array([(0.5, 0.1), (0.1, 0.4), (0.9, 0.4), (0.2, 0.9), (0.8, 0.9)])  # within the box
MIRROR = [0, 2, 1, 4, 3]


def write(folder):
    """The detection example with a figure in each box. The models' points stray, and at times change sides."""
    random = np.random.default_rng(1)
    example = detection.write(folder)

    def posed(row, places, flags):
        points = row["bbox"][:2] + places * row["bbox"][2:]
        return row | {"keypoints": np.column_stack([points, flags]).round(2).ravel().tolist()}

    truth = json.loads(example.options["data"].read_text())
    for category in truth["categories"]:
        category |= {"keypoints": POINTS, "skeleton": [[1, 2], [1, 3], [2, 4], [3, 5]]}
    truth["annotations"] = [posed(row, PLACES, random.choice([0, 1, 2, 2, 2], 5)) for row in truth["annotations"]]
    example.options["data"].write_text(json.dumps(truth))
    for path, spread, swap_rate in ((example.weak, 0.08, 0.2), (example.strong, 0.03, 0.03)):
        rows = [
            posed(row, random.normal(PLACES[MIRROR] if random.random() < swap_rate else PLACES, spread), np.ones(5))
            for row in json.loads(path.read_text())
        ]
        path.write_text(json.dumps(rows))
    return Example(example.options | {"sigmas": 0.1}, example.weak, example.strong)
