"""The two embeddings side by side, and where the two models look."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from reportgen.analysis.embedding.sources import describe_source
from reportgen.compare.comparison import SIDES, Comparison
from reportgen.compare.summary import Similarity
from reportgen.core.columns import number_column, plain
from reportgen.core.dataset import Indices
from reportgen.core.embedding import StoredEmbedding
from reportgen.core.page import SampleColumn
from reportgen.core.sections import (
    AnyBlock,
    Column,
    Figure,
    Figures,
    Gallery,
    GalleryItem,
    Layout,
    Map,
    Note,
    Panel,
    Section,
    Selection,
    Table,
)
from reportgen.core.wording import counted, show
from reportgen.stats.alignment import linear_cka, procrustes_align, refine_layout, standardised, still_neighbours
from reportgen.stats.neighbours import nearest_others
from reportgen.stats.sampling import by_lowest_hash

NEIGHBOURS = 15
MOST_POINTS = 5_000
_FEWEST_POINTS = 6
_MOST_LISTED = 12
_KEPT = "Neighbours kept"


@dataclass(frozen=True)
class Maps:
    sections: tuple[Section, ...]
    similarity: Similarity | None = None
    columns: tuple[SampleColumn, ...] = ()


def compare_maps(comparison: Comparison, *, overlay: str) -> Maps | None:
    old, new = comparison.old.embedding, comparison.new.embedding
    if not old or not new:
        return None
    before, after = _shared_points(comparison, old.samples, new.samples)
    if len(after) < _FEWEST_POINTS:
        return None
    if {old.source.kind, new.source.kind} & {"descriptor", "features"}:
        guide = "The reports do not both hold a model's own embedding, so there is one map and no similarity."
        block = stored_map(new, after, overlay)
        subtitle = f"Map of {describe_source(new.source)}"
        return Maps((Section("map", "Map", "Where the changes lie", subtitle, guide, (block,)),))
    has_vectors = bool(old.codes.shape[1] and new.codes.shape[1])
    vectors = [side.components if has_vectors else side.coordinates for side in (old, new)]
    cka = linear_cka(vectors[0][before], vectors[1][after]) if has_vectors else None

    keys, total = comparison.new.page.samples.keys, len(after)
    drawn = np.sort(by_lowest_hash(keys[sample] for sample in new.samples[after])[:MOST_POINTS])
    before, after = before[drawn], after[drawn]
    count = min(NEIGHBOURS, len(after) // 3)
    neighbours = [
        nearest_others(side[rows].astype(np.float32), count)[0]
        for side, rows in zip(vectors, (before, after), strict=True)
    ]
    kept = still_neighbours(*neighbours).mean(axis=1)
    start = standardised(new.coordinates[after])
    if has_vectors:
        places = [standardised(refine_layout(start, side)) for side in neighbours]
        method = "Both maps settle from one start by one rule, each on its own model's neighbours"
    else:
        places = [standardised(old.coordinates[before]), start]
        method = "A report holds only coordinates, so the maps are turned to match and may differ by chance"
    places[0] = procrustes_align(*places)

    samples = new.samples[after]
    overlap = float(kept.mean())
    figures = [
        Figure("Neighbour overlap", overlap, note=f"of the {count} nearest; {show(count / (len(kept) - 1))} by chance")
    ]
    if has_vectors:
        variance = " and ".join(show(side.variance_kept) for side in (old, new))
        note = f"1 is the same geometry; from components that keep {variance} of the variance"
        figures.append(Figure("CKA", None if cka is None else round(cka, 3), "number", note))
    layouts = tuple(
        Layout(name, plain(xy[:, 0], 3), plain(xy[:, 1], 3)) for name, xy in zip(SIDES, places, strict=True)
    )
    blocks: list[AnyBlock] = [Figures(tuple(figures)), Map(tuple(samples.tolist()), layouts, overlay=overlay or _KEPT)]
    if overlap < 1:
        blocks.append(_most_changed(comparison, samples, kept, count))
    sampled = f" Neighbours and maps use {len(after):,} of the {total:,} points." if len(after) < total else ""
    source = describe_source(new.source)
    if old.source != new.source:
        source = f"{describe_source(old.source)} (old) and {source} (new)"
    title = f"{comparison.noun.capitalize()}s keep {show(overlap)} of their nearest neighbours"
    guide = f"Each point is one {comparison.noun}, near those that its version finds similar; both maps zoom together."
    origin = f"From {source}. {method}.{sampled}"
    section = Section("map", "Map", title, "Old and new maps", guide, (*blocks, Note(origin)))
    totals, points = (np.bincount(samples, weights, len(keys)) for weights in (kept, None))
    shares = np.divide(totals, points, out=np.full(len(keys), np.nan), where=points > 0)
    similarity = Similarity(points=len(after), neighbours=count, neighbour_overlap=overlap, cka=cka)
    return Maps((section,), similarity, (number_column(_KEPT, shares, origin="model", unit="fraction"),))


def stored_map(embedding: StoredEmbedding, points: Indices, overlay: str) -> Map:
    x, y = standardised(embedding.coordinates[points]).T
    layout = Layout(embedding.reducer.upper(), plain(x, 3), plain(y, 3))
    return Map(tuple(embedding.samples[points].tolist()), (layout,), overlay=overlay)


def saliency_sections(comparison: Comparison) -> Iterator[Section]:
    old, new = (report.tables.get("saliency") for report in (comparison.old, comparison.new))
    if old is None or new is None:
        return
    before, after = _shared_points(comparison, old["sample"].to_numpy(), new["sample"].to_numpy())
    old, new = old[before], new[after]
    grids = [np.array(side["heat"].to_list(), float) for side in (old, new)]
    if not len(after) or grids[0].shape != grids[1].shape:
        return
    lit = np.flatnonzero(grids[0].any(axis=(1, 2)) & grids[1].any(axis=(1, 2)))
    if not len(lit):
        return
    shared = np.minimum(*(grid[lit] / grid[lit].sum(axis=(1, 2), keepdims=True) for grid in grids)).sum(axis=(1, 2))
    figures = [Figure("Saliency in common", float(shared.mean()), note=f"over {counted(len(lit), comparison.noun)}")]
    figures += [
        Figure(f"On labelled objects, {name}", side.select(pl.mean("on_objects")).item())
        for name, side in zip(SIDES, (old, new), strict=True)
        if side["on_objects"].count()
    ]
    items = tuple(
        GalleryItem(
            tuple(
                Panel(
                    new["sample"][int(lit[index])], layer=layer, heat=tuple(plain(row, 2) for row in grid[lit[index]])
                )
                for layer, grid in zip(SIDES, grids, strict=True)
            ),
            f"{show(shared[index])} in common",
        )
        for index in np.argsort(shared, kind="stable")[:_MOST_LISTED]
    )
    title = f"The models share {show(shared.mean())} of their saliency"
    guide = "100% means that both look at the same places; the pictures on which they differ most come first."
    yield Section("saliency", "Map", title, "Where the models look", guide, (Figures(tuple(figures)), Gallery(items)))


def _shared_points(comparison: Comparison, old: Indices, new: Indices) -> tuple[Indices, Indices]:
    """Positions in two lists of samples that stand for the same thing. A scene's tiles pair off in order."""
    rows = comparison.pairing.pairs.new_of_old(comparison.old.samples.height)
    before, after = (
        pl.DataFrame({"sample": samples.astype(np.int64)})
        .with_row_index(name)
        .with_columns(tile=pl.int_range(pl.len()).over("sample"), tiles=pl.len().over("sample"))
        for name, samples in zip(SIDES, (rows[old], new), strict=True)
    )
    shared = before.join(after, on=["sample", "tile", "tiles"]).sort("new")
    return shared["old"].to_numpy(), shared["new"].to_numpy()


def _most_changed(comparison: Comparison, samples: Indices, kept: np.ndarray, count: int) -> Table:
    order = [point for point in np.argsort(kept, kind="stable")[:_MOST_LISTED] if kept[point] < 1]
    chosen = samples[order].tolist()
    keys = [comparison.new.page.samples.keys[sample] for sample in chosen]
    columns = (
        Column(comparison.noun.capitalize(), tuple(keys)),
        Column(f"{_KEPT}, of {count}", plain(kept[order] * count, 0), "count"),
    )
    selections = tuple(Selection(key, (sample,)) for key, sample in zip(keys, chosen, strict=True))
    return Table(columns, selections, title="Whose neighbours changed most", folded=True)
