"""The map: every sample as a point, near those that resemble it."""

from dataclasses import dataclass

import numpy as np

from reportgen.analysis.context import Context
from reportgen.analysis.embedding import clusters
from reportgen.analysis.embedding.areas import (
    ScoredRegion,
    area_of,
    region_table,
    sample_errors,
    scored_regions,
    scores_in_words,
    weak_areas_in_words,
)
from reportgen.analysis.embedding.average_colour import average_colours
from reportgen.analysis.embedding.drawing import layout_of, likeness_of
from reportgen.analysis.embedding.examples import either
from reportgen.analysis.embedding.fields import Grid
from reportgen.analysis.embedding.main_class import main_classes
from reportgen.analysis.embedding.points import hides_distances, per_sample, single_labels
from reportgen.analysis.embedding.reducers import FEWEST_FOR_NEIGHBOURS, REDUCERS
from reportgen.analysis.embedding.sources import describe_source
from reportgen.core import column_ids
from reportgen.core.dataset import Indices
from reportgen.core.embedding import StoredEmbedding
from reportgen.core.page import SampleColumn
from reportgen.core.result import Result
from reportgen.core.sections import AnyBlock, Map, Note, Section
from reportgen.core.tiles import TileMap
from reportgen.core.wording import counted, listed
from reportgen.stats.neighbours import nearest_others
from reportgen.stats.vectors import subsample_rows

FEWEST_POINTS = 4
_CLEAR_GROUPING = 0.4  # agreement between neighbours, where chance is 0 and always is 1


@dataclass(frozen=True)
class _Grouping:
    """Something by which the map's points may group."""

    name: str
    overlay: str
    codes: Indices  # per point; -1 is unknown


def analyse(context: Context) -> Result:
    assert context.map
    colours = average_colours(context.images) if context.images else None
    main_class = main_classes(context.dataset)
    columns = tuple(filter(None, (main_class, colours)))
    regions = scored_regions(context)
    stored = context.map()
    if len(stored.samples) < FEWEST_POINTS:
        return Result(columns=columns, not_run="too-few-samples")

    title, overlay = _title_and_overlay(context, stored, main_class, colours)
    if regions and (weakest := max(regions, key=lambda region: region.shortfall)).shortfall:
        title += f"; the model is weakest in “{weakest.name}”"
    blocks: tuple[AnyBlock, ...] = (
        _block(context, stored, regions, overlay=overlay or (clusters.COLUMN_ID if regions else "")),
        *([region_table(context, regions)] if regions else []),
        Note(" ".join(filter(None, [_method_note(context, stored), _not_placed(context, stored)]))),
    )
    guide = (
        f"Each point is one {_noun(context, stored)}, near those that resemble it; the gaps between groups mean little."
    )
    return Result(sections=(Section("map", "Map", title, f"Map of {context.noun}s", guide, blocks),), columns=columns)


def _block(context: Context, stored: StoredEmbedding, regions: list[ScoredRegion], *, overlay: str) -> Map:
    tiles = tuple(map(tuple, stored.regions.tolist())) if isinstance(stored, TileMap) else ()
    codes = clusters.regions(context).codes[stored.samples] if regions else None
    # A scene's error says nothing of where in it the model fails.
    weak = None if tiles else Grid(stored.coordinates).weak_areas(sample_errors(context)[stored.samples])
    return Map(
        tuple(stored.samples.tolist()),
        (layout_of(_reducer_label(stored), stored.coordinates, codes, weak),),
        tiles,
        overlay=overlay,
        areas=tuple(area_of(context, region) for region in regions),
        area_codes=() if codes is None else tuple(codes.tolist()),
        weak_meaning=weak_areas_in_words(context, weak) if weak else "",
        score_note=scores_in_words(context) if regions else "",
        likeness=likeness_of(stored.components) if context.images else b"",
    )


def _noun(context: Context, stored: StoredEmbedding) -> str:
    return "tile" if isinstance(stored, TileMap) else context.noun


def _reducer_label(stored: StoredEmbedding) -> str:
    return REDUCERS[stored.reducer].label if stored.reducer in REDUCERS else "Given coordinates"


