"""The contents of a page, as data: no HTML and no chart specs.

A `sample` is a row number of the page's `SampleTable`. Fields named `by_step` hold one entry for each step of the
page's `Slider`, so that scripts only look figures up.
"""

from collections.abc import Iterator, Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import force_setattr

from reportgen.core.estimates import Estimate, Verdict
from reportgen.core.wording import Unit

Chapter = Literal[
    "Changes",
    "Performance",
    "Failures",
    "Slices",
    "Drift",
    "Picks",
    "Predictions",
    "Map",
    "Data",
    "Training",
    "Model and provenance",
]
Region = tuple[float, float, float, float]  # x, y, width, height in the image's pixels
Cell = str | float | Estimate | None


class Value(Struct, frozen=True, omit_defaults=True):
    """Base of everything that is stored with a page."""


class Objects(Value, frozen=True):
    """Rows of the page's table of objects, at the slider's threshold. A field that is left out asks for nothing."""

    label: str = ""  # a class
    outcomes: tuple[Literal["found", "missed", "false", "ignored", "unscored"], ...] = ()
    error: str = ""  # the id of a kind of error; each error is one row
    trait: tuple[str, int] | None = None  # its id, and a level
    rows: tuple[int, ...] = ()  # these, in this order


class Flips(Value, frozen=True):
    """Rows of a diff's table of flips."""

    kind: str = ""  # its id
    label: str = ""  # a class


class Selection(Value, frozen=True):
    """What a click shows, which is exactly what was counted beside it.

    Its samples are those listed, or else those whose `column` (an id) holds `value`, or else all. With `objects` or
    `flips` it shows those within the samples. They come worst first, unless the list is `ranked` already.
    """

    label: str
    samples: tuple[int, ...] = ()
    column: str = ""
    value: str = ""
    scored: bool = False  # only of the samples behind the headline figures
    ranked: bool = False
    classes: tuple[str, ...] = ()  # to mark in the pictures
    objects: Objects | None = None
    flips: Flips | None = None
    cell: tuple[int, int] | None = None  # whatever that cell of its section's matrix selects


class Block(Value, frozen=True, kw_only=True, tag_field="kind", tag=str.lower):
    title: str = ""  # needed only where a section holds several blocks
    folded: bool = False  # detail, hidden until asked for


class Figure(Value, frozen=True):
    label: str
    value: Cell
    unit: Unit = "fraction"
    note: str = ""  # what it means, or the counts behind it
    by_step: tuple[Cell, ...] = ()
    verdict: Verdict | None = None  # of a change, which is coloured by it
    notes_by_step: tuple[str, ...] = ()  # where the note holds numbers that move too
    selection: Selection | None = None  # of what it counts


class Download(Block, frozen=True):
    """A list that the reader can save, such as the samples to leave out."""

    label: str  # on the button: "Save the 38 names to exclude"
    file_name: str
    samples: tuple[int, ...] = ()  # their keys are saved, one a line
    text: str = ""  # or else this


class Figures(Block, frozen=True):
    items: tuple[Figure, ...]


class Facts(Block, frozen=True):
    """Names and their values, such as settings and hashes."""

    items: tuple[tuple[str, str], ...]


class Note(Block, frozen=True):
    text: str
    by_step: tuple[str, ...] = ()


class Slider(Block, frozen=True):
    """The confidence threshold. A page has at most one."""

    steps: tuple[float, ...]
    start: int
    precision: tuple[float | None, ...] = ()  # per step, so that a reader can ask for a target
    recall: tuple[float | None, ...] = ()
    label: str = "Confidence threshold"


class Column(Value, frozen=True):
    name: str
    values: tuple[Cell, ...]
    unit: Unit = "text"
    by_step: tuple[tuple[float | None, ...], ...] = ()  # steps × rows
    units: tuple[Unit, ...] = ()  # per row, where the rows measure different things


class Table(Block, frozen=True):
    """Rows come most important first; long tables show their start and fold the rest."""

    columns: tuple[Column, ...]
    selections: tuple[Selection | None, ...] = ()  # per row


