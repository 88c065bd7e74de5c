"""The two embeddings side by side."""

from collections.abc import Iterator

import numpy as np

from reportgen.analysis.embedding.sources import describe_source
from reportgen.compare.comparison import SIDES, Comparison
from reportgen.compare.diff import Diff
from reportgen.compare.embeddings import Neighbourhoods, SharedPoints
from reportgen.core.columns import number_column, plain
from reportgen.core.dataset import Floats
from reportgen.core.page import SampleColumn
from reportgen.core.sections import (
    AnyBlock,
    Column,
    Figure,
    Figures,
    Note,
    Section,
    Selection,
    Table,
)
from reportgen.core.wording import show
from reportgen.pages.named_maps import named_map, stored_map

_MOST_LISTED = 12
_KEPT, _KEPT_ID = "Neighbours kept", "neighbours-kept"


def map_section(diff: Diff, *, overlay: str) -> Section | None:
    if not diff.embedded:
        return None
    if not diff.neighbourhoods:
        return _one_map(diff, diff.embedded, overlay)
    neighbourhoods, noun = diff.neighbourhoods, diff.comparison.noun
    overlap = neighbourhoods.similarity.neighbour_overlap
    layouts = dict(zip(SIDES, neighbourhoods.layouts, strict=True))
    blocks: list[AnyBlock] = [
        _figures(neighbourhoods),
        named_map(diff.comparison.new, neighbourhoods.points.samples, layouts, overlay or _KEPT_ID, _worsening(diff)),
    ]
    if overlap < 1:
        blocks.append(_most_changed(diff.comparison, neighbourhoods))
    blocks.append(_method(diff.embedded, drawn=len(neighbourhoods.points)))
    title = f"{noun.capitalize()}s keep {show(overlap)} of their nearest neighbours"
    guide = f"Each point is one {noun}, near those that its version finds similar; both maps zoom together."
    return Section("map", "Map", title, "Old and new maps", guide, tuple(blocks))


def map_columns(diff: Diff) -> Iterator[SampleColumn]:
    if diff.neighbourhoods:
        shares = diff.neighbourhoods.kept_by_sample(diff.comparison.new.samples.height)
        yield number_column(_KEPT, shares, origin="model", unit="fraction", id=_KEPT_ID)


def _worsening(diff: Diff) -> Floats | None:
    return diff.sample_changes.worsening if diff.sample_changes else None


def _one_map(diff: Diff, shared: SharedPoints, overlay: str) -> Section:
    guide = "The reports do not both hold a model's own embedding, so there is one map and no similarity."
    topic = f"Map of {describe_source(shared.new.source)}"
    block = stored_map(diff.comparison.new, shared.new, shared.new_points, overlay, _worsening(diff))
    return Section("map", "Map", "Where the changes lie", topic, guide, (block,))


def _figures(neighbourhoods: Neighbourhoods) -> Figures:
    similarity, points = neighbourhoods.similarity, neighbourhoods.points
    note = f"of the {similarity.neighbours} nearest; {show(neighbourhoods.overlap_by_chance)} by chance"
    figures = [Figure("Neighbour overlap", similarity.neighbour_overlap, note=note)]
    if points.has_vectors:
        variance = " and ".join(show(side.variance_kept) for side in (points.old, points.new))
        note = f"1 is the same arrangement, 0 an unrelated one; measured on {variance} of their detail"
        figures.append(
            Figure(
                "Likeness of the embeddings",
                None if similarity.cka is None else round(similarity.cka, 3),
                "number",
                note,
            )
        )
    return Figures(tuple(figures))


def _method(shared: SharedPoints, *, drawn: int) -> Note:
    source = describe_source(shared.new.source)
    if shared.old.source != shared.new.source:
        source = f"{describe_source(shared.old.source)} (old) and {source} (new)"
    if shared.has_vectors:
        method = "Both maps settle from one start by one rule, each on its own model's neighbours"
    else:
        method = "A report holds only coordinates, so the maps are turned to match and may differ by chance"
    sampled = f" Neighbours and maps use {drawn:,} of the {len(shared):,} points." if drawn < len(shared) else ""
    return Note(f"From {source}. {method}.{sampled}")


def _most_changed(comparison: Comparison, neighbourhoods: Neighbourhoods) -> Table:
    kept, count = neighbourhoods.kept, neighbourhoods.similarity.neighbours
    order = [point for point in np.argsort(kept, kind="stable")[:_MOST_LISTED] if kept[point] < 1]
    chosen = neighbourhoods.points.samples[order].tolist()
    keys = [comparison.new.page.samples.keys[sample] for sample in chosen]
    columns = (
        Column(comparison.noun.capitalize(), tuple(keys)),
        Column(f"{_KEPT}, of {count}", plain(kept[order] * count, 0), "count"),
    )
    selections = tuple(Selection(key, (sample,)) for key, sample in zip(keys, chosen, strict=True))
    return Table(columns, selections, title="Whose neighbours changed most", folded=True)
