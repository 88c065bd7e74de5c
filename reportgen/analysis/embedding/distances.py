"""An embedding's principal components and nearest neighbours, which several analyses share."""

import weakref
from collections.abc import Callable
from functools import wraps
from typing import TypeVar

import numpy as np

from reportgen.analysis.context import Embedded
from reportgen.core.dataset import Floats, Indices
from reportgen.stats.neighbours import nearest, nearest_others
from reportgen.stats.vectors import PrincipalComponents, principal_components, squared_norms

COMPONENTS = 96
NEIGHBOURS = 10

Shared = TypeVar("Shared")


def cached_per_embedding(compute: Callable[[Embedded], Shared]) -> Callable[[Embedded], Shared]:
    """Memoises `compute` for as long as the embedding lives."""
    known: dict[int, Shared] = {}

    @wraps(compute)
    def cached(embedded: Embedded) -> Shared:
        if id(embedded) not in known:
            known[id(embedded)] = compute(embedded)
            weakref.finalize(embedded, known.pop, id(embedded), None)
        return known[id(embedded)]

    return cached


@cached_per_embedding
def components_of(embedded: Embedded) -> PrincipalComponents:
    return principal_components(embedded.vectors, COMPONENTS)


@cached_per_embedding
def knn_graph(embedded: Embedded) -> tuple[Indices, Floats]:
    """The k-nearest-neighbour graph, searched in the leading components and measured in the full embedding."""
    found, _ = nearest_others(components_of(embedded).scores, NEIGHBOURS)
    return found, _distances(embedded.vectors, np.arange(len(found)), found)


def nearest_distances(embedded: Embedded, points: Indices, reference: Indices) -> Floats:
    """How far each of those points is from the nearest of the reference points, in the full embedding."""
    scores = components_of(embedded).scores
    found, _ = nearest(scores[points], scores[reference], 1)
    return _distances(embedded.vectors, points, reference[found])[:, 0]


def _distances(vectors: Floats, points: Indices, others: Indices) -> Floats:
    squares = np.empty(others.shape, np.float32)
    for start in range(0, len(points), 64):  # small enough to stay in the processor's cache
        block = slice(start, start + 64)
        differences = vectors[others[block]] - vectors[points[block], None]
        squares[block] = squared_norms(differences.reshape(-1, vectors.shape[1])).reshape(differences.shape[:2])
    return np.sqrt(squares)
