"""Seeded pairs of detectors whose every hit and miss is known."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

import reportgen
from tests.workloads import Workload, coco_results, coco_truth

CLASSES = ("car", "truck", "boat")
SITES = ("city", "desert", "harbour", "tundra")
IMAGES = 240


@dataclass
class Version:
    """Each image has three objects, which are found exactly or not at all."""

    found: np.ndarray
    false: np.ndarray  # per image: whether it has a false positive

    @classmethod
    def drawn(cls, seed, recall, *, broken=None):
        random = np.random.default_rng(seed)
        chance = np.where(np.repeat(sites(), 3) == broken, 0.3, recall)
        return cls(random.random(3 * IMAGES) < chance, random.random(IMAGES) < 0.1)

    def workload(self):
        objects = [(index // 3 + 1, index % 3 + 1, (100 * (index % 3), 20, 50, 60)) for index in range(3 * IMAGES)]
        hits = [(*objects[index], 0.9) for index in np.flatnonzero(self.found)]
        false = [(int(image) + 1, 1, (400, 300, 40, 40), 0.6) for image in np.flatnonzero(self.false)]
        return Workload(coco_truth(objects, images=IMAGES, classes=CLASSES), coco_results(hits + false))


def sites():
    return np.array(SITES)[np.arange(IMAGES) % len(SITES)]


def evaluated(workload, name="model", **options):
    names = [f"{index + 1:04}.jpg" for index in range(IMAGES)]
    table = pl.DataFrame({"file_name": names, "site": sites(), "scene": [f"s{index // 12}" for index in range(IMAGES)]})
    present = [image["file_name"] for image in workload.truth["images"]]
    defaults = {"threshold": 0.5, "resamples": 200, "columns": ("site",), "no_map": "embeddings" not in options}
    with tempfile.TemporaryDirectory() as folder:
        metadata = table.filter(pl.col("file_name").is_in(present))
        return reportgen.evaluate(**workload.write(Path(folder)), name=name, metadata=metadata, **defaults | options)
