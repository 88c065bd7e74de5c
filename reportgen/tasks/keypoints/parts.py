"""The points of all classes as one list, in which classes that have one skeleton share their points."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from reportgen.core.dataset import Indices
from reportgen.core.skeletons import Skeleton


@dataclass(frozen=True)
class Parts:
    names: tuple[str, ...]
    points: Indices  # the number that each has in its skeleton
    by_class: Indices  # classes × points: the part, or -1 where the class lacks that point


def parts_of(classes: Sequence[str], skeletons: Sequence[Skeleton], count: int) -> Parts:
    """Where skeletons differ, a part is named after the first class that has it."""
    owners = {skeleton.names: name for name, skeleton in reversed(list(zip(classes, skeletons, strict=True)))}
    owners.pop((), None)
    numbers: dict[tuple[tuple[str, ...], int], int] = {}
    by_class = np.full((len(classes), count), -1)
    for label, skeleton in enumerate(skeletons):
        for point in range(len(skeleton.names)):
            by_class[label, point] = numbers.setdefault((skeleton.names, point), len(numbers))
    names = (
        (f"{owners[names]}: " if len(owners) > 1 else "") + names[point].replace("_", " ") for names, point in numbers
    )
    return Parts(tuple(names), np.array([point for _, point in numbers], int), by_class)
