"""Some of a dataset's samples, and of what belongs to them, renumbered from 0."""

from collections.abc import Container, Iterable
from dataclasses import replace
from itertools import compress

import numpy as np
import polars as pl
from msgspec import structs

from reportgen.core.dataset import Dataset, Mask
from reportgen.core.findings import Finding
from reportgen.core.predictions import Predictions


def dataset_subset(dataset: Dataset, kept: Mask) -> Dataset:
    """Keys stay as they are."""

    def rows(frame: pl.DataFrame) -> pl.DataFrame:
        return frame.filter(kept) if frame.width else frame

    return replace(
        dataset,
        samples=rows(dataset.samples),
        labels=rows_of_samples(dataset.labels, kept),
        metadata=rows(dataset.metadata),
        features=rows(dataset.features),
        written=rows(dataset.written),
        label_files=tuple(compress(dataset.label_files, kept)),
        findings=_still_standing(dataset.findings, set(dataset.samples["key"].filter(~kept))),
    )


def predictions_subset(predictions: Predictions, dataset: Dataset, kept: Mask) -> Predictions:
    """`dataset` is the whole one, which the predictions were read against."""
    scores, embeddings = predictions.scores, predictions.embeddings
    return replace(
        predictions,
        ran=predictions.ran[kept],
        rows=rows_of_samples(predictions.rows, kept),
        scores=None if scores is None else scores[kept[predictions.ran]],
        embeddings=None if embeddings is None else embeddings[kept],
        findings=_still_standing(predictions.findings, set(dataset.samples["key"].filter(~kept))),
    )


def rows_of_samples(table: pl.DataFrame, kept: Mask) -> pl.DataFrame:
    """
    >>> rows_of_samples(pl.DataFrame({"sample": [0, 1, 2, 2]}), np.array([True, False, True]))["sample"].to_list()
    [0, 1, 1]
    """
    table = table.filter(kept[table["sample"].to_numpy()])
    numbers = np.cumsum(kept) - 1
    return table.with_columns(pl.Series("sample", numbers[table["sample"].to_numpy()], table["sample"].dtype))


def _still_standing(findings: Iterable[Finding], gone: Container[str]) -> tuple[Finding, ...]:
    """A finding about samples goes with the last of them."""
    standing = []
    for finding in findings:
        left = tuple(key for key in finding.samples if key not in gone)
        if len(left) == len(finding.samples):
            standing.append(finding)
        elif left:
            message = f"{finding.message} Of the samples concerned, {len(left):,} are not excluded."
            standing.append(structs.replace(finding, samples=left, message=message))
    return tuple(standing)