def _title_and_overlay(
    context: Context, stored: StoredEmbedding, main_class: SampleColumn | None, colours: SampleColumn | None
) -> tuple[str, str]:
    """The title, and the overlay that shows it. Colour is named only where nothing else explains the map."""
    noun = _noun(context, stored)
    groupings = _groupings(context, stored)
    if main_class and not isinstance(stored, TileMap):
        groupings.append(_Grouping("main label", main_class.id, np.array(main_class.codes)[stored.samples]))
    last_resort = []
    if colours and not isinstance(stored, TileMap):  # A tile need not have its scene's colour.
        last_resort = [_Grouping("average colour", colours.id, np.array(colours.codes)[stored.samples])]

    rows = subsample_rows(len(stored.samples), 1500)
    neighbours, _ = nearest_others(stored.coordinates[rows], 5)
    for tier in (groupings, last_resort):
        homophily = [_homophily(grouping.codes[rows], neighbours) for grouping in tier]
        if max(homophily, default=0) >= _CLEAR_GROUPING:
            best = tier[int(np.argmax(homophily))]
            return f"On the map, {noun}s group by {best.name}", best.overlay
    if len(names := clusters.names(context)) > 1 and all(name.traits for name in names):
        return f"On the map, {noun}s fall into {len(names)} regions", ""
    if groupings:
        return f"On the map, {noun}s do not clearly group by {either([each.name for each in groupings])}", ""
    return f"{counted(len(stored.samples), noun)}, arranged by similarity", ""


def _groupings(context: Context, stored: StoredEmbedding) -> list[_Grouping]:
    groupings = [
        _Grouping(column.name, column.id, np.array(column.codes)[stored.samples])
        for column in context.metadata
        if column.codes
    ]
    if len(context.dataset.splits) > 1:
        splits = context.dataset.samples["split"].rank("dense").to_numpy().astype(int)
        groupings.append(_Grouping("split", column_ids.SPLIT, splits[stored.samples]))
    if not isinstance(stored, TileMap) and (classes := single_labels(context)) is not None and classes.max() >= 0:
        groupings.append(_Grouping("class", column_ids.LABEL, per_sample(context, classes, blank=-1)[stored.samples]))
    return groupings


def _homophily(codes: Indices, neighbours: Indices) -> float:
    """Adjusted homophily: how much more often than by chance neighbours share a level, less two standard errors."""
    known = (codes[:, None] >= 0) & (codes[neighbours] >= 0)
    sizes = np.bincount(codes[codes >= 0])
    if known.sum() < 50 or np.count_nonzero(sizes) < 2:
        return 0.0
    chance = np.sum((sizes / sizes.sum()) ** 2)
    same = (codes[:, None] == codes[neighbours])[known].mean()
    return float((same - chance - 2 * np.sqrt(same * (1 - same) / sizes.sum())) / (1 - chance))


def _method_note(context: Context, stored: StoredEmbedding) -> str:
    points, asked = counted(len(stored.samples), _noun(context, stored)), REDUCERS[context.settings.reducer].label
    source = describe_source(stored.source)
    if stored.source.kind == "coordinates":
        return f"{points}, at {source}."
    text = f"{_reducer_label(stored)} of {points}, from {source} ({counted(len(stored.mean), 'dimension')})."
    if hides_distances(context):
        text += " Each value stands in by its slice, so that the map gives none away."
    if stored.source.kind == "descriptor":
        text += " There are no embeddings from a model, so the map shows looks, not content."
    if context.settings.map_from is not None:
        return f"{text} Each is placed among its nearest neighbours on the earlier report's map, however far they are."
    if stored.reducer == context.settings.reducer:
        return text
    simple = len(stored.samples) < FEWEST_FOR_NEIGHBOURS or len(stored.mean) <= 2 or not stored.codes.any()
    return f"{text} {asked} {'has too little to work on' if simple else 'did not finish'}, so PCA stands in."


def _not_placed(context: Context, stored: StoredEmbedding) -> str:
    assert context.embedded
    dataset, embedded = context.dataset, context.embedded.samples
    missing = ~np.isin(np.arange(len(dataset)), embedded)
    unrun = missing & ~context.evaluation.predictions.ran if context.evaluation else np.zeros_like(missing)
    unrun &= context.settings.model is not None and context.settings.embeddings is None
    unrun &= dataset.in_split("train")
    broken = np.flatnonzero(missing & ~unrun)
    parts = [f"{counted(unrun.sum(), context.noun)} of train, which the model did not run on"] if unrun.any() else []
    if (undrawn := len(embedded) - len(stored.samples)) > 0 and not isinstance(stored, TileMap):
        parts.append(f"{counted(undrawn, context.noun)}, as the map draws a random sample of so many")
    if len(broken):
        parts.append(f"{counted(len(broken), context.noun)} with no finite embedding ({listed(dataset.keys(broken))})")
    return f"Not placed: {'; '.join(parts)}." if parts else ""
