"""The kinds of label and prediction. Code outside `tasks` asks the kind, and names no task."""

from enum import Enum, auto

import polars as pl

from reportgen.core.errors import InputError, closest

KEYPOINT_COLUMN = "keypoints"


class Form(Enum):
    """What a row of labels or predictions stands for."""

    OBJECT = auto()  # a box with a class
    CLASS = auto()  # a class of the whole sample
    MASK = auto()  # an image with a class for each pixel
    VALUE = auto()  # a number
    ANOMALY = auto()  # good or a kind of defect, perhaps with a mask; a score, perhaps with a map


class Kind(Enum):
    """Of objects that have several kinds of geometry, the first listed is scored."""

    KEYPOINTS = "keypoints", Form.OBJECT, KEYPOINT_COLUMN
    ROTATED_BOXES = "oriented-detection", Form.OBJECT, "corners"
    INSTANCE_MASKS = "instance-segmentation", Form.OBJECT, "segmentation"
    BOXES = "detection", Form.OBJECT
    ONE_CLASS = "classification", Form.CLASS
    SEVERAL_CLASSES = "multilabel", Form.CLASS
    PIXEL_MASKS = "semantic-segmentation", Form.MASK
    VALUES = "regression", Form.VALUE
    ANOMALIES = "anomaly", Form.ANOMALY

    def __init__(self, task: str, form: Form, geometry: str | None = None) -> None:
        self.task = task  # the value of --task that asks for it
        self.form = form
        self.geometry = geometry  # the column that an object has beside its box

    @property
    def has_objects(self) -> bool:
        return self.form is Form.OBJECT

    @property
    def has_sample_classes(self) -> bool:
        return self.form is Form.CLASS

    @property
    def has_pixel_masks(self) -> bool:
        """The column `mask` holds a label's file name, or a predicted file's bytes."""
        return self.form is Form.MASK

    @property
    def has_values(self) -> bool:
        return self.form is Form.VALUE

    @property
    def has_defects(self) -> bool:
        """Labels follow DEFECT_SCHEMA, and predictions ANOMALY_SCHEMA."""
        return self.form is Form.ANOMALY

    @property
    def predicts_numbers(self) -> bool:
        """Whether the answer for a sample is one number, on any scale."""
        return self.has_values or self.has_defects

    @property
    def has_classes(self) -> bool:
        """Whether labels have the column `label` once a task has prepared them."""
        return not self.has_values

    @property
    def has_class_per_row(self) -> bool:
        """Whether labels, and any predictions that name classes, have the column `label` as soon as they are read."""
        return self.has_objects or self.has_sample_classes or self.has_defects

    @property
    def has_places(self) -> bool:
        """Whether it says where in the image things are, so that it moves when the image is cut or mirrored."""
        return self.has_objects or self.has_pixel_masks


def asked_kind(task: str | None) -> Kind | None:
    """The kind of labels that --task asks for.

    >>> asked_kind("detection").name, asked_kind(None)
    ('BOXES', None)
    """
    kinds = {kind.task: kind for kind in Kind}
    if task and task not in kinds:
        raise InputError(f'"{task}" is not a known task{closest(task, kinds)}.', f"Use {', '.join(sorted(kinds))}.")
    return kinds[task] if task else None


def kinds_in(objects: pl.DataFrame) -> tuple[Kind, ...]:
    """The kinds that a table of objects can be scored as, finest first: files often hold more than one."""
    given = {column.name for column in objects if column.null_count() < len(objects)}
    return (*(kind for kind in Kind if kind.geometry in given), Kind.BOXES)
