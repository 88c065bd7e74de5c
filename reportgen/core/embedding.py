"""Embeddings in the small form that a report stores."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from reportgen.core.dataset import Floats, Indices


@dataclass(frozen=True, kw_only=True)
class StoredEmbedding:
    """Leading principal components in int8, with their basis and the map."""

    source: str  # in words: a model's layer, a file, an image descriptor, a table's features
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
