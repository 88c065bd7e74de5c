"""Ultralytics' semantic segmentation: images/SPLIT, masks/SPLIT, and a data.yaml that keeps its `label_mapping`."""

from reportgen.writers.datasets.folder import Folder
from reportgen.writers.datasets.masks import write_masks
from reportgen.writers.datasets.plan import Plan
from reportgen.writers.datasets.yolo import write_description


def write(plan: Plan, folder: Folder) -> None:
    write_masks(plan, folder)
    write_description(plan, folder, masks_dir="masks")
