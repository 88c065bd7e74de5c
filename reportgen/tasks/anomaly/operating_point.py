"""The threshold between passing and rejecting: how it is chosen, and what escapes and is rejected as it moves."""

import re
from dataclasses import replace

import numpy as np
from msgspec import structs

from reportgen.core.columns import plain, significant
from reportgen.core.dataset import Floats
from reportgen.core.errors import InputError
from reportgen.core.report import Threshold
from reportgen.core.sections import (
    AnyBlock,
    Axis,
    Curve,
    Figure,
    Figures,
    Marker,
    Matrix,
    MatrixCell,
    Section,
    Selection,
    Series,
    Slider,
)
from reportgen.core.wording import counted
from reportgen.stats.proportions import allowing_for_few
from reportgen.stats.resampling import estimates, ones
from reportgen.stats.spacing import spread
from reportgen.tasks.anomaly.parts import Parts, ranking_of
from reportgen.tasks.anomaly.scorer import METRICS, decisions
from reportgen.tasks.classification.binary import with_steps
from reportgen.tasks.scored import Scored, ScoredRun
from reportgen.tasks.scorer import ratio
from reportgen.tasks.sweep import Sweep
from reportgen.tasks.thresholds import Ranking, Request, choose_threshold, tidy_threshold

_STEPS_OVER_A_SIDE, _STEPS_AT_THE_EDGE = 60, 20
_REJECT_TARGET = re.compile(r"false_reject_rate\s*<=\s*(\d*\.?\d+)", re.IGNORECASE)
_FORMS = "Give one score, or a target such as 'recall>=0.99' or 'false_reject_rate<=0.02'."
_GOOD, _DEFECTIVE = _PASSED, _REJECTED = 0, 1


def chosen_threshold(ranking: Ranking, request: Request, *, split: str) -> Threshold:
    """By default the model's own, or else the one with the best F1."""
    if isinstance(request, str) and (target := _REJECT_TARGET.fullmatch(request.strip())):
        rate = float(target[1])
        return Threshold(_rejecting_at_most(ranking, rate), split, "target", target=f"false_reject_rate<={rate:g}")
    if request is None and ranking.own_threshold is not None:
        return Threshold(ranking.own_threshold, None, "model")
    if request is None and not ranking.correct.any():
        return Threshold(_rejecting_at_most(ranking, 0), split, "target", target="false_reject_rate<=0")
    threshold = choose_threshold(ranking, request, split=split)
    if threshold.by_class:
        raise InputError("An anomaly model has one threshold for every kind of defect.", _FORMS, place="--threshold")
    return threshold


def _rejecting_at_most(ranking: Ranking, rate: float) -> float:
    good, falling = np.sort(ranking.scores[~ranking.correct]), _candidates(ranking.scores)
    if not len(good) or rate > 1:
        cause = "A false reject rate is a share of the good parts, from 0 to 1."
        raise InputError(cause, "Check the target, and that the split has good parts.", place="--threshold")
    rates = (len(good) - np.searchsorted(good, falling)) / len(good)
    return tidy_threshold(falling, int(np.flatnonzero(rates <= rate)[-1]), is_confidence=False)


def _candidates(scores: Floats) -> Floats:
    """Each distinct score, falling, after one that rejects nothing."""
    falling = np.unique(scores)[::-1]
    return np.append(falling[0] + (float(np.ptp(falling)) or abs(falling[0]) or 1) / 100, falling)


def slider_steps(parts: Parts) -> Floats:
    """Scores have any scale, so steps lie on the scores themselves: on every one where the two sides first meet."""
    falling = _candidates(parts.scores)
    wanted = [falling[0], falling[-1]]
    for nearest_first in (np.sort(parts.scores[parts.defect]), np.sort(parts.scores[~parts.defect])[::-1]):
        wanted += [*nearest_first[:_STEPS_AT_THE_EDGE], *spread(nearest_first.tolist(), _STEPS_OVER_A_SIDE)]
    places = np.unique(np.searchsorted(-falling, -np.array(wanted)))
    return np.union1d([tidy_threshold(falling, place, is_confidence=False) for place in places], [parts.threshold])


