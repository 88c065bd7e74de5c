"""Everything that is done with one image file. It needs nothing but its arguments, so it can run anywhere."""

import hashlib
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from reportgen.core.dataset import Dataset, Mask
from reportgen.core.embedding import BoxFeatures
from reportgen.core.model_settings import ModelSettings
from reportgen.imaging.images import ImageSource, Size, UnreadableImage
from reportgen.imaging.scenes import Scene, is_tiff, open_scene
from reportgen.inference.base import Model
from reportgen.inference.cache_keys import fingerprint
from reportgen.inference.pooling import kept
from reportgen.inference.result import Array, ImageResult
from reportgen.inference.scanning.measure import Measurements, measure
from reportgen.system.cache import Cache


class Job(NamedTuple):
    sample: int
    path: str
    size: Size | None  # the labels'
    predict: bool
    boxes: Array | None = None  # to find a vector for; None leaves the image off the map of objects
    is_timed: bool = False  # the model runs even if the cache holds its result


@dataclass(slots=True)
class Examined:
    """`hash` is None when the file cannot be opened, and `measurements` when it cannot be decoded either."""

    job: Job
    hash: str | None = None
    measurements: Measurements | None = None
    result: ImageResult | None = None
    features: BoxFeatures | None = None


def jobs_for(dataset: Dataset, predict: Mask) -> list[Job]:
    """A job per image file. Those for the model come first, so that its batches are full."""
    rows = enumerate(dataset.samples.select("path", "width", "height").iter_rows())
    jobs = [Job(row, path, (w, h) if w and h else None, bool(predict[row])) for row, (path, w, h) in rows if path]
    return sorted(jobs, key=lambda job: not job.predict)


def examine(jobs: Sequence[Job], *, model: Model | None, settings: ModelSettings, cache: Cache) -> list[Examined]:
    """Measure at most `model.batch_size` files and run the model on them, decoding only what the cache lacks."""
    answers = [Examined(job) for job in jobs]
    waiting = []
    model_key = model and model.fingerprint
    boxes_key = f"boxes of {model_key}"
    with ExitStack() as open_scenes:
        for answer, job in zip(answers, jobs, strict=True):
            try:
                source, digest = fetched(job.path)
            except OSError:
                continue
            answer.hash = digest[:16]
            key = reading_key(digest, job, settings)
            answer.measurements = cache.get(key, Measurements)
            if job.predict and model_key and not job.is_timed and (earlier := cache.get(model_key + key, ImageResult)):
                answer.result = replace(earlier, is_cached=True)
            if job.boxes is not None:
                answer.features = cache.get(boxes_key + key, BoxFeatures)
            has_new_boxes = kept.lacks_any(answer.features, job.boxes)
            pools = model is not None and model.pools_boxes and (answer.features is None or answer.features.learned)
            needs_model = job.predict and (answer.result is None or (has_new_boxes and pools))
            if needs_model or has_new_boxes or answer.measurements is None:
                try:
                    scene = open_scenes.enter_context(
                        open_scene(source, size=job.size, settings=settings, name=job.path)
                    )
                    if answer.measurements is None:
                        answer.measurements = measure(scene.overview(), scene.size)
                        cache.put(key, answer.measurements)
                    if has_new_boxes and not needs_model:
                        _keep_features(answer, scene, answer.result, cache, boxes_key + key)
                except UnreadableImage:
                    continue
                if needs_model:
                    waiting.append((answer, key, scene))
        scenes, boxes = [scene for *_, scene in waiting], [answer.job.boxes for answer, *_ in waiting]
        results = model.run_scenes(scenes, boxes) if model and waiting else []
        for (answer, key, scene), result in zip(waiting, results, strict=True):
            _keep_features(answer, scene, result, cache, boxes_key + key)
            if answer.result is None:
                answer.result = replace(result, pooled=None)
                if model_key:
                    cache.put(model_key + key, answer.result)
    return answers


def _keep_features(answer: Examined, scene: Scene, result: ImageResult | None, cache: Cache, key: str) -> None:
    if answer.job.boxes is not None:
        answer.features = kept.updated(answer.features, scene, answer.job.boxes, result)
        cache.put(key, answer.features)


def reading_key(digest: str, job: Job, settings: ModelSettings) -> str:
    """Of a file's pixels."""
    return fingerprint(digest, job.size, settings.bands, settings.pixel_range, settings.nodata)


def fetched(path: str) -> tuple[ImageSource, str]:
    """The file and its digest. A TIFF may be larger than memory, so it stays on the disk."""
    with Path(path).open("rb") as file:
        if is_tiff(path):
            return path, hashlib.file_digest(file, "sha256").hexdigest()
        content = file.read()
    return content, hashlib.sha256(content).hexdigest()
