"""`reportgen diff`: whether the new version is better than the old, and worse nowhere."""

from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np
from msgspec.structs import replace

from reportgen.compare.comparison import SIDES, Comparison, Scoring, compare
from reportgen.compare.release import check_diff
from reportgen.compare.report_sets import distinct
from reportgen.compare.summary import DiffSummary, Version
from reportgen.compare.verdicts import largest_loss
from reportgen.core.columns import number_column
from reportgen.core.dataset import Floats
from reportgen.core.page import Page, SampleColumn, SampleTable
from reportgen.core.report import Report
from reportgen.core.sections import Section
from reportgen.core.settings import Settings
from reportgen.pages.diff.advice import advice_of, pressing_findings
from reportgen.pages.diff.first_screen import caveats_of, figures_of, lead_of, other_changes, unclear_resolution
from reportgen.pages.diff.flips import flip_counts, flip_sections
from reportgen.pages.diff.maps import compare_maps, saliency_sections
from reportgen.pages.diff.other_changes import other_change_sections, tracked_findings
from reportgen.pages.diff.scores import score_sections
from reportgen.pages.pictures.budget import Candidates
from reportgen.pages.pictures.reused import Fetch, Pixels, diff_pictures

SummaryKind = TypeVar("SummaryKind")

_OUTCOME, _WORSENING = "Old against new", "Rise in error"
_OUTCOMES = {"worse": "#d4502f", "unchanged": "#76849a", "better": "#1fa187"}


@dataclass(frozen=True)
class Compared(Generic[SummaryKind]):
    page: Page
    pictures: Candidates
    summary: SummaryKind


Diff = Compared[DiffSummary]


def diff_reports(old: Report, new: Report, settings: Settings, *, fetch: Fetch | None = None) -> Diff:
    comparison = compare(old, new, settings)
    scoring = comparison.scoring
    summary = summarise(comparison, settings)
    pixels = None if settings.no_images else Pixels(comparison)
    columns = list(data_columns(new))
    sections: list[Section] = []
    worsening = np.full(new.samples.height, np.nan)
    if scoring:
        sections += score_sections(comparison, scoring)
    if by_sample := bool(scoring and not scoring.judgement.incomparable):
        assert scoring
        flips = comparison.task.flips(scoring.aligned.old, scoring.aligned.new)
        summary = replace(summary, flips=flip_counts(flips))
        sections += flip_sections(comparison, scoring, flips, pixels, fetch)
        worsening, changes = _sample_changes(comparison, scoring)
        columns += changes
    if maps := compare_maps(comparison, overlay=_OUTCOME if by_sample else ""):
        summary = replace(summary, embedding=maps.similarity)
        sections += maps.sections
        columns += maps.columns
    sections += saliency_sections(comparison)
    sections += other_change_sections(comparison, summary.findings, (summary.old, summary.new))
    compared = f" · {summary.samples.compared:,} {comparison.noun}s compared" if scoring else ""
    page = Page(
        kind="diff",
        title=" → ".join(distinct([old.summary.name, new.summary.name])),
        subtitle=f"{new.summary.dataset.name}{compared}",
        lead=summary.message,
        advice=advice_of(comparison, summary),
        verdict=summary.verdict,
        preface=summary.changes,
        caveats=caveats_of(comparison),
        figures=figures_of(comparison),
        checks=summary.gates,
        findings=pressing_findings(comparison, summary, worsening),
        sections=tuple(sections),
        skipped=() if maps else (("Maps", "The reports do not both hold an embedding of the same samples."),),
        classes=new.page.classes,
        samples=SampleTable(new.page.samples.keys, tuple(columns), comparison.noun, _WORSENING if by_sample else ""),
    )
    order = np.argsort(-worsening, kind="stable").tolist()
    return Compared(page, diff_pictures(comparison, page, pixels, order), summary)


def summarise(comparison: Comparison, settings: Settings) -> DiffSummary:
    """All but the flips and the embeddings."""
    scoring = comparison.scoring
    summaries = comparison.old.summary, comparison.new.summary
    thresholds = scoring.thresholds if scoring else [side.threshold for side in summaries]
    old, new = (
        Version(name=side.name, created=side.created, split=side.split, model=side.model, threshold=threshold)
        for side, threshold in zip(summaries, thresholds, strict=True)
    )
    summary = DiffSummary(
        verdict=None,
        message=lead_of(comparison),
        task=comparison.task.name,
        old=old,
        new=new,
        samples=comparison.counts,
        changes=other_changes(comparison),
        findings=tracked_findings(comparison),
        gates=check_diff(comparison, settings),
    )
    if not scoring:
        return summary
    judgement = scoring.judgement
    return replace(
        summary,
        verdict=judgement.verdict,
        metric=judgement.metric.id,
        metrics=judgement.metrics,
        largest_loss=largest_loss(judgement.metric, judgement.headline, samples=judgement.samples),
        resolution=unclear_resolution(scoring),
        resampling=scoring.resampling,
        classes=judgement.classes,
        slices=judgement.slices,
    )


def data_columns(report: Report) -> tuple[SampleColumn, ...]:
    """The columns of a report that hold for any model."""
    return tuple(column for column in report.page.samples.columns if column.origin in ("dataset", "metadata", "image"))


def _sample_changes(comparison: Comparison, scoring: Scoring) -> tuple[Floats, list[SampleColumn]]:
    """How much each sample's error rose, and the columns that show it."""
    aligned = scoring.aligned
    old, new = (comparison.task.sample_scores(side) for side in (aligned.old, aligned.new))
    values = np.full((3, comparison.new.samples.height), np.nan)
    values[:, aligned.pairs.new] = old.values, new.values, new.errors - old.errors
    worsening = values[2]
    codes = np.nan_to_num(1 - np.sign(worsening), nan=-1).astype(int)
    outcome = SampleColumn(
        _OUTCOME, "category", "model", levels=(*_OUTCOMES,), codes=(*codes.tolist(),), colours=(*_OUTCOMES.values(),)
    )
    names = (*(f"{new.quantity}, {side}" for side in SIDES), _WORSENING)
    return worsening, [
        outcome,
        *(number_column(name, row, origin="model") for name, row in zip(names, values, strict=True)),
    ]
