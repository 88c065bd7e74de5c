"""The dataset in memory, as drawn and before any fault is planted."""

import datetime
from dataclasses import dataclass, field
from itertools import count

import numpy as np

from .scene import draw_scene
from .sites import SITES

SIDE = 320
SCENES_PER_SITE = {"train": 40, "val": 14, "test": 29}
EMPTY_EVERY = 37
FIRST_FLIGHT = datetime.date(2025, 1, 6)


@dataclass
class Label:
    name: str
    corners: np.ndarray


@dataclass
class Sample:
    split: str
    pixels: np.ndarray
    labels: list[Label]
    metadata: dict[str, str | int]
    quality: int = 62  # Of its JPEG.
    id: int = field(default=0, init=False)

    @property
    def file_name(self) -> str:
        return f"scene_{self.id:04d}.jpg"


def draw_samples(rng: np.random.Generator) -> list[Sample]:
    seeds = count(1)
    return [
        _draw_sample(split, site, next(seeds), FIRST_FLIGHT + datetime.timedelta(days=int(day)))
        for split, scenes in SCENES_PER_SITE.items()
        for site in SITES
        for day in rng.integers(175, size=scenes)
    ]


def shuffle_and_number(samples: list[Sample], rng: np.random.Generator) -> list[Sample]:
    """Number the samples split by split, in an order that gives away neither site nor planted copy."""
    splits = list(SCENES_PER_SITE)
    ordered = sorted(samples, key=lambda sample: (splits.index(sample.split), rng.random()))
    for number, sample in enumerate(ordered, start=1):
        sample.id = number
    return ordered


def _draw_sample(split: str, site: str, seed: int, date: datetime.date) -> Sample:
    scene = draw_scene(site, SIDE, SIDE, seed, activity=1 if seed % EMPTY_EVERY else 0)
    labels = [Label(vehicle.label, vehicle.corners) for vehicle in scene.vehicles]
    metadata = {"site": site, "weather": scene.weather, "altitude_m": scene.altitude_m, "date": date.isoformat()}
    return Sample(split, scene.pixels, labels, metadata)
