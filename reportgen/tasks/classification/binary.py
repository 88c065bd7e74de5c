"""Two classes: a threshold on the positive class's score makes the choice."""

from dataclasses import replace

import numpy as np
import polars as pl
from msgspec import structs

from reportgen.core.columns import plain
from reportgen.core.dataset import Floats
from reportgen.core.errors import InputError
from reportgen.core.outcomes import Outcomes
from reportgen.core.report import Threshold
from reportgen.core.sections import Column, Matrix, Section, Table
from reportgen.core.wording import show
from reportgen.tasks.classification.choices import EVEN, positive_scores
from reportgen.tasks.classification.curves import tuning_split
from reportgen.tasks.scored import ScoredRun
from reportgen.tasks.scorer import precision_recall_f1
from reportgen.tasks.thresholds import Ranking, Request, choose_threshold


def binary_ranking(outcomes: Outcomes) -> Ranking | None:
    if not outcomes.rules.get("has_threshold") or outcomes.rules["positive"] not in outcomes.classes:
        return None
    labels, positive = outcomes.tables["labels"], outcomes.classes.index(outcomes.rules["positive"])
    samples, own = labels["sample"].to_numpy(), labels["label"].to_numpy() == positive
    named, answered = np.full(len(samples), positive), labels["first_label"].to_numpy() >= 0
    made = samples[answered], named[answered], positive_scores(outcomes)[answered], own[answered]
    other = 1 - positive if len(outcomes.classes) == 2 else None
    return Ranking(outcomes.classes, *made, samples[own], named[own], other)


def binary_threshold(ranking: Ranking, request: Request, *, split: str) -> Threshold:
    """By default the model's own choice stands, so that accuracy is what any other tool would report."""
    if request is None:
        return Threshold(EVEN, None, "argmax")
    threshold = choose_threshold(ranking, request, split=split)
    if not threshold.by_class:
        return threshold
    positive = ranking.classes[1 - (ranking.otherwise or 0)]
    if list(threshold.by_class) != [positive]:
        cause = f'With two classes there is one threshold, on the score of "{positive}".'
        raise InputError(cause, "Give one number.", place="--threshold")
    return Threshold(threshold.by_class[positive], None, "given")


def decided(outcomes: Outcomes, threshold: float) -> Outcomes:
    positive = outcomes.classes.index(outcomes.rules["positive"])
    other = 1 - positive if len(outcomes.classes) == 2 else -1
    predicted = pl.Series(np.where(positive_scores(outcomes) >= threshold, positive, other), dtype=pl.Int32)
    labels = outcomes.tables["labels"].with_columns(
        predicted_label=pl.when(pl.col("first_label") < 0).then(-1).otherwise(predicted)
    )
    return replace(outcomes, tables={**outcomes.tables, "labels": labels})


def with_steps(matrix: Matrix, ranking: Ranking, steps: Floats) -> Matrix:
    """As the threshold rises, samples move from the positive class's column to the other's."""
    other = ranking.otherwise or 0
    first = np.arange(len(steps)) == 0
    changes = [(cell.row, cell.column, first * cell.value) for cell in matrix.cells if cell.column > 1]
    for row, scores in ((1 - other, ranking.scores[ranking.correct]), (other, ranking.scores[~ranking.correct])):
        below = np.searchsorted(np.sort(scores), steps)
        changes += [(row, other, np.diff(below, prepend=0)), (row, 1 - other, np.diff(len(scores) - below, prepend=0))]
    by_step = tuple(
        tuple(int(value) for row, column, moved in changes if moved[step] for value in (row, column, moved[step]))
        for step in range(len(steps))
    )
    surest = np.argsort(-ranking.scores, kind="stable")
    rows = np.where(ranking.correct, 1 - other, other)
    dropped_at = np.searchsorted(steps, ranking.scores, side="right")
    switches = tuple(zip(*(values[surest].tolist() for values in (ranking.samples, rows, dropped_at)), strict=True))
    return structs.replace(matrix, changes_by_step=by_step, switches=switches, kept_column=1 - other)


def best_threshold_section(evaluation: ScoredRun) -> tuple[Section, ...]:
    split, how = tuning_split(evaluation)
    tuning, ranking = (binary_ranking(evaluation.splits[name].outcomes) for name in (split, evaluation.split))
    if not (tuning and ranking and evaluation.threshold and tuning.correct.any() and ranking.correct.any()):
        return ()
    thresholds = (evaluation.threshold.value, choose_threshold(tuning, None, split=split).value)
    kept = ranking.scores >= np.array(thresholds)[:, None]
    figures = precision_recall_f1((kept & ranking.correct).sum(axis=1), kept.sum(axis=1), len(ranking.wanted_labels))
    figures["accuracy"] = (kept == ranking.correct).sum(axis=1) / len(evaluation.headline.members)
    columns = (
        Column("Choice", ("This report", f"Best F1 on {split}" if split != evaluation.split else "Best F1")),
        Column("Threshold", thresholds, "number"),
        *(Column(metric.capitalize(), plain(values), "fraction") for metric, values in figures.items()),
    )
    (now, best), name = figures["f1"].tolist(), evaluation.outcomes.rules["positive"]
    title = (
        f"A threshold of {show(thresholds[1], 'number')} would take the F1 of “{name}” from {show(now)} to {show(best)}"
    )
    title = title if best > now + 0.005 else f"Tuning the threshold would not raise the F1 of “{name}”"
    guide = f"The best threshold is {how}; --threshold {thresholds[1]} would put it to use."
    return (Section("best-threshold", "Performance", title, "Optimal threshold", guide, (Table(columns),)),)
