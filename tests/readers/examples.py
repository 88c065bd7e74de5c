"""Small datasets and predictions, built without the dataset readers."""

import json
from dataclasses import replace

import numpy as np
import polars as pl

from reportgen.core.dataset import CLASS_SCHEMA, OBJECT_SCHEMA, SAMPLE_SCHEMA, VALUE_SCHEMA, Dataset
from reportgen.core.kinds import Kind
from reportgen.core.settings import Settings
from reportgen.readers.predictions import read_predictions

CLASSES = ("car", "bus", "van")


def samples(keys, *, splits="all", ids=None):
    columns = {"key": keys, "split": splits, "labelled": True, "path": None, "width": 200, "height": 100}
    columns |= {"id": ids and [str(own) for own in ids], "position": range(len(keys)), "group": None}
    return pl.DataFrame(columns).cast(SAMPLE_SCHEMA)


def detection(count=30, *, keys=None, splits="all", ids=None, classes=CLASSES, class_ids=(1, 2, 3), seed=0):
    """Three boxes an image, side by side."""
    keys = keys or [f"scene_{number:03}.jpg" for number in range(count)]
    random = np.random.default_rng(seed)
    rows = [
        (sample, (3 * sample + slot) % len(classes), 60 * slot + random.integers(40), random.integers(80), 16, 12)
        for sample in range(len(keys))
        for slot in range(3)
    ]
    labels = pl.DataFrame([(*map(int, row), 192, False, False) for row in rows], OBJECT_SCHEMA, orient="row")
    frame = samples(keys, splits=splits, ids=ids or range(101, 101 + len(keys)))
    return Dataset(
        name="d", layout="coco", kind=Kind.BOXES, samples=frame, labels=labels, classes=classes, class_ids=class_ids
    )


def classification(count=6, *, classes=CLASSES, kind=Kind.ONE_CLASS, **options):
    labels = pl.DataFrame({"sample": range(count), "label": np.arange(count) % len(classes)}).cast(CLASS_SCHEMA)
    frame = samples(options.pop("keys", [f"{number}.jpg" for number in range(count)]), **options)
    return Dataset(name="d", layout="folders", kind=kind, samples=frame, labels=labels, classes=classes)


def regression(count=4):
    labels = pl.DataFrame({"sample": range(count), "value": range(count)}).cast(VALUE_SCHEMA)
    dataset = classification(count, keys=[str(row) for row in range(count)], kind=Kind.VALUES)
    return replace(dataset, labels=labels, classes=(), features=pl.DataFrame({"size": np.arange(count) / 2}))


def exact_results(dataset):
    return [
        {
            "image_id": int(dataset.samples["id"][sample]),
            "category_id": dataset.class_ids[label],
            "bbox": box,
            "score": 0.9,
        }
        for sample, label, *box in dataset.labels.select("sample", "label", "x", "y", "width", "height").iter_rows()
    ]


def changed(results, **changes):
    """Each change is a function of the field's old value."""
    return [result | {field: change(result[field]) for field, change in changes.items()} for result in results]


def saved(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes((content if isinstance(content, str) else json.dumps(content)).encode())
    return path


def read(source, dataset, **options):
    return read_predictions([source], dataset, Settings(**options))


def is_exact(predictions, dataset):
    columns = ["sample", "label", "x", "y", "width", "height"]
    found, labels = (frame.select(columns).to_numpy() for frame in (predictions.rows, dataset.labels))
    return found.shape == labels.shape and np.allclose(found, labels)


def findings(predictions):
    return [(finding.severity, finding.subject) for finding in predictions.findings]
