"""Coreset selection: a small subset of train that keeps its variety and its rare classes."""

from typing import NamedTuple

import numpy as np
import polars as pl

from reportgen.analysis.context import Context
from reportgen.analysis.embedding.distances import components_of, nearest_distances
from reportgen.analysis.embedding.points import label_pairs, points_in
from reportgen.core.columns import category_column
from reportgen.core.dataset import Floats, Indices, Mask
from reportgen.core.errors import InputError
from reportgen.core.result import Result
from reportgen.core.sections import Column, Note, Section, Table
from reportgen.core.wording import counted, show
from reportgen.stats.vectors import k_means, k_means_plus_plus, subsample_rows

COLUMN = "Condensed subset"
RANDOM_SUBSETS = 5
_POINTS_AT_ONCE = 4_000  # choosing costs picks × points, so more than this are split into cells
_EVALUATION_POINTS = 5_000


class _Quality(NamedTuple):
    """How well a subset stands for its pool."""

    mean_distance: float  # from a point of the pool to the nearest chosen one
    tail_distance: float  # the same, over the farthest twentieth
    classes_kept: float
    smallest_class: float  # how many points the least kept class has


def analyse(context: Context) -> Result:
    embedded, size, dataset = context.embedded, context.settings.condense, context.dataset
    assert embedded and size is not None
    if size < 1:
        raise InputError(f"A subset cannot hold {size} samples.", "Give a positive number.", place="--condense")
    has_train = "train" in dataset.splits
    pool = points_in(context, "train") if has_train else np.arange(len(embedded.samples))
    if not len(pool):
        return Result(not_run="no-embedding")
    points, labels = label_pairs(context)
    pooled = np.isin(points, pool)
    rows, labels = np.searchsorted(pool, points[pooled]), labels[pooled]
    chosen = select_coreset(components_of(embedded).scores[pool, :32], size, rows, labels)

    codes = np.full(len(dataset), -1)
    codes[embedded.samples[pool]] = 1
    codes[embedded.samples[pool[chosen]]] = 0
    random = [subsample_rows(len(pool), size, seed=seed + 1) for seed in range(RANDOM_SUBSETS)]
    ours, *theirs = (_quality(context, pool, subset, rows, labels) for subset in (chosen, *random))
    baseline = _Quality(*np.mean(theirs, axis=0).tolist())
    table = _table(ours, baseline, noun=context.noun, class_count=len(np.unique(labels)))
    note = f'The overlay "{COLUMN}" shows it on the map, and the report\'s table "condensed" lists it.'
    if left_out := dataset.in_split("train" if has_train else "all").sum() - len(pool):
        note += f" {counted(left_out, context.noun)} with no embedding could not be chosen."
    pool_name = "train" if has_train else "the dataset"
    title = f"All {counted(len(pool), context.noun)} of {pool_name} fit in the subset"
    if baseline.mean_distance > 0:
        gain = 1 - ours.mean_distance / baseline.mean_distance
        title = (
            f"{len(chosen):,} of {counted(len(pool), context.noun)} cover {pool_name} "
            f"{show(abs(gain))} {'more' if gain >= 0 else 'less'} closely than a random choice"
        )
    guide = "Rare classes are chosen first, then whatever brings the rest closest to a chosen sample."
    return Result(
        sections=(Section("condensed", "Map", title, COLUMN, guide, (table, Note(note))),),
        columns=(category_column(COLUMN, ("kept", "left out"), codes, origin="dataset", id="condensed-subset"),),
        tables={"condensed": pl.DataFrame({"key": dataset.keys(embedded.samples[pool[chosen]])})},
    )


def select_coreset(points: Floats, size: int, rows: Indices, labels: Indices) -> Indices:
    """`size` row numbers, in order, by greedy k-means++ seeding, first within each class and then over all.

    `rows` and `labels` pair each row with the classes that it holds.
    """
    if size >= len(points):
        return np.arange(len(points))
    chosen = _for_rare_classes(points, size, rows, labels)
    _, cells = k_means(points, -(-len(points) // _POINTS_AT_ONCE))
    free = np.bincount(cells, ~chosen)
    shares = np.diff(np.floor(np.cumsum([0, *free]) * (size - chosen.sum()) / free.sum() + 0.5)).astype(int)
    for cell, share in enumerate(shares):
        _choose_more(points, chosen, np.flatnonzero(cells == cell), share)
    return np.flatnonzero(chosen)


def _for_rare_classes(points: Floats, size: int, rows: Indices, labels: Indices) -> Mask:
    """Rarest first, each class gets an equal part of half the subset, and at least one row while there is room."""
    chosen = np.zeros(len(points), bool)
    classes, sizes = np.unique(labels, return_counts=True)
    quota = max(size // (2 * len(classes) or 1), 1)
    for label in classes[np.argsort(sizes, kind="stable")]:
        members = rows[labels == label]
        members = members[subsample_rows(len(members), max(_POINTS_AT_ONCE, quota))]
        held = chosen[rows[labels == label]].sum()
        _choose_more(points, chosen, members, min(quota - held, size - chosen.sum()))
    return chosen


def _choose_more(points: Floats, chosen: Mask, among: Indices, count: int) -> None:
    if count > 0:
        start = np.flatnonzero(chosen[among]).tolist()
        picks = k_means_plus_plus(points[among], len(start) + count, start=start, tries=8)
        chosen[among[picks]] = True
        copies = among[~chosen[among]]
        chosen[copies[: len(start) + count - len(picks)]] = True


def _quality(context: Context, pool: Indices, subset: Indices, rows: Indices, labels: Indices) -> _Quality:
    assert context.embedded
    distances = nearest_distances(context.embedded, pool[subsample_rows(len(pool), _EVALUATION_POINTS)], pool[subset])
    farthest = np.sort(distances)[-max(len(distances) // 20, 1) :]
    kept = np.bincount(labels, np.isin(rows, subset))[np.unique(labels)]
    smallest_class = float(kept.min()) if len(kept) else 0.0
    return _Quality(float(distances.mean()), float(farthest.mean()), float(np.count_nonzero(kept)), smallest_class)


def _table(ours: _Quality, baseline: _Quality, *, noun: str, class_count: int) -> Table:
    rows = [
        (f"Mean distance to the nearest chosen {noun}", ours.mean_distance, baseline.mean_distance),
        ("The same for the farthest twentieth", ours.tail_distance, baseline.tail_distance),
    ]
    if class_count:
        rows += [
            (f"Classes kept, of {class_count:,}", ours.classes_kept, baseline.classes_kept),
            (f"{noun.capitalize()}s of the least kept class", ours.smallest_class, baseline.smallest_class),
        ]
    measures, subset, random = zip(*rows, strict=True)
    columns = (
        Column("Measure", measures),
        Column("This subset", tuple(show(value, "number") for value in subset), "number"),
        Column(f"Random (mean of {RANDOM_SUBSETS})", tuple(show(value, "number") for value in random), "number"),
    )
    return Table(columns)
