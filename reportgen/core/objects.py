"""The table of objects: each label and each false detection, as a frame for analyses and as lists for a page."""

from enum import IntEnum

import polars as pl

from reportgen.core.sections import Value


class ObjectOutcome(IntEnum):
    """At the report's threshold. The names, in lower case, are ids."""

    FOUND = 0
    MISSED = 1
    FALSE = 2
    IGNORED = 3  # a crowd or a difficult object, which counts neither way
    UNSCORED = 4  # a label in a sample that was not evaluated
    FAINT = 5  # a false detection under the threshold, which the slider can bring back


PREDICTED = (ObjectOutcome.FALSE, ObjectOutcome.FAINT)

# Labels come first, by sample; then false detections; the faint ones are last, so the rest number alike without them.
OBJECT_TABLE_SCHEMA = pl.Schema(
    {
        "sample": pl.Int32,
        "label": pl.Int32,  # of the dataset's classes
        "outcome": pl.Int8,
        "score": pl.Float64,  # a detection's own, or that of a label's match however faint; else null
        "x": pl.Float64,
        "y": pl.Float64,
        "width": pl.Float64,
        "height": pl.Float64,
        "error": pl.Int8,  # what kind of error it is, or would be once the threshold made it one; else -1
        "near_score": pl.Float64,  # of a label's best near miss, which gives it its `error` while that counts
        "rival": pl.Int32,  # the row of the detection that takes a label for another class, and the reverse; else -1
    }
)


class Level(Value, frozen=True):
    id: str
    name: str


class ObjectTrait(Value, frozen=True):
    """A way to divide objects, such as by size."""

    id: str
    name: str
    levels: tuple[str, ...]
    codes: tuple[int, ...]


class ObjectTable(Value, frozen=True):
    """The columns of OBJECT_TABLE_SCHEMA. An `object` is a row number of them."""

    classes: tuple[str, ...]
    errors: tuple[Level, ...]  # what `error` indexes; the last is a plain miss
    sample: tuple[int, ...]
    label: tuple[int, ...]
    outcome: tuple[int, ...]
    score: tuple[float | None, ...]
    x: tuple[float, ...]
    y: tuple[float, ...]
    width: tuple[float, ...]
    height: tuple[float, ...]
    error: tuple[int, ...]
    near_score: tuple[float | None, ...]
    rival: tuple[int, ...]
    traits: tuple[ObjectTrait, ...] = ()
    floor: float = 0.0  # false detections that score less are not listed

    def frame(self) -> pl.DataFrame:
        return pl.DataFrame({name: getattr(self, name) for name in OBJECT_TABLE_SCHEMA}, OBJECT_TABLE_SCHEMA)


class FlipKind(Value, frozen=True):
    id: str
    name: str  # "newly missed"
    noun: str  # "object"
    better: bool


class FlipTable(Value, frozen=True):
    """Every case that differs between two versions: kind by kind, the most telling first."""

    kinds: tuple[FlipKind, ...]
    classes: tuple[str, ...]
    kind: tuple[int, ...]
    sample: tuple[int, ...]
    label: tuple[int, ...]  # -1 where the task has no classes
    region: tuple[tuple[float, float, float, float] | None, ...]
    caption: tuple[str, ...]
