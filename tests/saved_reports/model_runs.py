"""Runs of a model whose reports are saved. Each writes its input to a folder, and returns `evaluate`'s options."""

import json
import shutil
from pathlib import Path

import numpy as np
import polars as pl
from onnx import helper

from tests.inference.toys import save

SAMPLE_DATA = Path(__file__).parents[2] / "sample_data"
_EVERY = 8


def detector(folder):
    models = SAMPLE_DATA / "models"
    analyses = {"training_log": models / "v1_training.csv", "saliency": True, "robustness": True}
    return {**_some_scenes(folder), "model": models / "v1.onnx", **analyses}


def detector_with_options(folder):
    scoring = {"iou": 0.6, "ignore_class": ["aircraft"], "class_map": {"truck": "car"}, "threshold": 0.4}
    running = {"tile": 256, "inference": {"nms_iou": 0.6, "max_detections": 50}}
    columns = {"group": "site", "domain": "weather"}
    return {**_some_scenes(folder), "model": SAMPLE_DATA / "models/v2.onnx", **scoring, **running, **columns}


def table_model(folder):
    random = np.random.default_rng(0)
    features = random.uniform(1, 9, (120, 2)).round(2)
    price = (features @ [3, 1] + random.normal(0, 2, 120)).round(2)
    pl.DataFrame({"rooms": features[:, 0], "age": features[:, 1], "price": price}).write_csv(folder / "houses.csv")
    metadata = {"row": range(120), "town": ["east", "west"] * 60, "floors": np.arange(120) // 5}
    pl.DataFrame(metadata).write_csv(folder / "towns.csv")
    nodes = [helper.make_node("MatMul", ["x", "weights"], ["price"])]
    shapes = {"x": ("float32", ("rows", 2))}, {"price": ("float32", ("rows", 1))}
    model = save(folder / "linear.onnx", nodes, *shapes, {"weights": np.array([[3], [1]], "float32")})
    return {"data": folder / "houses.csv", "target": "price", "metadata": folder / "towns.csv", "model": model}


MODEL_RUNS = {run.__name__: run for run in (detector, detector_with_options, table_model)}


def _some_scenes(folder):
    """Every few scenes of the sample data, which keeps the archive small."""
    source, data, names = SAMPLE_DATA / "aerial", folder / "aerial", []
    (data / "annotations").mkdir(parents=True)
    for split in ("train", "val", "test"):
        labels = json.loads((source / f"annotations/instances_{split}.json").read_text())
        labels["images"] = labels["images"][:: _EVERY // 2 if split == "test" else 2 * _EVERY]
        kept = {image["id"] for image in labels["images"]}
        labels["annotations"] = [label for label in labels["annotations"] if label["image_id"] in kept]
        (data / f"annotations/instances_{split}.json").write_text(json.dumps(labels))
        (data / split).mkdir()
        for image in labels["images"]:
            names.append(Path(image["file_name"]).name)
            shutil.copy(source / split / names[-1], data / split)
    metadata = pl.read_csv(source / "metadata.csv")
    metadata.filter(pl.nth(0).str.split("/").list.last().is_in(names)).write_csv(folder / "metadata.csv")
    return {"data": data, "metadata": folder / "metadata.csv"}
