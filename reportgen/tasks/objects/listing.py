"""Lists each label and each false detection, with what became of it."""

import numpy as np
import polars as pl

from reportgen.core.dataset import Dataset, Mask
from reportgen.core.objects import OBJECT_TABLE_SCHEMA, Level, ObjectOutcome, ObjectTable, ObjectTrait
from reportgen.core.outcomes import Outcomes
from reportgen.imaging.boxes import BOX
from reportgen.tasks.objects import metrics
from reportgen.tasks.objects.error_words import Vocabulary
from reportgen.tasks.objects.errors import NEAR_MISSES, NO_ERROR, ErrorKind
from reportgen.tasks.objects.traits import TRAITS
from reportgen.tasks.objects.views import per_sample
from reportgen.tasks.scored import ScoredRun
from reportgen.tasks.thresholds import stored_scores, thresholds_of

MOST_FAINT = 20_000  # false detections under the threshold, for the slider
_PLACE = ("sample", "label", *BOX)


def object_table(dataset: Dataset, run: ScoredRun | None, set_apart: Mask, words: Vocabulary) -> ObjectTable:
    evaluated = run.evaluated if run else np.zeros(len(dataset), bool)
    labels, false, floor = _unscored_labels(dataset, evaluated, set_apart), pl.DataFrame(), 0.0
    if run:
        outcomes = run.outcomes
        false, floor = _false_detections(outcomes)
        own_numbers = pl.Series([dataset.classes.index(name) for name in outcomes.classes], dtype=pl.Int32)
        scored, false = (
            rows.with_columns(label=own_numbers.gather(rows["label"])) for rows in (_scored_labels(outcomes), false)
        )
        labels = pl.concat([labels, scored], how="diagonal_relaxed").sort("sample", maintain_order=True)
    rows = _with_rivals(pl.concat([labels, false], how="diagonal_relaxed"))
    counted = rows.filter(pl.col("outcome").is_in([ObjectOutcome.FOUND, ObjectOutcome.MISSED, ObjectOutcome.UNSCORED]))
    company = per_sample(counted, len(dataset))
    traits = tuple(
        ObjectTrait(trait.id, trait.name, trait.levels, tuple(trait.codes(rows, company).tolist())) for trait in TRAITS
    )
    rows = rows.with_columns(pl.col(*BOX).cast(pl.Float64).round(1), pl.col("error").fill_null(NO_ERROR))
    columns = {name: tuple(rows[name].cast(kind).to_list()) for name, kind in OBJECT_TABLE_SCHEMA.items()}
    errors = tuple(Level(kind.id, words[kind].name) for kind in ErrorKind)
    return ObjectTable(dataset.classes, errors, **columns, traits=traits, floor=floor)


def _unscored_labels(dataset: Dataset, evaluated: Mask, set_apart: Mask) -> pl.DataFrame:
    """Those of samples that were not evaluated, and regions of ignored classes, which outcomes keep without a class."""
    labels = dataset.labels
    regions = labels["label"].is_in([dataset.classes.index(name) for name in dataset.ignored_classes])
    ignored = pl.lit(regions | pl.Series(set_apart))
    outcome = pl.when(ignored).then(ObjectOutcome.IGNORED.value).otherwise(ObjectOutcome.UNSCORED.value)
    blank = dict.fromkeys(("score", "near_score", "error", "object", "takes"), pl.lit(None))
    listed = labels.select(*_PLACE, outcome=outcome, **blank)
    return listed.filter(regions.to_numpy() | ~evaluated[labels["sample"].to_numpy()])


def _scored_labels(outcomes: Outcomes) -> pl.DataFrame:
    thresholds = thresholds_of(outcomes)
    near = outcomes.tables["detections"].select("object", "label", "score", "error")
    near = near.filter(pl.col("error").is_in(NEAR_MISSES))
    near_thresholds = thresholds[near["label"].to_numpy()]
    near = near.with_columns(
        near_score=stored_scores(near["score"].to_numpy(), near_thresholds),
        counts=near["score"].to_numpy() >= near_thresholds,
    )
    # With a threshold for each class, the near miss that counts need not be the most confident.
    best = near.sort("counts", "score", "error").unique("object", keep="last")
    if len(set(thresholds)) > 1:
        best = best.filter("counts")
    labels = outcomes.tables["labels"].with_columns(pl.col("object").cast(pl.Int32))
    labels = labels.join(best.select("object", "near_score", "error"), on="object", how="left", maintain_order="left")
    scores, needed = labels["found_score"].to_numpy(), thresholds[labels["label"].to_numpy()]
    ignored = labels["sizes"].to_numpy() == 0
    outcome = np.select([ignored, scores >= needed], [ObjectOutcome.IGNORED, ObjectOutcome.FOUND], ObjectOutcome.MISSED)
    return labels.select(
        *_PLACE,
        "object",
        "near_score",
        "error",
        outcome=pl.Series(outcome),
        score=pl.Series(stored_scores(scores, needed), nan_to_null=True),
    )


def _false_detections(outcomes: Outcomes) -> tuple[pl.DataFrame, float]:
    """And the score from which all are listed. One that takes a label for another class is listed at any score."""
    false = outcomes.tables["detections"].select(*_PLACE, "score", "state", "error", "takes")
    false = false.filter(pl.col("state") == metrics.FALSE)
    scores, thresholds = false["score"].to_numpy(), thresholds_of(outcomes)
    needed = thresholds[false["label"].to_numpy()]
    counts = scores >= needed
    floor, faint = 0.0, scores[~counts]
    if len(faint) > MOST_FAINT:
        first_left_out = np.partition(faint, -MOST_FAINT - 1)[-MOST_FAINT - 1]
        floor = min(float(np.floor(first_left_out * 100) + 1) / 100, float(thresholds.max()))
    listed = counts | (scores >= floor) | (false["takes"].to_numpy() >= 0)
    false = false.filter(listed).with_columns(
        score=stored_scores(scores[listed], needed[listed]),
        outcome=np.where(counts[listed], ObjectOutcome.FALSE, ObjectOutcome.FAINT),
    )
    return false.drop("state").sort("outcome", "sample", maintain_order=True), floor


def _with_rivals(rows: pl.DataFrame) -> pl.DataFrame:
    rows = rows.with_columns(pl.col("object", "takes").cast(pl.Int32)).with_row_index("row")
    pairs = rows.select("row", "object").join(rows.select(taker="row", object="takes"), on="object")
    label, taker = pairs["row"].to_numpy(), pairs["taker"].to_numpy()
    rival = np.full(len(rows), -1)
    rival[label], rival[taker] = taker, label
    return rows.with_columns(rival=rival)
