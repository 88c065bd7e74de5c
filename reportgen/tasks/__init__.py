"""One module per task. Everything above this layer works through `base.Task` and never asks which task it has."""

from typing import TYPE_CHECKING

from reportgen.system.registry import Registry

if TYPE_CHECKING:
    from reportgen.tasks.base import Task

TASKS: "Registry[Task]" = Registry(
    "task",
    {
        "detection": "reportgen.tasks.detection:TASK",
        "instance-segmentation": "reportgen.tasks.instance_segmentation:TASK",
        "oriented-detection": "reportgen.tasks.oriented_detection:TASK",
        "classification": "reportgen.tasks.classification:TASK",
        "multilabel": "reportgen.tasks.multilabel:TASK",
        "semantic-segmentation": "reportgen.tasks.semantic_segmentation:TASK",
        "regression": "reportgen.tasks.regression:TASK",
    },
)
