"""Whether this run's samples come from the same source as a baseline's: one test over every measure."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl
from msgspec.structs import replace
from scipy.sparse import csr_array, hstack, vstack

from reportgen.analysis.context import Context
from reportgen.analysis.embedding.distances import cached_by_identity
from reportgen.analysis.embedding.shift import SIZEABLE_ENERGY, energies
from reportgen.analysis.pool.baseline import SharedSpace, earlier_subjects, shared_space
from reportgen.analysis.pool.column_measures import of_columns
from reportgen.analysis.pool.measures import Amounts, Measure, Shares, in_levels, of_answers, of_images
from reportgen.analysis.pool.novelty import Novelty, novelty_of
from reportgen.analysis.pool.profile import MOST_PROFILED, MOST_SKETCHED, fair_sample, subjects_of
from reportgen.core.dataset import Floats, Indices, Mask
from reportgen.core.unlabelled import ASPECTS, DriftSummary, Moved, NotCompared
from reportgen.stats.disclosure import FEWEST_SHARING
from reportgen.stats.resampling import units_of
from reportgen.stats.two_samples import family_wise_p_values, random_deals, ratio_scores, standard_scores
from reportgen.stats.vectors import k_means, subsample_rows
from reportgen.tasks.evaluation import groups_of

FALSE_ALARMS = 0.02  # the share of alike sets that the test takes for drift
FEWEST_SAMPLES = 10  # on each side
EMBEDDING = "embedding"  # the id of its measure
_FEWEST_HOLDERS = 5  # of a level, on both sides together, for it to be tested
_TAIL = 0.1
_POINTS_PER_REGION, _REGION_COUNTS = 20, (2, 4, 8, 16)
_LARGE_CHANGE, _SMALL_CHANGE, _LARGE_FACTOR = 0.1, 0.03, 2  # of a share


@dataclass(frozen=True, kw_only=True)
class Drift:
    summary: DriftSummary
    measures: dict[str, Measure] = field(default_factory=dict)  # by id
    earlier: Indices  # the samples that were tested, in the baseline's numbering
    now: Indices
    novelty: Novelty | None = None


@dataclass(frozen=True)
class _Trial:
    """The samples of both sides, and the ways to deal them out again: a row of `deals` for each, the earlier first."""

    earlier: Indices
    now: Indices
    deals: Floats


@cached_by_identity
def drift_of(context: Context) -> Drift:
    baseline, keys = context.baseline, context.dataset.samples["key"]
    assert baseline
    subjects, earlier_all = subjects_of(context), earlier_subjects(baseline)
    earlier = fair_sample(baseline.samples["key"], earlier_all, MOST_PROFILED)
    now = fair_sample(keys, subjects, MOST_PROFILED)
    found = [*of_answers(context, now), *of_images(context), *of_columns(context)]
    measures = {one.id: one for one in found if not isinstance(one, NotCompared)}
    not_compared = [one for one in found if isinstance(one, NotCompared)]
    space = shared_space(context, subjects)
    if isinstance(space, str) and not context.dataset.is_table:
        not_compared.append(NotCompared("embedding", space))

    units = units_of(_groups(baseline.samples["group"].gather(earlier))), units_of(groups_of(context.dataset)[now])
    trial = _Trial(earlier, now, random_deals(*units))
    tests = {(one.aspect, one.id): _test(one, trial) for one in measures.values()}
    if not isinstance(space, str):
        tests["embedding", EMBEDDING] = _test_embedding(space, trial)
    for (aspect, name), test in tests.items():
        if test is None:
            column = measures[name].name if aspect == "columns" else ""
            not_compared.append(NotCompared(aspect, "too-few-samples", column))
    moved = _judged([test for test in tests.values() if test])

    novelty = None if isinstance(space, str) else novelty_of(space)
    summary = DriftSummary(
        baseline=baseline.summary.name,
        baseline_samples=len(earlier_all),
        samples=len(subjects),
        drifted=moved[0].drifted if moved else None,
        p_value=moved[0].p_adjusted if moved else None,
        measures=moved,
        not_compared=tuple(sorted(dict.fromkeys(not_compared), key=lambda one: ASPECTS.index(one.aspect))),
        new=context.dataset.keys(novelty.new) if novelty else (),
    )
    return Drift(summary=summary, measures=measures, earlier=earlier, now=now, novelty=novelty)


def _groups(named: pl.Series) -> Indices:
    """A sample with no group is a group by itself."""
    groups = named.fill_null(-1).to_numpy().astype(int)
    return np.where(groups >= 0, groups, -1 - np.arange(len(groups)))


_Test = tuple[Moved, Floats]  # not yet judged, with one statistic or two in each deal


def _judged(tests: list[_Test]) -> tuple[Moved, ...]:
    if not tests:
        return ()
    rows = [np.atleast_2d(statistics) for _, statistics in tests]
    families = [(moved.aspect, row) for (moved, _), own in zip(tests, rows, strict=True) for row in range(len(own))]
    starts = np.cumsum([0, *map(len, rows[:-1])])
    p_values = np.minimum.reduceat(family_wise_p_values(np.vstack(rows), families), starts)
    order = np.lexsort(([-own[-1, 0] for own in rows], p_values))
    judged = ((tests[at][0], float(p_values[at])) for at in order)
    return tuple(replace(moved, p_adjusted=p, drifted=p <= FALSE_ALARMS) for moved, p in judged)


def _test(measure: Measure, trial: _Trial) -> _Test | None:
    """None where either side has too few samples with a value."""
    return _test_amounts(measure, trial) if isinstance(measure, Amounts) else _test_shares(measure, trial)


def _unjudged(measure: Measure, *, level: str = "", figures: tuple[float | None, ...], sizeable: bool) -> Moved:
    return Moved(
        id=measure.id,
        aspect=measure.aspect,
        name=measure.name,
        level=level,
        baseline=figures[0],
        value=figures[1],
        p_adjusted=1,
        drifted=False,
        sizeable=sizeable,
    )


def _test_amounts(measure: Amounts, trial: _Trial) -> _Test | None:
    """Wilcoxon's rank sum, and the share in each tail, which a small new group fills without moving the rest."""
    sides = measure.earlier[trial.earlier], measure.now[trial.now]
    values = np.concatenate(sides)
    known = np.isfinite(values)
    if not _has_enough(known, trial):
        return None
    ranks = np.zeros(len(values))
    ranks[known] = (pl.Series(values[known]).rank().to_numpy() - 0.5) / known.sum()
    ratios = csr_array(np.column_stack([ranks, known & (ranks < _TAIL), ranks > 1 - _TAIL]))
    scores = ratio_scores(ratios, known * 1.0, trial.deals)
    before, after = _ratios_by_side(ratios, known * 1.0, trial)
    means = tuple(float(np.nanmean(side)) for side in sides)
    telling = scores[:, 0].argmax()
    return _unjudged(measure, figures=means, sizeable=_is_sizeable(before[telling], after[telling])), scores.max(axis=0)