class Series(Value, frozen=True):
    """Named numbers. A class, split or version keeps one colour throughout a page, by its name."""

    name: str
    y: tuple[float | None, ...]
    x: tuple[float, ...] = ()  # curves and scatters
    low: tuple[float | None, ...] = ()  # a band around a curve
    high: tuple[float | None, ...] = ()
    samples: tuple[int, ...] = ()  # per point of a scatter
    labels: tuple[str, ...] = ()  # per point of a scatter, written beside it
    outline: tuple[tuple[float, float], ...] = ()  # a closed line around a scatter's typical points
    muted: bool = False  # a reference, or a point that is out of the running


class Axis(Value, frozen=True):
    label: str
    unit: Unit = "number"
    log: bool = False
    domain: tuple[float, float] | None = None
    ticks: tuple[str, ...] = ()  # names for x = 0, 1, 2, ..., such as versions


class Marker(Value, frozen=True):
    """A labelled point on a curve, or a vertical line when it has no `y`."""

    label: str
    x: float
    y: float | None = None
    by_step: tuple[tuple[float, float | None], ...] = ()


class Curve(Block, frozen=True):
    series: tuple[Series, ...]
    x: Axis
    y: Axis
    markers: tuple[Marker, ...] = ()


class Scatter(Block, frozen=True):
    series: tuple[Series, ...]
    x: Axis
    y: Axis
    guides: tuple[Series, ...] = ()  # reference lines
    one_at_a_time: bool = False  # offer a menu of the series


class Bars(Block, frozen=True):
    categories: tuple[str, ...]
    series: tuple[Series, ...]
    axis: Axis
    stacked: bool = False
    selections: tuple[Selection | None, ...] = ()  # per category
    series_column: str = ""  # the id of the column whose levels the series are: a bar then selects its own share


class Histogram(Block, frozen=True):
    edges: tuple[float, ...]
    series: tuple[Series, ...]  # a count per bin
    x: Axis
    y: Axis


class Interval(Value, frozen=True):
    label: str
    estimate: Estimate
    note: str = ""  # such as "31 images"
    verdict: Verdict | None = None
    selection: Selection | None = None


class Forest(Block, frozen=True):
    """Estimates with their intervals, a row each, worst first."""

    rows: tuple[Interval, ...]
    axis: Axis
    reference: float | None = None  # the overall score, or no change
    margin: float = 0.0  # shaded on both sides of the reference
    order: str = ""  # how the rows run, in words, for the note under a chart that draws only the first


class MatrixCell(Struct, frozen=True, array_like=True, omit_defaults=True):
    row: int
    column: int
    value: float
    samples: tuple[int, ...] = ()  # all of them, the most telling first
    amounts: tuple[float, ...] = ()  # each sample's share of the value, where that is not 1


class Matrix(Block, frozen=True):
    """Sparse: cells that are left out hold 0. A large matrix is drawn as its most confused rows and columns."""

    rows: tuple[str, ...]
    columns: tuple[str, ...]
    cells: tuple[MatrixCell, ...]
    row_label: str = "Labelled"
    column_label: str = "Predicted"
    unit: Unit = "count"
    signed: bool = False  # differences, on a diverging scale
    # For each slider step, flat (row, column, change) triples. A cell's value is the sum of its changes so far.
    changes_by_step: tuple[tuple[int, ...], ...] = ()
    classes: int = 0  # this many rows and columns, from the first, are the same classes, and meet on the diagonal
    featured: tuple[int, ...] = ()  # classes that are drawn whatever their counts
    of_objects: bool = False  # a click finds a cell's cases in the table of objects
    # Of two classes, (sample, row, step): it is in `kept_column` before that step, and in the other from then on.
    switches: tuple[tuple[int, int, int], ...] = ()
    kept_column: int = 0

    def __post_init__(self) -> None:
        if not self.classes:
            differing = (at for at, pair in enumerate(zip(self.rows, self.columns, strict=False)) if pair[0] != pair[1])
            force_setattr(self, "classes", next(differing, min(len(self.rows), len(self.columns))))

    def cells_by_step(self) -> Iterator[list[MatrixCell]]:
        """The cells that hold anything, at each step of the slider."""
        for values in self._values_by_step():
            yield [MatrixCell(*place, value) for place, value in sorted(values.items()) if value]

    def by_step(self, cells: Sequence[MatrixCell]) -> tuple[tuple[float, ...], ...]:
        """Those cells' values at each step."""
        places = [(cell.row, cell.column) for cell in cells]
        return tuple(tuple(values.get(place, 0) for place in places) for values in self._values_by_step())

    def _values_by_step(self) -> Iterator[dict[tuple[int, int], int]]:
        values: dict[tuple[int, int], int] = {}
        for changes in self.changes_by_step:
            for row, column, change in zip(changes[::3], changes[1::3], changes[2::3], strict=True):
                values[row, column] = values.get((row, column), 0) + change
            yield values


