"""The task of telling defective parts from good ones."""

from collections.abc import Iterator
from dataclasses import replace
from math import ceil, log
from types import MappingProxyType

import numpy as np
import polars as pl

from reportgen.core.dataset import Dataset, Indices, Mask
from reportgen.core.errors import InputError
from reportgen.core.kinds import Kind
from reportgen.core.names import faultless_classes
from reportgen.core.outcomes import Outcomes
from reportgen.core.page import Shape
from reportgen.core.predictions import Predictions
from reportgen.core.report import Threshold
from reportgen.core.result import Result
from reportgen.core.sections import Curve, Section
from reportgen.core.settings import Settings
from reportgen.core.wording import counted, listed, percent, quoted_class, show
from reportgen.tasks.anomaly import failures, operating_point, separation
from reportgen.tasks.anomaly.parts import Parts, ranking_of
from reportgen.tasks.anomaly.pixels import pixel_table
from reportgen.tasks.anomaly.scorer import METRICS, AnomalyScorer
from reportgen.tasks.base import Flip, SampleScores, Task
from reportgen.tasks.classes import unignored_labels
from reportgen.tasks.scored import Scored, ScoredRun
from reportgen.tasks.scorer import Scorer
from reportgen.tasks.standing import POOR, Standing
from reportgen.tasks.sweep import Sweep
from reportgen.tasks.thresholds import Ranking, Request, recall_asked

_MOST_STORED_BINS = 500_000  # about 2,000 images


class Anomaly(Task):
    kind = Kind.ANOMALIES
    metrics = METRICS
    headline = "roc_auc"
    featured = ("roc_auc", "escape_rate", "false_reject_rate", "pixel_roc_auc", "aupro")
    decides_classes = "roc_auc"  # a kind's recall would turn on each version's tuned threshold
    decides_slices = "accuracy"
    label_noun = "image"
    label_tolerance = MappingProxyType({"label": 0, "defect": 0})
    trains_on_every_class = False
    threshold_meaning = "Score from which a part is rejected"
    optimistic = "the escapes and rejects are"

    def prepare(self, dataset: Dataset, settings: Settings) -> Dataset:
        if dataset.kind is not self.kind:
            raise self.unsuited("labels", "they do not say which parts are good")
        return dataset

    def scorable(self, dataset: Dataset) -> Mask:
        return np.bincount(unignored_labels(dataset)["sample"].to_numpy(), minlength=len(dataset)) > 0

    def describe(self, dataset: Dataset) -> Result:
        return Result()

    def match(self, dataset: Dataset, predictions: Predictions, samples: Mask, settings: Settings) -> Outcomes:
        if predictions.kind is not self.kind:
            raise self.unsuited("predictions", "they are not scores of how unusual an image is")
        labels = _with_truth(dataset).filter(samples[dataset.labels["sample"].to_numpy()])
        parts = labels.join(predictions.rows, on="sample", maintain_order="left")
        if parts["score"].null_count() == len(parts):
            raise InputError("The model gave no image a score.", "Check its input and weights.")
        # Where the model gave no answer, it found nothing.
        parts = parts.with_columns(pl.col("score").fill_null(strategy="min"))
        tables = {
            "labels": parts.select("sample", "label", "defect", "score"),
            "files": parts.select("sample", "mask", "map", "width", "height"),
        }
        if len(located := _located(parts)):
            tables["pixels"] = pixel_table(located)
        rules = {} if predictions.threshold is None else {"model_threshold": predictions.threshold}
        return Outcomes(len(dataset), dataset.classes, tables, rules)

    def ranking(self, outcomes: Outcomes) -> Ranking:
        return ranking_of(outcomes)

    def can_tune_on(self, outcomes: Outcomes) -> bool:
        return outcomes.tables["labels"]["defect"].n_unique() == 2

    def choose_threshold(self, ranking: Ranking, request: Request, *, split: str) -> Threshold:
        return operating_point.chosen_threshold(ranking, request, split=split)

    def at_threshold(self, outcomes: Outcomes, threshold: Threshold) -> Outcomes:
        outcomes = super().at_threshold(outcomes, threshold)
        own = {"threshold": threshold.value, "is_fixed": threshold.chosen_on is None}
        return replace(outcomes, rules={**outcomes.rules, **own})

    def decides_classes_between(self, old: Outcomes, new: Outcomes) -> str | None:
        """At thresholds that nobody tuned, scores that only shift let defects escape, and ROC AUC would not show it."""
        return "accuracy" if old.rules["is_fixed"] and new.rules["is_fixed"] else self.decides_classes

    def sweep(self, scored: Scored, threshold: float) -> Sweep:
        return operating_point.sweep_parts(scored)

    def threshold_section(self, run: ScoredRun, sweep: Sweep) -> Section:
        return operating_point.threshold_section(run, sweep)

    def scorer(self, outcomes: Outcomes) -> Scorer:
        return AnomalyScorer(outcomes)

    def standing(self, scored: Scored) -> Standing:
        parts, auc = Parts.of(scored.outcomes), scored.metrics["roc_auc"].value
        clauses = []
        if defective := int(parts.defect.sum()):
            clauses.append(f"lets {_out_of(len(parts.escapes), defective, 'defect')} escape")
        if good := len(parts.defect) - defective:
            clauses.append(f"rejects {_out_of(len(parts.false_rejects), good, 'good part')}")
        return Standing(f"the model {' and '.join(clauses)}", is_poor=auc is not None and auc < (1 + POOR) / 2)

    def explain(self, evaluation: ScoredRun) -> Result:
        sections = (
            *separation.kinds_section(evaluation),
            *separation.separation_section(evaluation),
            *failures.failure_sections(evaluation),
        )
        return Result(
            sections,
            tuple(separation.guessing(evaluation)),
            failures.sample_columns(evaluation.outcomes),
            caveats=(*_few_defects(evaluation), *_unlocated(evaluation), *_which_are_good(evaluation.dataset)),
        )

    def for_record(self, outcomes: Outcomes) -> Outcomes:
        tables = {"labels": outcomes.tables["labels"]}
        if (pixels := outcomes.tables.get("pixels")) is not None and len(pixels) <= _MOST_STORED_BINS:
            tables["pixels"] = pixels
        return replace(outcomes, tables=tables)

    def sample_scores(self, outcomes: Outcomes) -> SampleScores:
        parts = Parts.of(outcomes)
        right = parts.spread(parts.rejected == parts.defect, outcomes.size)
        return SampleScores("Accuracy", right, np.ones(outcomes.size), right == 1)

    def flips(self, old: Outcomes, new: Outcomes) -> tuple[Flip, ...]:
        return failures.verdict_flips(old, new)

    def curves(self, outcomes: Outcomes) -> dict[str, Curve]:
        return separation.roc_curves(outcomes)

    def shapes(self, outcomes: Outcomes, samples: Indices) -> dict[int, tuple[Shape, ...]]:
        if "files" not in outcomes.tables:  # a stored report has its own drawings
            return {}
        rows = outcomes.tables["labels"].filter(pl.col("sample").is_in(samples.tolist()))
        return failures.drawn(rows.join(outcomes.tables["files"], on="sample"), outcomes.classes)

    def label_shapes(self, dataset: Dataset, samples: Indices) -> dict[int, tuple[Shape, ...]]:
        rows = _with_sizes(dataset).filter(pl.col("sample").is_in(samples.tolist()))
        return failures.drawn(rows.with_columns(score=None), dataset.classes)


