"""The confusion matrix of objects. Its rows sum to the labels and its columns to the detections, at any threshold."""

import numpy as np
import polars as pl

from reportgen.core.dataset import Floats, Indices
from reportgen.core.outcomes import Outcomes
from reportgen.core.sections import Matrix, MatrixCell
from reportgen.tasks.objects import metrics
from reportgen.tasks.objects.views import counted_labels, false_positives
from reportgen.tasks.scorer import tally


def confusion_matrix(outcomes: Outcomes, steps: Floats | None) -> Matrix:
    nothing = len(outcomes.classes)
    labels = counted_labels(outcomes)
    seen_as = pl.when("found").then("label").when("confused").then("confused_label").otherwise(nothing)
    background = pl.lit(nothing, pl.Int32)
    entries = pl.concat(
        [
            labels.select("sample", row="label", column=seen_as.cast(pl.Int32), count=1),
            false_positives(outcomes).select("sample", row=background, column="label", count=1),
            labels.filter("confused").select("sample", row=background, column="confused_label", count=-1),
        ]
    )
    per_sample = entries.group_by("row", "column", "sample").sum().filter(pl.col("count") > 0)
    cells = (
        per_sample.sort("row", "column", -pl.col("count"), "sample")
        .group_by("row", "column", maintain_order=True)
        .agg(pl.col("count").sum(), "sample", amounts="count")
    )
    return Matrix(
        rows=(*outcomes.classes, "(background)"),
        columns=(*outcomes.classes, "(missed)"),
        cells=tuple(
            MatrixCell(row, column, count, tuple(samples), tuple(amounts))
            for row, column, count, samples, amounts in cells.iter_rows()
        ),
        changes_by_step=() if steps is None else _changes(outcomes, labels, steps),
        classes=nothing,
    )


def _changes(outcomes: Outcomes, labels: pl.DataFrame, steps: Floats) -> tuple[tuple[int, ...], ...]:
    """As the threshold rises, an object goes from found to confused to missed, and a false positive drops out."""
    nothing = len(outcomes.classes)
    side = nothing + 1

    def steps_kept(scores: pl.Series) -> Indices:
        return np.searchsorted(steps, np.nan_to_num(scores.to_numpy(), nan=-1), side="right")

    false = outcomes.tables["detections"].select("label", "score", "state").filter(pl.col("state") == metrics.FALSE)
    own, other = (labels[name].to_numpy().astype(np.int64) for name in ("label", "confused_label"))
    other = np.where(other < 0, nothing, other)
    lost = steps_kept(labels["found_score"])
    missed = np.maximum(lost, steps_kept(labels["confused_score"]))
    spans = (  # cells, first step, step after the last, amount
        (own * side + own, np.zeros_like(lost), lost, 1),
        (own * side + other, lost, missed, 1),
        (nothing * side + other, lost, missed, -1),
        (own * side + nothing, missed, np.full_like(lost, len(steps)), 1),
        (nothing * side + false["label"].to_numpy(), np.zeros(len(false), int), steps_kept(false["score"]), 1),
    )
    shape = (side * side, len(steps) + 1)
    changes = tally(np.empty(0, int), np.empty(0, int), shape=shape)
    for cells, first, last, amount in spans:
        changes += tally(first, cells, amount, shape=shape) - tally(last, cells, amount, shape=shape)
    triples = np.column_stack([*np.divmod(changes.indices, side), changes.data]).astype(int)
    return tuple(tuple(part.ravel().tolist()) for part in np.split(triples, changes.indptr[1:-1])[: len(steps)])
