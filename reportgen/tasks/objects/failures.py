"""Where an object detector fails: kinds of error, their price, and pictures of them."""

import numpy as np
import polars as pl
from msgspec.structs import replace

from reportgen.core.columns import number_column, plain, tags_column
from reportgen.core.dataset import Floats
from reportgen.core.findings import Finding
from reportgen.core.outcomes import Outcomes
from reportgen.core.page import SampleColumn
from reportgen.core.result import Result
from reportgen.core.sections import (
    Axis,
    Bars,
    Column,
    Gallery,
    GalleryItem,
    Note,
    Objects,
    Panel,
    Section,
    Selection,
    Series,
    Table,
)
from reportgen.core.severity import WIDE_GAP
from reportgen.core.wording import counted
from reportgen.tasks.objects.error_words import Vocabulary
from reportgen.tasks.objects.errors import NEAR_MISSES, ErrorKind
from reportgen.tasks.objects.gains import gains_by_error
from reportgen.tasks.objects.misses import ErrorCounts, counts_by_step
from reportgen.tasks.objects.selections import objects_with_outcome
from reportgen.tasks.objects.views import counted_labels, false_positives, per_sample, regions_of, sides
from reportgen.tasks.scored import ScoredRun
from reportgen.tasks.sweep import slider_steps

_COLUMN_ID = "error-type"
_PICTURED = 12
_WORTH_A_FINDING = 0.02
_KIND_IDS = ("wrong-class", "poor-box", "wrong-class-and-box", "duplicate", "background", "missed")  # as KINDS


def explain_failures(evaluation: ScoredRun, vocabulary: Vocabulary) -> Result:
    mistakes = _mistakes(evaluation.outcomes)
    size = len(evaluation.dataset)
    missed = per_sample(counted_labels(evaluation.outcomes).filter(~pl.col("found")), size)
    false = per_sample(mistakes.filter(pl.col("error") != ErrorKind.MISSED), size)
    headline = mistakes.filter(evaluation.in_headline[mistakes["sample"].to_numpy()])
    columns = (
        *(
            number_column(
                name, np.where(evaluation.evaluated, counts, np.nan), origin="model", unit="count", id=column_id
            )
            for column_id, name, counts in (
                ("errors", "Errors", missed + false),
                ("missed-detections", "Missed detections", missed),
                ("false-positives", "False positives", false),
            )
        ),
        _error_column(evaluation, mistakes, vocabulary),
    )
    if headline.is_empty():
        return Result(columns=columns)
    _, gains = gains_by_error(evaluation.headline.outcomes)
    iou = evaluation.outcomes.rules["iou"]
    now = ErrorCounts(
        np.bincount(headline["error"], minlength=len(ErrorKind)), int(missed[evaluation.in_headline].sum())
    )
    threshold = evaluation.threshold
    start = threshold.value if threshold and not threshold.by_class else None
    by_step = counts_by_step(evaluation.headline.outcomes, slider_steps(start)) if start is not None else []
    sections = [_kinds(now, by_step, gains, f"AP{iou * 100:.0f}", vocabulary)]
    if evaluation.dataset.has_images:
        sections.insert(0, _pictures(headline, evaluation.outcomes.classes, now, by_step, vocabulary))
    return Result(tuple(sections), _findings(evaluation, headline, gains, f"AP{iou * 100:.0f}", vocabulary), columns)


def _mistakes(outcomes: Outcomes) -> pl.DataFrame:
    """False positives, and the unfound objects that none of them explains. `weight` is how glaring each is."""
    false = false_positives(outcomes)
    explained = false.filter(pl.col("error").is_in(NEAR_MISSES))["object"]
    missed = counted_labels(outcomes).filter(~pl.col("found") & ~pl.col("object").is_in(explained.implode()))
    shared = ("sample", "label", "x", "y", "width", "height")
    return pl.concat(
        [
            false.select(*shared, "error", "score", weight="score"),
            missed.select(
                *shared, error=pl.lit(ErrorKind.MISSED.value, pl.Int8), score="found_score", weight=sides(missed)
            ),
        ]
    )


def _error_column(evaluation: ScoredRun, mistakes: pl.DataFrame, vocabulary: Vocabulary) -> SampleColumn:
    samples, kinds = mistakes["sample"].to_numpy(), mistakes["error"].to_numpy()
    names = [vocabulary[kind].name for kind in ErrorKind]
    column = tags_column("Error type", names, samples=samples, codes=kinds, origin="model", id=_COLUMN_ID)
    present = tuple(ErrorKind(kind).id for kind in np.unique(kinds))
    return replace(column, level_ids=present, unknown=tuple(np.flatnonzero(~evaluation.evaluated).tolist()))


