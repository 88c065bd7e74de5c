"""One module per way to write a dataset in new splits. Each has `write(plan, folder)`."""

from typing import Protocol

from reportgen.core.dataset import Dataset
from reportgen.system.registry import Registry
from reportgen.writers.datasets.folder import Folder
from reportgen.writers.datasets.plan import Plan


class Writer(Protocol):
    def write(self, plan: Plan, folder: Folder) -> None:
        """Write the samples under their `plan.names`, copying labels from the original files where it can."""


# By the layout that was read.
_MODULES = {
    "coco": "coco",
    **dict.fromkeys(("yolo", "yolo-folders", "darknet"), "yolo"),
    "yolo-masks": "yolo_masks",
    "voc": "voc",
    **dict.fromkeys(("dota", "kitti", "labelme", "visdrone"), "label_files"),
    "masks": "masks",
    "image-folders": "class_folders",
    **dict.fromkeys(("box-table", "cell-table", "class-table"), "image_tables"),
    "table": "tabular",
    "any other": "converted",
}
WRITERS: Registry[Writer] = Registry("writer", {name: f"{__name__}.{module}" for name, module in _MODULES.items()})


def writer_for(dataset: Dataset) -> Writer:
    return WRITERS[dataset.layout if dataset.layout in _MODULES else "any other"]
