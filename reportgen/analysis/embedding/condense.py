"""A small subset of train that keeps its variety and its rare classes."""

import numpy as np
import polars as pl

from reportgen.analysis.context import Context
from reportgen.analysis.embedding.distances import components_of, gaps_to, points_in
from reportgen.analysis.embedding.points import label_pairs
from reportgen.core.columns import category_column
from reportgen.core.dataset import Floats, Indices, Mask
from reportgen.core.errors import InputError
from reportgen.core.result import Result
from reportgen.core.sections import Column, Note, Section, Table
from reportgen.core.wording import counted, show
from reportgen.stats.vectors import k_means, some_rows, spread_out

COLUMN = "Condensed subset"
RANDOM_SUBSETS = 5
_POINTS_AT_ONCE = 4_000  # choosing costs picks × points, so more than this are split into cells
_JUDGED_ON = 5_000


def analyse(context: Context) -> Result:
    embedded, size, dataset = context.embedded, context.settings.condense, context.dataset
    assert embedded and size is not None
    if size < 1:
        raise InputError(f"A subset cannot hold {size} samples.", "Give a positive number.", place="--condense")
    split = "train" if "train" in dataset.splits else "the dataset"
    pool = points_in(context, "train") if split == "train" else np.arange(len(embedded.samples))
    if not len(pool):
        return Result(skipped=((COLUMN, f"No {context.noun} of train has an embedding."),))
    points, labels = label_pairs(context)
    pooled = np.isin(points, pool)
    rows, labels = np.searchsorted(pool, points[pooled]), labels[pooled]
    chosen = condensed(components_of(embedded).scores[pool, :32], size, rows, labels)

    codes = np.full(len(dataset), -1)
    codes[embedded.samples[pool]] = 1
    codes[embedded.samples[pool[chosen]]] = 0
    random = [some_rows(len(pool), size, seed=seed + 1) for seed in range(RANDOM_SUBSETS)]
    ours, *theirs = (_qualities(context, pool, subset, rows, labels) for subset in (chosen, *random))
    baseline = {name: float(np.mean([other[name] for other in theirs])) for name in ours}
    columns = (
        Column("Measure", tuple(ours)),
        Column("This subset", tuple(show(value, "number") for value in ours.values()), "number"),
        Column(
            f"Random (mean of {RANDOM_SUBSETS})", tuple(show(value, "number") for value in baseline.values()), "number"
        ),
    )
    note = f'The overlay "{COLUMN}" shows it on the map, and the report\'s table "condensed" lists it.'
    if left_out := dataset.in_split("train" if split == "train" else "all").sum() - len(pool):
        note += f" {counted(left_out, context.noun)} with no embedding could not be chosen."
    title = f"All {counted(len(pool), context.noun)} of {split} fit in the subset"
    if (gap := next(iter(baseline.values()))) > 0:
        gain = 1 - next(iter(ours.values())) / gap
        title = (
            f"{len(chosen):,} of {counted(len(pool), context.noun)} cover {split} "
            f"{show(abs(gain))} {'more' if gain >= 0 else 'less'} closely than a random choice"
        )
    guide = "Rare classes are chosen first, then whatever brings the rest closest to a chosen sample."
    return Result(
        sections=(Section("condensed", "Map", title, COLUMN, guide, (Table(columns), Note(note))),),
        columns=(category_column(COLUMN, ("kept", "left out"), codes, origin="dataset"),),
        tables={"condensed": pl.DataFrame({"key": dataset.keys(embedded.samples[pool[chosen]])})},
    )


def condensed(points: Floats, size: int, rows: Indices, labels: Indices) -> Indices:
    """`size` row numbers, in order. `rows` and `labels` pair each row with the classes that it holds."""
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
        members = members[some_rows(len(members), max(_POINTS_AT_ONCE, quota))]
        held = chosen[rows[labels == label]].sum()
        _choose_more(points, chosen, members, min(quota - held, size - chosen.sum()))
    return chosen


def _choose_more(points: Floats, chosen: Mask, among: Indices, count: int) -> None:
    if count > 0:
        start = np.flatnonzero(chosen[among]).tolist()
        picks = spread_out(points[among], len(start) + count, start=start, tries=8)
        chosen[among[picks]] = True
        copies = among[~chosen[among]]
        chosen[copies[: len(start) + count - len(picks)]] = True


def _qualities(context: Context, pool: Indices, subset: Indices, rows: Indices, labels: Indices) -> dict[str, float]:
    assert context.embedded
    gaps = gaps_to(context.embedded, pool[some_rows(len(pool), _JUDGED_ON)], pool[subset])
    qualities = {
        f"Mean distance to the nearest chosen {context.noun}": float(gaps.mean()),
        "The same for the farthest twentieth": float(np.sort(gaps)[-max(len(gaps) // 20, 1) :].mean()),
    }
    if len(labels):
        kept = np.bincount(labels, np.isin(rows, subset))[np.unique(labels)]
        qualities[f"Classes kept, of {len(kept):,}"] = float(np.count_nonzero(kept))
        qualities[f"{context.noun.capitalize()}s of the least kept class"] = float(kept.min())
    return qualities
