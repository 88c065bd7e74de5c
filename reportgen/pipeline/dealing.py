"""Decides each sample's new split: scenes stay whole, classes are balanced, and little moves."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from scipy.sparse import csr_array, hstack

from reportgen.analysis.trust.match_search import find_matches
from reportgen.core.dataset import SPLITS, Dataset, Indices, Mask
from reportgen.core.errors import InputError
from reportgen.core.image_facts import ImageFacts
from reportgen.core.names import faultless_classes
from reportgen.core.settings import Settings
from reportgen.core.subsets import dataset_subset
from reportgen.core.wording import counted
from reportgen.stats.graphs import connected_components
from reportgen.stats.stratification import deal

DROPPED = -1
LEAKS_INTO_TEST, UNLABELLED, LISTED_TWICE = "leaks into test", "unlabelled", "listed twice"
_UNSEARCHED = "There are no images to compare, so only groups were kept together; see --images."
_DEFECTS_HELD_OUT = "Defects are kept out of train, so the ratios divide the good parts alone."
_TEST = SPLITS.index("test")
_MOST_ROUNDS = 8
_VALUE_BINS = 10
_MOST_CONDITIONS = 12
_SIZE_WEIGHT, _CLASS_WEIGHT, _METADATA_WEIGHT = 2.0, 1.0, 0.5


@dataclass(frozen=True)
class Dealt:
    parts: Indices  # per sample, an index into SPLITS, or DROPPED
    scenes: Indices  # per sample, the lowest sample that it has to stay with
    reasons: dict[int, str]  # why each dropped sample was
    by_ratios: Mask  # the samples that the ratios divide
    notes: tuple[str, ...] = ()

    @property
    def splits(self) -> list[str | None]:
        return [None if part == DROPPED else SPLITS[part] for part in self.parts.tolist()]


def deal_samples(dataset: Dataset, images: ImageFacts | None, shares: tuple[float, ...], settings: Settings) -> Dealt:
    """A search pairs each image with its likeliest matches in each split, so new splits can show it further ones.

    The result is therefore searched as a report would search it, and dealt again until nothing crosses.
    """
    fixed = dataset.in_split("test") & settings.keep_test
    reasons = _set_aside(dataset, fixed)
    matches = find_matches(dataset, images, settings, thorough=True)
    links = [_group_links(dataset), *([matches.pairs.select("sample", "other").to_numpy()] if matches else [])]
    for _ in range(_MOST_ROUNDS):
        scenes = connected_components(len(dataset), *np.concatenate(links).T)
        leaking = np.flatnonzero(np.isin(scenes, scenes[fixed]) & ~fixed)
        dropped = dict.fromkeys(leaking.tolist(), LEAKS_INTO_TEST) | reasons
        free = ~fixed & ~np.isin(np.arange(len(dataset)), list(dropped))
        parts = np.where(fixed, _TEST, DROPPED)
        _refuse_too_few(len(np.unique(scenes[free])), settings)
        defective = free & _defective(dataset, scenes) & any(shares[1:])
        for members, own_shares in ((free & ~defective, shares), (defective, (0.0, *shares[1:]))):
            if members.any():
                parts[members] = _dealt(dataset_subset(dataset, members), scenes[members], own_shares)
        notes = (*([] if matches else [_UNSEARCHED]), *([_DEFECTS_HELD_OUT] if defective.any() else []))
        dealt = Dealt(parts, scenes, dropped, free & ~defective, notes)
        if not matches or not len(crossing := _crossing(dataset, images, dealt, settings)):
            return dealt
        links.append(crossing)
    return replace(dealt, notes=(f"{counted(len(crossing), 'pair')} of matching samples could not be kept together.",))


def _set_aside(dataset: Dataset, fixed: Mask) -> dict[int, str]:
    """In a labelled split, an image whose labels are unknown would pass for one with no objects."""
    labelled = dataset.samples["labelled"].to_numpy()
    unknown = ~labelled & ~fixed & (labelled.any() and not dataset.is_table)
    reasons = dict.fromkeys(np.flatnonzero(unknown).tolist(), UNLABELLED)
    if not dataset.samples["path"].drop_nulls().is_duplicated().any():
        return reasons
    contents = dataset.labels.group_by("sample").agg(labels=pl.struct(pl.exclude("sample")).hash().sum())
    files = dataset.samples.select("path", sample=pl.int_range(pl.len(), dtype=pl.Int32), fixed=fixed)
    files = files.filter(~unknown).drop_nulls("path").join(contents, on="sample", how="left")
    repeats = files.sort(~pl.col("fixed"), "sample").filter(~pl.struct("path", "labels").is_first_distinct())
    return reasons | dict.fromkeys(repeats.filter(~pl.col("fixed"))["sample"], LISTED_TWICE)


def _group_links(dataset: Dataset) -> Indices:
    members = dataset.samples.select("group", sample=pl.int_range(pl.len())).drop_nulls()
    return members.select("sample", first=pl.col("sample").min().over("group")).to_numpy().astype(np.int64)


def _defective(dataset: Dataset, scenes: Indices) -> Mask:
    """The samples whose scene shows a defect. An anomaly detector learns from good parts alone."""
    if not dataset.kind.has_defects or not (good := faultless_classes(dataset.classes)):
        return np.zeros(len(dataset), bool)
    defects = dataset.labels.filter(~pl.col("label").is_in([dataset.classes.index(name) for name in good]))
    return np.isin(scenes, scenes[defects["sample"].to_numpy()])


def _refuse_too_few(scenes: int, settings: Settings) -> None:
    if scenes < (1 if settings.keep_test else 2):
        cause = "Everything outside test leaks into it." if settings.keep_test else "It is all one scene or group."
        fix = "Leave out --keep-test." if settings.keep_test else "Add other scenes, or name a finer --group."
        raise InputError(f"The dataset cannot be split. {cause}", fix)


def _dealt(dataset: Dataset, scenes: Indices, shares: tuple[float, ...]) -> Indices:
    wanted = np.flatnonzero(shares)
    distinct, scene_of = np.unique(scenes, return_inverse=True)
    everything = np.arange(len(dataset))
    conditions = [(everything, codes) for codes in _conditions(dataset)]
    weighted = [(_SIZE_WEIGHT, (everything, np.zeros_like(everything))), (_CLASS_WEIGHT, _strata(dataset))]
    weighted += [(_METADATA_WEIGHT / len(conditions), condition) for condition in conditions]
    blocks, weights = [], []
    for weight, (samples, codes) in weighted:
        levels, columns = np.unique(codes, return_inverse=True)
        blocks.append(csr_array((np.ones(len(samples)), (scene_of[samples], columns)), (len(distinct), len(levels))))
        weights += [weight / len(levels) for _ in levels]
    homes = _homes(dataset, scene_of, wanted)
    return wanted[deal(hstack(blocks, "csr"), np.array(weights), [shares[part] for part in wanted], homes)][scene_of]


def _conditions(dataset: Dataset) -> list[Indices]:
    """Per sample, a number for its value in each metadata column that has only a few, such as a site."""
    columns = (column for column in dataset.metadata if not (column.dtype.is_nested() or column.dtype.is_object()))
    few = (column for column in columns if 1 < column.n_unique() <= _MOST_CONDITIONS)
    return [column.rank("dense").fill_null(0).to_numpy() for column in few]


def _strata(dataset: Dataset) -> tuple[Indices, Indices]:
    """For each label, its sample and its class, or the tenth that its value lies in."""
    samples = dataset.labels["sample"].to_numpy()
    if dataset.kind.has_values and len(samples):
        values = dataset.labels["value"].to_numpy()
        return samples, np.searchsorted(np.quantile(values, np.linspace(0, 1, _VALUE_BINS + 1)[1:-1]), values)
    if "label" not in dataset.labels.columns:
        return samples[:0], samples[:0]
    return samples, dataset.labels["label"].to_numpy()


def _homes(dataset: Dataset, scene_of: Indices, wanted: Indices) -> Indices:
    """Per scene, the earliest split that it is in now, since a model may have been trained or tuned on that."""
    homes = np.full(scene_of.max() + 1, -1)
    for place, part in reversed(list(enumerate(wanted))):
        homes[scene_of[dataset.in_split(SPLITS[part])]] = place
    return homes


def _crossing(dataset: Dataset, images: ImageFacts | None, dealt: Dealt, settings: Settings) -> Indices:
    """The pairs of matching samples in different new splits. Equal rows are found whatever their splits."""
    if images is None:
        return np.empty((0, 2), np.int64)
    kept = dealt.parts != DROPPED
    moved = replace(dataset, samples=dataset.samples.with_columns(split=pl.Series(dealt.splits, dtype=pl.String)))
    facts = ImageFacts(images.table.filter(kept), images.miniatures[kept])
    matches = find_matches(dataset_subset(moved, kept), facts, settings)
    assert matches
    pairs = np.flatnonzero(kept)[matches.pairs.select("sample", "other").to_numpy()]
    return pairs[dealt.parts[pairs[:, 0]] != dealt.parts[pairs[:, 1]]]
