"""umap-learn, made to compile only what it runs. Import this in a worker alone: it changes how numba compiles."""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np

from reportgen.analysis.embedding.geometry import Vectors
from reportgen.analysis.embedding.neighbours import nearest_others
from reportgen.analysis.embedding.reducers import pca

NEIGHBOURS = 15

_njit = numba.njit


def _lazy_njit(first: Any = None, **options: Any) -> Callable[..., Any]:
    """`numba.njit` without signatures, which compile at import, or threads, which compile slowly; kept on disk."""
    decorate = _njit(**{**options, "parallel": False, "cache": True})
    return decorate(first) if callable(first) and not isinstance(first, numba.core.typing.Signature) else decorate


numba.njit = _lazy_njit

from umap import UMAP  # noqa: E402


def warm_up() -> None:
    project(np.random.default_rng(0).random((2 * NEIGHBOURS, 3), np.float32), 2, 0)


def project(vectors: Vectors, dimensions: int, seed: int) -> Vectors:
    rows, distances = nearest_others(vectors, min(NEIGHBOURS, len(vectors) - 1) - 1)
    start = pca.project(vectors, dimensions, seed)
    start += np.random.default_rng(seed).normal(0, 1e-4 * start.std(), start.shape)  # parts identical points
    # umap-learn counts each point as its own first neighbour.
    rows = np.column_stack([np.arange(len(rows)), rows]).astype(np.int32)
    distances = np.pad(distances, ((0, 0), (1, 0)))
    return UMAP(
        n_neighbors=rows.shape[1],
        n_components=dimensions,
        n_epochs=200,
        init=start,
        precomputed_knn=(rows, distances),
        compatibility_layout=True,
        random_state=seed,
        n_jobs=1,
    ).fit_transform(start)
