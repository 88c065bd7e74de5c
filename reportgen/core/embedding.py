"""Embeddings in the small form that a report stores."""

from dataclasses import dataclass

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
