"""How the data differs from a baseline's, and what in it is new."""

from collections.abc import Iterator

import numpy as np
from msgspec.structs import replace

from reportgen.analysis.context import Context
from reportgen.analysis.evidence import evidence
from reportgen.analysis.pool import drift_words
from reportgen.analysis.pool.baseline import is_same_model
from reportgen.analysis.pool.drift import FALSE_ALARMS, Drift, drift_of, shares_shown
from reportgen.analysis.pool.measures import Amounts, Shares
from reportgen.analysis.pool.novelty import Novelty
from reportgen.analysis.traits import traits_of
from reportgen.core.columns import number_column, plain, significant
from reportgen.core.findings import Finding
from reportgen.core.result import Result
from reportgen.core.sections import (
    AnyBlock,
    Axis,
    Bars,
    Column,
    Gallery,
    GalleryItem,
    Histogram,
    Note,
    Panel,
    Section,
    Selection,
    Series,
    Table,
)
from reportgen.core.unlabelled import Moved
from reportgen.core.wording import counted, listed, percent
from reportgen.stats.naming import name_samples

_SIDES = ("Baseline", "Now")
_MOST_CHARTS, _MOST_BARS, _BINS, _SHOWN = 6, 12, 16, 12
_MOST_CHANGES_NAMED = 3
_WORTH_SAYING = 0.05  # a share of new samples; alike data has about 0.01


def analyse(context: Context) -> Result:
    if context.baseline is None:
        return Result(not_run="not-requested")
    drift = drift_of(context)
    summary = drift.summary
    if summary.drifted is None:
        caveats = (f"{drift_words.verdict_of(summary)}.", *drift_words.not_compared_in_words(summary))
        return Result(caveats=caveats, not_run="nothing-to-compare")
    result = Result(
        sections=(_overview(context, drift), *_charts(drift)),
        findings=(_finding(context, drift),) if summary.drifted else (),
        caveats=tuple(drift_words.not_compared_in_words(summary, only_aspects=True)),
    )
    if drift.novelty is None:
        return result
    distances = np.full(len(context.dataset), np.nan)
    distances[drift.novelty.samples] = drift.novelty.distances.round(2)
    column = number_column("Distance from the baseline", distances, origin="estimated", id="novelty")
    sections = (result.sections[0], _new(context, drift, drift.novelty), *result.sections[1:])
    return Result(sections, result.findings, (column,), caveats=result.caveats)


def _overview(context: Context, drift: Drift) -> Section:
    summary, measures = drift.summary, drift.summary.measures
    units = tuple(drift_words.unit_of(drift, moved) for moved in measures)
    columns = (
        Column("Measure", tuple(f"{one.name}: {one.level}" if one.level else one.name for one in measures)),
        Column(_SIDES[0], tuple(one.baseline for one in measures), "number", units=units),
        Column(_SIDES[1], tuple(one.value for one in measures), "number", units=units),
        Column("Adjusted p-value", plain([one.p_adjusted for one in measures], 3), "number"),
        Column("Drifted", tuple(map(_drifted, measures))),
    )
    notes = (*_method(context, drift), *drift_words.not_compared_in_words(summary))
    guide = "Each row gives a mean, or the share that moved most. Drift does not say that the model does worse."
    blocks = (Table(columns), Note(" ".join(notes)))
    return Section("drift", "Drift", drift_words.verdict_of(summary), "Drift from the baseline", guide, blocks)


def _drifted(moved: Moved) -> str:
    return "not clearly" if not moved.drifted else "yes" if moved.sizeable else "slightly"


def _method(context: Context, drift: Drift) -> Iterator[str]:
    summary, baseline, noun = drift.summary, context.baseline, context.noun
    assert baseline
    split = f" of {baseline.summary.split}" if len(baseline.summary.dataset.splits) > 1 and baseline.outcomes else ""
    yield (
        f"{counted(len(drift.now), noun)} were held against {len(drift.earlier):,}{split} in {summary.baseline}, "
        f"by one permutation test over all the rows, which takes {percent(FALSE_ALARMS)} of alike sets for drift."
    )
    aspects = {moved.aspect for moved in summary.measures}
    if "embedding" in aspects:
        yield "The embedding's figure is the energy distance, from 0 (alike) to 1 (nothing in common)."
        if baseline.profile is None:
            yield "The baseline is from an earlier release, so only its mean could be tested, not its spread."
    if context.predictions and aspects & {"classes", "values"}:
        if is_same_model(baseline.summary.model, context.predictions.model) is None:
            yield "Both sides' predictions are taken to come from one model; the files cannot confirm it."
        if baseline.summary.threshold and baseline.summary.threshold != context.threshold:
            yield "Predictions were counted at the baseline's threshold."


