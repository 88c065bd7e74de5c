"""One module per task. Everything above this layer works through `base.Task` and never asks which task it has."""

from typing import TYPE_CHECKING

from reportgen.core.kinds import Kind
from reportgen.system.registry import Registry

if TYPE_CHECKING:
    from reportgen.tasks.base import Task

TASKS: "Registry[Task]" = Registry(
    "task",
    {
        Kind.BOXES.task: "reportgen.tasks.detection:TASK",
        Kind.INSTANCE_MASKS.task: "reportgen.tasks.instance_segmentation:TASK",
        Kind.ROTATED_BOXES.task: "reportgen.tasks.oriented_detection:TASK",
        Kind.KEYPOINTS.task: "reportgen.tasks.keypoints:TASK",
        Kind.ONE_CLASS.task: "reportgen.tasks.classification:TASK",
        Kind.SEVERAL_CLASSES.task: "reportgen.tasks.multilabel:TASK",
        Kind.PIXEL_MASKS.task: "reportgen.tasks.semantic_segmentation:TASK",
        Kind.VALUES.task: "reportgen.tasks.regression:TASK",
        Kind.ANOMALIES.task: "reportgen.tasks.anomaly.task:TASK",
    },
)
