"""What is known about each sample apart from how a model did: the material for naming a set of them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from reportgen.core.dataset import Floats
from reportgen.core.page import SampleColumn
from reportgen.core.slices import SliceColumn


@dataclass(frozen=True)
class ImageProperty:
    name: str
    measure: pl.Expr  # over IMAGE_SCHEMA
    adjectives: tuple[str, str]  # of the low end, and of the high end
    superlatives: tuple[str, str]


IMAGE_PROPERTIES = {
    "image.brightness": ImageProperty("Brightness", pl.col("brightness"), ("dark", "bright"), ("darkest", "brightest")),
    "image.contrast": ImageProperty(
        "Contrast", pl.col("contrast"), ("low-contrast", "high-contrast"), ("lowest-contrast", "highest-contrast")
    ),
    "image.sharpness": ImageProperty("Sharpness", pl.col("sharpness"), ("blurry", "sharp"), ("blurriest", "sharpest")),
    "image.saturation": ImageProperty(
        "Saturation", pl.col("saturation"), ("pale", "colourful"), ("palest", "most colourful")
    ),
    "image.warmth": ImageProperty(
        "Warmth",
        (pl.col("red") - pl.col("blue")) / 255,
        ("cool-toned", "warm-toned"),
        ("coolest-toned", "warmest-toned"),
    ),
}


@dataclass(frozen=True, kw_only=True)
class Traits:
    """Every array has a row for each sample."""

    noun: str = "image"
    properties: Mapping[str, Floats] = field(default_factory=dict)  # by id in IMAGE_PROPERTIES; NaN where unknown
    slices: Sequence[SliceColumn] = ()
    classes: Sequence[str] = ()
    labels: pl.DataFrame | None = None  # `sample` and `label`, an index into `classes`; rows may repeat


def measured_properties(images: pl.DataFrame) -> dict[str, Floats]:
    """From a table of IMAGE_SCHEMA."""
    return {
        property_id: images.select(each.measure).to_series().cast(pl.Float64).round(4).to_numpy()
        for property_id, each in IMAGE_PROPERTIES.items()
    }


def stored_properties(columns: Iterable[SampleColumn]) -> dict[str, Floats]:
    """From the sample columns of a saved report."""
    return {column.id: np.array(column.values, float) for column in columns if column.id in IMAGE_PROPERTIES}
