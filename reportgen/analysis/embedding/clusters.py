"""Groups of similar samples."""

import numpy as np

from reportgen.analysis.context import Embedded
from reportgen.analysis.embedding.geometry import k_means, principal_components
from reportgen.core.dataset import Indices

MOST_CLUSTERS = 12
_SAMPLES_PER_CLUSTER = 40


def clusters(embedded: Embedded) -> Indices:
    """A cluster for each of `embedded.samples`, counted from 0 with the largest first."""
    count = int(np.clip(len(embedded.samples) // _SAMPLES_PER_CLUSTER, 1, MOST_CLUSTERS))
    return k_means(principal_components(embedded.vectors, 32).scores, count)[1]
