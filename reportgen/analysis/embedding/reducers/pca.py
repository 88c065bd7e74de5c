"""The directions of greatest variance."""

import numpy as np

from reportgen.stats.vectors import Vectors, principal_components


def project(vectors: Vectors, dimensions: int, seed: int) -> Vectors:
    scores = principal_components(vectors, dimensions).scores
    return np.pad(scores, ((0, 0), (0, dimensions - scores.shape[1])))
