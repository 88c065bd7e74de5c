"""Parts of the headline split where the model is weak, found without being asked for."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from reportgen.analysis.context import Context
from reportgen.analysis.embedding import clusters
from reportgen.analysis.evidence import evidence, score_captions
from reportgen.analysis.trust.conditions import FEWEST_SAMPLES, Slices, slices_of
from reportgen.analysis.trust.slice_search import FALSE_ALARMS, Weak, weak_slices
from reportgen.analysis.trust.subset_scores import ablate, part_score, shortfall, worst_first
from reportgen.core.columns import number_column
from reportgen.core.dataset import Floats, Indices
from reportgen.core.estimates import Estimate
from reportgen.core.findings import Finding, Severity
from reportgen.core.page import SampleColumn
from reportgen.core.result import Result
from reportgen.core.sections import AnyBlock, Axis, Forest, GalleryItem, Interval, Note, Panel, Section, Selection
from reportgen.core.wording import counted, listed, show
from reportgen.stats.disclosure import with_values
from reportgen.tasks.evaluation import Evaluation

_TOPIC = "Weak slices"
_PICTURED = 8
_WORTH_NAMING, _SERIOUS = 0.03, 0.1  # shortfalls
_RANDOM_SUBSETS = 12
_TYPICAL = 0.15  # how much larger a share of a cluster holds a label
_PROPERTIES = {
    "image.brightness": pl.col("brightness").alias("Brightness"),
    "image.contrast": pl.col("contrast").alias("Contrast"),
    "image.sharpness": pl.col("sharpness").alias("Sharpness"),
    "image.saturation": pl.col("saturation").alias("Saturation"),
    "image.warmth": ((pl.col("red") - pl.col("blue")) / 255).alias("Warmth"),
}


@dataclass(frozen=True)
class _WeakSlice:
    id: str
    text: str
    place: str
    is_cluster: bool
    aliases: tuple[str, ...]
    samples: Indices  # worst first
    score: Estimate
    rest: Estimate
    shortfall: float
    cost: float | None


def analyse(context: Context) -> Result:
    evaluation = context.evaluation
    assert evaluation
    members, properties = evaluation.headline.members, _image_columns(context)
    groups = clusters.analyse(context).columns if context.embedded else ()
    slices = slices_of([*with_values(context.metadata, context.dataset.metadata), *properties, *groups], members)
    if not len(slices.parts):
        too_few = len(members) < 2 * FEWEST_SAMPLES
        return Result(columns=properties, not_run="too-few-samples" if too_few else "no-slices")
    errors = np.nan_to_num(context.task.sample_scores(evaluation.headline.outcomes).errors)
    found = (
        _described(context, slices, weak, errors) for weak in weak_slices(slices, errors, evaluation.headline.units)
    )
    weak = [each for each in found if each.shortfall >= _WORTH_NAMING]
    sources = {"metadata": context.metadata, "image properties": properties, "clusters of the embedding": groups}
    searched = _searched(slices, listed([source for source, columns in sources.items() if columns]))
    if not weak:
        title = "A search found no part of the data where the model is clearly weaker"
        return Result((Section("weak-slices", "Slices", title, _TOPIC, searched, (), folded=True),), columns=properties)
    findings = tuple(_finding(context, each) for each in weak)
    return Result((_section(context, evaluation, weak, searched),), findings, properties)


def _image_columns(context: Context) -> tuple[SampleColumn, ...]:
    if context.images is None:
        return ()
    taken = {column.name for column in context.metadata}
    table = context.images.table.select(*_PROPERTIES.values()).cast(pl.Float64).select(pl.all().round(4))
    columns = []
    for column_id, values in zip(_PROPERTIES, table, strict=True):
        if values.drop_nulls().n_unique() > 1:
            name = f"Image {values.name.lower()}" if values.name in taken else values.name
            columns.append(number_column(name, values, origin="image", id=column_id))
    return tuple(columns)


def _described(context: Context, slices: Slices, weak: Weak, errors: Floats) -> _WeakSlice:
    evaluation = context.evaluation
    assert evaluation
    inside = slices.members(weak.index)
    score, rest = (part_score(evaluation, np.flatnonzero(side)) for side in (inside, ~inside))
    ablation = ablate(evaluation, inside, draws=_RANDOM_SUBSETS)
    return _WeakSlice(
        slices.id(weak.index),
        slices.text(weak.index),
        slices.place(weak.index, context.noun),
        any(slices.conditions[part].is_cluster for part in slices.parts[weak.index]),
        tuple(slices.place(alias, context.noun) for alias in weak.aliases),
        worst_first(evaluation, evaluation.headline.members[inside], errors[inside]),
        score,
        rest,
        shortfall(evaluation.task.metric(evaluation.task.decides_slices), score, rest),
        max(ablation.gain, 0) if ablation else None,
    )


def _searched(slices: Slices, sources: str) -> str:
    columns = len({condition.column for condition in slices.conditions})
    pairs = ", alone and in pairs" if columns > 1 else ""
    if slices.paired_columns < columns:
        pairs = f", with pairs from the {slices.paired_columns} simplest of {columns} columns"
    return (
        f"The search tried {counted(len(slices.parts), 'slice')} of {sources}{pairs}. "
        f"Chance alone would name one in about {FALSE_ALARMS:.0%} of reports."
    )


def _comparison(context: Context, weak: _WeakSlice) -> str:
    metric = context.task.metric(context.task.decides_slices)
    score, rest = (show(estimate.value, metric.unit) for estimate in (weak.score, weak.rest))
    return f"The model is weaker {weak.place}: {metric.label} is {score}, against {rest} elsewhere"


def _typical_labels(context: Context, samples: Indices) -> list[str]:
    """The labels that most set some samples apart from the rest of the split, which is all the name a cluster has."""
    assert context.evaluation
    dataset, members = context.dataset, context.evaluation.headline.members
    if not dataset.classes:
        return []
    holders, labels = (column.to_numpy() for column in dataset.labels.select("sample", "label").unique())
    inside, rest = (
        np.bincount(labels[np.isin(holders, side)], minlength=len(dataset.classes)) / len(side)
        for side in (samples, np.setdiff1d(members, samples))
    )
    excess = inside - rest
    return [dataset.classes[label] for label in np.argsort(-excess, kind="stable")[:3] if excess[label] >= _TYPICAL]


def _finding(context: Context, weak: _WeakSlice) -> Finding:
    assert context.evaluation
    size = f"{len(weak.samples):,} of {counted(len(context.evaluation.headline.members), context.noun)}"
    metric = context.task.metric(context.task.decides_slices)
    score, rest = (show(estimate.value, metric.unit) for estimate in (weak.score, weak.rest))
    message = f"{metric.label} is {score} {weak.place}, against {rest} elsewhere ({size})."
    if weak.is_cluster and (labels := _typical_labels(context, weak.samples)):
        message += f" They are labelled {listed(labels)} more often than the rest."
    if weak.aliases:
        message += f" These are mostly the {context.noun}s {', or '.join(weak.aliases)}."
    action = f"Check these {context.noun}s' labels, then add training examples like them."
    severity: Severity = "medium" if weak.shortfall >= _SERIOUS else "low"
    keys = context.dataset.keys(weak.samples)
    return Finding(
        "weak-slice",
        severity,
        message,
        action,
        keys,
        weak.cost,
        weak.text,
        "weak-slices",
        headline=f"The model is weaker {weak.place}",
        id=f"weak-slice:{weak.id}",
    )


def _section(context: Context, evaluation: Evaluation, weak: list[_WeakSlice], searched: str) -> Section:
    metric = context.task.metric(context.task.decides_slices)
    scores = context.task.sample_scores(evaluation.headline.outcomes)
    rows = tuple(
        Interval(
            each.text,
            each.score,
            counted(len(each.samples), context.noun),
            selection=Selection(each.text, tuple(each.samples.tolist())),
        )
        for each in weak
    )
    others = np.flatnonzero(~np.isin(evaluation.headline.members, np.concatenate([each.samples for each in weak])))
    if len(others):
        rows += (Interval("everything else", part_score(evaluation, others), counted(len(others), context.noun)),)
    overall = evaluation.headline.metrics[metric.id].value
    blocks: list[AnyBlock] = [Forest(rows, Axis(metric.label, metric.unit), overall)]
    for place, each in enumerate(weak):
        shown = each.samples[:_PICTURED]
        captions = score_captions(scores, np.searchsorted(evaluation.headline.members, shown))
        items = [GalleryItem((Panel(sample),), text) for sample, text in zip(shown.tolist(), captions, strict=True)]
        blocks.append(
            evidence(context, items, f"The worst {each.place}", folded=place > int(context.dataset.has_images))
        )
    guide = f"Each row is a slice's {metric.label} with its 95% interval, and the line is the overall score."
    return Section("weak-slices", "Slices", _comparison(context, weak[0]), _TOPIC, guide, (*blocks, Note(searched)))
