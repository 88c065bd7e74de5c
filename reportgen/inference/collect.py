"""Gathers per-image results into `Predictions`."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl
from msgspec.structs import replace

from reportgen.core.dataset import OUTLINE_SCHEMA
from reportgen.core.kinds import Kind
from reportgen.core.predictions import CHOICE_SCHEMA, DETECTION_SCHEMA, PREDICTED_MASK_SCHEMA, ModelInfo, Predictions
from reportgen.imaging.geometry import GEOMETRIES, Geometry
from reportgen.imaging.images import Size
from reportgen.imaging.masks import NO_CLASS_CODE, decode_png, encode_png
from reportgen.inference.anomalies import anomaly_rows, own_threshold
from reportgen.inference.classes import name_of
from reportgen.inference.label_files import UNUSED
from reportgen.inference.result import Array, ImageResult


def collect(
    results: Mapping[int, ImageResult],
    samples: int,
    *,
    kind: Kind,
    info: ModelInfo,
    names: Sequence[str],
    offset: int = 0,
) -> Predictions:
    """`results` holds the samples that ran; one that is `ImageResult()` found nothing."""
    ran = np.zeros(samples, bool)
    ran[list(results)] = True
    results = dict(sorted(results.items()))
    classes, lookup = _class_lookup(names, offset, _indices_used(results))
    rows, scores = CHOICE_SCHEMA.to_frame(), None
    if kind.has_objects:
        rows = _object_rows(results, lookup, GEOMETRIES.get(kind))
    elif kind.has_sample_classes:
        scores = _class_scores(results, lookup, len(classes))
    elif kind.has_defects:
        rows, classes = anomaly_rows(results), ()
    else:
        rows = _mask_rows(results, offset)
        classes = tuple(name_of(index, names, 0) for index in range(max(len(names), len(lookup) + offset)))
    model = _with_latency(info, results)
    embeddings = _embeddings(results, samples)
    return Predictions(
        kind=kind,
        model=model,
        ran=ran,
        rows=rows,
        scores=scores,
        classes=classes,
        embeddings=embeddings,
        threshold=own_threshold(results),
    )


def mask_result(labels: Array) -> ImageResult:
    return ImageResult(mask=encode_png(labels), label=np.array([labels.max()], np.int32))


def blank(kind: Kind, size: Size | None) -> ImageResult:
    """The result for an image that could not be read."""
    return (
        ImageResult(mask=encode_png(np.full((size or (1, 1))[::-1], NO_CLASS_CODE)))
        if kind.has_pixel_masks
        else ImageResult()
    )


def _with_latency(info: ModelInfo, results: Mapping[int, ImageResult]) -> ModelInfo:
    """From this run's own timings where there are any."""
    timed = [(result.network_ms, result.is_cached) for result in results.values() if result.network_ms is not None]
    fresh = [time for time, is_cached in timed if not is_cached]
    times = fresh or [time for time, _ in timed]
    return replace(
        info, latency_ms=float(np.median(times)) if times else None, latency_is_cached=bool(timed and not fresh)
    )


def _indices_used(results: Mapping[int, ImageResult]) -> set[int]:
    used: set[int] = set()
    for result in results.values():
        if result.label is not None:
            used.update(result.label.tolist())
    widths = {len(result.probabilities) for result in results.values() if result.probabilities is not None}
    return used | set(range(max(widths, default=0)))


def _class_lookup(names: Sequence[str], offset: int, used: set[int]) -> tuple[tuple[str, ...], Array]:
    """Distinct class names, and the position among them of each model index (-1 for an unused one)."""
    positions = {name: place for place, name in enumerate(dict.fromkeys(name for name in names if name != UNUSED))}
    lookup = np.full(max(used, default=0) + 1, -1, np.int32)
    for index in sorted(used):
        if (name := name_of(index, names, offset)) != UNUSED:
            lookup[index] = positions.setdefault(name, len(positions))
    return tuple(positions), lookup


def _object_rows(results: Mapping[int, ImageResult], lookup: Array, geometry: Geometry | None) -> pl.DataFrame:
    schema = dict(DETECTION_SCHEMA)
    if geometry:
        schema[geometry.column] = OUTLINE_SCHEMA[geometry.column]
    found = {sample: result for sample, result in results.items() if result.label is not None and len(result.label)}
    if not found:
        return pl.DataFrame(schema=schema)

    def joined(field: str) -> Array:
        return np.concatenate([getattr(result, field) for result in found.values()])

    left, top, right, bottom = joined("boxes").astype(np.float64).T
    columns = {
        "sample": np.repeat(list(found), [np.size(np.asarray(result.label)) for result in found.values()]),
        "label": lookup[joined("label")],
        "score": joined("score"),
        "x": left,
        "y": top,
        "width": np.maximum(right - left, 0),
        "height": np.maximum(bottom - top, 0),
    }
    rows = pl.DataFrame(columns)
    if geometry:
        outlines = geometry.concatenated(getattr(result, geometry.column) for result in found.values())
        rows = rows.with_columns(geometry.as_column(outlines))
    return rows.cast(pl.Schema(schema)).filter(pl.col("label") >= 0)


def _class_scores(results: Mapping[int, ImageResult], lookup: Array, classes: int) -> Array:
    """Outputs that share a name are added up. An image that could not be read scores 0 for every class."""
    scores = np.zeros((len(results), classes + 1), np.float32)
    for row, result in enumerate(results.values()):
        if result.probabilities is not None:
            np.add.at(scores[row], lookup[: len(result.probabilities)], result.probabilities)
    return scores[:, :-1]


def _mask_rows(results: Mapping[int, ImageResult], offset: int) -> pl.DataFrame:
    masks = [result.mask or b"" for result in results.values()]
    if offset:
        indices = (decode_png(mask).astype(np.int32) + offset for mask in masks)
        masks = [encode_png(np.where(labels < 0, NO_CLASS_CODE, labels).clip(max=NO_CLASS_CODE)) for labels in indices]
    return pl.DataFrame({"sample": list(results), "mask": masks}, schema=PREDICTED_MASK_SCHEMA)


def _embeddings(results: Mapping[int, ImageResult], samples: int) -> Array | None:
    vectors = {sample: result.embedding for sample, result in results.items() if result.embedding is not None}
    if len({len(vector) for vector in vectors.values()}) != 1:
        return None
    embeddings = np.full((samples, len(next(iter(vectors.values())))), np.nan, np.float32)
    embeddings[list(vectors)] = list(vectors.values())
    return embeddings
