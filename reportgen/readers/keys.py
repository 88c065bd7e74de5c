"""Which sample a file name, path, id or row number refers to."""

import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import polars as pl

from reportgen.core.dataset import SPLIT_SYNONYMS, UNSPLIT, Dataset, Indices
from reportgen.core.names import folded
from reportgen.readers.names import IMAGE_SUFFIXES, splits_mentioned
from reportgen.readers.tables import Table

Candidates = list[tuple[int, ...]]  # for each name, the samples that it could mean

NAME_COLUMNS = ("file_name", "image_path", "file_path", "path", "image_name", "image", "file", "name", "stem")
KEY_COLUMNS = (*NAME_COLUMNS, "row", "image_id")
_IMAGE_SUFFIX = re.compile(f"({'|'.join(map(re.escape, IMAGE_SUFFIXES))})$")


def key_column(table: Table, dataset: Dataset) -> str:
    """The column that names each row's sample."""
    is_table = dataset.is_table or (not dataset.has_images and dataset.samples["key"][0].isdecimal())
    return table.require(*(("row", *KEY_COLUMNS) if is_table else KEY_COLUMNS))


def distinct_names(table: Table, column: str, dataset: Dataset) -> tuple[list[str], Indices]:
    """The column's distinct values, after their split where the table gives one, and each row's index into them."""
    names = table.text(column)
    if table.find("split") and len(dataset.splits) > 1 and not names.str.contains(r"[/\\]").any():
        names = table.text("split", required=False).fill_null("") + "/" + names
    return factorize(names)


def factorize(values: pl.Series) -> tuple[list[str], Indices]:
    """Distinct values in order of appearance, and each value's index into them."""
    distinct = values.unique(maintain_order=True)
    if len(distinct) == len(values):
        return distinct.to_list(), np.arange(len(values), dtype=np.int32)
    return distinct.to_list(), values.cast(pl.Enum(distinct)).to_physical().to_numpy().astype(np.int32)


def by_id(ids: Sequence[str], dataset: Dataset) -> Candidates:
    """Samples with the annotation file's own id, which may follow "split/"."""
    samples = defaultdict(list)
    for sample, (own, split) in enumerate(dataset.samples.select("id", "split").iter_rows()):
        samples[own].append(sample)
        samples[f"{split}/{own}"].append(sample)
    return [tuple(samples.get(own, ())) for own in ids]


def by_name(names: Sequence[str], dataset: Dataset) -> Candidates:
    """Samples with that path, name or stem, whatever the slashes, letter case and leading zeros."""
    exact = dict(zip(dataset.samples["key"].to_list(), range(len(dataset)), strict=True))
    with suppress(KeyError):
        return list(zip(map(exact.__getitem__, names)))
    index = _Index(dataset)
    found = [index.find(name) for name in names]
    # "train/1.jpg" does not mean test/1.jpg when another of the names fits that sample better.
    best: dict[tuple[int, ...], tuple[int, ...]] = {}
    for samples, fit, _ in found:
        best[samples] = max(fit, best.get(samples, fit))
    return [() if differs and fit < best[samples] else samples for samples, fit, differs in found]


def split_named_by(file: object, dataset: Dataset) -> str | None:
    """The one split that the name of a file of predictions, or else its nearest folders', mentions."""
    nearest_first = file.parts[:-4:-1] if isinstance(file, Path) else ()
    for depth, part in enumerate(nearest_first):
        # Predictions on any split are saved as "eval", and under a folder "dev".
        everyday_words = ("eval", "dev") if depth else ("eval",)
        mentioned = splits_mentioned(part, own=dataset.splits, ignoring=everyday_words)
        if len(named := set(mentioned) & set(dataset.splits)) == 1:
            return named.pop()
    return None


def assignments(candidates: Candidates, dataset: Dataset) -> dict[str, Indices]:
    """Each way to give every name one sample: across the dataset (UNSPLIT), or else within a split."""
    if all(len(samples) == 1 for samples in candidates):
        return {UNSPLIT: np.array([samples[0] for samples in candidates], np.int32)}
    found: dict[str, Indices] = {}
    for split in dataset.splits:
        inside = dataset.in_split(split).tolist()
        narrowed = [[sample for sample in samples if inside[sample]] for samples in candidates]
        if all(len(samples) == 1 for samples in narrowed):
            found[split] = np.array(narrowed, np.int32)[:, 0]
    return found


