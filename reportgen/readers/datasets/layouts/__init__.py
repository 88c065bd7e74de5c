"""One module per dataset layout, each with `find` and `read`."""

from typing import Protocol

from reportgen.core.dataset import Dataset
from reportgen.readers.datasets.draft import Draft
from reportgen.readers.datasets.source import Source
from reportgen.system.registry import Registry


class Layout(Protocol):
    def find(self, source: Source) -> list[str]:
        """The files below the root that hold labels in this layout; none when it is another layout."""

    def read(self, source: Source, files: list[str]) -> Draft | Dataset: ...


# The first layout that finds files reads them, so the surest signs come first.
_MODULES = {
    "dota": "dota",
    "yolo-masks": "yolo_masks",
    "yolo": "yolo",
    "darknet": "darknet",
    "via": "via",
    "label-studio": "label_studio",
    "datumaro": "datumaro",
    "labelme": "labelme",
    "createml": "createml",
    "coco": "coco",
    "cvat": "cvat",
    "voc": "voc",
    "visdrone": "visdrone",
    "kitti": "kitti",
    "yolo-folders": "yolo_folders",
    "open-images": "open_images",
    "hf-parquet": "hf_parquet",
    "masks": "masks",
    "box-table": "box_table",
    "cell-table": "cell_table",
    "class-table": "class_table",
    "table": "tabular",
    "image-folders": "image_folders",
}
LAYOUTS: Registry[Layout] = Registry("layout", {name: f"{__name__}.{module}" for name, module in _MODULES.items()})
