"""When to believe the model over a label."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from reportgen.analysis.context import Context
from reportgen.analysis.embedding import clusters
from reportgen.core.dataset import Floats, Indices, Mask
from reportgen.tasks.base import Suspect, SuspectKind
from reportgen.tasks.evaluation import Evaluation

_LEAST_CONFIDENCE = 0.6
_RELIABLE = 0.9
_RELIABLE_DESPITE_NOISE = 0.85  # wrong labels themselves count against the model
_PEERS = 100  # predictions of about the same confidence
_UNRELIABLE_DROP = 0.15  # how far precision falls in a slice where the model is not to be believed
_PRIOR = 20  # predictions of the usual precision, added to each slice so that small ones say little


@dataclass(frozen=True)
class _RankedPredictions:
    """Each prediction, by rising score, and whether it agreed with the labels."""

    samples: Indices
    scores: Floats
    correct: Mask


def suspect_reliability(context: Context, evaluation: Evaluation, suspects: Sequence[Suspect]) -> tuple[Floats, Mask]:
    """Per suspect, how often the model is right when it is as confident, and whether the label is likely wrong."""
    ranked = _ranked_predictions(evaluation)
    confidence = np.array([suspect.confidence for suspect in suspects])
    on_object = np.array([suspect.region is not None for suspect in suspects])
    renamed = on_object & np.array([suspect.kind == SuspectKind.WRONG_CLASS for suspect in suspects])

    reliability = _local_precision(ranked, confidence)
    # A detector's false boxes say nothing of how well it names the objects that it does find.
    named, disputed = (
        _count_at_least(ranked.scores[ranked.correct], confidence),
        _count_at_least(confidence[renamed], confidence),
    )
    reliability[renamed] = (named / (named + disputed + 1))[renamed]
    likely = reliability >= np.where(on_object & ~renamed, _RELIABLE, _RELIABLE_DESPITE_NOISE)
    likely &= on_object | _more_errors_than_calibrated(ranked, confidence)
    reliable_here = _in_reliable_slices(context, evaluation, ranked)[[suspect.sample for suspect in suspects]]
    return reliability, likely & reliable_here & (confidence >= _LEAST_CONFIDENCE)


def _ranked_predictions(evaluation: Evaluation) -> _RankedPredictions:
    task, predictions = evaluation.task, evaluation.predictions
    if ranking := task.ranking(evaluation.outcomes):
        samples, scores, correct = ranking.samples, ranking.scores, ranking.correct
    else:
        samples, scores = np.arange(len(evaluation.dataset)), np.full(len(evaluation.dataset), np.nan)
        if predictions.scores is not None:
            scores[predictions.ran] = predictions.scores.max(axis=1)
        elif predictions.kind.has_class_per_row:
            np.fmax.at(scores, predictions.rows["sample"].to_numpy(), predictions.rows["score"].to_numpy())
        scores[~evaluation.evaluated] = np.nan
        correct = task.sample_scores(evaluation.outcomes).right
    rows = np.flatnonzero(scores >= _LEAST_CONFIDENCE / 3)
    rows = rows[np.argsort(scores[rows], kind="stable")]
    return _RankedPredictions(samples[rows], scores[rows], correct[rows])


def _count_at_least(values: Floats, floors: Floats) -> Indices:
    return len(values) - np.searchsorted(np.sort(values), floors)


def _local_precision(ranked: _RankedPredictions, confidence: Floats) -> Floats:
    """A nearest-neighbour estimate of the reliability curve: precision among the predictions nearest in rank.

    One more wrong one is assumed, so that few count less.
    """
    scores, right = ranked.scores, np.append(0, np.cumsum(ranked.correct))
    peers = max(_PEERS, len(scores) // 20)
    start = np.clip(np.searchsorted(scores, confidence) - peers // 2, 0, max(len(scores) - peers, 0))
    end = np.minimum(start + peers, len(scores))
    if len(scores):  # equal scores stay together
        start, end = np.searchsorted(scores, scores[start]), np.searchsorted(scores, scores[end - 1], side="right")
    return (right[end] - right[start]) / (end - start + 1)


def _more_errors_than_calibrated(ranked: _RankedPredictions, confidence: Floats) -> Mask:
    """Calibrated scores foretell some confident errors. Wrong labels add more: over 3 sigma of a Poisson count."""
    start = np.searchsorted(ranked.scores, confidence)
    expected, seen = (np.append(np.cumsum(part[::-1])[::-1], 0)[start] for part in (1 - ranked.scores, ~ranked.correct))
    return seen > np.maximum(2 * expected, expected + 3 * np.sqrt(expected.clip(0)))


def _in_reliable_slices(context: Context, evaluation: Evaluation, ranked: _RankedPredictions) -> Mask:
    """Per sample, whether precision is about as usual in its cluster and each of its slices (additive smoothing)."""
    kept = ranked.scores >= ((evaluation.threshold and evaluation.threshold.value) or 0)
    samples, correct = ranked.samples[kept], ranked.correct[kept]
    usual, reliable_here = correct.sum() / max(len(correct), 1), np.ones(len(context.dataset), bool)
    for column in (*context.metadata, *(clusters.analyse(context).columns if context.embedded else ())):
        group = np.array(column.codes) + 1
        right, made = (np.bincount(group[rows], minlength=group.max() + 1) for rows in (samples[correct], samples))
        reliable_here &= ((right + _PRIOR * usual) / (made + _PRIOR) >= usual - _UNRELIABLE_DROP)[group]
    return reliable_here
