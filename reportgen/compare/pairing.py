"""Finds the samples and classes that two reports have in common."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from reportgen.compare.row_identity import comparable_indexes
from reportgen.compare.row_order import in_same_order
from reportgen.core.dataset import Indices, Mask
from reportgen.core.names import class_key
from reportgen.core.outcomes import Outcomes
from reportgen.core.report import Report
from reportgen.stats.graphs import connected_components
from reportgen.tasks.base import Task


@dataclass(frozen=True)
class SamplePairs:
    """Row numbers of the same samples in two reports, in the new report's order."""

    old: Indices
    new: Indices

    def __len__(self) -> int:
        return len(self.new)

    def where(self, keep: Mask) -> "SamplePairs":
        return SamplePairs(self.old[keep], self.new[keep])

    def new_of_old(self, size: int) -> Indices:
        """For each of the old report's rows, the new report's row, or -1."""
        rows = np.full(size, -1)
        rows[self.old] = self.new
        return rows


@dataclass(frozen=True)
class Pairing:
    pairs: SamplePairs
    renamed: int
    changed: SamplePairs  # the same key with another hash
    by_number: int = 0  # rows of a table whose features changed, and that only their number pairs


@dataclass(frozen=True)
class Aligned:
    """Outcomes with the same samples, classes and labels, numbered as in `pairs`."""

    pairs: SamplePairs
    old: Outcomes
    new: Outcomes
    relabelled: SamplePairs
    classes_added: tuple[str, ...]
    classes_removed: tuple[str, ...]
    labels_removed: float  # the share of the old labels that those classes hold


def pair_reports(old: Report, new: Report) -> Pairing:
    pairing = pair_samples(*comparable_indexes(old, new))
    if new.summary.sample_kind != "row" or not len(pairing.changed) or pairing.renamed > len(pairing.pairs) / 2:
        return pairing
    changed = pairing.changed
    if len(changed) > len(pairing.pairs) and not in_same_order(old, new, changed.old, changed.new):
        return pairing
    # The table is in its old order, so a row whose features were rounded, filled in or added to is still that row.
    both = {side: np.append(getattr(pairing.pairs, side), getattr(pairing.changed, side)) for side in ("old", "new")}
    nothing = pairing.changed.where(np.zeros(len(pairing.changed), bool))
    return Pairing(_pairs(pl.DataFrame(both)), pairing.renamed, nothing, by_number=len(pairing.changed))


def pair_samples(old: pl.DataFrame, new: pl.DataFrame) -> Pairing:
    """By key where the content is the same, then by hash."""
    content = ("key", pl.col("hash").cast(pl.String))
    before, after = old.select(content).with_row_index("old"), new.select(content).with_row_index("new")
    by_key = before.join(after, on="key")
    kept = by_key.filter((pl.col("hash") == pl.col("hash_right")).fill_null(True))
    copy = pl.int_range(pl.len()).over("hash")  # identical files pair off in order
    renamed = (
        before.join(kept, on="old", how="anti", maintain_order="left")
        .with_columns(copy=copy)
        .join(
            after.join(kept, on="new", how="anti", maintain_order="left").with_columns(copy=copy), on=["hash", "copy"]
        )
    )
    paired = pl.concat([kept.select("old", "new"), renamed.select("old", "new")])
    changed = by_key.join(paired, on="old", how="anti").join(paired, on="new", how="anti")
    return Pairing(_pairs(paired), renamed.height, _pairs(changed))


def align(task: Task, old: Report, new: Report, pairs: SamplePairs) -> Aligned:
    """Keeps what both reports scored against the same truth."""
    assert old.outcomes and new.outcomes
    pairs = pairs.where(old.samples["headline"].to_numpy()[pairs.old] & new.samples["headline"].to_numpy()[pairs.new])
    respelt = task.renamed(old.outcomes, _spellings(old.outcomes.classes, new.outcomes.classes))
    whole = respelt.take(pairs.old), new.outcomes.take(pairs.new)
    # A class that only one side labels is set aside, so that adding a class does not count as relabelling.
    was, now = map(_labelled_classes, whole)
    names = list(dict.fromkeys((*whole[1].classes, *whole[0].classes)))
    before, after = (side.with_classes([name for name in names if (name in was) == (name in now)]) for side in whole)
    emptied = _has_labels(whole[0]) & _has_labels(whole[1]) & ~_has_labels(after)
    relabelled = task.relabelled(before, after) | emptied
    kept = np.flatnonzero(~relabelled)
    return Aligned(
        pairs.where(~relabelled),
        before.take(kept),
        after.take(kept),
        relabelled=pairs.where(relabelled),
        classes_added=tuple(name for name in names if name in now and name not in was),
        classes_removed=tuple(name for name in names if name in was and name not in now),
        labels_removed=1 - len(before.tables["labels"]) / max(len(whole[0].tables["labels"]), 1) if was - now else 0,
    )


def shared_groups(old: Report, new: Report, pairs: SamplePairs) -> Indices:
    """Per pair, a group. Samples belong together when either report says so."""
    sides = [report.samples["group"].gather(rows) for report, rows in ((old, pairs.old), (new, pairs.new))]
    first_of_group = pl.col("pair").min().over("group").alias("first")
    edges = pl.concat(
        side.to_frame().with_row_index("pair").drop_nulls().select("pair", first_of_group) for side in sides
    )
    return connected_components(len(pairs), edges["pair"].to_numpy(), edges["first"].to_numpy())


def shared_points(old: Indices, new: Indices) -> tuple[Indices, Indices]:
    """Positions in two lists of samples, numbered alike, that stand for the same thing. Tiles pair off in order."""
    before, after = (
        pl.DataFrame({"sample": samples.astype(np.int64)})
        .with_row_index(side)
        .with_columns(tile=pl.int_range(pl.len()).over("sample"), tiles=pl.len().over("sample"))
        for side, samples in (("old", old), ("new", new))
    )
    shared = before.join(after, on=["sample", "tile", "tiles"]).sort("new")
    return shared["old"].to_numpy(), shared["new"].to_numpy()


def _pairs(table: pl.DataFrame) -> SamplePairs:
    old, new = table.sort("new").select(pl.col("old", "new").cast(pl.Int64))
    return SamplePairs(old.to_numpy(), new.to_numpy())


def _spellings(classes: tuple[str, ...], others: tuple[str, ...]) -> dict[str, str]:
    """For each class, the other report's name for it, where the two differ only in letter case or spacing."""
    spelling = {class_key(name): name for name in others if name not in classes}
    return {name: name if name in others else spelling.pop(class_key(name), name) for name in classes}


def _labelled_classes(outcomes: Outcomes) -> set[str]:
    labels = outcomes.tables["labels"]
    return {outcomes.classes[index] for index in labels["label"].unique()} if "label" in labels.columns else set()


def _has_labels(outcomes: Outcomes) -> Mask:
    return np.bincount(outcomes.tables["labels"]["sample"], minlength=outcomes.size) > 0
