"""Checks the diff's statistics on simulated detectors, using the real matching, scoring and test.

python -m benchmarks.calibration [coverage] [alarms] [power] [--runs N] [--images N ...]
"""

import argparse
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.optimize import minimize
from scipy.special import ndtr, ndtri

from reportgen.compare.judging import Slice, Trial
from reportgen.core.dataset import Dataset
from reportgen.core.kinds import Kind
from reportgen.core.predictions import ModelInfo, Predictions
from reportgen.core.settings import Settings
from reportgen.stats.resampling import bootstrap_weights, ones
from reportgen.tasks import TASKS
from reportgen.tasks.evaluation import overall_estimates, replicates

TASK = TASKS["detection"]
CLASSES = tuple(f"class {index}" for index in range(80))
FREQUENCIES = (weights := 1 / np.arange(1, 81)) / weights.sum()
SIZES = (100, 500, 5000)
TILES = 1000  # a test set of this size is 20 scenes of 50 tiles
LARGEST_LOSS = dict(zip(SIZES, (1.0, 0.6, 0.2), strict=True))  # share of a slice's objects, when measuring power
RESAMPLES = 1000
VAL_IMAGES = 200
BOX = ("x", "y", "width", "height")


@dataclass
class World:
    """A test set. Some objects are hard for every model, and a scene suits one model more than another."""

    random: np.random.Generator
    images: int
    tiles_per_scene: int = 1

    def __post_init__(self):
        self.scenes = np.arange(self.images) // self.tiles_per_scene
        self.sample = np.repeat(np.arange(self.images), self.random.poisson(5, self.images))
        self.label, self.box = self._things(len(self.sample))
        self.difficulty = self.random.normal(size=len(self.sample)) + self._scene_effect()
        # Two columns of ten values each, which cut across scenes.
        columns = self.random.permuted(np.tile(np.arange(self.images) % 10, (2, 1)), axis=1)
        self.slices = [
            Slice(f"column {index}", str(value), np.flatnonzero(codes == value))
            for index, codes in enumerate(columns)
            for value in range(10)
        ]

    def _things(self, count):
        sides = np.exp(self.random.normal(3.8, 0.6, (count, 2)))
        return self.random.choice(80, count, p=FREQUENCIES), np.hstack([self.random.random((count, 2)) * 500, sides])

    def _scene_effect(self):
        return self.random.normal(0, 0.5 * (self.tiles_per_scene > 1), self.images)[self.scenes[self.sample]]

    def detect(self, *, skill=1.2, lost=0.0):
        """One model's outcomes. It overlooks the share `lost` of the objects in the first slice."""
        random, count = self.random, len(self.sample)
        ease = skill - self.difficulty + random.normal(0, 0.7, count) + self._scene_effect()
        hit = (ease > 0) & ~(np.isin(self.sample, self.slices[0].members) & (random.random(count) < lost))
        near = self.box + random.normal(0, 0.05, (count, 4)) * self.box[:, [2, 3, 2, 3]]
        false = 4 * self.images
        false_labels, false_boxes = self._things(false)
        rows = _table(
            np.concatenate([self.sample[hit], random.integers(self.images, size=false)]),
            np.concatenate([self.label[hit], false_labels]),
            np.vstack([near[hit], false_boxes]),
        ).with_columns(score=np.concatenate([ndtr(ease[hit] - 0.7), random.beta(1, 4, false)]))
        labels = _table(self.sample, self.label, self.box).with_columns(
            area=pl.col("width") * pl.col("height"), crowd=False, difficult=False
        )
        order = np.arange(self.images)
        samples = pl.DataFrame({"key": order.astype(str), "id": order.astype(str), "position": order})
        dataset = Dataset(name="", layout="", kind=Kind.BOXES, samples=samples, labels=labels, classes=CLASSES)
        everything = np.ones(self.images, bool)
        model = ModelInfo(name="", hash="")
        predictions = Predictions(
            kind=dataset.kind, model=model, ran=everything, rows=rows.sort("sample"), classes=CLASSES
        )
        return TASK.match(dataset, predictions, everything, Settings())

    def tuned(self, **model):
        """Outcomes at a threshold chosen on separate val images."""
        ranking = TASK.ranking(World(self.random, VAL_IMAGES).detect(**model))
        return TASK.at_threshold(self.detect(**model), TASK.choose_threshold(ranking, None, split="val"))

    def judge(self, old, new, *, sliced=True, grouped=True):
        groups = self.scenes if grouped else np.arange(self.images)
        metrics = {metric.id: metric for metric in TASK.metrics}
        trial = Trial(TASK, old, new, groups=groups, metrics=metrics, resamples=RESAMPLES)
        return trial.judge("map", self.slices if sliced else (), brief=True)


