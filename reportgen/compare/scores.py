"""A diff's sections on the scores: metrics, classes, slices, curves and confusion."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
from msgspec.structs import replace

from reportgen.compare.comparison import SIDES, Comparison, Scoring
from reportgen.compare.phrases import Part, delta_unit, evidence, worst_first
from reportgen.compare.verdicts import FEWEST_SAMPLES, gain
from reportgen.core.dataset import Indices
from reportgen.core.sections import (
    AnyBlock,
    Axis,
    Chapter,
    Column,
    Forest,
    Interval,
    MatrixCell,
    Section,
    Selection,
    Table,
)
from reportgen.core.wording import counted, listed, show


def score_sections(comparison: Comparison, scoring: Scoring) -> Iterator[Section]:
    judgement, rows = scoring.judgement, scoring.aligned.pairs.new
    yield _metrics(scoring)
    if judgement.incomparable:
        return
    if classes := [part for part in judgement.classes if part.decided_by]:
        members = samples_by_class(scoring)
        picks = [rows[members[part.name]] for part in classes]
        yield _parts("classes", "Performance", "class", classes, picks, scoring, comparison.noun)
    if judgement.slices:
        picks = [rows[piece.members] for piece in scoring.slices]
        yield _parts("slices", "Slices", "slice", judgement.slices, picks, scoring, comparison.noun)
    yield from _curves(comparison, scoring)
    yield from _confusion(comparison, scoring)


def samples_by_class(scoring: Scoring) -> dict[str, Indices]:
    outcomes = scoring.aligned.new
    if not scoring.judgement.classes:
        return {}
    by_label = outcomes.tables["labels"].partition_by("label", as_dict=True)
    return {outcomes.classes[label]: np.unique(rows["sample"]) for (label,), rows in by_label.items()}


def _metrics(scoring: Scoring) -> Section:
    changes = [
        (scoring.metrics[name], change)
        for name, change in scoring.judgement.metrics.items()
        if change.old is not None or change.new is not None
    ]
    blocks: list[AnyBlock] = []
    drawn = [(metric, change) for metric, change in changes if metric.unit == "fraction" and change.delta is not None]
    if drawn:
        rows = tuple(
            Interval(
                metric.label if metric.higher_is_better else f"{metric.label} (lower is better)",
                change.estimate,
                f"{show(change.old)} to {show(change.new)}",
                change.verdict,
            )
            for metric, change in sorted(drawn, key=lambda row: gain(row[0], row[1].delta or 0))
        )
        blocks.append(Forest(rows, Axis("Change, in points", "points"), reference=0))
    if others := [row for row in changes if row not in drawn]:
        columns = (
            Column("Metric", tuple(metric.label for metric, _ in others)),
            Column("Old", tuple(show(change.old, metric.unit) for metric, change in others)),
            Column("New", tuple(show(change.new, metric.unit) for metric, change in others)),
            Column("Change", tuple(change.estimate for _, change in others), "change"),
            Column("Verdict", tuple(change.verdict for _, change in others)),
        )
        blocks.append(Table(columns))
    tally = Counter(change.verdict for _, change in changes)
    moved = [f"{tally[verdict]} {verdict}" for verdict in ("better", "worse") if tally[verdict]]
    title = f"Of {counted(len(changes), 'metric')}: {listed(moved)}" if moved else "No metric clearly changed"
    guide = f"New minus old on the same samples, with 95% intervals; {scoring.judgement.metric.label} decides."
    return Section("metrics", "Performance", title, "Change in each metric", guide, tuple(blocks))


def _parts(
    name: str, chapter: Chapter, kind: str, parts: Sequence[Part], picks: Sequence[Indices], scoring: Scoring, noun: str
) -> Section:
    metric = scoring.metrics[parts[0].decided_by or ""]
    samples = {part.label: tuple(rows.tolist()) for part, rows in zip(parts, picks, strict=True)}
    ordered = worst_first(parts, scoring.metrics)
    rows = tuple(
        Interval(
            part.label,
            part.deciding.estimate,
            evidence(part, scoring.metrics, noun).removeprefix(f"{metric.label} "),
            part.verdict,
            Selection(part.label, samples[part.label]),
        )
        for part in ordered
    )
    if worse := [part.label for part in ordered if part.verdict == "worse"]:
        title = f"Worse on {listed(worse, most=3)}"
    elif all(part.samples < FEWEST_SAMPLES for part in parts):
        title = f"Every {kind} is too small to judge"
    else:
        better = sum(part.verdict == "better" for part in parts)
        title = f"No {kind} is clearly worse" + (f"; {better:,} of {len(parts):,} improved" if better else "")
    guide = (
        "Worst first. A verdict allows for how many classes and slices were tested and an interval does not, "
        "so an interval may miss zero while its verdict is unclear."
    )
    axis = Axis(f"Change in {metric.label}{', in points' if metric.unit == 'fraction' else ''}", delta_unit(metric))
    forest = Forest(rows, axis, reference=0, margin=0 if metric.relative_margin else metric.margin)
    return Section(name, chapter, title, f"{metric.label} by {kind}", guide, (forest,))


def _curves(comparison: Comparison, scoring: Scoring) -> Iterator[Section]:
    old, new = (comparison.task.curves(side) for side in (scoring.aligned.old, scoring.aligned.new))
    blocks = tuple(
        replace(
            curve,
            title=topic,
            markers=(),
            series=tuple(
                replace(side[topic].series[0], name=name) for name, side in zip(SIDES, (old, new), strict=True)
            ),
        )
        for topic, curve in new.items()
        if topic in old
    )
    if blocks:
        moves = "Where they coincide, a change comes from the threshold and not from the model."
        guide = moves if all(scoring.thresholds) else "Both are drawn from the same samples."
        yield Section("curves", "Performance", "Old and new curves", listed(list(new)), guide, blocks)


def _confusion(comparison: Comparison, scoring: Scoring) -> Iterator[Section]:
    old, new = (comparison.task.confusion(side) for side in (scoring.aligned.old, scoring.aligned.new))
    if not old or not new or (old.rows, old.columns) != (new.rows, new.columns):
        return
    before, after = ({(cell.row, cell.column): cell for cell in side.cells} for side in (old, new))
    cells = []
    for place in sorted(before.keys() | after.keys()):
        was, now = (side.get(place, MatrixCell(*place, 0)) for side in (before, after))
        if now.value != was.value:
            moved = sorted({*was.samples} ^ {*now.samples})
            cells.append(MatrixCell(*place, now.value - was.value, tuple(scoring.aligned.pairs.new[moved].tolist())))
    if not cells:
        return
    grown = [cell for cell in cells if cell.value > 0 and new.rows[cell.row] != new.columns[cell.column]]
    title = "No kind of confusion grew"
    if worst := max(grown, key=lambda cell: cell.value, default=None):
        pair = f"{new.rows[worst.row]} → {new.columns[worst.column]}"
        title = f"The confusion that grew most is {pair}, by {show(worst.value, new.unit)}"
    matrix = replace(new, cells=tuple(cells), signed=True, changes_by_step=(), title="")
    guide = "New minus old; off the diagonal, a rise means more mistakes."
    yield Section("confusion", "Performance", title, "Change in the confusion matrix", guide, (matrix,))
