"""Contour lines of a grid of values, by marching squares."""

from collections.abc import Iterator

import numpy as np

from reportgen.core.dataset import Floats

Node = tuple[int, int]  # row, column
Crossing = tuple[Node, Node]  # an edge of the grid, from its end inside the contour to its end outside


def isolines(field: Floats) -> list[Floats]:
    """Closed lines around where the field is positive, each as rows of (column, row).

    >>> isolines(np.array([[-1, -1, -1], [-1, 1, -1], [-1, -1, -1.0]]))[0].tolist()
    [[0.5, 1.0], [1.0, 0.5], [1.5, 1.0], [1.0, 1.5]]
    """
    padded = np.pad(field, 1, constant_values=-1)  # so that every line closes
    following = dict(_segments(padded > 0))
    lines = []
    while following:
        crossings = [next(iter(following))]
        while (crossing := following.pop(crossings[-1])) != crossings[0]:
            crossings.append(crossing)
        inner, outer = np.array(crossings).transpose(1, 0, 2)
        high, low = padded[tuple(inner.T)], padded[tuple(outer.T)]
        lines.append((inner + (outer - inner) * (high / (high - low))[:, None])[:, ::-1] - 1)
    return lines


def _segments(inside: np.ndarray) -> Iterator[tuple[Crossing, Crossing]]:
    """Going round each cell, a line runs from where a run of inside corners ends back to where it began."""
    corners_inside = inside[:-1, :-1].astype(int) + inside[:-1, 1:] + inside[1:, 1:] + inside[1:, :-1]
    for row, column in np.argwhere(corners_inside % 4).tolist():
        corners = [(row, column), (row, column + 1), (row + 1, column + 1), (row + 1, column)]
        flags = [bool(inside[corner]) for corner in corners]
        for last in range(4):
            if flags[last] and not flags[last - 3]:
                first = last
                while flags[first - 1]:
                    first -= 1
                yield (corners[last], corners[last - 3]), (corners[first], corners[first - 1])
