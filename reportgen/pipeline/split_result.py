"""What `split` did, as values and in words."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from reportgen.core.dataset import SPLITS, UNSPLIT, Dataset
from reportgen.core.wording import SAMPLE_NOUNS, class_name, counted, listed, percent
from reportgen.pipeline.dealing import DROPPED, Dealt

MOVES_FILE = "split-results.csv"  # a name that the readers know to hold no labels
_NEAR_ENOUGH = 0.02  # of the samples that were dealt, or else one of them


@dataclass(frozen=True, repr=False)
class SplitResult:
    """What `split` returns."""

    path: Path
    samples: pl.DataFrame  # key, old_split, split, new_key, scene, and why it was `dropped`
    ratios_met: bool
    missing_classes: Mapping[str, tuple[str, ...]]  # by split, the classes that only other splits have
    notes: tuple[str, ...]
    noun: str

    @property
    def sizes(self) -> dict[str, int]:
        counts = Counter(self.samples["split"])
        return {split: counts[split] for split in SPLITS if counts[split]}

    @property
    def moved(self) -> dict[tuple[str, str], int]:
        """By old and new split."""
        moves = self.samples.filter(pl.col("old_split") != pl.col("split"), pl.col("old_split") != UNSPLIT)
        return dict(Counter(moves.select("old_split", "split").rows()).most_common())

    @property
    def dropped(self) -> dict[str, int]:
        """By reason."""
        return dict(Counter(self.samples["dropped"].drop_nulls()).most_common())

    def to_dict(self) -> dict[str, Any]:
        return {
            "sizes": self.sizes,
            "scenes": self.samples["scene"].n_unique(),
            "moved": [{"from": old, "to": new, "samples": count} for (old, new), count in self.moved.items()],
            "dropped": self.dropped,
            "ratios_met": self.ratios_met,
            "missing_classes": dict(self.missing_classes),
            "notes": list(self.notes),
        }

    def __repr__(self) -> str:
        return "\n".join(self._lines())

    def _lines(self) -> Iterator[str]:
        kept, moved = sum(self.sizes.values()), self.moved
        sizes = listed([f"{size:,} in {split} ({percent(size / kept)})" for split, size in self.sizes.items()])
        scenes = self.samples.drop_nulls("split")["scene"].n_unique()
        whole = f", as {scenes:,} whole scenes or groups" if scenes < kept else ""
        yield f"Split {counted(kept, self.noun)}{whole}: {sizes}."
        if moved:
            moves = [f"{count:,} from {old} to {new}" for (old, new), count in moved.items()]
            yield f"Moved {counted(sum(moved.values()), self.noun)}: {listed(moves, most=len(moves))}."
        elif (self.samples["old_split"] != UNSPLIT).any():
            yield "Nothing moved."
        for reason, count in self.dropped.items():
            yield f"Dropped {counted(count, self.noun)}: {reason}."
        yield from self.notes
        for split, classes in self.missing_classes.items():
            yield f"There is no label of {listed([class_name(name) for name in classes])} in {split}."
        if self._old_model_has_seen_held_out:
            yield "Train again: a model trained on the old split has seen scenes that are now held out."
        yield f"{self.path / MOVES_FILE} lists where each {self.noun} went."

    @property
    def _old_model_has_seen_held_out(self) -> bool:
        seen = (pl.col("old_split") == "train").any().over("scene")
        return not self.samples.filter(seen, pl.col("split") != "train").is_empty()


def split_result(
    place: Path,
    dataset: Dataset,
    dealt: Dealt,
    new_keys: Mapping[int, str],
    shares: tuple[float, ...],
    notes: tuple[str, ...],
) -> SplitResult:
    noun = SAMPLE_NOUNS["row" if dataset.is_table else "image"]
    samples = dataset.samples.select(
        "key",
        old_split="split",
        split=pl.Series(dealt.splits, dtype=pl.String),
        new_key=pl.Series(map(new_keys.get, range(len(dataset))), dtype=pl.String),
        scene=dataset.samples["key"].gather(dealt.scenes),
        dropped=pl.Series(map(dealt.reasons.get, range(len(dataset))), dtype=pl.String),
    )
    unmet = list(_unmet_ratios(dealt, shares, noun))
    return SplitResult(place, samples, not unmet, _missing(dataset, dealt), (*unmet, *dealt.notes, *notes), noun)


def _unmet_ratios(dealt: Dealt, shares: tuple[float, ...], noun: str) -> Iterator[str]:
    wanted = np.flatnonzero(shares)
    if not (inside := dealt.by_ratios).any():
        return
    total, sizes = int(inside.sum()), np.bincount(dealt.parts[inside], minlength=len(shares))[wanted]
    if sizes.all() and np.abs(sizes - total * np.take(shares, wanted)).max() <= max(_NEAR_ENOUGH * total, 1):
        return
    asked = listed([f"{percent(shares[part])} {SPLITS[part]}" for part in wanted])
    scene_sizes = np.unique(dealt.scenes[inside], return_counts=True)[1]
    yield (
        f"The ratios ({asked}) cannot be met with the classes balanced: there are only {len(scene_sizes):,} scenes "
        f"or groups to deal, and the largest holds {scene_sizes.max():,} of the {counted(total, noun)}."
    )


def _missing(dataset: Dataset, dealt: Dealt) -> dict[str, tuple[str, ...]]:
    if "label" not in dataset.labels.columns:
        return {}
    labels, parts = dataset.labels["label"].to_numpy(), dealt.parts[dataset.labels["sample"].to_numpy()]
    kept = labels[parts != DROPPED]
    missing = {SPLITS[part]: np.setdiff1d(kept, labels[parts == part]) for part in np.unique(parts[parts != DROPPED])}
    return {split: tuple(dataset.classes[label] for label in gone) for split, gone in missing.items() if len(gone)}
