"""How far embeddings and scores move when pictures change in ways that should not matter."""

import io
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from PIL import Image, ImageEnhance, ImageFilter, ImageOps

from reportgen.analysis.behaviour.outputs import mirrored, movement
from reportgen.analysis.behaviour.running import chosen_samples, picture_of, predict_all
from reportgen.analysis.context import Context
from reportgen.analysis.phrases import amount
from reportgen.core.columns import plain
from reportgen.core.dataset import Floats, Indices
from reportgen.core.estimates import Estimate, Metric
from reportgen.core.findings import Finding
from reportgen.core.predictions import Predictions
from reportgen.core.result import Result
from reportgen.core.sections import AnyBlock, Axis, Column, Forest, Interval, Note, Section, Selection, Table
from reportgen.core.severity import WIDE_GAP
from reportgen.core.wording import counted, show
from reportgen.imaging.images import open_image
from reportgen.stats.resampling import bootstrap_weights, estimates, ones, units_of
from reportgen.system.progress import track
from reportgen.tasks.evaluation import groups_of
from reportgen.tasks.scorer import mean_of_defined

IMAGES = 48
_SERIOUS_LOSS = 0.1  # of the unchanged score, at the kind end of the interval


@dataclass(frozen=True)
class Change:
    id: str
    name: str
    apply: Callable[[Image.Image], Image.Image]
    mirrors: int | None = None  # the axis along which predictions are flipped back
    everyday: bool = True  # whether any model should withstand it


def _rescaled(image: Image.Image) -> Image.Image:
    return image.reduce(2).resize(image.size, Image.Resampling.BILINEAR)


def _compressed(image: Image.Image) -> Image.Image:
    image.save(file := io.BytesIO(), "JPEG", quality=30)
    return open_image(file)


CHANGES = (
    Change("flip-horizontal", "a left–right flip", ImageOps.mirror, mirrors=0, everyday=False),
    Change("flip-vertical", "a top–bottom flip", ImageOps.flip, mirrors=1, everyday=False),
    Change("half-resolution", "half the resolution", _rescaled),
    Change("darker", "30% less light", lambda image: ImageEnhance.Brightness(image).enhance(0.7)),
    Change("brighter", "30% more light", lambda image: ImageEnhance.Brightness(image).enhance(1.3)),
    Change("blur", "a 1.5 px blur", lambda image: image.filter(ImageFilter.GaussianBlur(1.5))),
    Change("jpeg", "JPEG quality 30", _compressed),
)


@dataclass(frozen=True)
class Effect:
    change: Change
    embedding: float  # as a share of the distance between two different images
    output: float
    score: Estimate  # the change in the task's metric
    samples: Indices  # the most moved first


def analyse(context: Context) -> Result:
    samples = chosen_samples(context, IMAGES)
    if not len(samples):
        return Result(not_run="no-images")
    metric = context.task.metric(context.task.decides_slices)
    before = _run(context, samples, Change("none", "", lambda image: image))
    baseline = _scores(context, metric, before, samples)
    effects = []
    for change in track(CHANGES, "Robustness", total=len(CHANGES)):
        after = _run(context, samples, change)
        moved = np.array([movement(context, before, row, after, row) for row in range(len(samples))])
        difference = _scores(context, metric, after, samples) - baseline
        (score,) = estimates(difference[:1], difference[None, 1:], units=int(_units(context, samples).max()) + 1)
        order = np.argsort(-np.nan_to_num(moved), kind="stable")
        effects.append(Effect(change, _drift(before, after), float(mean_of_defined(moved)), score, samples[order]))
    effects.sort(key=lambda effect: (-_loss(metric, effect.score.value), -np.nan_to_num(effect.output)))

    blocks: list[AnyBlock] = [_forest(metric, effects)] if np.isfinite(baseline[0]) else []
    unchanged = f", whose {metric.label} is {show(baseline[0], metric.unit)} unchanged" if blocks else ""
    note = (
        f"Measured on {counted(len(samples), 'image')}{unchanged}. Predictions on flipped images are flipped back. "
        "The embedding's movement is a share of the usual distance between two different images; the output's is the "
        "mean change in the confidence of what the model first predicted, or the share of a mask that changes class."
    )
    guide = "The same images are altered and run again; a robust model's outputs stay where they were."
    blocks += [_table(effects), Note(note)]
    section = Section("robustness", "Failures", _title(metric, effects), "Robustness", guide, tuple(blocks))
    serious = [
        effect
        for effect in effects
        if effect.change.everyday and _least_loss(metric, effect) > _SERIOUS_LOSS * abs(baseline[0])
    ]
    findings = tuple(_finding(context, metric, effect) for effect in serious[:1])
    return Result(sections=(section,), findings=findings, tables={"robustness": _frame(effects)})