def sweep_parts(scored: Scored) -> Sweep:
    parts = Parts.of(scored.outcomes)
    steps = slider_steps(parts)
    weights = np.hstack([ones(len(scored.members)), scored.weights])[parts.samples]

    def rejected_and_all(rows: np.ndarray) -> tuple[Floats, Floats]:
        """The weight at or above each step, and in all: steps × weightings."""
        bounds = np.searchsorted(parts.scores[rows], steps)
        between = [part.sum(axis=0, dtype=float) for part in np.split(weights[rows], bounds)]
        from_the_top = np.cumsum(between[::-1], axis=0)[::-1]
        return from_the_top[1:], np.broadcast_to(from_the_top[0], from_the_top[1:].shape)

    caught, defective = rejected_and_all(parts.rising(parts.defect))
    falsely_rejected, good = rejected_and_all(parts.rising(~parts.defect))
    scores, overall = decisions(caught, defective, falsely_rejected, good), {}
    for metric, values in scores.overall.items():
        overall[metric] = estimates(values[:, 0], values[:, 1:], units=scored.unit_count, bounds=(0, 1))
        if metric in scores.trials:
            trials = scores.trials[metric][:, 0] * scored.unit_count / len(scored.members)
            overall[metric] = allowing_for_few(overall[metric], trials)
    start = int(np.searchsorted(steps, parts.threshold))
    rejected = (caught + falsely_rejected)[:, 0].astype(int)
    by_class = _by_class(parts, steps, len(scored.classes))
    return Sweep(steps, start, overall, by_class, caught[:, 0].astype(int), rejected, int(parts.defect.sum()))


def _by_class(parts: Parts, steps: Floats, classes: int) -> dict[str, Floats]:
    sizes, defective = (np.bincount(labels, minlength=classes) for labels in (parts.labels, parts.labels[parts.defect]))
    right = np.array(
        [np.bincount(parts.labels, (parts.scores >= step) == parts.defect, minlength=classes) for step in steps]
    )
    return {"recall": ratio(right, defective), "accuracy": ratio(right, sizes)}


def threshold_section(run: ScoredRun, sweep: Sweep) -> Section:
    outcomes = run.outcomes.only(run.in_headline)
    parts, ranking = Parts.of(outcomes), ranking_of(outcomes)
    values = {metric: tuple(step.value for step in steps) for metric, steps in sweep.overall.items()}
    escapes, rejects = sweep.labelled - sweep.correct, sweep.predicted - sweep.correct
    good = len(parts.defect) - sweep.labelled
    titles = tuple(
        f"At a threshold of {step:g}, {escaped:,} of {counted(sweep.labelled, 'defect')} "
        f"{'escapes' if escaped == 1 else 'escape'} and {rejected:,} of {counted(good, 'good part')} "
        f"{'is' if rejected == 1 else 'are'} rejected"
        for step, escaped, rejected in zip(sweep.steps, escapes, rejects, strict=True)
    )

    def count(label: str, counts: np.ndarray, cell: tuple[int, int]) -> Figure:
        selection = Selection(label, cell=cell)
        return Figure(label, int(counts[sweep.start]), "count", by_step=tuple(counts.tolist()), selection=selection)

    def rate(metric_id: str) -> Figure:
        metric = next(metric for metric in METRICS if metric.id == metric_id)
        by_step = list(sweep.overall[metric_id])
        by_step[sweep.start] = run.headline.metrics[metric_id]
        return Figure(metric.label, by_step[sweep.start], metric.unit, metric.meaning, tuple(by_step))

    figures = (
        count("Defects that escape", escapes, (_DEFECTIVE, _PASSED)),
        count("Good parts rejected", rejects, (_GOOD, _REJECTED)),
        *map(rate, ("recall", "false_reject_rate", "precision")),
    )
    slider = Slider(tuple(sweep.steps.tolist()), sweep.start, values["precision"], values["recall"], "Score threshold")
    matrix = with_steps(_verdicts(parts), replace(ranking, otherwise=_GOOD), sweep.steps)
    blocks: tuple[AnyBlock, ...] = (
        slider,
        Figures(figures),
        _trade_off(sweep, values),
        structs.replace(matrix, title="Every part, by what becomes of it", folded=True),
    )
    guide = "A part is rejected from this score up. Lowering it lets fewer defects escape, and rejects more good parts."
    return Section(
        "threshold", "Performance", titles[sweep.start], "Escapes and rejects", guide, blocks, titles_by_step=titles
    )


def _verdicts(parts: Parts) -> Matrix:
    cells = []
    for row in (_GOOD, _DEFECTIVE):
        for column in (_PASSED, _REJECTED):
            rows = parts.rising((parts.defect == row) & (parts.rejected == column))
            surest_first = rows[::-1] if column == _REJECTED else rows
            if len(rows):
                cells.append(MatrixCell(row, column, len(rows), tuple(parts.samples[surest_first].tolist())))
    return Matrix(("good", "defective"), ("passed", "rejected"), tuple(cells), "Part", "Verdict", classes=2)


def _trade_off(sweep: Sweep, values: dict[str, tuple[float | None, ...]]) -> Curve:
    named = {"Good parts rejected": "false_reject_rate", "Defects that escape": "escape_rate"}
    steps = significant(sweep.steps, digits=7)
    series = tuple(Series(name, plain(np.array(values[metric], float)), steps) for name, metric in named.items())
    marker = Marker("Threshold", steps[sweep.start], by_step=tuple((step, None) for step in steps))
    x, y = Axis("Score threshold", domain=(steps[0], steps[-1])), Axis("Share", "fraction", domain=(0, 1))
    return Curve(series, x, y, (marker,), title="The two kinds of mistake, by threshold")
