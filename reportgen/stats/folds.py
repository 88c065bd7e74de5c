"""Folds for cross-validation."""

import numpy as np

from reportgen.core.dataset import Indices

FOLDS = 10


def group_k_fold(units: Indices, *, count: int = FOLDS) -> Indices:
    """A seeded fold for each point, which the points of one unit share."""
    return np.random.default_rng(0).permutation(int(units.max()) + 1)[units] % count
