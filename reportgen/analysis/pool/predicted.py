"""What the model predicts on a pool. Nothing here says whether it is right."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from msgspec.structs import replace

from reportgen.analysis.context import Context
from reportgen.analysis.embedding.distances import cached_by_identity
from reportgen.analysis.evidence import evidence
from reportgen.analysis.pool.answers import per_sample, pool_answers
from reportgen.analysis.pool.captions import answer_in_words, answer_noun
from reportgen.analysis.pool.uncertainty import uncertainty, uncertainty_in_words
from reportgen.core import column_ids
from reportgen.core.columns import category_column, number_column, plain, significant, tags_column
from reportgen.core.dataset import Floats, Indices
from reportgen.core.kinds import Kind
from reportgen.core.page import SampleColumn
from reportgen.core.result import Result
from reportgen.core.sections import (
    AnyBlock,
    Axis,
    Bars,
    Column,
    Gallery,
    GalleryItem,
    Histogram,
    Panel,
    Section,
    Selection,
    Series,
    Table,
)
from reportgen.core.unlabelled import Predicted, PredictedClass
from reportgen.core.wording import counted, percent, quoted_class, show
from reportgen.stats.disclosure import FEWEST_SHARING

_MOST_BARS, _SHOWN, _BINS = 20, 12, 20
_STANDS_OUT = 4  # standard errors
_WORTH_SAYING = 1.2  # times the others' uncertainty


def analyse(context: Context) -> Result:
    if context.pool is None:
        return Result(not_run="not-applicable")
    sections = (
        _values(context) if context.dataset.kind.predicts_numbers else _classes(context),
        *_counts(context),
        *_doubts(context),
        *_by_slice(context),
    )
    return Result(sections, columns=tuple(_columns(context)))


@cached_by_identity
def predicted_of(context: Context) -> Predicted:
    answers = pool_answers(context)
    rows = answers.rows.cast({"score": pl.Float64})
    empty = len(answers.samples) - rows["sample"].n_unique()
    if context.dataset.kind.predicts_numbers:
        mean = rows.select(pl.mean("amount")).item()
        return Predicted(answers=rows.height, empty=empty, mean_value=mean, rejected=_rejected(context))
    by_class = rows.group_by("label").agg(pl.sum("amount"), pl.n_unique("sample"), pl.mean("score"))
    ordered = by_class.with_columns(pl.col("amount") / pl.sum("amount")).sort(-pl.col("amount"), "label")
    classes = tuple(PredictedClass(answers.classes[label], *figures) for label, *figures in ordered.iter_rows())
    return Predicted(answers=rows.height, empty=empty, confidence=rows.select(pl.mean("score")).item(), classes=classes)


def _rejected(context: Context) -> int | None:
    threshold = context.threshold.value if context.threshold else None
    return None if threshold is None else pool_answers(context).rows.filter(pl.col("amount") >= threshold).height


def nothing_found(context: Context) -> Selection:
    answers = pool_answers(context)
    return Selection("Nothing found", tuple(np.setdiff1d(answers.samples, answers.rows["sample"].to_numpy()).tolist()))


def _pictured(context: Context, samples: Indices, title: str, selection: Selection | None = None) -> Gallery | Table:
    answers, kind = pool_answers(context), context.dataset.kind
    items = [
        GalleryItem((Panel(sample),), answer_in_words(answers, sample, kind), states_outcome=True)
        for sample in samples[:_SHOWN].tolist()
    ]
    block = evidence(context, items, title)
    return replace(block, selection=selection) if isinstance(block, Gallery) else block


def _classes(context: Context) -> Section:
    predicted, noun = predicted_of(context), answer_noun(context.dataset.kind)
    guide = "This is what the model says. Only labels could tell whether it is right."
    if not (classes := predicted.classes):
        return Section("predictions", "Predictions", "The model finds nothing", "Predicted classes", guide, ())
    names, shares = tuple(one.name for one in classes), plain([one.share for one in classes])
    selections = tuple(Selection(name, column=column_ids.PREDICTED, value=name, classes=(name,)) for name in names)
    bars = Bars(
        names[:_MOST_BARS],
        (Series(f"Share of {noun}s", shares[:_MOST_BARS]),),
        Axis(f"Share of {noun}s", "fraction"),
        selections=selections[:_MOST_BARS],
    )
    columns = [
        Column("Class", names),
        Column(f"{context.noun.capitalize()}s", tuple(one.samples for one in classes), "count"),
        Column(f"Share of {noun}s", shares, "fraction"),
    ]
    if predicted.confidence is not None:
        columns.append(Column("Mean confidence", tuple(one.confidence for one in classes), "fraction"))
    blocks: list[AnyBlock] = [bars, Table(tuple(columns), selections, title="Every predicted class", folded=True)]
    if context.dataset.has_images and not context.settings.no_images:
        blocks.append(_clearest_cases(context))
    title = f"The model predicts {quoted_class(names[0])} most: {percent(classes[0].share)} of {noun}s"
    return Section("predictions", "Predictions", title, "Predicted classes", guide, tuple(blocks))


def _clearest_cases(context: Context) -> Gallery:
    """Of the commonest classes."""
    answers = pool_answers(context)
    rows = answers.rows.with_columns(size=pl.sum("amount").over("label"))
    surest = rows.sort("size", "label", "score", "amount", descending=True, maintain_order=True)
    cases = surest.unique("label", keep="first", maintain_order=True).head(_SHOWN)["sample", "label", "score"]
    items = (
        GalleryItem((Panel(sample),), answers.classes[label] + (f" {score:.2f}" if score else ""), states_outcome=True)
        for sample, label, score in cases.iter_rows()
    )
    return Gallery(tuple(items), title="The clearest case of each class")


def _values(context: Context) -> Section:
    answers = pool_answers(context)
    values = per_sample(answers, pl.col("amount").first())
    low, high = (show(float(end), "number") for end in np.quantile(values, [0.05, 0.95]))
    order = answers.samples[np.argsort(values, kind="stable")]
    ends = np.array(list(dict.fromkeys([*order[: _SHOWN // 2], *order[-_SHOWN // 2 :]])))
    blocks = (
        histogram(values, Axis("Predicted value"), context.noun),
        _pictured(context, ends, "The lowest and the highest"),
    )
    guide = "This is what the model says. Only labels could tell whether it is right."
    title = f"Nine in ten predictions lie between {low} and {high}"
    return Section("predictions", "Predictions", title, "Predicted values", guide, blocks)


def histogram(values: Floats, axis: Axis, noun: str, *, edges: Floats | None = None) -> Histogram:
    counts, edges = np.histogram(values, _BINS if edges is None else edges)
    name = f"{noun.capitalize()}s"
    return Histogram(significant(edges), (Series(name, plain(counts)),), axis, Axis(name, "count"))


def _counts(context: Context) -> Iterator[Section]:
    kind, predicted = context.dataset.kind, predicted_of(context)
    if not predicted.answers or not (kind.has_objects or kind is Kind.SEVERAL_CLASSES):
        return
    answers, things = pool_answers(context), f"{answer_noun(kind)}s"
    counts = per_sample(answers, pl.len(), blank=0)
    step = int(counts.max() // _BINS) + 1
    topic = f"{things.capitalize()} per {context.noun}"
    chart = histogram(counts, Axis(topic, "count"), context.noun, edges=np.arange(0.0, counts.max() + step + 1, step))
    blocks: list[AnyBlock] = [chart]
    title = f"The typical {context.noun} gets {counted(int(np.median(counts)), answer_noun(kind))}"
    if predicted.empty:
        title += f"; {predicted.empty:,} get{'s' * (predicted.empty == 1)} none"
        empty = nothing_found(context)
        blocks.append(_pictured(context, np.array(empty.samples), empty.label, empty))
    guide = f"An empty {context.noun} holds nothing, or something that the model cannot see."
    yield Section("prediction-counts", "Predictions", title, topic, guide, tuple(blocks))


def _doubts(context: Context) -> Iterator[Section]:
    answers, kind, predicted = pool_answers(context), context.dataset.kind, predicted_of(context)
    doubts = np.nan_to_num(uncertainty(context)[answers.samples])
    if not doubts.any():
        return
    order = answers.samples[np.argsort(-doubts, kind="stable")]
    blocks: list[AnyBlock] = []
    title = f"The {context.noun}s that the model is least sure of"
    if predicted.confidence is not None:
        scores = answers.rows["score"].drop_nulls().to_numpy()
        edges = np.linspace(0, 1, _BINS + 1)
        blocks.append(histogram(scores, Axis("Confidence", "fraction"), answer_noun(kind), edges=edges))
        title = f"Half of the {answer_noun(kind)}s have a confidence of {percent(float(np.median(scores)))} or more"
    blocks.append(_pictured(context, order, "The least sure", Selection("The least sure first")))
    guide = f"A confident answer can still be wrong. {uncertainty_in_words(kind)}"
    yield Section("confidence", "Predictions", title, "Confidence", guide, tuple(blocks))


def _by_slice(context: Context) -> Iterator[Section]:
    """Uncertainty where the model's output tells it, and else the predicted value."""
    answers, predicts_numbers = pool_answers(context), context.dataset.kind.predicts_numbers
    values = (
        per_sample(answers, pl.col("amount").first()) if predicts_numbers else uncertainty(context)[answers.samples]
    )
    if not np.isfinite(values).all():
        return
    rows = []
    for column in context.metadata:
        codes = np.array(column.codes)[answers.samples] + 1
        sizes, sums = (np.bincount(codes, weights, len(column.levels) + 1)[1:] for weights in (None, values))
        usable = np.flatnonzero((sizes >= FEWEST_SHARING) & (sizes < len(values)))
        rows += [(sums[code] / sizes[code], int(sizes[code]), column, column.levels[code]) for code in usable]
    if not rows:
        return
    rows.sort(key=lambda row: -row[0])
    means, sizes_of, columns, levels = zip(*rows, strict=True)
    names = tuple(f"{column.name}: {level}" for column, level in zip(columns, levels, strict=True))
    figure = Column("Mean prediction", significant(means), "number")
    table = Table(
        (
            Column("Slice", names),
            Column(f"{context.noun.capitalize()}s", sizes_of, "count"),
            figure if predicts_numbers else Column("Mean uncertainty", plain(means), "fraction"),
        ),
        tuple(Selection(name, column=one.id, value=at) for name, one, at in zip(names, columns, levels, strict=True)),
    )
    rest = (values.sum() - means[0] * sizes_of[0]) / (len(values) - sizes_of[0])
    error = values.std() * np.sqrt(1 / sizes_of[0] + 1 / (len(values) - sizes_of[0]))
    stands_out = means[0] - rest > _STANDS_OUT * error and (predicts_numbers or means[0] > _WORTH_SAYING * rest)
    what = "Predictions are highest" if predicts_numbers else "The model is least sure"
    title = f"{what} where {columns[0].name} is {levels[0]}" if stands_out else "No slice stands out"
    guide = (
        "Click a slice to see its samples." if predicts_numbers else "A slice that the model doubts is worth labelling."
    )
    yield Section("prediction-slices", "Predictions", title, "By slice", guide, (table,), folded=not stands_out)