def _run(context: Context, samples: Indices, change: Change) -> Predictions:
    sizes = []

    def altered(sample: int) -> np.ndarray:
        image = Image.fromarray(picture_of(context, sample))
        sizes.append(image.size)
        return np.asarray(change.apply(image))

    predictions = predict_all(context, map(altered, samples))
    if change.mirrors is None:
        return predictions
    flipped = mirrored(predictions, np.array(sizes, float), axis=change.mirrors)
    return context.task.mirrored_back(context.dataset, flipped)


def _units(context: Context, samples: Indices) -> Indices:
    return units_of(groups_of(context.dataset)[samples])


def _scores(context: Context, metric: Metric, predictions: Predictions, samples: Indices) -> Floats:
    """The metric on those samples at the report's threshold, followed by its bootstrap replicates."""
    if not context.evaluation:
        return np.full(1, np.nan)
    task, ran, rows = context.task, np.isin(np.arange(len(context.dataset)), samples), predictions.rows
    if rows.width:
        rows = rows.with_columns(sample=pl.Series(samples[rows["sample"].to_numpy()], dtype=pl.Int32))
    outcomes = task.match(
        context.dataset, replace(predictions, ran=ran, rows=rows, embeddings=None), ran, context.settings
    )
    if context.evaluation.threshold:
        outcomes = task.at_threshold(outcomes, context.evaluation.threshold)
    weights = np.hstack([ones(len(samples)), bootstrap_weights(_units(context, samples), context.settings.resamples)])
    scorer = task.scorer(outcomes.take(samples))
    return scorer.from_sums(scorer.counts @ weights.astype(float)).overall[metric.id]


def _drift(before: Predictions, after: Predictions) -> float:
    if before.embeddings is None or after.embeddings is None or len(before.embeddings) < 2:
        return np.nan
    old = before.embeddings
    between = np.concatenate([np.linalg.norm(old[:row] - old[row], axis=1) for row in range(len(old))])
    return float(np.linalg.norm(after.embeddings - old, axis=1).mean() / (between.mean() or np.nan))


def _loss(metric: Metric, difference: float | None) -> float:
    return 0.0 if difference is None else -metric.gain(difference)


def _least_loss(metric: Metric, effect: Effect) -> float:
    return min(_loss(metric, effect.score.low), _loss(metric, effect.score.high))


def _effect_in_words(metric: Metric, effect: Effect) -> str:
    size = amount(metric, effect.score.value or 0)
    return f"{metric.label} {'falls' if metric.higher_is_better else 'rises'} by {size} with {effect.change.name}"


def _title(metric: Metric, effects: list[Effect]) -> str:
    if clear := [effect for effect in effects if _least_loss(metric, effect) > 0]:
        return _effect_in_words(metric, clear[0])
    if effects[0].score.value is not None:
        return f"No change to the images clearly worsens {metric.label}"
    if effects[0].output > 0:
        return f"The output moves most with {effects[0].change.name}"
    return "No change to the images moves the output"


def _selection(effect: Effect) -> Selection:
    return Selection(f"Most moved by {effect.change.name}", tuple(effect.samples[: IMAGES // 4].tolist()), ranked=True)


def _forest(metric: Metric, effects: list[Effect]) -> Forest:
    rows = tuple(Interval(effect.change.name, effect.score, selection=_selection(effect)) for effect in effects)
    return Forest(rows, Axis(f"Change in {metric.label}", metric.change_unit), reference=0.0)


def _table(effects: list[Effect]) -> Table:
    columns = [Column("With", tuple(effect.change.name for effect in effects))]
    if np.isfinite(effects[0].embedding):
        columns.append(Column("Embedding moves", plain([effect.embedding for effect in effects]), "fraction"))
    columns.append(Column("Output moves", plain([effect.output for effect in effects], 3), "number"))
    return Table(tuple(columns), tuple(map(_selection, effects)))


def _frame(effects: list[Effect]) -> pl.DataFrame:
    rows = [
        (each.change.name, each.embedding, each.output, each.score.value, each.score.low, each.score.high)
        for each in effects
    ]
    numbers = dict.fromkeys(["embedding_moves", "output_moves", "score_change", "low", "high"], pl.Float64)
    return pl.DataFrame(rows, schema={"change": pl.String, **numbers}, orient="row").fill_nan(None)


def _finding(context: Context, metric: Metric, effect: Effect) -> Finding:
    return Finding(
        "fragile",
        "medium" if _least_loss(metric, effect) >= WIDE_GAP and not metric.relative_margin else "low",
        f"{_effect_in_words(metric, effect)}, on a sample of {counted(len(effect.samples), 'image')}.",
        "If the model will meet such images, add the same change to its training augmentation.",
        context.dataset.keys(effect.samples),
        subject=effect.change.name,
        section="robustness",
        headline="The model is sensitive to image quality",
        id=f"fragile:{effect.change.id}",
    )
