"""Layouts that have no writer of their own: objects become COCO, masks stay masks, and the rest becomes a table."""

import numpy as np
import polars as pl

from reportgen.writers.batch import batch_of
from reportgen.writers.datasets.folder import Folder
from reportgen.writers.datasets.masks import write_masks
from reportgen.writers.datasets.plan import Plan
from reportgen.writers.tools.coco import coco_json


def write(plan: Plan, folder: Folder) -> None:
    kind = plan.dataset.kind
    writer, words = _as_table, "a table"
    if kind.has_places:
        writer, words = (_as_coco, "COCO") if kind.has_objects else (_as_masks, "folders of masks")
    writer(plan, folder)
    folder.note(
        f"The {plan.dataset.layout} layout cannot be written, so the labels were converted to {words}. "
        "What is not scored, such as attributes and points, is only in the original."
    )


def _as_coco(plan: Plan, folder: Folder) -> None:
    for split in plan.present:
        placed = list(plan.placed(split))
        batch = batch_of(plan.dataset, np.array([one.sample for one in placed]), names=[one.name for one in placed])
        folder.write(f"annotations/instances_{split}.json", coco_json(batch))
        for one in placed:
            folder.image(f"{split}/{one.name}", one.image)


def _as_masks(plan: Plan, folder: Folder) -> None:
    write_masks(plan, folder)
    dataset = plan.dataset
    values = dict(zip(dataset.class_ids or range(len(dataset.classes)), dataset.classes, strict=True))
    if values:
        legend = pl.DataFrame({"Pixel Value": list(values), "Class": list(values.values())})
        folder.write("_classes.csv", legend.write_csv())


def _as_table(plan: Plan, folder: Folder) -> None:
    """Several classes of an image are several rows."""
    dataset = plan.dataset
    labels = dataset.labels
    written = labels["value"] if dataset.kind.has_values else pl.Series(dataset.classes).gather(labels["label"])
    rows = [(one.sample, f"{one.split}/{one.name}", one.split) for one in plan.placed()]
    images = pl.DataFrame(rows, {"sample": pl.Int32, "file_name": pl.String, "split": pl.String}, orient="row")
    table = images.join(labels.select("sample", label=written), on="sample", how="left", maintain_order="left")
    folder.write("labels.csv", table.drop("sample").write_csv())
    for one in plan.placed():
        folder.image(f"{one.split}/{one.name}", one.image)
