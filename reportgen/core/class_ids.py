"""The ways in which a model, or a file of its predictions, may number a dataset's classes."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, auto

from reportgen.core.dataset import Dataset

COCO_IDS = [number for number in range(1, 91) if number not in (12, 26, 29, 30, 45, 66, 68, 69, 71, 83)]


class Basis(Enum):
    IDS = auto()  # those that the label files give
    POSITIONS = auto()  # in the dataset's list of classes
    ID_ORDER = auto()  # positions once sorted by id, which closes any gaps
    ALPHABETICAL = auto()  # positions once sorted by name
    COCO_IDS = auto()  # for labels that list COCO's 80 classes
    COCO_POSITIONS = auto()  # among COCO's 80 classes, for labels that have COCO's ids


@dataclass(frozen=True)
class Numbering:
    basis: Basis
    shift: int = 0  # added to every number
    skips_ignored: bool = False  # classes that are not scored take no position

    def labels(self, dataset: Dataset, ids: Mapping[int, int]) -> dict[int, int]:
        """The class that each number stands for. `ids` gives the class of each of the labels' own ids."""
        if self.basis is Basis.IDS:
            labels = dict(ids)
        elif self.basis is Basis.COCO_POSITIONS:
            labels = {position: ids[number] for position, number in enumerate(COCO_IDS) if number in ids}
        elif self.basis is Basis.COCO_IDS:
            labels = dict(zip(COCO_IDS, self._ordered(dataset, ids), strict=False))
        else:
            labels = dict(enumerate(self._ordered(dataset, ids)))
        return {number + self.shift: label for number, label in labels.items()}

    def _ordered(self, dataset: Dataset, ids: Mapping[int, int]) -> list[int]:
        labels = list(range(len(dataset.classes)))
        if self.basis is Basis.ID_ORDER and len(ids) == len(labels):
            labels = [ids[number] for number in sorted(ids)]
        elif self.basis is Basis.ALPHABETICAL:
            labels.sort(key=dataset.classes.__getitem__)
        skipped = dataset.ignored_classes if self.skips_ignored else ()
        return [label for label in labels if dataset.classes[label] not in skipped]


OWN_IDS = Numbering(Basis.IDS)
POSITIONS = Numbering(Basis.POSITIONS)


def numeric_ids(dataset: Dataset) -> dict[int, int]:
    """The class of each id that is a number. An id such as "007" is one too."""
    return {
        int(own): label
        for label, own in enumerate(dataset.class_ids)
        if isinstance(own, int) or re.fullmatch(r"-?\d+", own)
    }
