"""`reportgen diff`: whether the new version is better than the old, and worse nowhere."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from reportgen.compare.diff import Diff, SampleChanges, diff_of
from reportgen.compare.report_sets import distinct
from reportgen.compare.summary import DiffSummary
from reportgen.core.columns import number_column
from reportgen.core.page import Page, SampleColumn, SampleTable
from reportgen.core.report import Report
from reportgen.core.sections import Section
from reportgen.core.settings import Settings
from reportgen.core.wording import Unit
from reportgen.pages.diff.advice import advice_of, pressing_findings
from reportgen.pages.diff.first_screen import caveats_of, figures_of
from reportgen.pages.diff.flips import flip_sections, flip_table
from reportgen.pages.diff.maps import map_columns, map_section
from reportgen.pages.diff.other_changes import other_change_sections
from reportgen.pages.diff.saliency import saliency_section
from reportgen.pages.diff.scores import score_sections
from reportgen.pages.diff.search import search_section
from reportgen.pages.pictures.budget import Candidates
from reportgen.pages.pictures.reused import Fetch, Pixels, diff_pictures

SummaryKind = TypeVar("SummaryKind")

_OUTCOME, _WORSENING = "old-against-new", "rise-in-error"  # ids of columns
_OUTCOMES = {"worse": "#d4502f", "unchanged": "#76849a", "better": "#1fa187"}


@dataclass(frozen=True)
class Compared(Generic[SummaryKind]):
    page: Page
    pictures: Candidates
    summary: SummaryKind


def diff_reports(old: Report, new: Report, settings: Settings, *, fetch: Fetch | None = None) -> Compared[DiffSummary]:
    diff = diff_of(old, new, settings)
    comparison, summary, by_sample = diff.comparison, diff.summary, diff.sample_changes
    scoring = comparison.scoring
    pixels = None if settings.no_images else Pixels(comparison)
    columns = (*data_columns(new), *(_change_columns(by_sample) if by_sample else ()), *map_columns(diff))
    compared = f" · {summary.samples.compared:,} {comparison.noun}s compared" if scoring else ""
    names = distinct([old.summary.name, new.summary.name])
    page = Page(
        kind="diff",
        title=" → ".join(names),
        subtitle=f"Old: {names[0]} · New: {names[1]} · {new.summary.dataset.name}{compared}",
        lead=summary.message,
        advice=advice_of(diff),
        verdict=summary.verdict,
        preface=summary.changes,
        caveats=(*(waiver.sentence for waiver in summary.waivers), *caveats_of(comparison)),
        figures=figures_of(comparison),
        checks=summary.gates,
        findings=pressing_findings(diff),
        sections=tuple(_sections(diff, pixels, fetch)),
        skipped=() if diff.embedded else (("Maps", "The reports do not both hold an embedding of the same samples."),),
        classes=new.page.classes,
        samples=SampleTable(new.page.samples.keys, columns, comparison.noun, _WORSENING if by_sample else ""),
        flips=flip_table(scoring, diff.flips) if scoring and diff.flips else None,
    )
    order = np.argsort(-diff.worsening, kind="stable").tolist()
    return Compared(page, diff_pictures(comparison, page, pixels, order), summary)


def _sections(diff: Diff, pixels: Pixels | None, fetch: Fetch | None) -> Iterator[Section]:
    comparison, summary = diff.comparison, diff.summary
    if scoring := comparison.scoring:
        yield from search_section(comparison, scoring, pixels)
        yield from score_sections(comparison, scoring)
        yield from flip_sections(comparison, scoring, diff.flips, pixels, fetch)
    if maps := map_section(diff, overlay=_OUTCOME if diff.sample_changes else ""):
        yield maps
    if diff.saliency:
        yield saliency_section(diff.saliency, comparison.noun)
    yield from other_change_sections(comparison, summary.findings, (summary.old, summary.new))


def data_columns(report: Report) -> tuple[SampleColumn, ...]:
    """The columns of a report that hold for any model."""
    return tuple(column for column in report.page.samples.columns if column.origin in ("dataset", "metadata", "image"))


def _change_columns(changes: SampleChanges) -> Iterator[SampleColumn]:
    rise = changes.worsening
    codes = np.select([rise > 0, rise == 0, rise < 0], [0, 1, 2], default=-1)  # in the order of _OUTCOMES
    yield SampleColumn(
        "Old against new",
        "category",
        "model",
        levels=(*_OUTCOMES,),
        codes=(*codes.tolist(),),
        colours=(*_OUTCOMES.values(),),
        id=_OUTCOME,
    )
    score: Unit = "fraction" if changes.are_fractions else "number"
    change: Unit = "points" if changes.are_fractions else "change"
    yield number_column(f"{changes.quantity}, old", changes.old, origin="model", unit=score, id="score-old")
    yield number_column(f"{changes.quantity}, new", changes.new, origin="model", unit=score, id="score-new")
    yield number_column("Rise in error", rise, origin="model", unit=change, id=_WORSENING)
