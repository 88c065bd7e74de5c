"""Runs the model on pictures made from a seeded sample of the dataset."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from reportgen.analysis.context import Context
from reportgen.core.dataset import Indices
from reportgen.core.predictions import Predictions
from reportgen.imaging.images import Pixels, load_image
from reportgen.stats.sampling import by_lowest_hash

_BYTES_AT_ONCE = 100_000_000


def chosen_samples(context: Context, count: int) -> Indices:
    """Readable images of the headline split, in order. Two reports on one dataset choose the same."""
    usable = context.dataset.samples["path"].is_not_null().to_numpy()
    if context.images:
        usable = usable & context.images.table["brightness"].is_not_null().to_numpy()
    if context.evaluation:
        usable = usable & context.evaluation.in_headline
    samples = np.flatnonzero(usable)
    return np.sort(samples[by_lowest_hash(context.dataset.keys(samples))[:count]])


def picture_of(context: Context, sample: int) -> Pixels:
    path, width, height = context.dataset.samples.select("path", "width", "height").row(int(sample))
    return load_image(path, size=(width, height) if width and height else None, settings=context.settings.inference)


def predict_all(context: Context, pictures: Iterable[Pixels]) -> Predictions:
    """As `context.predict`, holding only a few pictures at a time."""
    assert context.predict
    parts = [context.predict(batch) for batch in _batches(pictures)]
    starts = np.cumsum([0, *(len(part.ran) for part in parts)]).tolist()
    rows = [
        part.rows.with_columns(pl.col("sample") + start) if part.rows.width else part.rows
        for part, start in zip(parts, starts, strict=False)
    ]
    scores = [part.scores for part in parts if part.scores is not None]
    embeddings = [part.embeddings for part in parts if part.embeddings is not None]
    return replace(
        max(parts, key=lambda part: len(part.classes)),
        ran=np.concatenate([part.ran for part in parts]),
        rows=pl.concat(rows),
        scores=np.concatenate(scores) if scores else None,
        embeddings=np.concatenate(embeddings) if len(embeddings) == len(parts) else None,
    )


def _batches(pictures: Iterable[Pixels]) -> Iterator[list[Pixels]]:
    batch: list[Pixels] = []
    for picture in pictures:
        if batch and sum(held.nbytes for held in batch) + picture.nbytes > _BYTES_AT_ONCE:
            yield batch
            batch = []
        batch.append(picture)
    yield batch
