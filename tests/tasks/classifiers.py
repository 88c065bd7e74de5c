"""Scores arrays with the classification tasks, without writing a page."""

import numpy as np
import polars as pl

from reportgen.core.dataset import CLASS_SCHEMA, SAMPLE_SCHEMA, Dataset
from reportgen.core.kinds import asked_kind
from reportgen.core.predictions import CHOICE_SCHEMA, ModelInfo, Predictions
from reportgen.core.settings import Settings
from reportgen.tasks import TASKS
from reportgen.tasks.classes import with_class_map
from reportgen.tasks.evaluation import evaluate


def evaluated(truth, scores=None, *, rows=None, classes=None, labelled=None, splits="test", parents=None, **options):
    """`truth` is a class per sample, or samples × classes of 0 and 1. The dataset has the first `labelled` classes."""
    truth, settings = np.asarray(truth), Settings(**{"resamples": 20} | options)
    task = TASKS["multilabel" if truth.ndim == 2 else "classification"]
    classes = classes or tuple(f"c{index}" for index in range(scores.shape[1]))
    given = {"key": pl.int_range(pl.len()), "split": pl.lit(pl.Series(np.resize(splits, len(truth)))), "labelled": True}
    samples = pl.DataFrame({"row": range(len(truth))}).with_columns(**dict.fromkeys(SAMPLE_SCHEMA) | given)
    pairs = np.nonzero(truth) if truth.ndim == 2 else (np.arange(len(truth)), truth)
    dataset = Dataset(
        name="data",
        layout="table",
        kind=asked_kind(task.name),
        samples=samples.drop("row").cast(SAMPLE_SCHEMA),
        labels=pl.DataFrame(dict(zip(CLASS_SCHEMA, pairs, strict=True)), CLASS_SCHEMA),
        classes=classes[:labelled],
        parents=parents or {},
    )
    predictions = Predictions(
        kind=dataset.kind,
        model=ModelInfo(name="model", hash=""),
        ran=np.ones(len(truth), bool),
        rows=pl.DataFrame(rows or [], CHOICE_SCHEMA, orient="row"),
        scores=scores,
        classes=classes[: None if scores is None else scores.shape[1]],
    )
    both = with_class_map(
        task.prepare(dataset, settings), predictions, settings.class_map, ignore=settings.ignore_class
    )
    return evaluate(task, *both, settings)


def values(evaluation):
    return {metric: estimate.value for metric, estimate in evaluation.headline.metrics.items()}