def _charts(drift: Drift) -> Iterator[Section]:
    """Of what drifted, and folded, of the model's other answers."""
    of_the_model = ("classes", "confidence", "objects", "values")
    wanted = [one for one in drift.summary.measures if one.drifted or one.aspect in of_the_model]
    for place, moved in enumerate([one for one in wanted if one.id in drift.measures][:_MOST_CHARTS]):
        measure = drift.measures[moved.id]
        chart = _histogram(measure, drift) if isinstance(measure, Amounts) else _bars(measure, drift)
        title = drift_words.change_in_words(drift, moved)
        title = title if moved.drifted else f"{drift_words.subject_of(moved)} has not clearly changed"
        guide = "Each side adds up to 100%."
        if isinstance(measure, Shares) and measure.is_private:
            guide += " A share of fewer than ten samples is withheld."
        title = title if moved.aspect == "columns" else title[0].upper() + title[1:]
        yield Section(f"drift-{place + 1}", "Drift", title, moved.name, guide, (chart,), folded=not moved.drifted)


def _histogram(measure: Amounts, drift: Drift) -> Histogram:
    sides = [side[np.isfinite(side)] for side in (measure.earlier[drift.earlier], measure.now[drift.now])]
    values = np.concatenate(sides)
    edges = np.histogram_bin_edges(values, _BINS)
    if (values % 1 == 0).all():
        step = np.ptp(values) // _BINS + 1
        edges = np.arange(values.min(), values.max() + step + 1, step)
    series = tuple(map(Series, _SIDES, (plain(np.histogram(side, edges)[0] / len(side)) for side in sides)))
    return Histogram(significant(edges), series, Axis(measure.name, measure.unit), Axis("Share", "fraction"))


def _bars(measure: Shares, drift: Drift) -> Bars:
    shares = shares_shown(measure, drift.earlier, drift.now)
    known = np.nan_to_num(shares)
    levels = np.flatnonzero(known.any(axis=0))
    if not measure.ordered:
        levels = levels[np.argsort(-np.abs(known[1] - known[0])[levels], kind="stable")[:_MOST_BARS]]
    series = tuple(Series(name, plain(side[levels])) for name, side in zip(_SIDES, shares, strict=True))
    return Bars(tuple(measure.levels[level] for level in levels), series, Axis("Share", "fraction"))


def _new(context: Context, drift: Drift, novelty: Novelty) -> Section:
    noun, new = context.noun, novelty.new
    shown = novelty.farthest[: min(len(new), _SHOWN) or _SHOWN // 3]
    items = [
        GalleryItem((Panel(int(novelty.samples[at])),), f"{novelty.distances[at]:.1f} times the usual distance")
        for at in shown
    ]
    block: AnyBlock = evidence(context, items, "")
    title = f"Every {noun} resembles some of the baseline's; these do least"
    if len(new):
        title = f"{counted(len(new), noun)} {'is' if len(new) == 1 else 'are'} unlike the baseline's"
        title += f": mostly {name}" if (name := _name_of_new(context, novelty)) else ""
        everything = Selection("Unlike the baseline", tuple(new.tolist()), ranked=True)
        block = replace(block, selection=everything) if isinstance(block, Gallery) else block
    guide = f"They lie farther from the baseline's {noun}s than 99% of those do from each other, as a few always will."
    return Section("new", "Drift", title, "What is new", guide, (block,), folded=not drift.summary.drifted)


def _name_of_new(context: Context, novelty: Novelty) -> str:
    members, among = (np.isin(np.arange(len(context.dataset)), rows) for rows in (novelty.new, novelty.samples))
    name = name_samples(members, traits_of(context), among=among, most=2)
    return name.text if name.traits and len(novelty.new) >= _SHOWN // 2 else ""


def _finding(context: Context, drift: Drift) -> Finding:
    summary, noun = drift.summary, context.noun
    drifted = [moved for moved in summary.measures if moved.drifted]
    told = sorted(drifted, key=lambda moved: (not moved.sizeable, moved.aspect == "embedding"))
    changes = listed([drift_words.change_in_words(drift, moved) for moved in told[:_MOST_CHANGES_NAMED]])
    message = f"Against {summary.baseline}, {changes}."
    if len(summary.new) > _WORTH_SAYING * summary.samples:
        message += f" Unlike any of the baseline's: {counted(len(summary.new), noun)}."
    action = f"The baseline's scores may not hold here. Label a random sample of these {noun}s to measure the model."
    if context.evaluation:
        action = "Scores on the two sets measure different things. Compare models on one set, with `reportgen diff`."
    elif not context.settings.pick:
        action += " To choose some to train on, add --pick 100."
    return Finding(
        "drift",
        "medium" if any(moved.sizeable for moved in drifted) else "low",
        message,
        action,
        summary.new,
        section="drift",
        headline=drift_words.verdict_of(summary),
    )
