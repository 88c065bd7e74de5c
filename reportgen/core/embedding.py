"""Where embeddings come from, and the small form in which a report stores them."""

from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from reportgen.core.dataset import Floats, Indices

CROP_PX = 16

SourceKind = Literal[
    "model",  # taken from the model as it ran
    "given",  # vectors that the user brought
    "coordinates",  # given too, but in two dimensions, and so already a map
    "features",  # a table's own columns, standardised
    "descriptor",  # of each image's colours and texture
]


@dataclass(frozen=True)
class EmbeddingSource:
    kind: SourceKind
    layer: str = ""  # of the model; empty where it hands over embeddings without naming one

    @property
    def learned(self) -> bool:
        """Whether some model made the vectors."""
        return self.kind in ("model", "given")


@dataclass(frozen=True)
class BoxFeatures:
    """A vector for each of some boxes in one image."""

    boxes: np.ndarray[Any, Any]  # left, top, right, bottom
    vectors: np.ndarray[Any, Any]
    learned: bool  # pooled from a model's feature maps; else the crop's pixels, CROP_PX × CROP_PX × RGB


@dataclass(frozen=True, kw_only=True)
class StoredEmbedding:
    """Leading principal components in int8, with their basis and the map."""

    source: EmbeddingSource
    reducer: str
    samples: Indices  # per point
    coordinates: Floats  # points × 2
    codes: NDArray[np.int8]  # points × components; no columns when only coordinates were given
    scales: Floats  # per component
    mean: Floats  # per original dimension
    basis: Floats  # components × original dimensions
    variance_kept: float

    @property
    def components(self) -> Floats:
        return self.codes * self.scales

    def leading(self, count: int) -> Self:
        """With only the first components."""
        kept, variances = slice(max(count, 0)), self.components.var(axis=0)
        share = float(variances[kept].sum() / (variances.sum() or 1))
        smaller = replace(self, codes=self.codes[:, kept], scales=self.scales[kept], basis=self.basis[kept])
        return replace(smaller, variance_kept=self.variance_kept * share)
