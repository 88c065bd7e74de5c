"""The map of objects: each label and each false detection as a point, near those that resemble it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from reportgen.analysis.context import Context
from reportgen.analysis.embedding.areas import scores_in_words
from reportgen.analysis.embedding.distances import cached_by_identity
from reportgen.analysis.embedding.drawing import layout_of, likeness_of
from reportgen.analysis.embedding.fields import Grid
from reportgen.analysis.embedding.object_areas import object_areas
from reportgen.analysis.embedding.object_points import ObjectPoints, object_points
from reportgen.analysis.embedding.reducers import REDUCERS
from reportgen.core.dataset import Floats, Indices
from reportgen.core.objects import ObjectOutcome
from reportgen.core.result import Result
from reportgen.core.sections import Area, Map, Note, Section
from reportgen.core.wording import counted

FEWEST_OBJECTS = 20
_FEWEST_TO_SCORE = 10
_WORTH_MARKING = 0.1  # more errors than overall, as a share of an area's objects
_STANDARD_ERRORS = 3


@dataclass(frozen=True)
class _Started:
    points: ObjectPoints
    wait: Callable[[], tuple[str, Floats]]


@cached_by_identity
def start(context: Context) -> _Started | None:
    """Call it early, and the worker lays the objects out while the other analyses run."""
    if context.reduce is None or (points := object_points(context)) is None or len(points.rows) < FEWEST_OBJECTS:
        return None
    return _Started(points, context.reduce(points.vectors))


def analyse(context: Context) -> Result:
    if not context.dataset.kind.has_objects or context.settings.no_map:
        return Result(not_run="not-requested")
    if context.pool:
        return Result(not_run="no-labels")
    if (started := start(context)) is None:
        return Result(not_run="too-few-samples" if context.images else "no-images")
    points, (reducer, coordinates) = started.points, started.wait()
    outcomes = _scored_outcomes(context, points)
    errors = np.where(outcomes < 0, np.nan, outcomes != ObjectOutcome.FOUND)
    codes, names = object_areas(context, points.rows, coordinates)
    excess = [_clear_excess(errors, codes == code) for code in range(len(names))]
    word, meaning = ("wrong", "missed or false") if points.is_fair else ("missed", "missed")
    areas = [
        _area(context, name, outcomes[codes == code], word, weak=excess[code] > 0) for code, name in enumerate(names)
    ]
    weak = Grid(coordinates).weak_areas(errors)

    block = Map(
        tuple(points.rows["sample"]),
        (layout_of(REDUCERS[reducer].label, coordinates, codes, weak),),
        objects=tuple(points.rows["object"]),
        areas=tuple(areas),
        area_codes=tuple(codes.tolist()),
        weak_meaning=f"over {weak.errors[0]:.0%} {meaning}, against {weak.overall:.0%} overall" if weak else "",
        score_note=scores_in_words(context),
        likeness=likeness_of(points.vectors),
    )
    title = f"{counted(len(points.rows), 'object')}, arranged by {'what the model sees' if points.learned else 'looks'}"
    if max(excess) > 0:
        title = f"Among objects, errors gather most in “{names[int(np.argmax(excess))]}”"
    kinds = "one label or one false detection" if context.evaluation else "one label"
    guide = f"Each point is {kinds}, near those that resemble it; click one to find the most similar."
    blocks = (block, Note(_method(points, reducer)))
    return Result((Section("object-map", "Map", title, "Map of objects", guide, blocks),))


def _scored_outcomes(context: Context, points: ObjectPoints) -> Indices:
    """Per point, its outcome; -1 outside the headline split, and for false detections where they are a skewed share."""
    if context.evaluation is None:
        return np.full(len(points.rows), -1)
    outcomes = points.rows["outcome"].to_numpy()
    counts = context.evaluation.in_headline[points.rows["sample"]] & (
        points.is_fair | (outcomes != ObjectOutcome.FALSE)
    )
    return np.where(counts, outcomes, -1)


def _clear_excess(errors: Floats, members: np.ndarray) -> float:
    """How many more errors an area holds than the overall rate would give it; 0 where that could be chance."""
    scored = np.isfinite(errors)
    own = errors[members & scored]
    if len(own) < _FEWEST_TO_SCORE:
        return 0.0
    rise = own.mean() - errors[scored].mean()
    is_clear = rise > max(_WORTH_MARKING, _STANDARD_ERRORS * errors[scored].std() / np.sqrt(len(own)))
    return float(rise * len(own)) if is_clear else 0.0


def _area(context: Context, name: str, outcomes: Indices, word: str, *, weak: bool) -> Area:
    size = counted(len(outcomes), "object")
    if context.evaluation is None:
        return Area(name, size)
    found, scored = np.count_nonzero(outcomes == ObjectOutcome.FOUND), np.count_nonzero(outcomes >= 0)
    if scored < _FEWEST_TO_SCORE:
        return Area(name, size, "too few scored" if scored else "not scored")
    wrong = f"{np.clip(1 - found / scored, 0.01, 0.99):.0%}" if 0 < found < scored else "none" if found else "all"
    return Area(name, size, f"{wrong} {word}", weak=weak)


def _method(points: ObjectPoints, reducer: str) -> str:
    placed = counted(len(points.rows), "object")
    if len(points.rows) < points.listed:
        placed = f"{len(points.rows):,} of the {counted(points.listed, 'object')}"
    if points.learned:
        return f"{REDUCERS[reducer].label} of {placed}, from the model's own features over the middle of each box."
    return (
        f"{REDUCERS[reducer].label} of {placed}, from each crop's colours, texture and size. "
        "There are no features from a model, so the map shows looks, not content."
    )
