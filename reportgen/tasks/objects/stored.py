"""The small form of outcomes that a report stores. It gives the same metrics as the full form."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import polars as pl

from reportgen.core.dataset import Floats
from reportgen.core.outcomes import Outcomes
from reportgen.imaging.boxes import BOX
from reportgen.tasks.objects import metrics
from reportgen.tasks.thresholds import stored_scores, thresholds_of


def stored(outcomes: Outcomes, marks: Mapping[str, Floats]) -> Outcomes:
    thresholds = np.append(thresholds_of(outcomes), np.inf)

    def coarse(table: pl.DataFrame, scores: str, labels: str) -> pl.Series:
        return pl.Series(scores, stored_scores(table[scores].to_numpy(), thresholds[table[labels].to_numpy()]))

    labels, detections = outcomes.tables["labels"], outcomes.tables["detections"]
    box = ((pl.col(*BOX) * 2).round() / 2).cast(pl.Float32)
    labels = labels.select(
        "sample",
        "label",
        box,
        *_points(labels),
        "sizes",
        (pl.col("sizes") == 0).alias("ignored"),
        coarse(labels, "found_score", "label"),
        "confused_label",
        coarse(labels, "confused_score", "confused_label"),
        *(pl.Series(name, values.round(1), pl.Float32) for name, values in marks.items()),
    )

    matches = [column for column in detections.columns if column.startswith("match_")]
    kept = pl.Series(detections["score"].to_numpy() >= thresholds[detections["label"].to_numpy()])
    plain = (pl.col("state") == metrics.FALSE) & (pl.sum_horizontal(matches) == 0)
    detections = detections.select(
        "sample",
        "label",
        coarse(detections, "score", "label"),
        pl.when(kept).then(pl.col(*BOX).round(0).cast(pl.Float32)),
        *(pl.when(kept).then(points) for points in _points(detections)),
        "state",
        "sizes",
        pl.when(plain).then(pl.col("depth").clip(metrics.WITHIN_COCO_CAP)).otherwise("depth"),
        *matches,
    )
    tables = {
        "labels": labels,
        "detections": _runs_sorted(detections, matches),
        "regions": outcomes.tables["regions"].select("sample", box),
    }
    return replace(outcomes, tables=tables, rules={**outcomes.rules, "stored": True})


def _points(table: pl.DataFrame) -> list[pl.Expr]:
    """Geometry that is a few coordinates is small enough to store; masks are not."""
    arrays = {name: dtype for name, dtype in table.schema.items() if isinstance(dtype, pl.Array)}
    return [pl.col(name).cast(pl.Array(pl.Float32, dtype.size)) for name, dtype in arrays.items()]


def _runs_sorted(detections: pl.DataFrame, matches: list[str]) -> pl.DataFrame:
    """Between two hits and at one score, order changes no metric, and sorted samples take fewer bytes."""
    hit = (pl.col("state") == metrics.CORRECT) | pl.any_horizontal(pl.col(matches) % (1 << metrics.ABSORBED_SHIFT) > 0)
    starts_run = hit | hit.shift() | (pl.col("score").diff() != 0) | (pl.col("label").diff() != 0)
    run = starts_run.fill_null(True).cum_sum().cast(pl.UInt64)
    return detections.sort(run * (1 << 32) + pl.col("sample").cast(pl.UInt64), maintain_order=True)
