"""The ways in which objects are divided: by size, by shape and by how many share their image."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import polars as pl

from reportgen.core.dataset import Floats, Indices
from reportgen.tasks.objects.views import sides
from reportgen.tasks.scorer import ratio

_SIZE_EDGES = (8, 16, 32, 96, 256)


@dataclass(frozen=True)
class Trait:
    id: str
    name: str
    levels: tuple[str, ...]
    edges: tuple[float, ...]
    measure: Callable[[pl.DataFrame, Indices], Floats | Indices]

    def codes(self, objects: pl.DataFrame, labels_per_sample: Indices) -> Indices:
        return np.digitize(self.measure(objects, labels_per_sample), self.edges)


TRAITS = (
    Trait(
        "size",
        "Size",
        ("under 8 px", *(f"{low}–{high} px" for low, high in pairwise(_SIZE_EDGES)), "over 256 px"),
        _SIZE_EDGES,
        lambda objects, _: sides(objects),
    ),
    Trait(
        "shape",
        "Shape",
        ("over twice as tall", "squarish", "over twice as wide"),
        (0.5, 2),
        lambda objects, _: ratio(objects["width"].to_numpy(), objects["height"].to_numpy()),
    ),
    Trait(
        "crowding",
        "Crowding",
        ("alone", "among 2–5", "among 6–15", "among 16–50", "among over 50"),
        (2, 6, 16, 51),
        lambda objects, labels_per_sample: labels_per_sample[objects["sample"].to_numpy()],
    ),
)
