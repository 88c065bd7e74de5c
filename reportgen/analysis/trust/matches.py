"""Which samples repeat which, for images and for the rows of a table."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from reportgen.analysis.context import Context
from reportgen.analysis.trust.grouping import first_equal_rows
from reportgen.core.dataset import Dataset, Indices, Mask
from reportgen.core.image_facts import ImageFacts
from reportgen.core.settings import Settings
from reportgen.core.wording import counted, show

VIEW = "overlapping view"
PAIR_SCHEMA = pl.Schema({"sample": pl.Int64, "other": pl.Int64, "kind": pl.String, "overlap": pl.Float64})


@dataclass(frozen=True)
class Matches:
    pairs: pl.DataFrame  # PAIR_SCHEMA: a row for each sample that repeats one of its own or an earlier split
    groups: Indices  # per sample, the lowest sample that is the same input
    notes: tuple[str, ...] = ()  # how far the search went
    by_chance: bool = False  # so few different rows are possible that repeats mean nothing


def find_matches(context: Context) -> Matches | None:
    """None when there are neither features nor readable images to compare."""
    dataset, images = context.dataset, context.images
    if dataset.is_table:
        return row_matches(dataset)
    if images is None or images.table["hash"].null_count() == len(dataset):
        return None
    return image_matches(dataset, images, context.settings)


def split_ranks(dataset: Dataset) -> Indices:
    """Per sample, its split's place in the order train, val, test, others."""
    return dataset.samples["split"].cast(pl.Enum(dataset.splits)).to_physical().to_numpy().astype(np.int64)


def row_matches(dataset: Dataset) -> Matches:
    groups = first_equal_rows(dataset.features)
    samples, others = _originals(groups, split_ranks(dataset))
    pairs = _pairs(samples, others, pl.repeat("identical", len(samples), eager=True))
    expected = 0
    if len(samples):
        shuffled = pl.DataFrame([column.shuffle(seed) for seed, column in enumerate(dataset.features)])
        expected = len(dataset) - len(np.unique(first_equal_rows(shuffled)))
    if 0 < len(samples) <= 2 * expected:
        note = f"With each column shuffled by itself, {counted(expected, 'row')} would still repeat another."
        return Matches(pairs, groups, (note,), by_chance=True)
    return Matches(pairs, groups, (f"Rows were compared on all {counted(dataset.features.width, 'feature')}.",))


def image_matches(dataset: Dataset, images: ImageFacts, settings: Settings) -> Matches:
    from reportgen.analysis.trust import copies, frames, pixels
    from reportgen.system.cache import Cache

    ranks, signatures = split_ranks(dataset), copies.Signatures(images.miniatures)
    with Cache(enabled=not settings.no_cache) as cache:
        judge = pixels.Judge(dataset.samples.with_columns(images.table["hash"]), settings.inference, cache)
        groups = copies.copy_groups(images, signatures, judge)
        samples, others = _originals(groups, ranks)
        # One image of each group stands for it, so that thousands of copies cost no more than one.
        original = np.arange(len(dataset))
        original[samples] = others
        usable = signatures.detailed & (original == np.arange(len(dataset)))
        search = frames.Frames(images.miniatures, judge)
        across, within, cut_short = [], [], []
        for rank, split in enumerate(dataset.splits):
            left = usable & (ranks == rank)
            for earlier in range(rank) if split in ("val", "test", settings.split) else ():
                across += search.across(np.flatnonzero(left), np.flatnonzero(usable & (ranks == earlier)))
                left[[view.sample for view in across]] = False
            found = search.within(np.flatnonzero(left))
            within += found
            if len(found) == frames.budget_within(int(left.sum())):
                cut_short.append(split)
    views = pl.DataFrame([(v.sample, v.other, VIEW, v.overlap) for v in across + within], PAIR_SCHEMA, orient="row")
    copied = _pairs(samples, others, copies.copy_kinds(images, signatures, samples, others))
    pairs = pl.concat([_sharing_leaks(copied, views.head(len(across))), views])
    return Matches(pairs, groups, _image_notes(images, signatures.detailed, cut_short))


def _originals(groups: Indices, ranks: Indices) -> tuple[Indices, Indices]:
    """Every sample but the original of its group, which is the first of the earliest split; and that original."""
    order = np.lexsort((ranks, groups))
    originals = order[np.searchsorted(groups[order], groups)]
    samples = np.flatnonzero(originals != np.arange(len(groups)))
    return samples, originals[samples]


def _pairs(samples: Indices, others: Indices, kinds: pl.Series) -> pl.DataFrame:
    columns = {"sample": samples, "other": others, "kind": kinds, "overlap": np.ones(len(samples))}
    return pl.DataFrame(columns).cast(PAIR_SCHEMA)


def _sharing_leaks(copied: pl.DataFrame, across: pl.DataFrame) -> pl.DataFrame:
    """The copies of an image that overlaps one of an earlier split overlap it too."""
    inherited = copied.select("sample", original="other").join(across.rename({"sample": "original"}), on="original")
    kept = copied.filter(~pl.col("sample").is_in(inherited["sample"].implode()))
    return pl.concat([kept, inherited.drop("original")])


def _image_notes(images: ImageFacts, detailed: Mask, cut_short: list[str]) -> tuple[str, ...]:
    from reportgen.analysis.trust.frames import LEAST_OVERLAP_ACROSS, LEAST_OVERLAP_WITHIN

    readable = images.table["hash"].is_not_null().to_numpy()
    searched = counted(int(readable.sum()), "image" if readable.all() else "readable image")
    notes = [
        f"The search covered all {searched}, for copies and for views of one scene "
        f"that overlap by {LEAST_OVERLAP_ACROSS:.0%} across splits or {LEAST_OVERLAP_WITHIN:.0%} within one."
    ]
    if blank := int((readable & ~detailed).sum()):
        notes.append(f"Blank or featureless images ({show(blank, 'count')}) match only identical files.")
    notes += [f"The search for overlapping views within {split} stopped at its budget." for split in cut_short]
    return tuple(notes)
