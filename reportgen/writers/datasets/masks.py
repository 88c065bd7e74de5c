"""Semantic segmentation: images/SPLIT and masks/SPLIT, with the file that names the classes."""

from pathlib import Path

from reportgen.readers import names
from reportgen.writers.datasets.folder import Folder
from reportgen.writers.datasets.plan import Plan


def write(plan: Plan, folder: Folder) -> None:
    write_masks(plan, folder)
    for path in dict.fromkeys(plan.dataset.files):
        if _is_legend(path):
            folder.copy(path.name, path)


def write_masks(plan: Plan, folder: Folder) -> None:
    masks = dict(plan.dataset.labels.select("sample", "mask").iter_rows())
    for one in plan.placed():
        folder.image(f"images/{one.split}/{one.name}", one.image)
        if mask := masks.get(one.sample):
            folder.copy(f"masks/{one.split}/{names.stem(one.name)}{names.suffix(mask)}", mask)


def _is_legend(path: Path) -> bool:
    """The other files that were read are masks, lists of a split's images, and metadata."""
    return not (names.is_image(path.name) or names.split_mentioned(path.name) or path.name == "metadata.csv")
