"""Turns a report into parts, and puts them into its page."""

import zlib
from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl
from msgspec.structs import replace

from reportgen.core.embedding import StoredEmbedding
from reportgen.core.page import Album, Page, SampleTable
from reportgen.core.report import RECORD_VERSION, Report
from reportgen.core.slices import SliceColumn
from reportgen.record.abridging import abridged
from reportgen.record.manifest import EmbeddingHeader, Manifest, OutcomesHeader, SliceHeader
from reportgen.record.profile import profile_parts
from reportgen.record.script_elements import Part

MARKER = "<!--parts-->"


def page_parts(page: Page) -> dict[str, Part]:
    """What a page's scripts read, apart from its album."""
    page = abridged(page)
    tables = {"samples": page.samples, "objects": page.objects, "flips": page.flips}
    parts = {name: Part.gzip(table) for name, table in tables.items() if table is not None}
    return parts | {"page": Part.gzip(replace(page, samples=SampleTable(), objects=None, flips=None))}


def report_parts(report: Report) -> dict[str, Part]:
    """What later commands read, apart from the page and its album."""
    tables = {"index": report.samples} | {f"tables/{name}": table for name, table in report.tables.items()}
    if report.outcomes:
        tables |= {f"outcomes/{name}": table for name, table in report.outcomes.tables.items()}
    if report.embedding:
        tables |= _embedding_tables(report.embedding)
    parts = {"summary": Part.gzip(report.summary)} | slice_parts(report.slices) | profile_parts(report.profile)
    return parts | {name: Part.table(table) for name, table in tables.items()}


def slice_parts(columns: Sequence[SliceColumn]) -> dict[str, Part]:
    if not columns:
        return {}
    headers = [SliceHeader(column.name, column.levels, column.edges) for column in columns]
    codes = pl.DataFrame({str(position): column.codes.astype(np.int32) for position, column in enumerate(columns)})
    return {"slices/columns": Part.gzip(headers), "slices/codes": Part.table(codes)}


def embed_parts(html: str, parts: Mapping[str, Part], album: Album, *, kind: str, report: Report | None = None) -> str:
    parts = {**parts, "drawings": Part.gzip(album.drawings), "pictures": Part.json(album.pictures)}
    manifest = Manifest(RECORD_VERSION, kind, {name: zlib.crc32(part.text) for name, part in parts.items()})
    if report and (outcomes := report.outcomes):
        manifest.outcomes = OutcomesHeader(outcomes.size, outcomes.classes, dict(outcomes.rules))
    if report and (stored := report.embedding):
        scales = tuple(stored.scales.tolist())
        manifest.embedding = EmbeddingHeader(stored.source, stored.reducer, float(stored.variance_kept), scales)
    parts["manifest"] = Part.json(manifest)
    before, _, after = html.rpartition(MARKER)
    return "".join([before, *(part.element(name) for name, part in parts.items()), after])


def embed(html: str, page: Page, album: Album) -> str:
    """A page that is no record of an evaluation, such as a diff."""
    return embed_parts(html, page_parts(page), album, kind=page.kind)


def _embedding_tables(stored: StoredEmbedding) -> dict[str, pl.DataFrame]:
    x, y = stored.coordinates.astype(np.float32).T
    points = {"sample": stored.samples.astype(np.int32), "x": x, "y": y}
    codes = {f"component_{index}": column for index, column in enumerate(stored.codes.T)}
    basis = {f"component_{index}": row for index, row in enumerate(stored.basis.astype(np.float32))}
    return {
        "embedding/points": pl.DataFrame(points | codes),
        "embedding/basis": pl.DataFrame({"mean": stored.mean.astype(np.float32)} | basis),
    }
