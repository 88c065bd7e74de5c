"""Chooses the task from the kinds of the labels and the predictions."""

from reportgen.core.dataset import Dataset
from reportgen.core.kinds import Kind, kinds_in
from reportgen.core.predictions import Predictions
from reportgen.core.settings import Settings
from reportgen.tasks import TASKS
from reportgen.tasks.base import Task


def choose_task(dataset: Dataset, predictions: Predictions | None, settings: Settings) -> Task:
    return TASKS[settings.task or _kind_to_score(dataset, predictions).task]


def _kind_to_score(dataset: Dataset, predictions: Predictions | None) -> Kind:
    """Objects are scored by the finest geometry that both sides have."""
    if predictions is None or predictions.rows.is_empty() or not dataset.kind.has_objects:
        return dataset.kind
    predicted = kinds_in(predictions.rows)
    return next(kind for kind in kinds_in(dataset.labels) if kind in predicted)
