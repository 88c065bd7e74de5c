"""What one task step or analysis adds to a report."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import polars as pl

from reportgen.core.analysis_status import AnalysisStatus, NotRunReason
from reportgen.core.findings import Finding
from reportgen.core.page import SampleColumn
from reportgen.core.report import SliceSummary
from reportgen.core.sections import Section


@dataclass(frozen=True)
class Result:
    sections: tuple[Section, ...] = ()
    findings: tuple[Finding, ...] = ()
    columns: tuple[SampleColumn, ...] = ()  # overlays and filters, over all of the dataset's samples
    slices: tuple[SliceSummary, ...] = ()
    tables: Mapping[str, pl.DataFrame] = field(default_factory=dict)  # kept in the report, for diff and export
    caveats: tuple[str, ...] = ()  # what must be said beside the headline figures
    not_run: NotRunReason | None = None  # why the analysis could not answer its question
    analyses: tuple[AnalysisStatus, ...] = ()  # filled in by whatever runs the analyses


def merged(results: Iterable[Result]) -> Result:
    parts = list(results)
    return Result(
        sections=tuple(section for part in parts for section in part.sections),
        findings=tuple(finding for part in parts for finding in part.findings),
        columns=tuple(column for part in parts for column in part.columns),
        slices=tuple(row for part in parts for row in part.slices),
        tables={name: table for part in parts for name, table in part.tables.items()},
        caveats=tuple(caveat for part in parts for caveat in part.caveats),
        not_run=next((part.not_run for part in parts if part.not_run), None),
        analyses=tuple(status for part in parts for status in part.analyses),
    )
