"""The metrics of anomaly detection."""

from dataclasses import replace

import numpy as np
from scipy.sparse import vstack

from reportgen.core.dataset import Floats, Indices, Mask
from reportgen.core.estimates import Metric
from reportgen.core.outcomes import Outcomes
from reportgen.stats.resampling import Weights
from reportgen.tasks.anomaly.parts import Parts
from reportgen.tasks.anomaly.pixels import PixelCurves
from reportgen.tasks.classification.ranks import Steps
from reportgen.tasks.scorer import Scorer, Scores, precision_recall_f1, ratio, tally

METRICS = (
    Metric("roc_auc", "ROC AUC", "Chance that a defective part scores higher than a good one"),
    Metric("ap", "Average precision", "Area under the precision–recall curve"),
    Metric("pixel_roc_auc", "Pixel ROC AUC", "Chance that a pixel of a defect scores higher than a good pixel"),
    Metric("aupro", "AUPRO", "How much of each defect, large or small, is marked while few good pixels are"),
    Metric("recall", "Recall", "Share of defective parts that are caught", follows_threshold=True),
    Metric(
        "escape_rate",
        "Escape rate",
        "Share of defective parts that pass",
        higher_is_better=False,
        follows_threshold=True,
    ),
    Metric(
        "false_reject_rate",
        "False reject rate",
        "Share of good parts that are rejected",
        higher_is_better=False,
        follows_threshold=True,
    ),
    Metric("precision", "Precision", "Share of rejected parts that are defective", follows_threshold=True),
    Metric("f1", "F1", "Precision and recall in one figure"),
    Metric("accuracy", "Accuracy", "Share of parts that are rightly passed or rejected"),
)


def decisions(caught: Floats, defective: Floats, falsely_rejected: Floats, good: Floats) -> Scores:
    """The metrics that follow from a threshold."""
    overall = precision_recall_f1(caught, caught + falsely_rejected, defective) | {
        "escape_rate": ratio(defective - caught, defective),
        "false_reject_rate": ratio(falsely_rejected, good),
        "accuracy": ratio(caught + good - falsely_rejected, defective + good),
    }
    trials = {
        "recall": defective,
        "escape_rate": defective,
        "false_reject_rate": good,
        "precision": caught + falsely_rejected,
        "accuracy": defective + good,
    }
    return Scores(overall, trials=trials)


class AnomalyScorer(Scorer):
    """`counts` has five rows for each class: caught, defective, falsely rejected, good, and its defects' placements."""

    def __init__(self, outcomes: Outcomes) -> None:
        self._parts = parts = Parts.of(outcomes)
        self._classes = len(outcomes.classes)
        self._row = np.full(outcomes.size, -1)
        self._row[parts.samples] = np.arange(len(parts.samples))
        self._can_rank = not np.isnan(placements := parts.placements).any()
        amounts = (
            parts.defect & parts.rejected,
            parts.defect,
            ~parts.defect & parts.rejected,
            ~parts.defect,
            np.nan_to_num(placements) * parts.defect,
        )
        shape = (self._classes, outcomes.size)
        self.counts = vstack([tally(parts.samples, parts.labels, each, shape=shape) for each in amounts], format="csc")
        self.support = self.samples_with_class = np.bincount(parts.labels, minlength=self._classes)
        pixels = outcomes.tables.get("pixels")
        self._pixels = PixelCurves(pixels, outcomes.size) if pixels is not None and pixels["faulty"].sum() else None

    def score(self, weights: Weights, members: Indices | None = None, *, brief: bool = False) -> Scores:
        """A kind's ROC AUC is ranked anew where it can be, as sums take the good parts to be fixed."""
        scores = super().score(weights, members, brief=brief)
        if brief:
            return scores
        rows, weights = self._weighed(weights, members)
        by_kind = np.full((self._classes, weights.shape[1]), np.nan)
        labels, defect = self._parts.labels[rows], self._parts.defect[rows]
        for label in np.unique(labels[defect]):
            rivals = ~defect | (labels == label)
            by_kind[label] = _steps(self._parts.scores[rows[rivals]], defect[rivals], weights[rivals]).auc
        return replace(scores, by_class=scores.by_class | {"roc_auc": by_kind})

    def from_sums(self, sums: Floats) -> Scores:
        caught, defective, falsely_rejected, good, placed = sums.reshape(5, self._classes, -1)
        each = decisions(caught, defective, falsely_rejected, good)
        by_class = {name: each.overall[name] for name in ("recall", "accuracy")}
        by_class["roc_auc"] = ratio(placed, defective * self._can_rank)
        class_trials = {name: each.trials[name] for name in ("recall", "accuracy")}
        class_trials["roc_auc"] = _auc_trials(by_class["roc_auc"], defective, good.sum(axis=0))
        whole = decisions(*(counts.sum(axis=0) for counts in (caught, defective, falsely_rejected, good)))
        return replace(whole, by_class=by_class, class_trials=class_trials)

    def from_ranks(self, weights: Weights, members: Indices | None, *, brief: bool) -> Scores:
        pixels = self._pixels.areas(weights, members) if self._pixels and not brief else {}
        rows, weights = self._weighed(weights, members)
        if not self._parts.defect[rows].any():
            return Scores({name: np.full(weights.shape[1], np.nan) for name in ("roc_auc", "ap")} | pixels)
        steps = _steps(self._parts.scores[rows], self._parts.defect[rows], weights)
        areas = {"roc_auc": steps.auc, "ap": np.where(steps.others > 0, steps.average_precision, np.nan)}
        trials = _auc_trials(areas["roc_auc"], steps.correct[-1].astype(float), steps.others.astype(float))
        return Scores(areas | pixels, trials={"roc_auc": trials})

    def _weighed(self, weights: Weights, members: Indices | None) -> tuple[Indices, Weights]:
        rows = self._row if members is None else self._row[members]
        return rows[rows >= 0], weights[rows >= 0]


def _steps(scores: Floats, defect: Mask, weights: Weights) -> Steps:
    return Steps.of(scores, defect).weighted(np.argsort(-scores), defect, weights)


def _auc_trials(auc: Floats, defective: Floats, good: Floats) -> Floats:
    """How many trials give a share the variance of this AUC, by Newcombe's form of Hanley and McNeil's formula."""
    dependence = (1 - auc) / (2 - auc) + auc / (1 + auc)
    return ratio(defective * good, 1 + ((defective + good) / 2 - 1) * dependence)
