"""A whole page, as data: what `evaluate`, `diff`, `variants` and `history` all hand to `render`."""

from typing import Literal

from msgspec import Struct
from msgspec.structs import force_setattr

from reportgen.core.checks import Check
from reportgen.core.estimates import Verdict
from reportgen.core.findings import Finding
from reportgen.core.objects import FlipTable, ObjectTable
from reportgen.core.sections import Figure, Region, Section, Value
from reportgen.core.wording import Unit

Origin = Literal["dataset", "metadata", "image", "model", "estimated"]


class SampleColumn(Value, frozen=True):
    """A map overlay, a filter, and a column of the per-sample table.

    number: `values` holds a number per sample.
    category: `codes` holds an index into `levels` per sample, or -1 for a blank; `colours` may fix their colours.
    A binned number has both, and is coloured by its values and selected by its levels.
    tags: a sample has any number of `levels`, and `members` lists the samples of each.

    `name` is only shown; everything refers to a column by its `id`. One that the user named needs none given.
    """

    name: str
    kind: Literal["number", "category", "tags"]
    origin: Origin
    values: tuple[float | None, ...] = ()
    unit: Unit = "number"
    levels: tuple[str, ...] = ()
    codes: tuple[int, ...] = ()
    colours: tuple[str, ...] = ()  # "#rrggbb" per level
    members: tuple[tuple[int, ...], ...] = ()
    edges: tuple[float, ...] = ()  # of a binned number: bin n starts at edge n - 1
    id: str = ""
    level_ids: tuple[str, ...] = ()  # where levels are our own words; a selection's `value` is then one of these
    unknown: tuple[int, ...] = ()  # of tags: the samples that were not examined, which differs from having none

    def __post_init__(self) -> None:
        if not self.id:
            force_setattr(self, "id", f"{self.origin}:{self.name}")


class SampleTable(Value, frozen=True):
    keys: tuple[str, ...] = ()
    columns: tuple[SampleColumn, ...] = ()
    noun: str = "image"
    order_by: str = ""  # the id of the number column whose largest values are the worst samples
    unscored: tuple[int, ...] = ()  # the samples that the headline figures leave out, such as train
    scored_name: str = ""  # what the rest are called: the headline split
    listed: tuple[int, ...] = ()  # where there are too many for the file, those that it holds, in order


class Page(Value, frozen=True, kw_only=True):
    kind: Literal["report", "diff", "variants", "history", "parity", "map"]
    title: str
    subtitle: str = ""
    lead: str  # the summary in one sentence
    advice: str = ""  # what to do about it, in words that need no training
    advised: tuple[str, ...] = ()  # ids of the findings whose headlines the advice has already told
    verdict: Verdict | None = None
    preface: tuple[str, ...] = ()  # what else differs between the things compared
    caveats: tuple[str, ...] = ()  # shown beside the headline figures
    figures: tuple[Figure, ...] = ()
    checks: tuple[Check, ...] = ()
    findings: tuple[Finding, ...] = ()
    sections: tuple[Section, ...] = ()
    skipped: tuple[tuple[str, str], ...] = ()  # analyses that did not run, and why
    classes: tuple[str, ...] = ()  # most frequent first, which is the order that colours are handed out in
    samples: SampleTable = SampleTable()
    objects: ObjectTable | None = None
    flips: FlipTable | None = None
    notes: str = ""  # the team's own text
    logo: str = ""  # a data: URL


class Shape(Struct, frozen=True, array_like=True, omit_defaults=True):
    """A label or a prediction, to draw over a picture.

    At threshold t, a prediction shows if it has no score or `score` >= t, and is false unless `matched`.
    A label is found if it is `matched` and has no score or `score` >= t (the score is that of its match).
    """

    role: Literal["label", "prediction"]
    name: str
    points: tuple[float, ...]  # none: a caption; four: x, y, width, height; more: a polygon's x1, y1, x2, y2, ...
    score: float | None = None
    matched: bool | None = None  # None: not evaluated, or ignored
    error: str = ""  # the kind of error, such as "wrong class"
    truth: str = ""  # of wrong pixels, the class that they are labelled
    joints: tuple[float, ...] = ()  # of each keypoint: x, y, and -1 for a left one, 1 for a right one or else 0
    bones: tuple[int, ...] = ()  # the two joints of each, one bone after another


class Picture(Value, frozen=True):
    """Clean pixels: a whole image, a thumbnail of it, or a crop at native resolution."""

    sample: int
    region: Region  # the part of the image that it shows
    width_px: int
    data: bytes  # WebP or JPEG

    @property
    def embedded_bytes(self) -> int:
        """Its data in base 64, and the JSON around that."""
        return len(self.data) * 4 // 3 + 80


class ClassMask(Value, frozen=True):
    """The class of every pixel, reduced and run-length coded row by row."""

    role: Literal["label", "prediction"]
    size: tuple[int, int]
    classes: tuple[str, ...]  # those that occur
    values: tuple[int, ...]  # per run, a position in `classes`, or -1 for none
    lengths: tuple[int, ...]


class Drawing(Value, frozen=True):
    sample: int
    size: tuple[int, int]  # the image's width and height
    shapes: tuple[Shape, ...]
    layer: str = ""
    masks: tuple[ClassMask, ...] = ()


class Album(Value, frozen=True):
    """What the size budget had room for. A page's scripts lay it into galleries, the explorer and the map."""

    pictures: tuple[Picture, ...] = ()
    drawings: tuple[Drawing, ...] = ()
