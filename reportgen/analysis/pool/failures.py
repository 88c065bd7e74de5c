"""How much each unlabelled sample resembles those that the model is known to get wrong."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from reportgen.analysis.context import Context
from reportgen.analysis.embedding.distances import components_of
from reportgen.analysis.pool.baseline import earlier_subjects, shared_space
from reportgen.analysis.pool.column_measures import of_columns
from reportgen.analysis.pool.measures import Amounts, Measure, of_images
from reportgen.core.dataset import Floats, Indices
from reportgen.core.unlabelled import NotCompared
from reportgen.stats.neighbours import nearest, nearest_others
from reportgen.stats.vectors import subsample_rows
from reportgen.tasks import TASKS

_FEWEST_KNOWN, _MOST_KNOWN = 20, 5000
_MOST_NEIGHBOURS = 30
_MOST_LEVELS = 12  # of a column, as coordinates


@dataclass(frozen=True)
class Risk:
    values: Floats  # per candidate, the mean error of its nearest labelled samples
    skill: float  # from 0 to 1: how well that foretells the labelled samples' own errors


@dataclass(frozen=True)
class _Known:
    errors: Floats
    places: Floats
    candidates: Floats  # in the same space


def risk_of(context: Context, candidates: Indices) -> Risk | None:
    """By k-nearest-neighbour regression, in whichever space foretells best. None where no errors are known."""
    spaces = [*_in_the_baseline(context, candidates), *_in_this_run(context, candidates)]
    risks = [_regressed(known) for known in spaces if len(known.errors) >= _FEWEST_KNOWN and known.places.shape[1]]
    return max(risks, key=lambda risk: risk.skill, default=None)


def _regressed(known: _Known) -> Risk:
    rows = subsample_rows(len(known.errors), _MOST_KNOWN)
    errors, places = known.errors[rows], known.places[rows]
    count = min(round(np.sqrt(len(rows)) * 0.7), _MOST_NEIGHBOURS)
    left_out = errors[nearest_others(places, count)[0]].mean(axis=1)
    spearman = pl.DataFrame({"a": errors, "b": left_out}).select(pl.corr("a", "b", method="spearman")).item()
    skill = max(np.nan_to_num(spearman or 0) - 1 / np.sqrt(len(rows)), 0)  # less a standard error
    return Risk(errors[nearest(known.candidates, places, count)[0]].mean(axis=1), float(skill))


def _in_the_baseline(context: Context, candidates: Indices) -> list[_Known]:
    baseline = context.baseline
    if baseline is None or baseline.outcomes is None:
        return []
    scored = earlier_subjects(baseline)
    errors = np.full(baseline.samples.height, np.nan)
    errors[scored] = TASKS[baseline.summary.task].sample_scores(baseline.outcomes.take(scored)).errors
    errors = np.nan_to_num(errors)
    scored = scored[subsample_rows(len(scored), _MOST_KNOWN)]
    spaces = []
    measures = [one for one in (*of_images(context), *of_columns(context)) if not isinstance(one, NotCompared)]
    if measures:
        places = np.hstack([_coordinates(measure, scored, candidates) for measure in measures])
        spaces.append(_Known(errors[scored], *np.split(places, [len(scored)])))
    space = shared_space(context, candidates)
    if not isinstance(space, str) and len(space.samples) == len(candidates):
        spaces.append(_Known(errors[space.earlier_samples], space.earlier, space.vectors))
    return spaces


def _coordinates(measure: Measure, earlier: Indices, now: Indices) -> Floats:
    """Of those samples of both sides: a number's standard score, or a 0 or 1 for each common value."""
    if isinstance(measure, Amounts):
        values = np.concatenate([measure.earlier[earlier], measure.now[now]])
    else:
        common = np.argsort(-measure.earlier.sum(axis=0), kind="stable")[:_MOST_LEVELS]
        levels = np.arange(measure.ordered) if measure.ordered else common
        held = np.vstack([measure.earlier[earlier][:, levels].toarray(), measure.now[now][:, levels].toarray()])
        if not measure.ordered:
            return held * np.sqrt(2, dtype=np.float32)
        values = np.where(held.any(axis=1), held.argmax(axis=1), np.nan)
    known = np.ma.masked_invalid(values)
    return np.ma.filled((known - known.mean()) / known.std(), 0).astype(np.float32)[:, None]


def _in_this_run(context: Context, candidates: Indices) -> list[_Known]:
    evaluation, embedded = context.evaluation, context.embedded
    if evaluation is None or embedded is None or not np.isin(candidates, embedded.samples).all():
        return []
    errors = context.task.sample_scores(evaluation.headline.outcomes).errors
    _, scored, points = np.intersect1d(evaluation.headline.members, embedded.samples, return_indices=True)
    scores = components_of(embedded).scores
    return [_Known(errors[scored], scores[points], scores[np.searchsorted(embedded.samples, candidates)])]