def _test_shares(measure: Shares, trial: _Trial) -> _Test | None:
    """Each level's share; and of a number's ranges, the share up to each edge, as Kolmogorov and Smirnov do."""
    held = csr_array(vstack([measure.earlier[trial.earlier], measure.now[trial.now]]))
    totals = np.asarray(held.sum(axis=1))
    if not _has_enough(totals > 0, trial):
        return None
    tested = np.asarray((held > 0).sum(axis=0)) >= _FEWEST_HOLDERS
    tested[list(measure.untested)] = False
    if not len(levels := np.flatnonzero(tested)):
        return None
    up_to_edges = held[:, : measure.ordered] @ csr_array(np.triu(np.ones((measure.ordered,) * 2)))
    ratios = csr_array(hstack([held[:, levels], up_to_edges]))
    scores = ratio_scores(ratios, totals, trial.deals)
    before, after = _ratios_by_side(ratios, totals, trial)
    telling, moved = scores[:, 0].argmax(), scores[: len(levels), 0].argmax()
    shown = shares_shown(measure, trial.earlier, trial.now)[:, levels[moved]]
    figures = tuple(float(share) if np.isfinite(share) else None for share in shown)
    sizeable = _is_sizeable(before[telling], after[telling])
    level = measure.levels[levels[moved]]
    return _unjudged(measure, level=level, figures=figures, sizeable=sizeable), scores.max(axis=0)


