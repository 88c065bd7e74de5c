"""Recognises the task from what the labels and the predictions hold."""

import polars as pl

from reportgen.core.dataset import OBJECT_TASKS, Dataset
from reportgen.core.predictions import Predictions
from reportgen.core.settings import Settings
from reportgen.tasks import TASKS
from reportgen.tasks.base import Task

_BY_OUTLINE = {"corners": "oriented-detection", "segmentation": "instance-segmentation"}


def choose_task(dataset: Dataset, predictions: Predictions | None, settings: Settings) -> Task:
    """Objects are scored by the finest outline that both sides have."""
    if settings.task or predictions is None or dataset.task not in OBJECT_TASKS:
        return TASKS[settings.task or dataset.task]
    shared = (
        name for column, name in _BY_OUTLINE.items() if _has(dataset.labels, column) and _has(predictions.rows, column)
    )
    return TASKS[next(shared, "detection" if len(predictions.rows) else dataset.task)]


def _has(table: pl.DataFrame, column: str) -> bool:
    return column in table.columns and table[column].null_count() < len(table)
