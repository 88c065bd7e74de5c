"""The confidence threshold: how it was chosen, and what moving it does."""

from collections.abc import Iterator

import numpy as np
from msgspec.structs import replace

from reportgen.core.report import Threshold
from reportgen.core.sections import AnyBlock, Column, Curve, Figure, Figures, Marker, Section, Slider, Table
from reportgen.core.wording import show
from reportgen.tasks.evaluation import Evaluation
from reportgen.tasks.sweep import F1_CONFIDENCE, PRECISION_RECALL, Sweep, threshold_curves

_CLASS_CURVES = 6


def metric_figure(evaluation: Evaluation, metric_id: str) -> Figure:
    """A metric of the headline split. It follows the slider if it depends on the threshold."""
    metric, sweep = evaluation.task.metric(metric_id), evaluation.sweep
    own, by_step = evaluation.headline.metrics[metric_id], []
    if sweep and (by_step := list(sweep.overall.get(metric_id, ()))):
        by_step[sweep.start] = own
    return Figure(metric.label, own, metric.unit, metric.meaning, tuple(by_step))


def threshold_figure(evaluation: Evaluation, threshold: Threshold) -> Figure:
    steps = tuple(f"{step:g}" for step in evaluation.sweep.steps) if evaluation.sweep else ()
    value = "per class" if threshold.by_class else f"{threshold.value:g}"
    origins = {
        "best_f1": f"gives the best F1 on {threshold.chosen_on}",
        "target": f"was set for {threshold.target} on {threshold.chosen_on}",
        "given": "was given",
        "argmax": "picks the likelier class",
        "model": "is the model's own",
    }
    origin = f"{'each' if threshold.by_class else value} {origins[threshold.kind]}"
    note = f"{evaluation.task.threshold_meaning}; {origin}"
    return Figure("Threshold", value, "text", note, steps)


def threshold_section(evaluation: Evaluation) -> Iterator[Section]:
    threshold, sweep, scored = evaluation.threshold, evaluation.sweep, evaluation.headline
    ranking = evaluation.task.ranking(scored.outcomes)
    if threshold is None or ranking is None:
        return
    if sweep and (own_section := evaluation.task.threshold_section(evaluation, sweep)):
        yield own_section
        return
    figures = [metric_figure(evaluation, name) for name in ("precision", "recall", "f1") if name in scored.metrics]
    support = np.bincount(ranking.wanted_labels, minlength=len(ranking.classes))
    present = np.count_nonzero(support)
    common = np.argsort(-support, kind="stable")[: min(present, _CLASS_CURVES) if present > 1 else 0]
    curves = {topic: replace(curve, title=topic) for topic, curve in threshold_curves(ranking, common).items()}
    blocks: list[AnyBlock]
    if sweep:
        slider = Slider(tuple(sweep.steps.tolist()), sweep.start, _values(sweep, "precision"), _values(sweep, "recall"))
        blocks = [slider, Figures((*figures, *_counts(evaluation, sweep))), *_marked(curves, sweep)]
    else:
        by_class = scored.outcomes.rules["thresholds"]
        table = Table((Column("Class", tuple(by_class)), Column("Threshold", tuple(by_class.values()), "number")))
        blocks = [Figures(tuple(figures)), *curves.values(), replace(table, title="Thresholds by class", folded=True)]

    def title(value: float | None, precision: float | None, recall: float | None) -> str:
        where = "each class's own threshold" if threshold.by_class else f"a threshold of {value:g}"
        whose = "" if ranking.otherwise is None else f" for “{ranking.classes[1 - ranking.otherwise]}”"
        return f"At {where}, precision is {show(precision)} and recall is {show(recall)}{whose}"

    own = title(threshold.value, scored.metrics["precision"].value, scored.metrics["recall"].value)
    titles = tuple(map(title, slider.steps, slider.precision, slider.recall)) if sweep else ()
    guide = f"Raising the threshold trades found {evaluation.task.label_noun}s for fewer false alarms"
    least = scored.outcomes.rules.get("iou")
    guide += f"; a match needs {evaluation.task.match_measure} of {least:g}." if least else "."
    if present > _CLASS_CURVES:
        guide += f" Curves show the {_CLASS_CURVES} most common classes."
    yield Section("threshold", "Performance", own, "Confidence threshold", guide, tuple(blocks), titles_by_step=titles)


def _values(sweep: Sweep, metric: str) -> tuple[float | None, ...]:
    return tuple(step.value for step in sweep.overall[metric])


def _counts(evaluation: Evaluation, sweep: Sweep) -> Iterator[Figure]:
    select = evaluation.task.outcome_selection
    for label, counts, selection in (
        ("Correct", sweep.correct, select("found")),
        ("False positives", sweep.predicted - sweep.correct, select("false")),
        ("Missed", sweep.labelled - sweep.correct, select("missed")),
    ):
        yield Figure(label, int(counts[sweep.start]), "count", by_step=tuple(counts.tolist()), selection=selection)


def _marked(curves: dict[str, Curve], sweep: Sweep) -> Iterator[Curve]:
    precision, recall, f1 = (_values(sweep, metric) for metric in ("precision", "recall", "f1"))
    positions = {
        PRECISION_RECALL: tuple((x or 0.0, y) for x, y in zip(recall, precision, strict=True)),
        F1_CONFIDENCE: tuple(zip(sweep.steps.tolist(), f1, strict=True)),
    }
    for topic, curve in curves.items():
        yield replace(curve, markers=(Marker("Threshold", *positions[topic][sweep.start], positions[topic]),))