def optional_samples(table: Table, column: str, dataset: Dataset) -> Indices:
    """Each row's sample, or -1 where the dataset has none of that name."""
    names, codes = distinct_names(table, column, dataset)
    candidates = by_id(names, dataset) if column == table.find("image_id") else []
    if not any(candidates):
        candidates = by_name(names, dataset)
    for number, samples in enumerate(candidates):
        if len(samples) > 1:
            cause = f'"{names[number]}" could be {" or ".join(dataset.keys(list(samples[:2])))}.'
            fix = 'Write the path with its folder, or add a "split" column.'
            raise table.error(int(np.argmax(codes == number)), cause, fix, column=column)
    return np.array([samples[0] if samples else -1 for samples in candidates], np.int32)[codes]


def first_rows(table: Table, samples: Indices, columns: Sequence[str], dataset: Dataset) -> Indices:
    """One row for each sample, in the samples' order. Rows that repeat a sample must agree in `columns`."""
    distinct, first, inverse = np.unique(samples, return_index=True, return_inverse=True)
    repeats = np.flatnonzero((first[inverse] != np.arange(len(samples))) & (samples >= 0))
    for column in columns if len(repeats) else ():
        values = table.frame[column]
        differs = values.gather(repeats).ne_missing(values.gather(first[inverse[repeats]]))
        if differs.any():
            row = int(repeats[differs.arg_true()[0]])
            cause = f"{dataset.keys([int(samples[row])])[0]} has another value at {table.where(first[inverse[row]])}."
            raise table.error(row, cause, "Keep one row for each sample.", column=column)
    return first[distinct >= 0]


class _Index:
    def __init__(self, dataset: Dataset) -> None:
        self._rows = dataset.samples.select("key", "split", "path").rows()
        self._parts = [_parts(key) for key, _, _ in self._rows]
        self._by_stem = defaultdict(list)
        for sample, parts in enumerate(self._parts):
            self._by_stem[_bare(parts[-1])].append(sample)

    def find(self, name: str) -> tuple[tuple[int, ...], tuple[int, ...], bool]:
        """The samples that fit best, how well, and whether the name has a folder or suffix that they lack."""
        *folders, last = _parts(name)
        fits = {sample: self._fit(name, folders, last, sample) for sample in self._by_stem.get(_bare(last), ())}
        best = max(fits.values(), default=(0, 0, 0, 0))
        differs = best[0] < len(folders) or not best[1] or (not best[2] and bool(_IMAGE_SUFFIX.search(last)))
        return tuple(sample for sample, fit in fits.items() if fit == best), best, differs

    def _fit(self, name: str, folders: list[str], last: str, sample: int) -> tuple[int, int, int, int]:
        """Shared folders; then whether the stem, the whole name and its letter case are the same."""
        key, split, path = self._rows[sample]
        *own_folders, own = self._parts[sample]
        shared = 0
        if folders:
            around = _parts(path)[:-1] if path else own_folders
            shared = max(_shared_end(folders, other) for other in (own_folders, [split, *own_folders], around))
            shared += split in folders[-3:]
        same_stem = _IMAGE_SUFFIX.sub("", own) == _IMAGE_SUFFIX.sub("", last)
        return shared, same_stem, own == last, name.endswith(key.rpartition("/")[2])


def _parts(name: str) -> list[str]:
    *folders, last = folded(name).replace("\\", "/").split("/")
    return [*(SPLIT_SYNONYMS.get(folder, folder) for folder in folders if folder not in ("", ".")), last]


def _bare(name: str) -> str:
    stem = _IMAGE_SUFFIX.sub("", name)
    number = re.fullmatch(r"0*(\d+?)(\.0+)?", stem) if len(stem) < 40 else None
    return number[1] if number else stem


def _shared_end(first: Sequence[str], second: Sequence[str]) -> int:
    same = [one == other for one, other in zip(reversed(first), reversed(second), strict=False)]
    return [*same, False].index(False)
