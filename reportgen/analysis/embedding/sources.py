"""Where each sample's vector comes from."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from reportgen.analysis.context import Embedded
from reportgen.core.dataset import Dataset, Floats
from reportgen.core.embedding import EmbeddingSource, SourceKind
from reportgen.core.image_facts import ImageFacts
from reportgen.stats.vectors import single_threaded_blas

SOURCE_PHRASES: dict[SourceKind, str] = {
    "model": "the model's embeddings",
    "given": "the embeddings given",
    "coordinates": "the coordinates given",
    "features": "the table's standardised features",
    "descriptor": "a simple descriptor of each image's colours and texture",
}

_MOST_LEVELS = 20  # of a text feature
_IMAGES_AT_ONCE = 1024


def embedded_samples(
    dataset: Dataset, *, given: Floats | None, from_model: Floats | None, layer: str | None, images: ImageFacts | None
) -> Embedded | None:
    """From the first source that has any finite row. Arrays have a row per sample, with NaN where there is none."""
    if given is not None:
        return _finite(given, EmbeddingSource("coordinates" if given.shape[1] == 2 else "given"))
    if from_model is not None and (embedded := _finite(from_model, EmbeddingSource("model", layer or ""))):
        return embedded
    if dataset.is_table:
        return _finite(standardise_features(dataset.features), EmbeddingSource("features"))
    if images is not None:
        vectors = image_descriptors(images.miniatures)
        vectors[images.table["brightness"].is_null().to_numpy()] = np.nan
        return _finite(vectors, EmbeddingSource("descriptor"))
    return None


def describe_source(source: EmbeddingSource) -> str:
    """
    >>> describe_source(EmbeddingSource("given"))
    'the embeddings given'
    """
    return f'the model\'s layer "{source.layer}"' if source.layer else SOURCE_PHRASES[source.kind]


def _finite(vectors: Floats, source: EmbeddingSource) -> Embedded | None:
    samples = np.flatnonzero(np.isfinite(vectors).all(axis=1))
    if not len(samples) or not vectors.shape[1]:
        return None
    kept = vectors if len(samples) == len(vectors) else vectors[samples]
    precision = np.float64 if source.kind == "coordinates" else np.float32  # they may be longitudes and latitudes
    return Embedded(samples, kept.astype(precision, copy=False), source)


def standardise_features(features: pl.DataFrame) -> Floats:
    """Numbers as standard scores, with blanks at the mean; text as a 0/1 column for each of its commonest values."""
    columns: list[Floats] = []
    for column in features:
        if column.dtype.is_numeric() or column.dtype.is_temporal() or column.dtype == pl.Boolean:
            values = np.ma.masked_invalid(column.to_physical().cast(pl.Float64).to_numpy())
            columns.append(np.ma.filled((values - values.mean()) / values.std(), 0))
        else:
            text = column.cast(pl.String).rename("level")
            common = text.drop_nulls().value_counts().sort(["count", "level"], descending=True).head(_MOST_LEVELS)
            columns.extend(text.eq_missing(level).to_numpy().astype(float) for level in common["level"])
    return np.column_stack(columns) if columns else np.empty((features.height, 0))


@single_threaded_blas
def image_descriptors(miniatures: NDArray[np.uint8]) -> Floats:
    """Per image, a colour histogram, and colour and edge strength on a 4 × 4 grid. No other image affects it."""
    starts = range(0, len(miniatures), _IMAGES_AT_ONCE)
    return np.concatenate([_batch_descriptors(miniatures[start : start + _IMAGES_AT_ONCE]) for start in starts])


def _batch_descriptors(miniatures: NDArray[np.uint8]) -> Floats:
    count, side = miniatures.shape[:2]
    bins = (miniatures[:, ::2, ::2] // 64 @ np.array([16, 4, 1], np.uint8)).reshape(count, -1)
    histogram = np.bincount((bins + 64 * np.arange(count)[:, None]).ravel(), minlength=64 * count).reshape(count, 64)
    channels = np.moveaxis(miniatures, 3, 1).astype(np.float32, order="C") / 255
    edges = np.abs(np.stack(np.gradient(channels.mean(axis=1), axis=(1, 2)), axis=1))
    pool = np.repeat(np.eye(4, dtype=np.float32), side // 4, axis=1) * (4 / side)
    colour, texture = ((pool @ planes @ pool.T).reshape(count, -1) for planes in (channels, edges))
    # Weighted so that the three parts vary about equally over everyday photographs.
    return np.hstack([0.6 * np.sqrt(histogram / bins.shape[1]), 0.4 * colour, np.sqrt(texture)], dtype=np.float32)
