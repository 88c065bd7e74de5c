"""An embedding's principal components and nearest neighbours, which several analyses share."""

import weakref
from collections.abc import Callable
from functools import wraps
from typing import TypeVar

import numpy as np

from reportgen.analysis.context import Embedded
from reportgen.core.dataset import Floats, Indices
from reportgen.stats.neighbours import nearest, nearest_in_leaves, nearest_others
from reportgen.stats.vectors import PrincipalComponents, principal_components, squared_norms

COMPONENTS = 96
NEIGHBOURS = 10
_FULL_SEARCH_UP_TO = 20_000
_SEARCHED_AGAIN = 500

Source = TypeVar("Source")
Shared = TypeVar("Shared")


def cached_by_identity(compute: Callable[[Source], Shared]) -> Callable[[Source], Shared]:
    """Memoises `compute` for as long as its argument lives."""
    known: dict[int, Shared] = {}

    @wraps(compute)
    def cached(source: Source) -> Shared:
        if id(source) not in known:
            known[id(source)] = compute(source)
            weakref.finalize(source, known.pop, id(source), None)
        return known[id(source)]

    return cached


@cached_by_identity
def components_of(embedded: Embedded) -> PrincipalComponents:
    return principal_components(embedded.vectors, COMPONENTS)


@cached_by_identity
def knn_graph(embedded: Embedded) -> tuple[Indices, Floats]:
    """The k-nearest-neighbour graph, searched in the leading components and measured in the full embedding."""
    scores = components_of(embedded).scores
    if len(scores) <= _FULL_SEARCH_UP_TO:
        found, _ = nearest_others(scores, NEIGHBOURS)
    else:
        found, distances = nearest_in_leaves(scores, NEIGHBOURS)
        # A point may only seem lonely because its neighbours fell in another leaf.
        lonely = np.argsort(-np.median(distances, axis=1), kind="stable")[:_SEARCHED_AGAIN]
        found[lonely], _ = nearest_others(scores, NEIGHBOURS, of=lonely)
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
