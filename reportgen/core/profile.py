"""What a report keeps so that later data can be held against it, with or without labels."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from msgspec import Struct

from reportgen.core.dataset import Floats, Indices
from reportgen.core.embedding import EmbeddingSource

# A row for each thing that a model said: a detection or tag at the threshold, a choice, a mask's class or a number.
ANSWER_SCHEMA = pl.Schema(
    {
        "sample": pl.Int32,
        "label": pl.Int32,  # -1 for a number
        "score": pl.Float32,  # null where the model gives none
        "amount": pl.Float64,  # a class's share of a mask, or the number itself; else 1
        "side": pl.Float32,  # of a box: the root of its area, in pixels
    }
)


@dataclass(frozen=True)
class Answers:
    samples: Indices  # those that the model answered; one with no row is one in which it found nothing
    classes: tuple[str, ...]
    rows: pl.DataFrame  # ANSWER_SCHEMA

    def only(self, samples: Indices) -> "Answers":
        kept = self.samples[np.isin(self.samples, samples)]
        return Answers(kept, self.classes, self.rows.filter(np.isin(self.rows["sample"].to_numpy(), kept)))


class Sketch(Struct, frozen=True, kw_only=True):
    """A fixed random projection of some samples' embeddings, in 8 bits.

    Principal components would not do: they spread the samples that they were fitted to more widely than any others.
    """

    source: EmbeddingSource
    dimensions: int  # of the embedding itself
    samples: tuple[int, ...]
    lows: tuple[float, ...]  # per column
    steps: tuple[float, ...]
    codes: bytes  # samples × columns

    @classmethod
    def of(cls, projected: Floats, samples: Indices, *, source: EmbeddingSource, dimensions: int) -> Self:
        lows, steps = projected.min(axis=0), np.ptp(projected, axis=0) / 255
        codes = np.rint((projected - lows) / np.where(steps > 0, steps, 1)).astype(np.uint8)
        return cls(
            source=source,
            dimensions=dimensions,
            samples=tuple(samples.tolist()),
            lows=tuple(lows.tolist()),
            steps=tuple(steps.tolist()),
            codes=codes.tobytes(),
        )

    @property
    def vectors(self) -> Floats:
        codes = np.frombuffer(self.codes, np.uint8).reshape(len(self.samples), -1)
        return (codes * np.array(self.steps) + self.lows).astype(np.float32)


class ProfileHeader(Struct, frozen=True, kw_only=True, omit_defaults=True):
    answered: tuple[int, ...] = ()  # the samples of the stored answers
    classes: tuple[str, ...] = ()  # that the answers' and predictions' labels index
    class_ids: tuple[int | str, ...] = ()  # the dataset's own, by which saved predictions name its classes
    mask_values: dict[int, str] = {}  # the class of each value in saved masks
    sketch: Sketch | None = None
    train_fingerprints: bytes = b""  # a 64-bit perceptual hash of each image of train


@dataclass(frozen=True)
class Profile:
    header: ProfileHeader
    answers: Answers | None = None  # of a fair sample of what the report is about
    predictions: pl.DataFrame | None = None  # of a pool: every sample's, in a schema of `core.predictions`
