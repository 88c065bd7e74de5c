"""What single-label and multi-label classification have in common."""

from collections.abc import Mapping
from dataclasses import replace
from types import MappingProxyType

import numpy as np
import polars as pl

from reportgen.core.dataset import CLASS_SCHEMA, Dataset, Indices
from reportgen.core.outcomes import Outcomes
from reportgen.core.page import Shape
from reportgen.core.predictions import Predictions
from reportgen.core.sections import Curve
from reportgen.core.settings import Settings
from reportgen.core.wording import counted, show
from reportgen.tasks.base import Task
from reportgen.tasks.classes import unignored_labels
from reportgen.tasks.classification.curves import ROC, rankable, roc_curve
from reportgen.tasks.classification.ranks import RankedScores, score_column
from reportgen.tasks.scored import ScoredRun


class ClassTask(Task):
    headline = "macro_f1"
    decides_classes = "f1"
    label_noun = "sample"
    label_tolerance = MappingProxyType({"label": 0})

    def prepare(self, dataset: Dataset, settings: Settings) -> Dataset:
        """Objects may serve as labels: an image has the classes of its objects."""
        if not dataset.kind.has_class_per_row:
            raise self.unsuited("labels", "they name no classes")
        return replace(dataset, labels=dataset.labels.select(*CLASS_SCHEMA).unique(maintain_order=True))

    def require_choices(self, predictions: Predictions) -> None:
        if not predictions.kind.has_sample_classes:
            raise self.unsuited("predictions", "they are not classes of whole samples")

    def curves(self, outcomes: Outcomes) -> dict[str, Curve]:
        steps = rankable(RankedScores(outcomes)) if "scores" in outcomes.tables else {}
        return super().curves(outcomes) | ({ROC: roc_curve(steps, outcomes.classes)} if steps else {})

    def renamed(self, outcomes: Outcomes, names: Mapping[str, str]) -> Outcomes:
        outcomes = super().renamed(outcomes, names)
        columns = {score_column(old): score_column(new) for old, new in names.items()}
        tables = {name: table.rename(columns, strict=False) for name, table in outcomes.tables.items()}
        positive = {"positive": names[outcomes.rules["positive"]]} if "positive" in outcomes.rules else {}
        return replace(outcomes, tables=tables, rules={**outcomes.rules, **positive})

    def label_shapes(self, dataset: Dataset, samples: Indices) -> dict[int, tuple[Shape, ...]]:
        labels = dataset.labels.filter(pl.col("sample").is_in(samples.tolist())).group_by("sample").agg("label")
        return {
            sample: tuple(Shape("label", dataset.classes[label], ()) for label in own)
            for sample, own in labels.iter_rows()
        }


def scored_labels(dataset: Dataset) -> pl.DataFrame:
    """Without ignored classes, and without the repeats that merging classes leaves."""
    return unignored_labels(dataset).unique(maintain_order=True)


def unlabelled_classes_caveat(evaluation: ScoredRun) -> tuple[str, ...]:
    scored = [(row.support, f1) for row in evaluation.headline.classes if (f1 := row.metrics["f1"].value) is not None]
    labelled = [f1 for support, f1 in scored if support]
    if not labelled or len(labelled) == len(scored):
        return ()
    return (
        f"As in scikit-learn, macro F1 counts as 0 the {counted(len(scored) - len(labelled), 'class', 'classes')} that "
        f"the model predicts but no sample here has; over the labelled classes it is {show(float(np.mean(labelled)))}.",
    )