def _with_sizes(dataset: Dataset) -> pl.DataFrame:
    return dataset.labels.hstack(dataset.samples.select("split", "width", "height")[dataset.labels["sample"]])


def _with_truth(dataset: Dataset) -> pl.DataFrame:
    """Names say which classes are good, so that `[class_map]` can; a good part's mask marks nothing."""
    if not (good := faultless_classes(dataset.classes)):
        cause = f"None of the classes {listed(dataset.classes, most=8)} is named as the good parts."
        example = f'"{dataset.classes[0]}" = "good"' if dataset.classes else 'A = "good"'
        raise InputError(cause, f"Call their folder good, or say which under [class_map] in reportgen.toml: {example}.")
    defect = ~pl.col("label").is_in([dataset.classes.index(name) for name in good])
    return _with_sizes(dataset).with_columns(defect=defect, mask=pl.when(defect).then("mask"))


def _located(parts: pl.DataFrame) -> pl.DataFrame:
    """The parts whose pixels can be scored, in the splits that have any defect's mask."""
    known = parts.filter(pl.col("map").is_not_null(), ~pl.col("defect") | pl.col("mask").is_not_null())
    return known.filter(pl.col("defect").any().over("split") | (pl.col("split") != "train") & pl.col("defect").any())


def _out_of(count: int, total: int, noun: str) -> str:
    if not count:
        return f"none of {counted(total, noun)}"
    return f"{count:,} of {counted(total, noun)} ({percent(count / total)})"


def _few_defects(run: ScoredRun) -> Iterator[str]:
    """What a recall of 100%, or one that meets its target, can and cannot show."""
    recall, defective = run.headline.metrics["recall"], int(run.headline.outcomes.tables["labels"]["defect"].sum())
    target = recall_asked(run.threshold.target) if run.threshold else None
    if recall.low is None or not (recall.value == 1 or (target and recall.low < target)):
        return
    sentence = f"With {counted(defective, 'defect')} to test on, up to {show(1 - recall.low)} of new ones may escape."
    if target and recall.low < target < 1:
        needed = ceil(log(0.025) / log(target))
        sentence += f" To show a recall of {100 * target:g}% takes at least {needed:,} defects, all caught."
    yield sentence


def _unlocated(run: ScoredRun) -> Iterator[str]:
    tables = run.headline.outcomes.tables
    parts = tables["labels"].join(tables["files"], on="sample")
    has_maps, has_masks = (parts[name].is_not_null().any() for name in ("map", "mask"))
    if has_masks and not has_maps:
        yield "The defects have masks, but without score maps there are no pixel metrics."
    elif has_masks:
        gaps = {
            "with no score map": parts["map"].null_count(),
            "of a defect with no mask": parts.filter("defect", pl.col("map").is_not_null())["mask"].null_count(),
        }
        if left_out := [f"{counted(count, 'image')} {why}" for why, count in gaps.items() if count]:
            yield f"The pixel metrics leave out {listed(left_out)}."


def _which_are_good(dataset: Dataset) -> Iterator[str]:
    good = faultless_classes(dataset.classes)
    if good != ("good",):
        yield f"The good parts are those of {listed([quoted_class(name) for name in good])}; the rest are defects."


TASK = Anomaly()
