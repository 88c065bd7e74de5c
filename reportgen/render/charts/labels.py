"""Keeps the names beside a scatter's points from overprinting, by greedy label placement."""

import numpy as np

from reportgen.core.dataset import Floats
from reportgen.core.sections import Axis
from reportgen.render.charts.common import HEIGHT_PX, Json

LEFTWARDS_FROM = 0.7  # of the width: from there a name runs to the left of its point
_NARROWEST_PX, _LINE_PX, _LETTER_PX = 240, 14, 7
_LIFTS = (-14, 16, -28, 30, -42, 44, -56, 58)


def lift_labels(rows: list[Json], x: Axis, y: Axis) -> None:
    """Gives each row a `lift` for each label: the nearest line above or below its point that is free at any width."""
    across, down = _shares(rows, "x", x) * _NARROWEST_PX, (1 - _shares(rows, "y", y)) * HEIGHT_PX
    taken: list[tuple[float, float, float]] = []  # left, right and middle

    def lift(point: int, label: str) -> int:
        # Near the turning point a name may run either way, depending on the chart's width.
        share, width = across[point] / _NARROWEST_PX, len(label) * _LETTER_PX
        left = across[point] - width * (share > LEFTWARDS_FROM - 0.1)
        right = across[point] + width * (share < LEFTWARDS_FROM + 0.1)
        beside = [middle for start, end, middle in taken if start < right and left < end]
        fitting = (one for one in _LIFTS if -_LINE_PX <= down[point] + one <= HEIGHT_PX + 2)
        free = (one for one in fitting if all(abs(down[point] + one - middle) >= _LINE_PX for middle in beside))
        chosen = next(free, _LIFTS[0])
        taken.append((left, right, down[point] + chosen))
        return chosen

    first = 0
    for row in rows:
        row["lift"] = [lift(first + at, label) if label else 0 for at, label in enumerate(row["label"])]
        first += len(row["x"])


def _shares(rows: list[Json], name: str, axis: Axis) -> Floats:
    """How far along the axis each point lies, from 0 to 1."""
    values = np.array([value for row in rows for value in row[name]], float)
    ends = np.array(axis.domain, float) if axis.domain else values
    if axis.log:
        values, ends = np.log(values), np.log(ends)
    elif axis.unit in ("bytes", "ms"):
        ends = np.append(ends, 0)
    return (values - ends.min()) / (np.ptp(ends) or 1) if len(values) else values
