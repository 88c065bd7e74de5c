"""Heat maps: a matrix, and samples by version. Shades are opacities, so that they suit any ground."""

from collections import Counter
from collections.abc import Sequence
from functools import cache, partial

import numpy as np
from numpy.typing import NDArray

from reportgen.core.sections import Column, Matrix, MatrixCell, Table, Trajectories
from reportgen.core.wording import show
from reportgen.render.charts.common import LABEL, TIP, Chart, Context, Json, category, layer, spec
from reportgen.render.colours import ACCENT, CAUTION, GREY, PAPER

MOST_NAMES = 16
MOST_LISTED_CELLS = 60
_WORST_CLASSES = 4  # are drawn whatever they are taken for
_SHADE = {"field": "shade", "type": "quantitative", "scale": None}
_COLOUR = {"field": "colour", "type": "nominal", "scale": None}
_CELL = {"type": "rect", "stroke": PAPER, "strokeWidth": 2}


def matrix_chart(block: Matrix, context: Context) -> Chart:
    rows, columns = _most_confused(block)
    row_names, column_names = [block.rows[at] for at in rows], [block.columns[at] for at in columns]
    values = _values_by_step(block, rows, columns, context.start)
    shades = _shades(block, values)
    write = cache(partial(_cell_text, block))
    cells: list[Json] = [
        {
            "row": down,
            "column": across,
            "values": (by_step := values[:, down, across].tolist()),
            "labels": [write(value) for value in by_step],
            "shades": shades[:, down, across].tolist(),
            "astray": _is_mistake(block, rows[down], columns[across]),
            "pick": _pick(block, rows[down], columns[across]),
        }
        for down, across in np.argwhere(values.any(axis=0)).tolist()
    ]
    for cell in cells:
        # Warm is bad: mistakes, or for a change, more mistakes or fewer right answers.
        cell["colour"] = CAUTION if cell["astray"] != (block.signed and cell["values"][0] < 0) else ACCENT
    looked_up = [
        {"calculate": "datum.labels[now]", "as": "label"},
        {"calculate": "datum.shades[now]", "as": "shade"},
        {"calculate": "axes[0] + ': ' + rows[datum.row] + '\\n' + axes[1] + ': ' + columns[datum.column]", "as": "tip"},
        {"calculate": "datum.tip + '\\n' + (datum.label || '0')", "as": "tip"},
    ]
    longest = max(map(len, column_names), default=0)
    slanted = f"min(room - 130, {84 * len(columns)}) < {7 * longest * len(columns)}"
    place = {
        "x": category("column", len(columns), "columns", title=block.column_label, orient="top", labelLimit=130),
        "y": category("row", len(rows), "rows", title=block.row_label, labelLimit={"expr": "clamp(room / 5, 90, 190)"}),
    }
    place["x"]["axis"] |= {
        "labelAngle": {"expr": f"{slanted} ? -40 : 0"},
        "labelAlign": {"expr": f"{slanted} ? 'left' : 'center'"},
        "labelBaseline": "bottom",
    }
    layers = [
        layer("ground", _CELL | {"color": GREY, "fillOpacity": 0.1}, {"flatten": ["column"]}, **place),
        layer("cells", _CELL, *looked_up, **place, color=_COLOUR, fillOpacity=_SHADE, tooltip=TIP),
        layer("cells", {"type": "text"}, *looked_up, **place, text=LABEL, tooltip=TIP),
    ]
    ground = [{"row": down, "column": list(range(len(columns)))} for down in range(len(rows))]
    names = {"rows": row_names, "columns": column_names, "axes": [block.row_label, block.column_label]}
    cell_px = 30 if len(rows) > 8 else 44
    chart = spec(layers, {"ground": ground, "cells": cells}, height_px=cell_px * len(rows), step=context.start, **names)
    chart["params"].append({"name": "now", "expr": "step" if len(values) > 1 else "0"})
    listed = sorted(block.cells, key=lambda cell: (not _is_mistake(block, cell.row, cell.column), -abs(cell.value)))
    listed = listed[:MOST_LISTED_CELLS]
    meanings = ("improved", "worsened") if block.classes else ("rose", "fell")
    cut = len(rows) < len(block.rows)
    widest = max((len(label) for cell in cells for label in cell["labels"]), default=1)
    return Chart(
        spec=chart,
        legend=list(zip(meanings, (ACCENT, CAUTION), strict=True)) if block.signed else (),
        note=f"The {len(rows)} most confused of {len(block.rows):,} rows are drawn." if cut else "",
        numbers=_cell_table(block, listed),
        picks=[_pick(block, cell.row, cell.column) for cell in listed],
        row_links=[block.rows[row] if cut and row < block.classes else None for row in rows],
        lists_classes=cut and block.classes > 0,
        min_width_px=min(60 + 6 * max(map(len, row_names), default=0), 160) + max(26, 8 * widest + 4) * len(columns),
        max_width_px=200 + 84 * len(columns),
    )


