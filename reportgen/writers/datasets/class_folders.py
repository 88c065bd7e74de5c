"""A folder for each split, and in it one for each class, as torchvision's ImageFolder reads them."""

from reportgen.writers.datasets.folder import Folder
from reportgen.writers.datasets.plan import Plan


def write(plan: Plan, folder: Folder) -> None:
    """A sample's name starts with its class's folder."""
    for one in plan.placed():
        folder.image(f"{one.split}/{one.name}", one.image)
