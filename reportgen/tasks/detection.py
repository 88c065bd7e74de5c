"""Object detection with upright boxes."""

from reportgen.tasks.objects.task import ObjectTask


class Detection(ObjectTask):
    name = "detection"


TASK = Detection()
