"""What each kind of block hands to its template, and what it leaves for the page's scripts to look up."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from reportgen.core.sections import (
    Block,
    Column,
    Download,
    Facts,
    Figure,
    Figures,
    Gallery,
    Map,
    Matrix,
    Note,
    Section,
    Slider,
    Table,
    Trajectories,
)
from reportgen.render.cells import Shown, column_texts, column_writer, figure_text, heading, is_numeric, number_in
from reportgen.render.charts import CHARTS, Context
from reportgen.render.static_map import static_map
from reportgen.render.static_svg import STATIC_CHARTS

MOST_TABLE_ROWS = 1_200
Values = dict[str, Any]


@dataclass(frozen=True)
class Lookups:
    """Chart specs by block, and texts by slider step."""

    context: Context
    charts: dict[str, Values] = field(default_factory=dict)
    steps: list[Any] = field(default_factory=list)

    def stepped(self, texts_by_step: list[Any]) -> int | None:
        if not texts_by_step:
            return None
        self.steps.append(texts_by_step)
        return len(self.steps) - 1


class View(NamedTuple):
    """`path` is the block's place in the page: its section's position, a full stop, and its own."""

    template: str
    path: str
    block: Block
    values: Values
    narrow: bool  # may share a row with its neighbour


class ColumnView(NamedTuple):
    name: str
    numeric: bool
    steps: int | None
    cells: list[Shown]
    order: list[str]  # what a number sorts by; "" for none


def section_views(position: int, section: Section, lookups: Lookups) -> list[View]:
    views = []
    for at, block in enumerate(section.blocks):
        template, prepare = _BLOCKS.get(type(block), ("chart", _chart))
        path = f"{position}.{at}"
        narrow = template in ("chart", "facts") and not isinstance(block, Matrix) and not block.folded
        views.append(View(template, path, block, prepare(block, path, lookups), narrow))
    return _paired(views)


def figure_views(figures: Sequence[Figure], lookups: Lookups, path: str = "figure") -> list[Values]:
    return [
        {
            "label": figure.label,
            "note": figure.note,
            "verdict": figure.verdict,
            "shown": figure_text(figure.value, figure.unit),
            "steps": lookups.stepped([tuple(figure_text(cell, figure.unit)) for cell in figure.by_step]),
            "notes": lookups.stepped(list(figure.notes_by_step)),
            "pick": f"{path}.{at}" if figure.selection else "",
        }
        for at, figure in enumerate(figures)
    ]


def _paired(views: list[View]) -> list[View]:
    """Leaves `narrow` set only on blocks that have a narrow neighbour to share a row with."""
    paired: list[View] = []
    while views:
        count = 2 if len(views) > 1 and views[0].narrow and views[1].narrow else 1
        paired += [view._replace(narrow=count == 2) for view in views[:count]]
        views = views[count:]
    return paired


def _table_view(table: Table, picks: Sequence[int | None], lookups: Lookups) -> Values:
    total = min((len(column.values) for column in table.columns), default=0)
    count = min(total, MOST_TABLE_ROWS)
    return {
        "columns": [_column_view(column, count, lookups) for column in table.columns],
        "picks": picks or [None] * count,
        "count": count,
        "total": total,
    }


def _column_view(column: Column, count: int, lookups: Lookups) -> ColumnView:
    column = Column(column.name, column.values[:count], column.unit, column.by_step, column.units[:count])
    write = column_writer(column)
    steps = lookups.stepped([(list(map(write, values[:count])), values[:count]) for values in column.by_step])
    order = ["" if (number := number_in(cell)) is None else f"{number:.7g}" for cell in column.values]
    return ColumnView(heading(column.name, column.unit), is_numeric(column), steps, column_texts(column), order)


def _table(block: Table, path: str, lookups: Lookups) -> Values:
    picks = [at if selection else None for at, selection in enumerate(block.selections)]
    return _table_view(block, picks, lookups)


def _chart(block: Block, path: str, lookups: Lookups) -> Values:
    chart = CHARTS[type(block)](block, lookups.context)
    lookups.charts[path] = {
        "spec": chart.spec,
        "rows": chart.row_links,
        "least": chart.min_width_px,
        "most": chart.max_width_px,
    }
    static_svg = STATIC_CHARTS.get(type(block))
    return {
        "chart": chart,
        "static_svg": static_svg(block, chart) if static_svg else None,
        "numbers": _table_view(chart.numbers, chart.picks, lookups) if chart.numbers else None,
    }


def _figures(block: Figures, path: str, lookups: Lookups) -> Values:
    return {"figures": figure_views(block.items, lookups, path)}


def _note(block: Note, path: str, lookups: Lookups) -> Values:
    return {"texts": lookups.stepped(list(block.by_step))}


def _map(block: Map, path: str, lookups: Lookups) -> Values:
    return {"drawing": static_map(block, lookups.context.page, lookups.context.palette)}


def _as_it_is(block: Block, path: str, lookups: Lookups) -> Values:
    return {}


_BLOCKS: Mapping[type[Block], tuple[str, Callable[[Any, str, Lookups], Values]]] = {
    Download: ("download", _as_it_is),
    Facts: ("facts", _as_it_is),
    Figures: ("figures", _figures),
    Gallery: ("gallery", _as_it_is),
    Map: ("map", _map),
    Note: ("note", _note),
    Slider: ("slider", _as_it_is),
    Table: ("table", _table),
    Trajectories: ("trajectories", _chart),
}
