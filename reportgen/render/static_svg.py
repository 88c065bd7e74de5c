"""Plain SVG stand-ins for charts, shown where scripts are blocked.

Starting Vega to draw them would cost as much as all the rest of the page.
"""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

from msgspec.structs import astuple

from reportgen.core.sections import Axis, Bars, Block, Curve, Forest, Histogram, Matrix
from reportgen.core.wording import show
from reportgen.render.cells import heading, number_in, shown
from reportgen.render.charts import Chart
from reportgen.render.charts.rows import MOST_ROWS
from reportgen.render.colours import GREY

MOST_LINES, MOST_POINTS = 9, 120
RIGHT, ROW_HEIGHT, PLOT_HEIGHT = 620, 24, 220


class Text(NamedTuple):
    x: float
    y: float
    anchor: str
    text: str
    angle: int = 0


class Line(NamedTuple):
    points: Sequence[tuple[float, float]]
    colour: str
    width: float = 2


@dataclass(frozen=True)
class StaticChart:
    height: int
    lines: Sequence[Line]
    texts: Sequence[Text]


class _Scale:
    """Maps an axis's values onto the drawing, from `start` to `end`."""

    def __init__(self, axis: Axis, values: Iterable[float | None], start: float, end: float) -> None:
        self._axis, self._start, self._end = axis, start, end
        usable = [value for value in values if value is not None and self.holds(value)] or [1.0]
        self.low, self.high = axis.domain or (min(usable), max(usable))

    def holds(self, value: float) -> bool:
        return math.isfinite(value) and (value > 0 or not self._axis.log)

    def __call__(self, value: float) -> float:
        low, high, value = self.low, self.high, min(max(value, self.low), self.high)
        if self._axis.log and low > 0:
            low, high, value = math.log(low), math.log(high), math.log(value)
        return round(self._start + (self._end - self._start) * (value - low) / (high - low or 1), 1)

    def ends(self) -> list[tuple[float, str]]:
        names = self._axis.ticks or (show(self.low, self._axis.unit), show(self.high, self._axis.unit))
        return [(self._start, names[0]), (self._end, names[-1])]


