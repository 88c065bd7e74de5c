"""Where each sample goes, and what it is called there."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import NamedTuple

import numpy as np

from reportgen.core.dataset import SPLITS, Dataset, Indices
from reportgen.core.names import folded
from reportgen.core.settings import Settings
from reportgen.readers import names

_ONE_FOLDER = ("voc",)  # layouts that keep the images of every split together


class Placed(NamedTuple):
    sample: int
    split: str
    name: str  # its path below the split's image folder
    image: str | None  # the original file


@dataclass(frozen=True)
class Plan:
    dataset: Dataset
    splits: Sequence[str | None]  # per sample, its new split; None where it is dropped
    settings: Settings  # that the dataset was read with

    @cached_property
    def present(self) -> tuple[str, ...]:
        filled = set(self.splits)
        return tuple(split for split in SPLITS if split in filled)

    @cached_property
    def in_file_order(self) -> Indices:
        return np.argsort(self.dataset.samples["position"].to_numpy())

    def placed(self, split: str | None = None) -> Iterator[Placed]:
        """The samples of one split, or of all, in the order of the original's files."""
        paths = self.dataset.samples["path"].to_list()
        for sample in self.in_file_order.tolist():
            if (own := self.splits[sample]) and split in (None, own):
                yield Placed(sample, own, self.names[sample], paths[sample])

    @cached_property
    def names(self) -> list[str]:
        """A sample keeps its name, unless it moves to where another has that. Then its old split goes in front."""
        old_splits = self.dataset.samples["split"].to_list()
        wanted = _plain_names(self.dataset.samples["key"].to_list(), old_splits)
        by_stem = any(self.dataset.label_files)  # a.jpg and a.png would share a label file
        taken = set()
        kept = (sample for sample, split in enumerate(self.splits) if split)
        for sample in sorted(kept, key=lambda one: (self.splits[one] != old_splits[one], self.splits[one] != "test")):
            folder = "" if self.dataset.layout in _ONE_FOLDER else self.splits[sample]
            for name in _spellings(wanted[sample], old_splits[sample]):
                place = folder, folded(names.stem(name) if by_stem else name)
                if place not in taken:
                    taken.add(place)
                    wanted[sample] = name
                    break
        return wanted

    @cached_property
    def keys(self) -> dict[int, str]:
        """The key that each sample has when the result is read."""
        if self.dataset.is_table:
            order = self.in_file_order.tolist()
            members = ([sample for sample in order if self.splits[sample] == split] for split in self.present)
            return {sample: f"{self.splits[sample]}/{row}" for rows in members for row, sample in enumerate(rows)}
        uses = Counter(one.name for one in self.placed())
        return {one.sample: one.name if uses[one.name] == 1 else f"{one.split}/{one.name}" for one in self.placed()}


def _plain_names(keys: list[str], splits: list[str]) -> list[str]:
    """Without the split that tells namesakes apart, and without folders that would be taken for a split."""
    bare = [key.removeprefix(f"{split}/") for key, split in zip(keys, splits, strict=True)]
    uses = Counter(bare)
    plain = []
    for key, name in zip(keys, bare, strict=True):
        *folders, file = (name if uses[name] > 1 else key).split("/")
        inner = [folder for folder in folders[1:] if not names.is_structural(folder)]
        file, _, number = (file, "", "") if names.is_image(file) or not file.endswith(")") else file.rpartition(" (")
        plain.append("/".join([*(part for part in (*folders[:1], *inner) if part.strip(".")), file or number]))
    return plain


def _spellings(name: str, old_split: str) -> Iterator[str]:
    yield name
    folder, slash, file = name.rpartition("/")
    for prefix in (old_split if number == 1 else f"{old_split}{number}" for number in count(1)):
        yield f"{folder}{slash}{prefix.replace('/', '_')}_{file}"
