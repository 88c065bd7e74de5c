"""`evaluate --exclude`: leaves samples out, once every file has been read against the whole dataset."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from reportgen.core.dataset import UNSPLIT, Dataset, Floats
from reportgen.core.errors import InputError
from reportgen.core.findings import Finding
from reportgen.core.predictions import Predictions
from reportgen.core.settings import Settings
from reportgen.core.splits import headline_split
from reportgen.core.subsets import dataset_subset, predictions_subset
from reportgen.readers.sample_lists import listed_samples

_MOST = 0.5  # of the headline split


def without_excluded(
    dataset: Dataset, predictions: Predictions | None, embeddings: Floats | None, settings: Settings
) -> tuple[Dataset, Predictions | None, Floats | None]:
    if not settings.exclude or not len(excluded := listed_samples(settings.exclude, dataset.samples)):
        return dataset, predictions, embeddings
    kept = ~np.isin(np.arange(len(dataset)), excluded)
    labelled = dataset.samples["labelled"].to_numpy()
    split = headline_split(dataset, labelled & predictions.ran if predictions else labelled, settings)
    inside = dataset.in_split(split)
    if not kept[inside].any():
        raise InputError(f"It leaves no sample of {_called(split)}.", "Shorten the list.", place="--exclude")
    counts = Counter(dataset.samples["split"].filter(~kept))
    rest = dataset_subset(dataset, kept)
    rest = replace(
        rest,
        excluded={name: counts[name] for name in dataset.splits if counts[name]},
        findings=(*rest.findings, *_mostly_excluded(split, int((~kept[inside]).sum()), int(inside.sum()))),
    )
    return (
        rest,
        predictions_subset(predictions, dataset, kept) if predictions else None,
        None if embeddings is None else embeddings[kept],
    )


def _mostly_excluded(split: str, excluded: int, size: int) -> Iterator[Finding]:
    if excluded > _MOST * size:
        yield Finding(
            "setup",
            "medium",
            f"--exclude leaves out {excluded:,} of the {size:,} samples of {_called(split)}, so the figures hold "
            "for the rest alone.",
            "Check the list. If those samples leak, split the dataset again with `reportgen split`.",
            subject="mostly excluded",
            headline=f"Most of {_called(split)} was excluded",
            id="setup:mostly-excluded",
        )


def _called(split: str) -> str:
    return "the dataset" if split == UNSPLIT else split
