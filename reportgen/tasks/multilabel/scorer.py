"""The metrics of multi-label classifiers."""

import numpy as np
from scipy.sparse import csc_array

from reportgen.core.dataset import Floats, Indices
from reportgen.core.estimates import Metric
from reportgen.core.outcomes import Outcomes
from reportgen.stats.resampling import AnyWeights
from reportgen.tasks.classification.scorer import COUNTED, MACRO_F1, ROC_AUC, ClassScorer
from reportgen.tasks.multilabel import tags
from reportgen.tasks.scorer import Scores, mean_of_defined, precision_recall_f1, ratio

METRICS = (
    MACRO_F1,
    Metric("map", "mAP", "Area under the precision–recall curve, averaged over the classes", class_label="AP"),
    *COUNTED,
    Metric("accuracy", "Exact match", "Share of samples that get all of their labels and no others"),
    ROC_AUC,
)


class TagScorer(ClassScorer):
    """Overall precision, recall and F1 sum their counts over the classes."""

    def __init__(self, outcomes: Outcomes) -> None:
        errors = sum(tags.per_sample(outcomes, find(outcomes)) for find in (tags.false_labels, tags.missed_labels))
        further = csc_array(np.stack([np.equal(errors, 0), ~np.isnan(errors)]), dtype=float)
        predicted = tags.kept(outcomes)
        super().__init__(outcomes, predicted, predicted.filter("correct"), further)

    def from_sums(self, sums: Floats) -> Scores:
        *counts, (exact, size) = self.split(sums)
        by_class = precision_recall_f1(*counts)
        overall = precision_recall_f1(*(part.sum(axis=0) for part in counts))
        return Scores(overall | {"macro_f1": mean_of_defined(by_class["f1"]), "accuracy": ratio(exact, size)}, by_class)

    def from_ranks(self, weights: AnyWeights, members: Indices | None, *, brief: bool) -> Scores:
        areas = self.areas(weights, members, brief=brief)
        by_class = {"map" if metric == "ap" else metric: values for metric, values in areas.items()}
        return Scores({metric: mean_of_defined(values) for metric, values in by_class.items()}, by_class)
