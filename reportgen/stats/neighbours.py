"""Nearest neighbours: exact for thousands of points, and approximate for more."""

import numpy as np

from reportgen.stats.vectors import (
    Rows,
    Vectors,
    k_means,
    principal_components,
    single_threaded_blas,
    squared_distances,
)

EXACT_UP_TO = 8_000
_FEW_QUERIES = 200  # for these, an index costs more to build than it saves
_CELL_SIZE = 400
_CELLS_SEARCHED = 10
_LEAF_SIZE = 700
_PAIRS_AT_ONCE = 2_000_000


@single_threaded_blas
def nearest(queries: Vectors, reference: Vectors, count: int) -> tuple[Rows, Vectors]:
    """For each query, its `count` nearest rows of `reference` and their distances, nearest first."""
    count = min(count, len(reference))
    centre = reference.mean(axis=0, dtype=np.float64).astype(np.float32)
    queries, reference = (np.subtract(part, centre, dtype=np.float32) for part in (queries, reference))
    is_small = len(queries) * len(reference) <= EXACT_UP_TO**2 or len(reference) <= EXACT_UP_TO
    search = _brute_force if is_small else _in_stretches if len(queries) <= _FEW_QUERIES else _inverted_file
    rows, squares = search(queries, reference, count)
    order = np.lexsort((rows, squares), axis=1)
    return np.take_along_axis(rows, order, axis=1), np.sqrt(np.take_along_axis(squares, order, axis=1))


def nearest_others(vectors: Vectors, count: int, *, of: Rows | None = None) -> tuple[Rows, Vectors]:
    """Like `nearest` within one set, where no point is its own neighbour. `of` asks about those rows alone."""
    asking = np.arange(len(vectors)) if of is None else of
    rows, distances = nearest(vectors if of is None else vectors[of], vectors, count + 1)
    itself = rows == asking[:, None]
    itself[~itself.any(axis=1), -1] = True  # crowded out by its own copies
    shape = (len(asking), rows.shape[1] - 1)
    return rows[~itself].reshape(shape), distances[~itself].reshape(shape)


def nearest_in_leaves(vectors: Vectors, count: int) -> tuple[Rows, Vectors]:
    """A rough `nearest_others` in n log n time: each point searches only its own leaf of a k-d tree."""
    rows, distances = np.empty((len(vectors), count), np.intp), np.empty((len(vectors), count), np.float32)
    parts = [np.arange(len(vectors))]
    while parts:
        part = parts.pop()
        if len(part) <= _LEAF_SIZE:
            found, distances[part] = nearest_others(vectors[part], count)
            rows[part] = part[found]
        else:
            widest = vectors[part[:: len(part) // _LEAF_SIZE]].var(axis=0).argmax()
            parts += np.array_split(part[np.argsort(vectors[part, widest], kind="stable")], 2)
    return rows, distances


def _in_stretches(queries: Vectors, reference: Vectors, count: int) -> tuple[Rows, Vectors]:
    """Exact, for a few queries among very many points."""
    rows, squares = [], []
    for stretch in np.array_split(np.arange(len(reference)), len(reference) // max(EXACT_UP_TO, count)):
        found, own_squares = _brute_force(queries, reference[stretch], count)
        rows.append(stretch[found])
        squares.append(own_squares)
    best, least = _k_smallest(np.hstack(squares), count)
    return np.take_along_axis(np.hstack(rows), best, axis=1), least


def _k_smallest(values: Vectors, count: int) -> tuple[Rows, Vectors]:
    """The columns that hold each row's `count` smallest values, and those values, in no order."""
    order = values.argmin(axis=1)[:, None] if count == 1 else np.argpartition(values, count - 1, axis=1)
    columns = order[:, :count].copy()
    return columns, np.take_along_axis(values, columns, axis=1)


def _brute_force(queries: Vectors, reference: Vectors, count: int) -> tuple[Rows, Vectors]:
    step = max(_PAIRS_AT_ONCE // len(reference), 1)
    blocks = (queries[start : start + step] for start in range(0, len(queries), step))
    rows, squares = zip(*(_k_smallest(squared_distances(block, reference), count) for block in blocks), strict=True)
    return np.concatenate(rows), np.concatenate(squares)


def _inverted_file(queries: Vectors, reference: Vectors, count: int) -> tuple[Rows, Vectors]:
    """An inverted-file index (IVF-Flat): k-means cuts the reference into cells, and a query searches the nearest."""
    components = principal_components(reference, 32)
    centres, cells = k_means(components.scores, len(reference) // _CELL_SIZE, rounds=5)
    projected = (queries - components.mean) @ components.basis.T
    searched, _ = _brute_force(projected, centres, min(_CELLS_SEARCHED, len(centres)))
    rows = np.zeros((*searched.shape, count), np.int32)
    squares = np.full(rows.shape, np.inf, np.float32)
    members_by_cell, searches_by_cell = _inverted_lists(cells, len(centres)), _inverted_lists(searched, len(centres))
    for members, searches in zip(members_by_cell, searches_by_cell, strict=True):
        asking, turn = np.divmod(searches, searched.shape[1])
        if len(asking):
            most = min(count, len(members))
            found, squares[asking, turn, :most] = _brute_force(queries[asking], reference[members], most)
            rows[asking, turn, :most] = members[found]
    columns, best = _k_smallest(squares.reshape(len(queries), -1), count)
    best_rows = np.take_along_axis(rows.reshape(len(queries), -1), columns, axis=1)
    if (short := np.isinf(best).any(axis=1)).any():  # their cells held too few points
        best_rows[short], best[short] = _brute_force(queries[short], reference, count)
    return best_rows, best


def _inverted_lists(cells: Rows, count: int) -> list[Rows]:
    """For each cell, where it stands in the flattened array."""
    sizes = np.bincount(cells.ravel(), minlength=count)
    return np.split(np.argsort(cells, axis=None, kind="stable"), np.cumsum(sizes)[:-1])
