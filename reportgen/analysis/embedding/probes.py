"""How well each metadata column and each label can be read from the embedding."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from reportgen.analysis.context import Context
from reportgen.analysis.embedding import linear_probe
from reportgen.analysis.embedding.distances import components_of
from reportgen.analysis.embedding.linear_probe import (
    ProbeScore,
    cross_val_predict,
    drop_rare_levels,
    probe_score,
    whiten,
)
from reportgen.analysis.embedding.points import label_pairs, per_sample, single_labels, units_in
from reportgen.core.columns import category_column, plain
from reportgen.core.dataset import Floats, Indices
from reportgen.core.page import SampleColumn
from reportgen.core.result import Result
from reportgen.core.sections import AnyBlock, Axis, Bars, Column, Note, Section, Series, Table
from reportgen.core.wording import counted, listed, show
from reportgen.stats.folds import group_k_fold
from reportgen.stats.neighbours import nearest
from reportgen.stats.vectors import subsample_rows

FEWEST_POINTS = 20
MOST_LABELS = 200
RECALL_SAMPLE = 5_000
_BARS = 12
_SUBJECTS = {"descriptor": "Colour and texture alone reveal", "features": "The features reveal"}


@dataclass(frozen=True)
class Target:
    name: str
    codes: Indices  # per point; -1 is unknown
    column: SampleColumn | None = None  # None for the labels
    presence: bool = False  # the codes say whether one label is there


@dataclass(frozen=True)
class Probe:
    target: Target
    predictions: Indices
    score: ProbeScore
    recovered: bool
    recall: float
    recall_by_chance: float


def analyse(context: Context) -> Result:
    embedded = context.embedded
    assert embedded
    if embedded.source.kind == "coordinates":
        return Result(not_run="coordinates-only")
    if len(embedded.samples) < FEWEST_POINTS:
        return Result(not_run="too-few-samples")
    units = units_in(context, np.arange(len(embedded.samples)))
    targets, unprobed = [], []
    for target in (*_columns(context), *_labels(context)):
        codes = drop_rare_levels(target.codes, units)
        if np.count_nonzero(np.bincount(codes + 1)[1:]) >= 2:
            targets.append(Target(target.name, codes, target.column, target.presence))
        else:
            unprobed.append(target.name)
    if not targets:
        return Result(not_run="too-few-classes" if unprobed else "no-metadata")

    probes = _probes(components_of(embedded).scores, targets, units)
    guide = "A simple classifier guesses each column and label from the embedding alone, on samples it has not seen."
    blocks: tuple[AnyBlock, ...] = (_bars(probes), _table(probes), Note(_method(context, units, unprobed)))
    section = Section("probes", "Map", _title(context, probes), "What the embedding holds", guide, blocks, folded=True)
    estimates = (_estimates(context, probe) for probe in probes if probe.recovered)
    return Result(sections=(section,), columns=tuple(filter(None, estimates)), tables={"probes": _frame(probes)})


def _columns(context: Context) -> list[Target]:
    assert context.embedded
    samples = context.embedded.samples
    # The columns that the embedding is made of would be recovered trivially.
    inputs = context.dataset.features.columns if context.embedded.source.kind == "features" else []
    columns = (column for column in context.metadata if column.codes and column.name not in inputs)
    return [Target(column.name, np.array(column.codes)[samples], column) for column in columns]


def _labels(context: Context) -> list[Target]:
    """The class where a sample has one, else the presence of each of the commonest labels."""
    assert context.embedded
    if (classes := single_labels(context)) is not None:
        return [Target("class", classes)] if classes.max() >= 0 else []
    points, labels = label_pairs(context)
    absent = np.where(context.dataset.samples["labelled"].to_numpy()[context.embedded.samples], 0, -1)
    sizes = np.bincount(labels)
    targets = []
    for label in np.argsort(-sizes, kind="stable")[: min(MOST_LABELS, np.count_nonzero(sizes))]:
        codes = absent.astype(np.int8)
        codes[points[labels == label]] = 1
        targets.append(Target(context.dataset.classes[label], codes, presence=True))
    return targets


def _probes(scores: Floats, targets: list[Target], units: Indices) -> list[Probe]:
    """The best recovered first."""
    folds = group_k_fold(units)
    points, neighbours = _nearest_in_other_folds(scores, folds)
    probes = []
    all_predictions = cross_val_predict(whiten(scores), [target.codes for target in targets], folds)
    for target, predictions in zip(targets, all_predictions, strict=True):
        found = probe_score(target.codes, predictions, units)
        recall = _recall(target, points, neighbours)
        probes.append(Probe(target, predictions, found, found.beats_chance(among=len(targets)), *recall))
    return sorted(probes, key=lambda probe: (not probe.recovered, -probe.score.lift))


def _nearest_in_other_folds(scores: Floats, folds: Indices) -> tuple[Indices, Indices]:
    points = subsample_rows(len(scores), RECALL_SAMPLE)
    neighbours = np.empty_like(points)
    for fold in np.unique(folds[points]):
        inside = folds[points] == fold
        others = np.flatnonzero(folds != fold) if inside.all() else points[~inside]
        neighbours[inside] = others[nearest(scores[points[inside]], scores[others], 1)[0][:, 0]]
    return points, neighbours


def _recall(target: Target, points: Indices, neighbours: Indices) -> tuple[float, float]:
    """Recall@1 and its value by chance. For a label, only the samples that have it ask."""
    own, theirs = target.codes[points], target.codes[neighbours]
    asking = (own >= int(target.presence)) & (theirs >= 0)
    if not asking.any():
        return np.nan, np.nan
    sizes = np.bincount(target.codes[target.codes >= 0])
    return float(np.mean(own[asking] == theirs[asking])), float(np.mean((sizes[own[asking]] - 1) / (sizes.sum() - 1)))


def _estimates(context: Context, probe: Probe) -> SampleColumn | None:
    assert context.embedded
    if not (column := probe.target.column):
        return None
    blank = np.array(column.codes)[context.embedded.samples] < 0
    if not blank.any():
        return None
    codes = per_sample(context, np.where(blank, probe.predictions, -1), blank=-1)
    return category_column(
        f"{column.name} (estimated for blanks)", column.levels, codes, origin="estimated", id=f"estimated:{column.name}"
    )


def _title(context: Context, probes: list[Probe]) -> str:
    assert context.embedded
    subject = _SUBJECTS.get(context.embedded.source.kind, "The embedding reveals")
    columns = [probe.target.name for probe in probes if probe.recovered and probe.target.column]
    labels = [probe for probe in probes if not probe.target.column]
    found = sum(probe.recovered for probe in labels)
    if not labels:
        return f"{subject} {listed(columns, most=3) or 'no metadata column'}"
    single = not labels[0].target.presence
    content = "the class" if single else f"{found:,} of {counted(len(labels), 'label')}"
    content = "every label" if found == len(labels) > 1 else content
    if columns and not found:
        return f"{subject} {listed(columns, most=3)}, but {'not the class' if single else 'no label'}"
    if not found:
        return f"{subject} nothing that was tried better than chance"
    return f"{subject} {listed([*columns[:3], content])}"


def _name(probe: Probe) -> str:
    return f"has {probe.target.name}" if probe.target.presence else probe.target.name


def _bars(probes: list[Probe]) -> Bars:
    columns = [probe for probe in probes if not probe.target.presence]
    labels = [probe for probe in probes if probe.target.presence]
    columns = columns[: max(_BARS - len(labels), _BARS // 2)]
    shown = columns + labels[: min(_BARS - len(columns), _BARS if not columns else _BARS // 2)]
    series = (
        Series("Guessed from the embedding", plain([probe.score.accuracy for probe in shown])),
        Series("Chance", plain([probe.score.chance for probe in shown]), muted=True),
    )
    return Bars(
        tuple(map(_name, shown)), series, Axis("Guessed right, averaged over values", "fraction", domain=(0, 1))
    )


def _table(probes: list[Probe]) -> Table:
    columns = (
        Column("Column or label", tuple(map(_name, probes))),
        Column("Guessed right", tuple(probe.score.estimate for probe in probes), "fraction"),
        Column("Chance", plain([probe.score.chance for probe in probes]), "fraction"),
        Column("Beats chance", tuple("yes" if probe.recovered else "no" for probe in probes)),
        Column("Nearest has the same", plain([probe.recall for probe in probes]), "fraction"),
        Column("The same by chance", plain([probe.recall_by_chance for probe in probes]), "fraction"),
    )
    return Table(columns, title="Every column and label, with intervals", folded=True)


def _frame(probes: list[Probe]) -> pl.DataFrame:
    return pl.DataFrame(
        {
            "name": [probe.target.name for probe in probes],
            "kind": ["metadata" if probe.target.column else "label" for probe in probes],
            "balanced_accuracy": [probe.score.accuracy for probe in probes],
            "chance": [probe.score.chance for probe in probes],
            "beats_chance": [probe.recovered for probe in probes],
            "recall_at_1": [probe.recall for probe in probes],
            "recall_at_1_by_chance": [probe.recall_by_chance for probe in probes],
        }
    ).fill_nan(None)


def _method(context: Context, units: Indices, unprobed: list[str]) -> str:
    assert context.embedded
    components, noun = components_of(context.embedded), context.noun
    grouped = units.max() + 1 < len(units)
    text = (
        f"Cross-validated on {counted(len(units), noun)}"
        f"{f', holding out whole groups ({units.max() + 1:,})' if grouped else ''}, on a summary of the embedding "
        f"that keeps {show(components.variance_kept)} of how they differ. "
        f"The table also says how often the nearest {noun} has the same value"
        f"{f', among {RECALL_SAMPLE:,} chosen at random' if len(units) > RECALL_SAMPLE else ''}."
    )
    if unprobed:
        need = f"{linear_probe.FEWEST_SAMPLES} {noun}s{' from more than one group' if grouped else ''}"
        text += f" Not tried, for want of two values with {need} each: {listed(unprobed)}."
    if len(context.dataset.classes) > MOST_LABELS and single_labels(context) is None:
        text += f" Only the {MOST_LABELS} commonest labels are tried."
    return text
