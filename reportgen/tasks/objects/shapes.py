"""Labels and detections as shapes to draw over pictures."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from reportgen.core.dataset import Dataset, Indices
from reportgen.core.outcomes import Outcomes
from reportgen.core.page import Shape
from reportgen.core.sections import Region
from reportgen.imaging.boxes import box_iou, boxes_of
from reportgen.tasks.objects import metrics
from reportgen.tasks.objects.error_words import Vocabulary
from reportgen.tasks.objects.errors import NO_ERROR
from reportgen.tasks.objects.views import kept_detections, per_sample
from reportgen.tasks.thresholds import shown_score, thresholds_of

FAINTEST_DRAWN = 0.05  # below the threshold, the slider can bring back detections down to this score

Outline = Callable[[dict[str, Any]], tuple[float, ...]]
Finish = Callable[[Shape, dict[str, Any]], Shape]  # adds what an object has inside its outline


def box_outline(row: dict[str, Any]) -> tuple[float, ...]:
    return round(row["x"], 1), round(row["y"], 1), round(row["width"], 1), round(row["height"], 1)


def _as_it_is(shape: Shape, row: dict[str, Any]) -> Shape:
    return shape


def without_distant_hits(outcomes: Outcomes, crops: Mapping[int, Sequence[Region]], most: int) -> Outcomes:
    """Spares making the shapes of a crowded image that its picture would leave out."""
    outcomes = outcomes.only(np.isin(np.arange(outcomes.size), list(crops)))
    labels, kept = (per_sample(rows, outcomes.size) for rows in (outcomes.tables["labels"], kept_detections(outcomes)))
    crowded = labels + kept > most
    if not crowded.any():
        return outcomes
    thresholds, tables = thresholds_of(outcomes), dict(outcomes.tables)
    for name, score in (("labels", "found_score"), ("detections", "score")):
        table = tables[name]
        samples, boxes = table["sample"].to_numpy(), boxes_of(table)
        is_hit = table[score].to_numpy() >= thresholds[table["label"].to_numpy()]
        if name == "detections":
            is_hit &= table["state"].to_numpy() == metrics.CORRECT
        spared = np.zeros(len(table), bool)
        for sample in np.flatnonzero(crowded).tolist():
            rows = np.flatnonzero(samples == sample)
            for crop in crops[sample]:
                rows = rows[box_iou(boxes[rows], crop) == 0]
            spared[rows] = is_hit[rows]
            errors = rows[~is_hit[rows]]
            if len(errors) > most:  # the picture shows only a sample of so many
                spared[np.random.default_rng(0).permutation(errors)[most:]] = True
        tables[name] = table.filter(~spared)
    return replace(outcomes, tables=tables)


def outcome_shapes(
    outcomes: Outcomes, samples: Indices, outline: Outline, words: Vocabulary, finish: Finish = _as_it_is
) -> dict[int, tuple[Shape, ...]]:
    outcomes = outcomes.only(np.isin(np.arange(outcomes.size), samples))
    thresholds = thresholds_of(outcomes)
    follows_slider = not outcomes.rules.get("stored") and len(set(thresholds)) == 1
    floors = np.minimum(thresholds, FAINTEST_DRAWN) if follows_slider else thresholds
    detections = outcomes.tables["detections"]
    detections = detections.filter(pl.col("score") >= floors[0]) if follows_slider else kept_detections(outcomes)

    shapes: dict[int, list[Shape]] = defaultdict(list)
    for row in outcomes.tables["regions"].iter_rows(named=True):
        shapes[row["sample"]].append(Shape("label", "ignored region", box_outline(row)))
    for row in outcomes.tables["labels"].iter_rows(named=True):
        found = bool(row["found_score"] >= floors[row["label"]])
        score = shown_score(row["found_score"], thresholds[row["label"]]) if found else None
        name = outcomes.classes[row["label"]]
        shape = Shape("label", name, outline(row), score, found if row["sizes"] else None)
        shapes[row["sample"]].append(finish(shape, row))
    for row in detections.filter(pl.col("x").is_not_null()).iter_rows(named=True):
        matched = None if row["state"] == metrics.IGNORED else row["state"] == metrics.CORRECT
        error = "" if row.get("error", NO_ERROR) == NO_ERROR else words[row["error"]].name
        score = shown_score(row["score"], thresholds[row["label"]])
        name = outcomes.classes[row["label"]]
        shapes[row["sample"]].append(finish(Shape("prediction", name, outline(row), score, matched, error), row))
    return {sample: tuple(drawn) for sample, drawn in shapes.items()}


def dataset_shapes(
    dataset: Dataset, samples: Indices, outline: Outline, finish: Finish = _as_it_is
) -> dict[int, tuple[Shape, ...]]:
    labels = dataset.labels.filter(np.isin(dataset.labels["sample"].to_numpy(), samples))
    return {
        sample: tuple(
            finish(Shape("label", dataset.classes[row["label"]], outline(row)), row)
            for row in rows.iter_rows(named=True)
        )
        for (sample,), rows in labels.partition_by("sample", as_dict=True).items()
    }
