"""Runs variants of a set-up on a small sample, as little as possible, and says when one clearly wins."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from reportgen.core.dataset import UNSPLIT, Dataset
from reportgen.core.model_settings import ModelSettings
from reportgen.core.names import class_key
from reportgen.inference.checks.agreement import ClassEvidence, pair_up
from reportgen.inference.classes import name_of
from reportgen.inference.image_model import ImageModel
from reportgen.inference.pooling.boxes import boxes_by_sample
from reportgen.inference.result import Array
from reportgen.inference.runtime.network import Network
from reportgen.inference.scanning.examine import examine, jobs_for
from reportgen.system.batches import in_batches
from reportgen.system.cache import Cache

SAMPLE_SIZE = 48
MOST_INFERENCES = 128
SIGNIFICANCE = 0.01
_FEED = ("channels", "divide_by", "mean", "std", "resize", "crop_fraction", "pad_value")


@dataclass(frozen=True)
class Comparison:
    """Scores of two set-ups on the same images."""

    current: Array
    rival: Array

    @property
    def gain(self) -> float:
        """As a share of the rival's score."""
        return float(1 - self.current.sum() / self.rival.sum()) if self.rival.sum() > 0 else -1.0

    @property
    def chance(self) -> float:
        """How often swapping the two scores of each image at random gives as large a lead."""
        lead, count = np.sqrt(self.rival) - np.sqrt(self.current), len(self.rival)  # Roots calm crowded images.
        draws = np.arange(2**count) if count <= 12 else np.random.default_rng(0).integers(2**count, size=4096)
        swapped = (draws[:, None] >> np.arange(count)) & 1
        return float(np.mean(swapped @ lead <= 1e-12))

    def is_won(self, *, by: float) -> bool:
        is_rout = self.gain > 0.9 and (self.rival > self.current + 0.1).sum() >= 3  # clear even on a tiny dataset
        return bool(is_rout or (self.gain >= by and self.chance <= SIGNIFICANCE))


class Trials:
    def __init__(
        self, model: ImageModel, dataset: Dataset, class_map: Mapping[str, str], cache: Cache, *, share_runs: bool
    ) -> None:
        self._model = replace(model, network=_Remembering(model.network)) if share_runs else model
        self._dataset, self._cache = dataset, cache
        self._renamed = {class_key(name): class_key(target) for name, target in class_map.items()}
        self._pairs: dict[str, list[ClassEvidence]] = {}
        self._runs: dict[tuple[Any, ...], int] = {}
        labels = dataset.labels.filter(~pl.col("crowd")) if dataset.kind.has_objects else dataset.labels
        usable = np.isin(np.arange(len(dataset)), labels["sample"]) & dataset.samples["path"].is_not_null().to_numpy()
        split = next((name for name in ("val", "train") if (usable & dataset.in_split(name)).sum() >= 8), None)
        jobs = [job for job in jobs_for(dataset, usable & dataset.in_split(split or UNSPLIT)) if job.predict]
        self.split = split or "labelled"
        keys = dataset.samples["key"].to_list()
        self._jobs = sorted(jobs, key=lambda job: hashlib.sha256(keys[job.sample].encode()).digest())[:SAMPLE_SIZE]
        # With their boxes, so that the run itself finds all that it needs of these images in the cache.
        boxes = boxes_by_sample(dataset, np.isin(np.arange(len(dataset)), [job.sample for job in self._jobs]))
        self._jobs = [job._replace(boxes=boxes.get(job.sample)) for job in self._jobs]
        self._labels = [labels.filter(pl.col("sample") == job.sample) for job in self._jobs]

    def __len__(self) -> int:
        return len(self._jobs)

    def can_afford(self, variants: Sequence[ModelSettings], images: int) -> bool:
        """Counts what a first run would infer, so that the outcome does not depend on what is cached."""
        runs = self._runs | {_feed(each): max(images, self._runs.get(_feed(each), 0)) for each in variants}
        return sum(runs.values()) <= MOST_INFERENCES

    def pairs(self, settings: ModelSettings, images: int) -> list[ClassEvidence]:
        variant = replace(self._model, settings=settings)
        done = self._pairs.setdefault(variant.fingerprint, [])
        work = partial(examine, model=variant, settings=settings, cache=self._cache)
        for answer in in_batches(work, self._jobs[len(done) : images], size=variant.batch_size):
            done.append(pair_up(answer.result, self._labels[len(done)], self._dataset))
        self._runs[_feed(settings)] = max(len(done), self._runs.get(_feed(settings), 0))
        return done[:images]

    def scores(self, settings: ModelSettings, images: int, *, by_name: bool = True) -> Array:
        """Per image, the summed weight of what the model got right."""
        return np.array(
            [
                pairs.weight[self._agree(pairs, settings) if by_name else ...].sum()
                for pairs in self.pairs(settings, images)
            ],
            float,
        )

    def _agree(self, pairs: ClassEvidence, settings: ModelSettings) -> Array:
        names, offset = settings.classes or (), settings.class_offset or 0
        said = (self._canonical(name_of(index, names, offset)) for index in pairs.output.tolist())
        true = (self._canonical(name_of(label, self._dataset.classes, 0)) for label in pairs.label.tolist())
        return np.array([first == second for first, second in zip(said, true, strict=True)], bool)

    def _canonical(self, name: str) -> str:
        name = class_key(name)
        return self._renamed.get(name, name)


def _feed(settings: ModelSettings) -> tuple[Any, ...]:
    return tuple(getattr(settings, name) for name in _FEED)


class _Remembering(Network):
    """Variants that differ only in decoding share one run of the network."""

    def __init__(self, network: Network) -> None:
        super().__init__(
            network.graph, layer=network.layer, provider=network.provider, feature_maps=network.feature_maps
        )
        self._network = network
        self._outputs: dict[bytes, tuple[dict[str, Any], float]] = {}

    def run(self, feeds: dict[str, Array]) -> tuple[dict[str, Any], float]:
        key = b"".join(hashlib.sha256(array.data).digest() for array in feeds.values())
        if key not in self._outputs:
            self._outputs[key] = self._network.run(feeds)
        return self._outputs[key]