def _columns(context: Context) -> Iterator[SampleColumn]:
    answers, kind, size = pool_answers(context), context.dataset.kind, len(context.dataset)

    def everywhere(values: Floats, blank: float = np.nan) -> Floats:
        spread = np.full(size, blank)
        spread[answers.samples] = values
        return spread

    if np.isfinite(doubts := uncertainty(context)).any():
        yield number_column("Uncertainty", doubts.round(3), origin="model", unit="fraction", id="uncertainty")
    if kind.predicts_numbers:
        values = everywhere(per_sample(answers, pl.col("amount").first()))
        yield number_column("Prediction", values, origin="model", id=column_ids.MAIN_PREDICTION)
        return
    rows = answers.rows
    samples, labels = rows["sample"].to_numpy(), rows["label"].to_numpy()
    yield tags_column(
        "Predicted", answers.classes, samples=samples, codes=labels, origin="model", id=column_ids.PREDICTED
    )
    if rows.height:
        weight = pl.col("amount") * pl.col("score").fill_null(1)
        totals = rows.group_by("sample", "label").agg(weight=weight.sum()).sort("weight", "label")
        main = totals.unique("sample", keep="last")
        used, positions = np.unique(main["label"].to_numpy(), return_inverse=True)
        codes = np.full(size, -1)
        codes[main["sample"].to_numpy()] = positions
        names = [answers.classes[label] for label in used]
        yield category_column("Main prediction", names, codes, origin="model", id=column_ids.MAIN_PREDICTION)
    if rows["score"].null_count() < rows.height:
        confidence = everywhere(per_sample(answers, pl.col("score").mean())).round(3)
        yield number_column("Confidence", confidence, origin="model", unit="fraction", id="confidence")
    if kind.has_objects:
        counts = everywhere(per_sample(answers, pl.len(), blank=0))
        yield number_column("Detections", counts, origin="model", unit="count", id="detections")
