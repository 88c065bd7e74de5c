"""Extracting embeddings and plotting a map, each by itself."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from reportgen.analysis.embedding.drawing import layout_of
from reportgen.analysis.embedding.sources import embedded_samples
from reportgen.core.dataset import Floats
from reportgen.core.errors import InputError
from reportgen.core.page import Album, Page, SampleTable
from reportgen.core.sections import Map, Section
from reportgen.core.settings import Settings, Source
from reportgen.core.wording import counted
from reportgen.inference.model import load_model
from reportgen.inference.run import scan
from reportgen.pipeline.inputs import load_dataset
from reportgen.pipeline.output import Output
from reportgen.readers.tables import read_table, typed
from reportgen.record import embed
from reportgen.render.html import render_html
from reportgen.stats.binning import metadata_columns


def extract_embeddings(settings: Settings) -> tuple[list[str], Floats]:
    dataset = load_dataset(replace(settings, model=None))  # nothing is scored, so it needs no labels
    model = None if settings.model is None else load_model(settings, dataset)
    images, predictions = scan(dataset, settings, model, np.ones(len(dataset), bool))
    learned = predictions.embeddings if predictions else None
    embedded = embedded_samples(
        dataset, given=None, from_model=learned, layer=settings.layer, images=images if dataset.has_images else None
    )
    if embedded is None:
        raise InputError("There is nothing to embed.", "Give a dataset with image files or feature columns.")
    return list(dataset.keys(embedded.samples)), embedded.vectors


def plot_map(coordinates: Floats, overlays: Source, keys: Sequence[str] | None, title: str) -> Output:
    points = np.asarray(coordinates, float)
    if points.ndim != 2 or points.shape[1] != 2 or not np.isfinite(points).all():
        raise InputError(f"The coordinates, of shape {points.shape}, are not pairs of numbers.", "Reduce them first.")
    names = tuple(map(str, range(len(points)) if keys is None else keys))
    table = None if overlays is None else typed(read_table(overlays))
    if len(names) != len(points) or (table is not None and len(table) != len(points)):
        raise InputError("The keys or overlays do not match the points.", f"Give {len(points):,} of each.")
    columns = () if table is None else metadata_columns(table)
    block = Map(tuple(range(len(points))), (layout_of(title, points),), overlay=columns[0].id if columns else "")
    lead = counted(len(points), "sample")
    section = Section("map", "Map", lead, "Map", "Samples that lie close together are alike.", (block,))
    page = Page(kind="map", title=title, lead=lead, sections=(section,), samples=SampleTable(names, columns, "sample"))
    return Output(embed(render_html(page), page, Album()), page, {"samples": len(points)})
