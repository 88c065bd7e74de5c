"""The things that are held against a baseline, each as values of the samples on both sides."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from reportgen.analysis.context import Context
from reportgen.analysis.pool.answers import answers_of, per_sample, pool_answers
from reportgen.analysis.pool.baseline import earlier_answers
from reportgen.core.dataset import Floats, Indices
from reportgen.core.kinds import Kind
from reportgen.core.names import class_key
from reportgen.core.profile import Answers
from reportgen.core.unlabelled import Aspect, NotCompared
from reportgen.core.wording import Unit
from reportgen.stats.traits import IMAGE_PROPERTIES, measured_properties


@dataclass(frozen=True, kw_only=True)
class Amounts:
    """A number for each sample of either report; NaN where there is none."""

    id: str
    aspect: Aspect
    name: str
    unit: Unit = "number"
    earlier: Floats
    now: Floats


@dataclass(frozen=True, kw_only=True)
class Shares:
    """How much of each level each sample of either report holds, as samples × levels."""

    id: str
    aspect: Aspect
    name: str
    levels: tuple[str, ...]
    earlier: csr_array
    now: csr_array
    ordered: int = 0  # this many levels, from the first, are ranges of a number
    untested: tuple[int, ...] = ()  # levels that the baseline's own choice of slices has biased
    is_private: bool = False  # so that a level with few samples has its share withheld


Measure = Amounts | Shares


def in_levels(samples: Indices, levels: Indices, amounts: Floats, shape: tuple[int, int]) -> csr_array:
    return csr_array((amounts.astype(np.float32), (samples, levels)), shape=shape)


def of_images(context: Context) -> Iterator[Measure | NotCompared]:
    assert context.baseline
    if context.dataset.is_table or context.images is None:
        return
    index, properties = context.baseline.samples, measured_properties(context.images.table)
    if not (stored := [name for name in properties if name in index.columns]):
        yield NotCompared("image", "not-stored")
    for name in stored:
        earlier, now = index[name].to_numpy(), properties[name].astype(np.float32)
        yield Amounts(id=name, aspect="image", name=IMAGE_PROPERTIES[name].name, earlier=earlier, now=now)


def of_answers(context: Context, samples: Indices) -> Iterator[Measure | NotCompared]:
    """Counted at the baseline's threshold."""
    baseline, earlier = context.baseline, earlier_answers(context)
    assert baseline
    kind = context.predictions.kind if context.predictions else context.dataset.kind
    if isinstance(earlier, str):
        yield from (NotCompared(aspect, earlier) for aspect in _aspects_of(kind))
        return
    threshold = baseline.summary.threshold
    if context.pool and context.pool.threshold == threshold:
        now = pool_answers(context).only(samples)
    else:
        now = answers_of(context, samples, threshold)
    if baseline.profile is None and kind.has_objects:
        known = {class_key(row.name) for row in baseline.summary.classes if row.support}
        earlier, now = _in_classes(earlier, known), _in_classes(now, known)
    sides = (earlier, baseline.samples.height), (now, len(context.dataset))

    def amounts(id: str, aspect: Aspect, name: str, figure: pl.Expr, unit: Unit, blank: float = np.nan) -> Amounts:
        before, after = (_spread(side, per_sample(side, figure, blank=blank), size) for side, size in sides)
        return Amounts(id=id, aspect=aspect, name=name, unit=unit, earlier=before, now=after)

    if kind.predicts_numbers:
        yield amounts("value", "values", "Predicted value", pl.col("amount").first(), "number")
        return
    yield _class_mix(*sides)
    if "confidence" in _aspects_of(kind):
        if any(0 < side.rows.height == side.rows["score"].null_count() for side, _ in sides):
            yield NotCompared("confidence", "no-confidences")
        else:
            yield amounts(
                "confidence", "confidence", f"Confidence per {context.noun}", pl.col("score").mean(), "fraction"
            )
    if kind.has_objects:
        yield amounts("objects", "objects", f"Objects per {context.noun}", pl.len(), "number", blank=0)
        yield amounts("object-size", "objects", "Object size in pixels", pl.col("side").median(), "number")
    elif kind is Kind.SEVERAL_CLASSES:
        yield amounts("tags", "objects", f"Tags per {context.noun}", pl.len(), "number", blank=0)


def _aspects_of(kind: Kind) -> tuple[Aspect, ...]:
    if kind.predicts_numbers or kind.has_pixel_masks:
        return ("values",) if kind.predicts_numbers else ("classes",)
    return ("classes", "confidence") if kind is Kind.ONE_CLASS else ("classes", "confidence", "objects")


def _in_classes(answers: Answers, known: set[str]) -> Answers:
    labels = [label for label, name in enumerate(answers.classes) if class_key(name) in known]
    return Answers(answers.samples, answers.classes, answers.rows.filter(pl.col("label").is_in(labels)))


def _spread(answers: Answers, values: Floats, size: int) -> Floats:
    everywhere = np.full(size, np.nan)
    everywhere[answers.samples] = values
    return everywhere


def _class_mix(*sides: tuple[Answers, int]) -> Shares:
    names = {class_key(name): name for answers, _ in sides for name in answers.classes}
    position = {key: level for level, key in enumerate(names)}

    def held(answers: Answers, size: int) -> csr_array:
        levels = np.array([position[class_key(name)] for name in answers.classes], int)
        samples, labels, amounts = (column.to_numpy() for column in answers.rows["sample", "label", "amount"])
        return in_levels(samples, levels[labels], amounts, (size, len(names)))

    earlier, now = (held(*side) for side in sides)
    return Shares(id="classes", aspect="classes", name="Class mix", levels=(*names.values(),), earlier=earlier, now=now)