def trajectories_chart(block: Trajectories, context: Context) -> Chart:
    """An empty heat map, which the page's script fills with the selected samples and their steps."""
    place = {
        "x": category("column", 0, "columns", orient="top", labelAngle=-40, labelAlign="left", labelLimit=90),
        "y": category("row", 0, "rows", labelLimit=120, labelFontSize=11),
    }
    for position in place.values():
        del position["scale"]
    layers = [layer("cells", _CELL | {"strokeWidth": 1}, **place, color=_COLOUR, fillOpacity=_SHADE, tooltip=TIP)]
    return Chart(spec=spec(layers, {"cells": []}, rows=[], columns=[]))


def _is_mistake(block: Matrix, row: int, column: int) -> bool:
    return block.classes > 0 and not row == column < block.classes


def _pick(block: Matrix, row: int, column: int) -> int | None:
    has_cases = block.of_objects or any(cell.samples for cell in block.cells)
    return row * len(block.columns) + column if has_cases else None


def _most_confused(block: Matrix) -> tuple[list[int], list[int]]:
    """Positions of the rows and columns to draw: the featured classes, those with the most mistakes, then those of
    the commonest mix-ups. Any that are no class, such as the background, always stay."""
    sizes = len(block.rows), len(block.columns)
    if max(sizes) <= MOST_NAMES or not block.classes:
        return list(range(min(sizes[0], MOST_NAMES))), list(range(min(sizes[1], MOST_NAMES)))
    mistakes = sorted(
        (cell for cell in block.cells if _is_mistake(block, cell.row, cell.column)), key=lambda cell: -abs(cell.value)
    )
    totals: Counter[int] = Counter()
    for cell in mistakes:
        totals.update({at: round(abs(cell.value)) for at in (cell.row, cell.column) if at < block.classes})
    worst = [label for label, _ in totals.most_common()]
    mixed = (at for cell in mistakes if max(cell.row, cell.column) < block.classes for at in (cell.row, cell.column))
    wanted = dict.fromkeys((*block.featured, *worst[:_WORST_CLASSES], *mixed, *worst, *range(block.classes)))
    # A class goes on both sides, which keeps its diagonal cell, unless that side would be empty.
    filled = {cell.row for cell in block.cells}, {cell.column for cell in block.cells}
    rows, columns = (list(range(block.classes, size)) for size in sizes)
    for label in wanted:
        sides = [side for side, used in zip((rows, columns), filled, strict=True) if label in used or not used]
        if all(len(side) < MOST_NAMES for side in sides):
            for side in sides:
                side.append(label)
    return sorted(rows), sorted(columns)


def _values_by_step(block: Matrix, rows: list[int], columns: list[int], start: int) -> NDArray[np.float64]:
    """Steps × rows × columns; one step where the matrix does not follow the slider."""
    down, across = np.full(len(block.rows), -1), np.full(len(block.columns), -1)
    down[rows], across[columns] = range(len(rows)), range(len(columns))
    values = np.zeros((len(block.changes_by_step) or 1, len(rows) + 1, len(columns) + 1))  # -1 collects the rest
    for step, changes in enumerate(block.changes_by_step):
        row, column, change = np.array(changes, np.int64).reshape(-1, 3).T
        np.add.at(values[step], (down[row], across[column]), change)
    values = values.cumsum(axis=0)
    at_start = values[start if block.changes_by_step else 0]
    at_start[:] = 0
    for cell in block.cells:
        at_start[down[cell.row], across[cell.column]] = cell.value
    return np.nan_to_num(values[:, :-1, :-1])


def _shades(block: Matrix, values: NDArray[np.float64]) -> NDArray[np.float64]:
    """Counts are shaded within their row, so that a rare class's mistakes show; anything else over the whole."""
    sizes = np.abs(values)
    by_row = block.unit == "count" and not block.signed
    whole = sizes.sum(axis=2, keepdims=True) if by_row else sizes.max(initial=0)
    return np.where(sizes > 0, 0.1 + 0.62 * np.sqrt(sizes / np.maximum(whole, 1e-12)), 0).round(2)


def _cell_text(block: Matrix, value: float) -> str:
    sign = "+" if block.signed and value > 0 and block.unit not in ("points", "change") else ""
    return sign + show(value, block.unit) if value else ""


def _cell_table(block: Matrix, cells: Sequence[MatrixCell]) -> Table:
    unit = "change" if block.signed and block.unit == "count" else block.unit
    title = "Change" if block.signed else "Count" if block.unit == "count" else "Value"
    return Table(
        (
            Column(block.row_label, tuple(block.rows[cell.row] for cell in cells)),
            Column(block.column_label, tuple(block.columns[cell.column] for cell in cells)),
            Column(title, tuple(cell.value for cell in cells), unit, block.by_step(cells)),
        )
    )
