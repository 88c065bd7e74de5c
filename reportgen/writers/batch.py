"""Some images with their labels and a model's suggestions, as the writers for labelling tools take them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import msgspec

from reportgen.core.dataset import Dataset, Indices
from reportgen.core.kinds import KEYPOINT_COLUMN, Kind
from reportgen.core.skeletons import Skeleton
from reportgen.imaging.boxes import BOX
from reportgen.imaging.run_lengths import RunLengths

Box = tuple[float, float, float, float]  # x, y, width and height in pixels


@dataclass
class Label:
    """An object, or without a box a class of the whole image."""

    name: str
    box: Box | None = None
    area: float | None = None
    polygons: Sequence[Sequence[float]] = ()
    mask: RunLengths | None = None
    keypoints: Sequence[float] = ()  # x, y and visibility of each
    is_rotated: bool = False  # its one polygon is the object, and the box only encloses that
    crowd: bool = False
    difficult: bool = False
    doubt: str = ""  # what the model holds against it

    @property
    def flags(self) -> dict[str, bool]:
        return {"iscrowd": self.crowd, "difficult": self.difficult}


@dataclass(frozen=True)
class Suggestion:
    name: str
    box: Box | None
    score: float | None
    reason: str


@dataclass
class Image:
    name: str
    width: int | None
    height: int | None
    id: str | None  # in the original's annotation file
    labelled: bool
    labels: list[Label] = field(default_factory=list)
    suggestions: list[Suggestion] = field(default_factory=list)


@dataclass(frozen=True)
class Batch:
    name: str
    kind: Kind
    images: Sequence[Image]
    class_ids: Mapping[str, int | str | None]  # the dataset's classes in order, with its own id of each
    parents: Mapping[str, str]
    skeletons: Mapping[str, Skeleton]

    @property
    def classes(self) -> list[str]:
        """Followed by those that only the model knows."""
        suggested = (suggestion.name for image in self.images for suggestion in image.suggestions)
        return list(dict.fromkeys([*self.class_ids, *suggested]))


def batch_of(dataset: Dataset, samples: Indices, *, names: Sequence[str] | None = None) -> Batch:
    """The samples of a dataset of objects or classes, called by their keys unless `names` are given."""
    rows = dataset.samples[samples].select("width", "height", "id", "labelled").rows()
    named = zip(samples.tolist(), names or dataset.keys(samples), rows, strict=True)
    images = {sample: Image(name, *row) for sample, name, row in named}
    for row in dataset.labels.filter(dataset.labels["sample"].is_in(list(images))).iter_rows(named=True):
        label = Label(dataset.classes[row["label"]])
        images[row["sample"]].labels.append(label)
        if dataset.kind.has_objects:
            label.box = tuple(row[side] for side in BOX)
            label.crowd, label.difficult = row["crowd"], row["difficult"]
            label.keypoints = row.get(KEYPOINT_COLUMN) or ()
            # Keypoints are scored by another rule where the area is only the box's.
            label.area = row["area"] if dataset.has_areas or not label.keypoints else None
            _add_outline(label, row.get("corners"), row.get("segmentation"))
    ids = dataset.class_ids or [None] * len(dataset.classes)
    class_ids = dict(zip(dataset.classes, ids, strict=True))
    return Batch(dataset.name, dataset.kind, list(images.values()), class_ids, dataset.parents, dataset.skeletons)


def _add_outline(label: Label, corners: Sequence[float] | None, segmentation: str | None) -> None:
    if corners:
        label.polygons, label.is_rotated = [corners], True
    elif segmentation and segmentation.lstrip().startswith("{"):
        label.mask = msgspec.json.decode(segmentation, type=RunLengths)
    elif segmentation:
        label.polygons = msgspec.json.decode(segmentation)