def _plot(
    paths: Sequence[Iterable[tuple[float, float | None]]], block: Curve | Histogram, colours: Sequence[str]
) -> StaticChart:
    drawn = [[(x, y) for x, y in path if y is not None] for path in paths]
    across = _Scale(block.x, (x for path in drawn for x, _ in path), 64, RIGHT)
    up = _Scale(block.y, (y for path in drawn for _, y in path), PLOT_HEIGHT, 24)
    lines = [Line([(64, 24), (64, PLOT_HEIGHT), (RIGHT, PLOT_HEIGHT)], GREY, 1)]
    for path, colour in zip(drawn, colours, strict=False):
        thinned = path[:: len(path) // MOST_POINTS + 1] + path[-1:]
        lines.append(Line([(across(x), up(y)) for x, y in thinned if across.holds(x) and up.holds(y)], colour))
    texts = [
        Text(64, 12, "start", heading(block.y.label, block.y.unit)),
        Text(342, PLOT_HEIGHT + 18, "middle", heading(block.x.label, block.x.unit)),
        *(Text(58, y + 4, "end", text) for y, text in up.ends()),
        *(Text(x, PLOT_HEIGHT + 18, "start" if x < RIGHT else "end", text) for x, text in across.ends()),
    ]
    return StaticChart(PLOT_HEIGHT + 28, lines, texts)


def _curve(block: Curve, chart: Chart) -> StaticChart:
    paths = [zip(one.x or range(len(one.y)), one.y, strict=False) for one in block.series[:MOST_LINES]]
    return _plot(paths, block, chart.colours)


def _histogram(block: Histogram, chart: Chart) -> StaticChart:
    def outline(counts: Sequence[float | None]) -> list[tuple[float, float | None]]:
        tops = [(x, count) for edges, count in zip(pairwise(block.edges), counts, strict=False) for x in edges]
        return [(tops[0][0], 0), *tops, (tops[-1][0], 0)] if tops else []

    return _plot([outline(one.y) for one in block.series[:MOST_LINES]], block, chart.colours)


def _rows(rows: Sequence[tuple[str, str, Sequence[tuple[float, float, str, float]]]], axis: Axis) -> StaticChart:
    """Each row is a name, its value in words, and strokes: from, to, colour and thickness."""
    ends = (end for _, _, strokes in rows for stroke in strokes for end in stroke[:2])
    across = _Scale(axis, ends, 190, 490)
    lines, texts = [], [Text(190, 12, "start", heading(axis.label, axis.unit))]
    for position, (name, value, strokes) in enumerate(rows):
        y = 32 + position * ROW_HEIGHT
        texts += [
            Text(180, y + 4, "end", _shortened(name, 27)),
            Text(502, y + 4, "start", value),
        ]
        for start, end, colour, width in strokes:
            left, right = sorted((across(start), across(end)))
            lines.append(Line([(left - 1, y), (right + 1, y)], colour, width))
    return StaticChart(26 + len(rows) * ROW_HEIGHT, lines, texts)


def _bars(block: Bars, chart: Chart) -> StaticChart:
    rows, colours = [], chart.colours
    for at, name in enumerate(block.categories[:MOST_ROWS]):
        values = [number_in(one.y[at]) or 0 for one in block.series]
        if block.stacked:
            strokes = [
                (sum(values[:n]), sum(values[: n + 1]), colours[n], 14.0) for n in range(len(values)) if values[n]
            ]
            rows.append((name, show(sum(values), block.axis.unit), strokes))
        else:
            strokes = [(0, value, colours[n], 14 / (n + 1)) for n, value in enumerate(values) if value]
            rows.append((name, " / ".join(show(one.y[at], block.axis.unit) for one in block.series[:3]), strokes))
    return _rows(rows, block.axis)


def _forest(block: Forest, chart: Chart) -> StaticChart:
    rows = []
    for row, colour in zip(block.rows[:MOST_ROWS], chart.colours, strict=False):
        value, low, high = map(number_in, astuple(row.estimate))
        spans = [
            (block.reference, block.reference, GREY, ROW_HEIGHT),
            (low, high, colour, 3),
            (value, value, colour, 12),
        ]
        strokes = [
            (start, end, hue, width) for start, end, hue, width in spans if start is not None and end is not None
        ]
        rows.append((row.label, str(shown(row.estimate, block.axis.unit)), strokes))
    return _rows(rows, block.axis)


def _matrix(block: Matrix, chart: Chart) -> StaticChart:
    """The cells that the chart chose, each a stroke as thick as its row."""
    given = {parameter["name"]: parameter.get("value") for parameter in chart.spec["params"]}
    rows, columns, now = given["rows"], given["columns"], given["step"] if block.changes_by_step else 0
    left, top, width = 130, 100, min(70, 450 // max(len(columns), 1))
    lines = []
    texts = [
        Text(left - 8, top - 24, "end", f"{block.column_label} →"),
        Text(left - 8, top - 8, "end", f"{block.row_label} ↓"),
    ]
    texts += [
        Text(left - 8, top + (at + 0.65) * ROW_HEIGHT, "end", _shortened(name, 18)) for at, name in enumerate(rows)
    ]
    texts += [
        Text(left + (at + 0.4) * width, top - 6, "start", _shortened(name, 18), -45) for at, name in enumerate(columns)
    ]
    for cell in chart.spec["datasets"]["cells"]:
        x, y = left + cell["column"] * width, top + (cell["row"] + 0.5) * ROW_HEIGHT
        colour = f"{cell['colour']}{round(cell['shades'][now] * 255):02x}"
        lines.append(Line([(x + 1, y), (x + width - 1, y)], colour, ROW_HEIGHT - 2))
        texts.append(Text(x + width / 2, y + 4, "middle", cell["labels"][now]))
    return StaticChart(top + len(rows) * ROW_HEIGHT, lines, texts)


def _shortened(name: str, most: int) -> str:
    return name if len(name) <= most else f"{name[: most - 1]}…"


STATIC_CHARTS: Mapping[type[Block], Callable[[Any, Chart], StaticChart]] = {
    Bars: _bars,
    Curve: _curve,
    Forest: _forest,
    Histogram: _histogram,
    Matrix: _matrix,
}
