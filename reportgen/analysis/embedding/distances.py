"""What several analyses need of one embedding. A `point` is a row of `Embedded.vectors`."""

import weakref
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from reportgen.analysis.context import Context, Embedded
from reportgen.core.dataset import Floats, Indices
from reportgen.core.page import Origin
from reportgen.stats.neighbours import nearest, nearest_others
from reportgen.stats.resampling import units_of
from reportgen.stats.vectors import Components, principal_components, squared_lengths
from reportgen.tasks.evaluation import groups_of

COMPONENTS = 96
NEIGHBOURS = 10
FOLDS = 10

Shared = TypeVar("Shared")


def once(compute: Callable[[Embedded], Shared]) -> Callable[[Embedded], Shared]:
    """Keeps the result for as long as the embedding lives."""
    known: dict[int, Shared] = {}

    @wraps(compute)
    def recalled(embedded: Embedded) -> Shared:
        if id(embedded) not in known:
            known[id(embedded)] = compute(embedded)
            weakref.finalize(embedded, known.pop, id(embedded), None)
        return known[id(embedded)]

    return recalled


@once
def components_of(embedded: Embedded) -> Components:
    return principal_components(embedded.vectors, COMPONENTS)


@once
def neighbours_of(embedded: Embedded) -> tuple[Indices, Floats]:
    """Each point's nearest others, found in the leading components, and how far they are in the full embedding."""
    found, _ = nearest_others(components_of(embedded).scores, NEIGHBOURS)
    return found, _distances(embedded.vectors, np.arange(len(found)), found)


def gaps_to(embedded: Embedded, points: Indices, reference: Indices) -> Floats:
    """How far each of those points is from the nearest of the reference points, in the full embedding."""
    scores = components_of(embedded).scores
    found, _ = nearest(scores[points], scores[reference], 1)
    return _distances(embedded.vectors, points, reference[found])[:, 0]


def _distances(vectors: Floats, points: Indices, others: Indices) -> Floats:
    squares = np.empty(others.shape, np.float32)
    for start in range(0, len(points), 64):  # small enough to stay in the processor's cache
        block = slice(start, start + 64)
        differences = vectors[others[block]] - vectors[points[block], None]
        squares[block] = squared_lengths(differences.reshape(-1, vectors.shape[1])).reshape(differences.shape[:2])
    return np.sqrt(squares)


def units_in(context: Context, points: Indices) -> Indices:
    """For those points, what is held out or shuffled as a whole, counted from 0: a group, or else the sample."""
    assert context.embedded
    return units_of(groups_of(context.dataset)[context.embedded.samples[points]])


def folds_of(units: Indices, *, count: int = FOLDS) -> Indices:
    """A seeded fold for each point, which the points of one unit share."""
    return np.random.default_rng(0).permutation(int(units.max()) + 1)[units] % count


def points_in(context: Context, split: str) -> Indices:
    assert context.embedded
    return np.flatnonzero((context.dataset.samples["split"] == split).to_numpy()[context.embedded.samples])


def per_sample(context: Context, values: NDArray[Any], *, blank: float) -> NDArray[Any]:
    """From a value per point to a value per sample."""
    assert context.embedded
    spread = np.full(len(context.dataset), blank, np.result_type(values, blank))
    spread[context.embedded.samples] = values
    return spread


def origin_of(context: Context) -> Origin:
    """The heading under which columns that come from the embedding are listed."""
    assert context.embedded
    return "model" if context.embedded.learned else "image" if context.images else "dataset"
