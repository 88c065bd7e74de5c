"""What an anomaly model says about images. Maps wait in files, so that memory does not grow with the dataset."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import polars as pl

from reportgen.core.predictions import ANOMALY_SCHEMA
from reportgen.imaging.score_maps import encode_score_map
from reportgen.inference.decoding.masks import canvas_extent, resampled
from reportgen.inference.feed import Frame
from reportgen.inference.result import Array, ImageResult
from reportgen.system.scratch import scratch_file

_WHOLE = (0.0, 0.0, 1.0, 1.0)


def anomaly_result(score: Array | float | None, score_map: Array | None) -> ImageResult:
    """Without a score, the map's peak is one. Whatever is not finite counts as no answer."""
    if score_map is not None and not np.isfinite(score_map).all():
        return ImageResult(overflowed=True)
    scores = np.asarray(np.max(np.asarray(score_map)) if score is None else score, float).reshape(1)
    if not np.isfinite(scores[0]):
        return ImageResult(overflowed=True)
    return ImageResult(score=scores, score_map=None if score_map is None else encode_score_map(score_map))


def on_the_picture(score_map: Array, frame: Frame, kept: tuple[float, float] = (1, 1)) -> Array:
    """A map of the model's input as a map of the picture, at the same fineness.

    It covers the middle of the input, by the shares `kept` of its width and height. The rest gets the lowest score.
    """
    values = score_map.squeeze()
    whole = canvas_extent(frame)
    margin = (whole[2:] - whole[:2]) * np.subtract(1, kept) / 2
    shares = np.concatenate([whole[:2] + margin, whole[2:] - margin]) / np.tile(frame.original, 2)
    if np.allclose(shares, _WHOLE):
        return values
    size = np.maximum(np.rint(np.divide(values.shape[::-1], shares[2:] - shares[:2])), 1).astype(int)
    extent = shares * np.tile(size, 2)
    moved = resampled(values, extent, (0, 0, *size.tolist()))
    x, y = (np.arange(side) + 0.5 for side in size)
    inside = ((extent[1] <= y) & (y <= extent[3]))[:, None] & (extent[0] <= x) & (x <= extent[2])
    return np.where(inside, moved, values.min())


def set_aside(result: ImageResult) -> ImageResult:
    """With its map in a file on this machine."""
    if result.score_map is None:
        return result
    return replace(result, score_map=None, score_map_file=scratch_file(result.score_map, ".npy"))


def anomaly_rows(results: Mapping[int, ImageResult]) -> pl.DataFrame:
    rows = [
        (sample, None if result.score is None else float(result.score[0]), set_aside(result).score_map_file)
        for sample, result in results.items()
    ]
    return pl.DataFrame(rows, ANOMALY_SCHEMA, orient="row")


def own_threshold(results: Mapping[int, ImageResult]) -> float | None:
    """The threshold that gives the model's own verdicts: the stated one where it does, else the nearest that does."""
    answers = [(result.score, result.verdict) for result in results.values() if result.score is not None]
    verdicts = [(score[0], verdict) for score, verdict in answers if verdict]
    if not verdicts or len(verdicts) < len(answers):
        return None
    stated = verdicts[0][1].threshold
    passed = max((score for score, verdict in verdicts if not verdict.is_rejected), default=-np.inf)
    rejected = min((score for score, verdict in verdicts if verdict.is_rejected), default=np.inf)
    return float(np.clip(stated, np.nextafter(passed, np.inf), rejected)) if passed < rejected else None