def _kinds(now: ErrorCounts, by_step: list[ErrorCounts], gains: Floats, metric: str, vocabulary: Vocabulary) -> Section:
    counts = now.by_kind
    order = np.lexsort((-counts, -gains))
    words = [vocabulary[kind] for kind in order]
    names = tuple(each.name.capitalize() for each in words)
    selections = tuple(
        Selection(name, scored=True, objects=Objects(error=ErrorKind(kind).id))
        for name, kind in zip(names, order, strict=True)
    )
    axis = Axis(f"{metric} gained by fixing it, points", "points")
    table = Table(
        (
            Column("Error", names),
            Column("What it is", tuple(each.meaning for each in words)),
            Column("Cases", plain(counts[order]), "count", tuple(plain(step.by_kind[order]) for step in by_step)),
            Column(f"{metric} gained", plain(gains[order]), "points"),
        ),
        selections,
    )
    title = f"The costliest error is “{words[0].name}”, worth {gains[order[0]] * 100:.1f} points of {metric}"
    guide = (
        "Each bar is the score gained by fixing one kind of error alone, at every confidence; the bars do not add up."
    )
    bars = Bars(names, (Series("Gain", plain(gains[order])),), axis, selections=selections)
    note = Note(now.misses_in_words, tuple(step.misses_in_words for step in by_step))
    if not gains.any():
        return Section(
            "error-types", "Failures", f"No one kind of error costs {metric}", "Error types", guide, (table, note)
        )
    return Section(
        "error-types",
        "Failures",
        title,
        "Error types",
        guide,
        (bars, table, note),
        titles_by_step=(title,) * len(by_step),
    )


def _pictures(
    mistakes: pl.DataFrame,
    classes: tuple[str, ...],
    now: ErrorCounts,
    by_step: list[ErrorCounts],
    vocabulary: Vocabulary,
) -> Section:
    """The most glaring of each class in turn, and at first no image twice."""
    glaring = mistakes.sort("weight", "sample", descending=True).with_columns(
        missed=pl.col("error") == ErrorKind.MISSED
    )
    turn = pl.int_range(pl.len())
    glaring = glaring.sort(turn.over("missed", "sample") > 0, maintain_order=True)
    glaring = glaring.sort(turn.over("missed", "label"), maintain_order=True)
    galleries = []
    for missed, heading in ((True, "Missed objects, largest first"), (False, "False positives, most confident first")):
        rows = (
            glaring.filter(pl.col("missed") == missed)
            .head(_PICTURED)
            .sort("weight", descending=True, maintain_order=True)
        )
        items = tuple(
            GalleryItem(
                (Panel(row["sample"], region),), _caption(classes[row["label"]], row["error"], row["score"], vocabulary)
            )
            for row, region in zip(rows.iter_rows(named=True), regions_of(rows), strict=True)
        )
        every = objects_with_outcome("missed" if missed else "false")
        galleries += [Gallery(items, title=heading, selection=every)] if items else []
    guide = "The most glaring errors of each class; open a picture to see the whole image."
    return Section(
        "failure-pictures",
        "Failures",
        now.title,
        "Failures as pictures",
        guide,
        tuple(galleries),
        titles_by_step=tuple(step.title for step in by_step),
    )


def _caption(name: str, kind: ErrorKind, score: float, vocabulary: Vocabulary) -> str:
    if kind != ErrorKind.MISSED:
        return f"{name} {int(score * 100 + 1e-9) / 100:.2f}: {vocabulary[kind].name}"
    if np.isnan(score):
        return f"{name}: not detected"
    hundredths = int(score * 100 + 1e-9)  # rounded down, so that it never seems to reach the threshold
    return f"{name}: scored only {hundredths / 100:.2f}" if hundredths else f"{name}: scored under 0.01"


def _findings(
    evaluation: ScoredRun, mistakes: pl.DataFrame, gains: Floats, metric: str, vocabulary: Vocabulary
) -> tuple[Finding, ...]:
    kind = ErrorKind(int(np.argmax(gains)))
    cases = mistakes.filter(pl.col("error") == kind)
    if gains[kind] < _WORTH_A_FINDING or cases.is_empty():
        return ()
    worst = cases.group_by("sample").len().sort("len", "sample", descending=[True, False])["sample"].to_list()
    message = (
        f"“{vocabulary[kind].name.capitalize()}” means {vocabulary[kind].meaning.lower()}. "
        f"It has {counted(len(cases), 'case')} at the threshold. "
        f"Fixing it at every confidence would add {gains[kind] * 100:.1f} points to {metric}."
    )
    keys, action = evaluation.dataset.keys(worst), vocabulary[kind].remedy
    return (
        Finding(
            "error-type",
            # Misses are what the opening sentence and the weak kinds of object already tell.
            "medium" if gains[kind] >= WIDE_GAP and kind is not ErrorKind.MISSED else "low",
            message,
            action,
            keys,
            float(gains[kind]),
            vocabulary[kind].name,
            "error-types",
            headline=f"The costliest kind of error is “{vocabulary[kind].name}”",
            id=f"error-type:{_KIND_IDS[kind]}",
        ),
    )