def shares_shown(measure: Shares, earlier: Indices, now: Indices) -> Floats:
    """Sides × levels; NaN where so few samples hold a private level that its share would point at them."""
    amounts = np.array([measure.earlier[earlier].sum(axis=0), measure.now[now].sum(axis=0)], float)
    shares = amounts / np.maximum(amounts.sum(axis=1, keepdims=True), 1e-9)
    return np.where(measure.is_private & (amounts > 0) & (amounts < FEWEST_SHARING), np.nan, shares)


def _test_embedding(space: SharedSpace, trial: _Trial) -> _Test | None:
    """The energy distance, and the share in each k-means region of both sides together."""
    sides = (space.earlier_samples, trial.earlier), (space.samples, trial.now)
    shared = [np.intersect1d(placed, tested, return_indices=True)[1:] for placed, tested in sides]
    (old_points, old_rows), (new_points, new_rows) = (
        tuple(part[subsample_rows(len(part), MOST_SKETCHED)] for part in side) for side in shared
    )
    if min(len(old_rows), len(new_rows)) < FEWEST_SAMPLES:
        return None
    vectors = np.vstack([space.earlier[old_points], space.vectors[new_points]]).astype(np.float32)
    vectors -= vectors.mean(axis=0)
    deals = trial.deals[np.concatenate([old_rows, len(trial.earlier) + new_rows])]
    distance, ones = energies(vectors, deals.T), np.ones(len(vectors))
    if space.is_fitted:  # its spread cannot be compared, but its mean can
        scores = ratio_scores(csr_array(vectors - vectors.min(axis=0)), ones, deals).max(axis=0)
        sizeable = distance[0] >= SIZEABLE_ENERGY
    else:
        regions = _regions(vectors)
        scores = np.vstack([standard_scores(distance), ratio_scores(regions, ones, deals).max(axis=0)])
        shares = (np.asarray(side.mean(axis=0)) for side in (regions[: len(old_rows)], regions[len(old_rows) :]))
        sizeable = distance[0] >= SIZEABLE_ENERGY or any(map(_is_sizeable, *shares))
    moved = Moved(
        id=EMBEDDING,
        aspect="embedding",
        name="Embedding",
        value=max(float(distance[0]), 0.0),
        p_adjusted=1,
        drifted=False,
        sizeable=bool(sizeable),
    )
    return moved, scores


def _regions(vectors: Floats) -> csr_array:
    """Points × regions, coarse and fine, so that some region holds a new group whole. No region knows the sides."""
    points, ones = np.arange(len(vectors)), np.ones(len(vectors))
    counts = [count for count in _REGION_COUNTS if count == 2 or count * _POINTS_PER_REGION <= len(vectors)]
    parts = [in_levels(points, k_means(vectors, count)[1], ones, (len(vectors), count)) for count in counts]
    return csr_array(hstack(parts))


def _has_enough(known: Mask, trial: _Trial) -> bool:
    return bool(min(side.sum() for side in np.split(known, [len(trial.earlier)])) >= FEWEST_SAMPLES)


def _ratios_by_side(ratios: csr_array, denominators: Floats, trial: _Trial) -> tuple[Floats, Floats]:
    sides = slice(len(trial.earlier)), slice(len(trial.earlier), None)
    before, after = (np.asarray(ratios[side].sum(axis=0)) / denominators[side].sum() for side in sides)
    return before, after


def _is_sizeable(before: float, after: float) -> bool:
    low, high = sorted((before, after))
    return bool(high - low >= _LARGE_CHANGE or (high - low >= _SMALL_CHANGE and high >= _LARGE_FACTOR * low))