class Panel(Value, frozen=True):
    """One picture with its shapes drawn over it."""

    sample: int
    focus: Region | None = None  # the object to zoom in on and mark
    layer: str = ""  # whose shapes to draw, where a page compares versions
    caption: str = ""
    heat: tuple[tuple[float, ...], ...] = ()  # a coarse 0-1 grid laid over the whole picture
    pair: tuple[str, str] | None = None  # the mix-up of pixels to mark: the labelled class and the predicted


class GalleryItem(Value, frozen=True):
    """A picture, or several side by side."""

    panels: tuple[Panel, ...]
    caption: str = ""
    states_outcome: bool = False  # the caption gives the label and the prediction, so the page need not


class Gallery(Block, frozen=True):
    items: tuple[GalleryItem, ...]  # most telling first: the size budget is spent in this order
    selection: Selection | None = None  # all that they are examples of


Lines = tuple[tuple[float, ...], ...]  # each closed, as x1, y1, x2, y2, ...


class Layout(Value, frozen=True):
    name: str
    x: tuple[float, ...]
    y: tuple[float, ...]
    density: tuple[float, ...] = ()  # 0-1
    contours: tuple[Lines, ...] = ()  # of density, the outermost first
    weak_contours: tuple[Lines, ...] = ()  # of the error rate, where it is clearly high
    anchors: tuple[int, ...] = ()  # per area, the point at which its name is written


class Area(Value, frozen=True):
    """A named region of a map."""

    name: str
    size: str  # "83 images"
    score: str = ""  # "F1 41.0%"
    weak: bool = False  # clearly worse than the whole


class Map(Block, frozen=True):
    """Samples as points, overlaid with any column of the sample table. Several layouts share zoom and selection."""

    samples: tuple[int, ...]  # per point; the tiles of a scene repeat its number
    layouts: tuple[Layout, ...]
    regions: tuple[Region, ...] = ()  # per point, where points are tiles
    overlay: str = ""  # the id of the column shown first
    objects: tuple[int, ...] = ()  # per point, where points are rows of the page's table of objects
    areas: tuple[Area, ...] = ()
    area_codes: tuple[int, ...] = ()  # per point
    score_note: str = ""  # what the areas' scores rest on
    weak_meaning: str = ""  # what lies inside the weak contours
    likeness: bytes = b""  # int8, points × dimensions: what "Find similar" measures


class Track(Value, frozen=True):
    name: str
    steps: tuple[str, ...]
    values: tuple[tuple[float | None, ...], ...]  # steps × samples


class Trajectories(Block, frozen=True):
    """Heat maps of the selected samples by step: change since the first, since the previous, and from the truth."""

    samples: tuple[int, ...]
    truth: tuple[float, ...]
    tracks: tuple[Track, ...]
    quantity: str  # what the values are
    higher_is_better: bool | None = None


AnyBlock = (
    Figures | Facts | Note | Slider | Table | Curve | Scatter | Bars | Histogram | Forest | Matrix | Gallery | Map
) | (Trajectories | Download)


class Section(Value, frozen=True):
    id: str  # unique on a page; its anchor
    chapter: Chapter
    title: str  # states the finding: "Trucks are most often mistaken for cars"
    topic: str  # what it is: "Confusion matrix"
    guide: str  # one sentence on how to read it
    blocks: tuple[AnyBlock, ...]
    folded: bool = False
    titles_by_step: tuple[str, ...] = ()
