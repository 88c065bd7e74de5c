"""Pixel metrics, all from per-image counts."""

import numpy as np
import polars as pl

from reportgen.core.dataset import Floats
from reportgen.core.estimates import Metric
from reportgen.core.outcomes import Outcomes
from reportgen.tasks.scorer import Scorer, Scores, mean_of_defined, precision_recall_f1, ratio, tally

METRICS = (
    Metric(
        "miou",
        "mIoU",
        "Overlap of predicted and labelled pixels over their union, averaged over classes",
        class_label="IoU",
    ),
    Metric("dice", "Dice", "Twice the overlap over the two areas together, averaged over classes"),
    Metric("pixel_accuracy", "Pixel accuracy", "Share of labelled pixels that got the right class"),
    Metric("boundary_iou", "Boundary IoU", "mIoU within a band along the outlines, 2% of the diagonal wide"),
    Metric("precision", "Precision", "Share of a class's predicted pixels that are right, averaged over classes"),
    Metric("recall", "Recall", "Share of a class's labelled pixels that are found, averaged over classes"),
)
_QUANTITIES = ("right", "predicted", "labelled", "shared", "union")


def class_counts(outcomes: Outcomes) -> pl.DataFrame:
    """A row per sample and class on either side: pixels `right`, `predicted` and `labelled`, and their `iou`."""
    pixels, nothing = outcomes.tables["pixels"], pl.lit(0, pl.Int64)
    right = pl.when(pl.col("label") == pl.col("predicted_label")).then("amount").otherwise(nothing)
    sides = (
        pixels.select("sample", "label", right=right, predicted=nothing, labelled="amount"),
        pixels.select("sample", label="predicted_label", right=nothing, predicted="amount", labelled=nothing),
    )
    counts = pl.concat(sides).filter(pl.col("label") >= 0).group_by("sample", "label").sum().sort("sample", "label")
    return counts.with_columns(iou=pl.col("right") / (pl.col("predicted") + pl.col("labelled") - pl.col("right")))


class PixelScorer(Scorer):
    def __init__(self, outcomes: Outcomes) -> None:
        classes = len(outcomes.classes)
        rows = class_counts(outcomes).join(outcomes.tables["boundaries"], on=["sample", "label"], how="left")
        samples, labels = rows["sample"].to_numpy(), rows["label"].to_numpy()
        amounts = rows.select(_QUANTITIES).fill_null(0).to_numpy().T
        quantities = labels + classes * np.arange(len(_QUANTITIES))[:, None]
        shape = (len(_QUANTITIES) * classes, outcomes.size)
        self.counts = tally(np.tile(samples, len(_QUANTITIES)), quantities.ravel(), amounts.ravel(), shape=shape)
        labelled = rows["labelled"].to_numpy()
        self.support = np.bincount(labels, labelled, classes).astype(np.int64)
        self.samples_with_class = np.bincount(labels[labelled > 0], minlength=classes)

    def from_sums(self, sums: Floats) -> Scores:
        right, predicted, labelled, shared, union = np.split(sums, len(_QUANTITIES))
        by_class = precision_recall_f1(right, predicted, labelled)
        by_class["dice"] = by_class.pop("f1")
        by_class |= {"miou": ratio(right, predicted + labelled - right), "boundary_iou": ratio(shared, union)}
        overall = {metric: mean_of_defined(values) for metric, values in by_class.items()}
        return Scores(overall | {"pixel_accuracy": ratio(right.sum(axis=0), labelled.sum(axis=0))}, by_class)
