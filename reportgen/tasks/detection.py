"""Object detection with upright boxes."""

from reportgen.core.kinds import Kind
from reportgen.tasks.objects.task import ObjectTask


class Detection(ObjectTask):
    kind = Kind.BOXES


TASK = Detection()
