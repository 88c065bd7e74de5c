"""`reportgen export`: a saved report as JSON, Markdown, tables and charts."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from reportgen.compare.report_sets import distinct
from reportgen.core.csv_text import csv_text
from reportgen.core.errors import InputError
from reportgen.core.page import Page, SampleColumn
from reportgen.core.report import ClassSummary, Report, SliceSummary
from reportgen.pipeline.case_tables import case_tables
from reportgen.pipeline.comparing import ReportSource, load_report
from reportgen.pipeline.output import Output, json_bytes, refuse_to_overwrite
from reportgen.record.reading import NotAReportError, read_diff
from reportgen.render.export import chart_files
from reportgen.render.markdown import render_markdown
from reportgen.system.writing import write_files


def run_export(
    source: ReportSource, *, json: Path | None, markdown: Path | None, tables: Path | None, charts: Path | None
) -> list[Path]:
    if not (json or markdown or tables or charts):
        raise InputError("There is nothing to export.", "Give --json, --markdown, --tables or --charts.")
    page, report = _loaded(source, takes_diff=not json)
    files: list[tuple[Path, bytes]] = []
    if json and report:
        files.append((json, json_bytes(report.summary)))
    if markdown:
        files.append((markdown, render_markdown(page).encode()))
    if tables:
        # The byte-order mark makes spreadsheets read the text as UTF-8.
        files += [
            (tables / f"{name}.csv", csv_text(table).encode("utf-8-sig"))
            for name, table in (report_tables(report) if report else page_tables(page)).items()
        ]
    if charts:
        files += [(charts / name, content) for name, content in chart_files(page).items()]
    paths = [path for path, _ in files]
    refuse_to_overwrite(paths, [source])
    write_files(dict(files))
    return paths


def _loaded(source: ReportSource, *, takes_diff: bool) -> tuple[Page, Report | None]:
    """A diff is a page with no report behind it."""
    if takes_diff and isinstance(source, Output) and source.page.kind == "diff":
        return source.page, None
    try:
        report = load_report(source)
    except NotAReportError:
        if not takes_diff or isinstance(source, Output | Report):
            raise
        return read_diff(Path(source)), None
    return report.page, report


def page_tables(page: Page) -> dict[str, pl.DataFrame]:
    """Per sample, and per object or flip."""
    table = page.samples
    names = distinct(["key", *(column.name for column in table.columns)])
    columns = (pl.Series(table.keys), *(_values(column, len(table.keys)) for column in table.columns))
    return {"samples": pl.DataFrame(dict(zip(names, columns, strict=True)))} | case_tables(page)


def report_tables(report: Report) -> dict[str, pl.DataFrame]:
    """The page's tables, those per class and per slice, and the tables that analyses kept."""
    tables = (
        page_tables(report.page)
        | {
            "classes": _with_metrics(report.summary.classes, ("name", "support")),
            "slices": _with_metrics(report.summary.slices, ("column", "value", "samples")),
        }
        | {name: kept.select(~pl.selectors.nested()) for name, kept in report.tables.items()}
    )
    return {name: frame for name, frame in tables.items() if len(frame)}


def _values(column: SampleColumn, size: int) -> pl.Series:
    if column.kind == "number":
        return pl.Series(column.values, dtype=pl.Float64).cast(pl.Int64 if column.unit == "count" else pl.Float64)
    if column.kind == "category":
        return pl.Series([column.levels[code] if code >= 0 else None for code in column.codes], dtype=pl.String)
    tags: list[list[str]] = [[] for _ in range(size)]
    for level, members in zip(column.levels, column.members, strict=True):
        for sample in members:
            tags[sample].append(level)
    return pl.Series(["; ".join(names) for names in tags])


def _with_metrics(rows: Sequence[ClassSummary | SliceSummary], fields: tuple[str, ...]) -> pl.DataFrame:
    records = [
        {field: getattr(row, field) for field in fields}
        | {
            f"{metric}{suffix}": value
            for metric, estimate in row.metrics.items()
            for suffix, value in (("", estimate.value), ("_low", estimate.low), ("_high", estimate.high))
        }
        for row in rows
    ]
    return pl.DataFrame(records, infer_schema_length=None)