def _table(samples, labels, boxes):
    keys = {"sample": samples.astype(np.int32), "label": labels.astype(np.int32)}
    return pl.DataFrame(keys | dict(zip(BOX, boxes.T, strict=True)))


def worlds(seed, runs, images, tiles_per_scene=1):
    return (World(np.random.default_rng([seed, images, run]), images, tiles_per_scene) for run in range(runs))


def coverage(runs, sizes):
    """The truth is each figure's mean over the test sets."""
    for images in sorted(sizes & {*SIZES}):
        count = runs if images == max(SIZES) else 2 * runs
        found = {name: [] for name in ("map", "f1", "change in map", "change in f1")}
        weights = bootstrap_weights(np.arange(images), RESAMPLES)
        for world in worlds(1, count, images):
            old, new = world.detect(), world.detect(skill=1.35)
            scorer = TASK.scorer(old)
            exact, resampled = scorer.score(ones(images), brief=True), replicates(scorer, weights, brief=True)
            scores = overall_estimates(TASK, exact, resampled, units=images)
            changes = world.judge(old, new, sliced=False).metrics
            for metric in ("map", "f1"):
                found[metric].append(scores[metric])
                found[f"change in {metric}"].append(changes[metric].estimate)
        shares = []
        for name, rows in found.items():
            truth = np.mean([row.value for row in rows])
            shares.append(f"{name} {np.mean([row.low <= truth <= row.high for row in rows]):.1%}")
        print(f"Coverage, {images} images, {count} runs: {', '.join(shares)}", flush=True)


def alarms(runs, sizes):
    for images in sorted(sizes):
        tiles = 50 if images == TILES else 1
        verdicts = [world.judge(world.tuned(), world.tuned()).verdict for world in worlds(2, runs, images, tiles)]
        worse, mixed = verdicts.count("worse"), verdicts.count("mixed")
        setting = f"{images // tiles} scenes of {tiles} tiles" if tiles > 1 else f"{images} images"
        print(f"Equal models, {setting}: {worse + mixed} of {runs} fail ({worse} worse, {mixed} mixed)", flush=True)


def power(runs, sizes):
    """Tries a range of losses on one slice, and reads the point of four in five off a probit curve."""
    for images in sorted(sizes & {*SIZES}):
        most = LARGEST_LOSS[images]
        losses = np.linspace(most / 10, most, max(runs // 2, 2))
        slices = [
            world.judge(world.tuned(), world.tuned(lost=lost)).slices[0]
            for world, lost in zip(worlds(3, len(losses), images), losses, strict=True)
        ]
        drops = np.polyval(np.polyfit(losses, [-piece.deciding.delta for piece in slices], 2), losses)
        caught = np.array([piece.verdict == "worse" for piece in slices])
        needed = _four_in_five(drops, caught)
        result = f"{needed * 100:.0f} points of F1" if needed <= drops.max() else f"over {drops.max() * 100:.0f} points"
        print(f"Power, {images} images, slice of {images // 10}: {result} ({caught.sum()} of {len(caught)} caught)")


def _four_in_five(drops, caught):
    def misfit(curve):
        chance = ndtr((drops / drops.max() - curve[0]) / np.exp(curve[1]))
        return -np.log(np.where(caught, chance, 1 - chance) + 1e-9).sum()

    middle, spread = minimize(misfit, (0.5, -2), method="Nelder-Mead").x
    return (middle + ndtri(0.8) * np.exp(spread)) * drops.max()


if __name__ == "__main__":
    parts = {part.__name__: part for part in (coverage, alarms, power)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--images", type=int, nargs="+", choices=(*SIZES, TILES), default=(*SIZES, TILES))
    arguments = parser.parse_args()
    for name in arguments.parts or parts:
        parts[name](arguments.runs, set(arguments.images))
