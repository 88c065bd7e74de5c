"""Classification: one class for each sample."""

from reportgen.tasks.classification.task import Classification

TASK = Classification()
