"""The task of giving each sample all of its classes."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
import polars as pl

from reportgen.core.dataset import Dataset, Indices, Mask
from reportgen.core.errors import InputError
from reportgen.core.kinds import Kind
from reportgen.core.outcomes import Outcomes
from reportgen.core.page import Shape
from reportgen.core.predictions import CHOICE_SCHEMA, Predictions
from reportgen.core.report import Threshold
from reportgen.core.result import Result
from reportgen.core.sections import Selection
from reportgen.core.settings import Settings
from reportgen.tasks.base import Flip, SampleScores, selections_by_class
from reportgen.tasks.calibration import calibration_section
from reportgen.tasks.classification.curves import class_thresholds_section, ranking_section
from reportgen.tasks.classification.labels import ClassTask, unlabelled_classes_caveat
from reportgen.tasks.multilabel import sections, tags
from reportgen.tasks.multilabel.scorer import METRICS, TagScorer
from reportgen.tasks.multilabel.suspects import review_tags
from reportgen.tasks.scored import Scored, ScoredRun
from reportgen.tasks.scorer import Scorer, ratio
from reportgen.tasks.standing import Standing, retrieval_standing
from reportgen.tasks.suspects import LabelReview
from reportgen.tasks.thresholds import Ranking, lowest_asked, shown_score, thresholds_of

_FAINTEST = 0.05  # drawn and calibrated; most scores lie below it and say little


class Multilabel(ClassTask):
    kind = Kind.SEVERAL_CLASSES
    metrics = METRICS
    featured = ("macro_f1", "map", "precision", "recall", "f1")
    decides_slices = "f1"
    label_noun = "label"

    def describe(self, dataset: Dataset) -> Result:
        return Result((sections.combinations_section(dataset),) if len(dataset.labels) else ())

    def match(self, dataset: Dataset, predictions: Predictions, samples: Mask, settings: Settings) -> Outcomes:
        self.require_choices(predictions)
        return tags.match_tags(dataset, predictions, samples, lowest_threshold=lowest_asked(settings.threshold))

    def ranking(self, outcomes: Outcomes) -> Ranking | None:
        if not outcomes.rules["has_threshold"]:
            return None
        columns = (
            *outcomes.tables["predictions"]["sample", "label", "score", "correct"],
            *outcomes.tables["labels"]["sample", "label"],
        )
        return Ranking(outcomes.classes, *(column.to_numpy() for column in columns))

    def at_threshold(self, outcomes: Outcomes, threshold: Threshold) -> Outcomes:
        decided, floor = super().at_threshold(outcomes, threshold), outcomes.rules["floor"]
        if outcomes.rules.get("stored") and thresholds_of(decided).min() < floor:
            cause = f"The report holds no score below {floor:g}."
            raise InputError(cause, "Evaluate the model again with this threshold.", place="--threshold")
        return decided

    def scorer(self, outcomes: Outcomes) -> Scorer:
        return TagScorer(outcomes)

    def standing(self, scored: Scored) -> Standing:
        return retrieval_standing(scored.metrics, wanted="true labels", given="answers")

    def explain(self, evaluation: ScoredRun) -> Result:
        headline = evaluation.outcomes.only(evaluation.in_headline)
        shown = [
            *ranking_section(evaluation),
            *class_thresholds_section(evaluation),
            *sections.mistakes_section(headline, evaluation.dataset),
        ]
        rows = headline.tables["predictions"].filter(pl.col("score") >= _FAINTEST)
        if headline.rules["has_threshold"] and len(rows):
            scores, correct = rows["score"].to_numpy(), rows["correct"].to_numpy()
            shown.append(calibration_section(scores, correct, noun="predicted label", floor=_FAINTEST))
        columns = sections.sample_columns(evaluation.outcomes)
        return Result(tuple(shown), columns=columns, caveats=unlabelled_classes_caveat(evaluation))

    def decisions(self, evaluation: ScoredRun) -> Predictions:
        rows = tags.kept(evaluation.outcomes).select("sample", "label", score=None)
        return replace(evaluation.predictions, rows=rows.cast(CHOICE_SCHEMA), scores=None)

    def for_record(self, outcomes: Outcomes) -> Outcomes:
        return tags.stored(outcomes)

    def class_selections(self, run: ScoredRun) -> dict[str, Selection]:
        outcomes = run.outcomes.only(run.in_headline)
        missed = tags.missed_labels(outcomes).select("sample", "label", missed=1)
        rows = outcomes.tables["labels"].select("sample", "label").join(missed, on=["sample", "label"], how="left")
        return selections_by_class(rows.fill_null(0), outcomes.classes)

    def sample_scores(self, outcomes: Outcomes) -> SampleScores:
        kept = tags.kept(outcomes)
        found, made, wanted = (
            tags.per_sample(outcomes, rows) for rows in (kept.filter("correct"), kept, outcomes.tables["labels"])
        )
        f1 = np.where(made + wanted == 0, 1, ratio(2 * found, made + wanted))
        return SampleScores("F1", f1, np.ones(outcomes.size), f1 == 1)

    def flips(self, old: Outcomes, new: Outcomes) -> tuple[Flip, ...]:
        def only(side: Outcomes, other: Outcomes, flip_id: str, name: str, *, missed: bool, better: bool) -> Flip:
            find = tags.missed_labels if missed else tags.false_labels
            rows = find(side).join(find(other), on=["sample", "label"], how="anti", maintain_order="left")
            names = tuple(side.classes[label] for label in rows["label"])
            samples, labels = rows["sample"].to_numpy(), rows["label"].to_numpy()
            return Flip(name, "label" if missed else "false label", better, samples, names, id=flip_id, labels=labels)

        return (
            only(new, old, "newly_missed_labels", "newly missed", missed=True, better=False),
            only(old, new, "newly_found_labels", "newly found", missed=True, better=True),
            only(new, old, "new_false_labels", "new", missed=False, better=False),
            only(old, new, "removed_false_labels", "removed", missed=False, better=True),
        )

    def review_labels(self, outcomes: Outcomes) -> LabelReview:
        return review_tags(outcomes)

    def shapes(self, outcomes: Outcomes, samples: Indices) -> dict[int, tuple[Shape, ...]]:
        outcomes = replace(outcomes, tables={name: outcomes.tables[name] for name in ("labels", "predictions")})
        outcomes = outcomes.only(np.isin(np.arange(outcomes.size), samples))
        thresholds, scored = thresholds_of(outcomes), outcomes.rules["has_threshold"]
        follows_slider = not outcomes.rules.get("stored") and len(set(thresholds)) == 1
        floors = np.minimum(thresholds, _FAINTEST) if follows_slider else thresholds
        shapes: dict[int, list[Shape]] = defaultdict(list)
        for sample, label, score in outcomes.tables["labels"]["sample", "label", "score"].iter_rows():
            found = bool(score >= floors[label])
            shown = shown_score(score, thresholds[label]) if found and scored else None
            shapes[sample].append(Shape("label", outcomes.classes[label], (), shown, found))
        rows = outcomes.tables["predictions"].sort("score", descending=True, maintain_order=True)
        rows = rows.filter(rows["score"].to_numpy() >= floors[rows["label"].to_numpy()])
        for sample, label, score, correct in rows["sample", "label", "score", "correct"].iter_rows():
            shown = shown_score(score, thresholds[label]) if scored else None
            shapes[sample].append(Shape("prediction", outcomes.classes[label], (), shown, correct))
        return {sample: tuple(drawn) for sample, drawn in shapes.items()}
