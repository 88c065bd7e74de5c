"""The first screen of a pool's report: what the model says there, and never how well it does."""

from collections.abc import Iterator

from msgspec.structs import replace

from reportgen.analysis.context import Context
from reportgen.analysis.pool.captions import answer_noun
from reportgen.analysis.pool.drift_words import verdict_of
from reportgen.analysis.pool.picks import selection_of
from reportgen.analysis.pool.predicted import nothing_found
from reportgen.core.kinds import Kind
from reportgen.core.page import Page
from reportgen.core.report import Summary
from reportgen.core.sections import Figure, Selection
from reportgen.core.wording import counted, percent, quoted_class, show


def as_a_pool(page: Page, context: Context, summary: Summary) -> Page:
    """From the page of the dataset alone."""
    assert summary.predicted
    task = summary.task.replace("-", " ").capitalize()
    return replace(
        page,
        subtitle=f"{task} on {summary.dataset.name}, with no labels · {summary.created[:10]}",
        lead=f"On {counted(summary.samples, f'unlabelled {context.noun}')}, {_said(context, summary)}.",
        advice=" ".join(_advice(context, summary)),
        caveats=(*_caveats(context, summary), *page.caveats),
        figures=tuple(_figures(context, summary)),
        classes=tuple(one.name for one in summary.predicted.classes),
    )


def _said(context: Context, summary: Summary) -> str:
    predicted, kind = summary.predicted, context.dataset.kind
    assert predicted
    if predicted.rejected is not None:
        return f"the model rejects {predicted.rejected:,} ({percent(predicted.rejected / summary.samples)})"
    if kind.has_defects:
        return f"the model's anomaly score averages {show(predicted.mean_value, 'number')}"
    if kind.has_values:
        return f"the model predicts {show(predicted.mean_value, 'number')} on average"
    if not predicted.classes:
        return "the model finds nothing"
    name, share = quoted_class(predicted.classes[0].name), percent(predicted.classes[0].share)
    if kind is Kind.ONE_CLASS:
        return f"the model's commonest answer is {name} ({share})"
    if kind.has_pixel_masks:
        return f"the model gives most pixels to {name} ({share})"
    return f"the model makes {counted(predicted.answers, answer_noun(kind))}, most often {name} ({share})"


def _advice(context: Context, summary: Summary) -> Iterator[str]:
    if failed := sum(not check.passed for check in summary.gates):
        yield f"This fails {counted(failed, 'release check')}."
    if grave := [one for one in summary.findings if one.is_pressing and one.severity == "high" and one.headline]:
        yield f"{grave[0].headline}."
    if summary.drift and summary.drift.drifted is not None:
        yield f"{verdict_of(summary.drift)}."
    if summary.picked:
        yield f"Label the {counted(len(summary.picked), f'picked {context.noun}')} next."
    yield "Without labels, nothing here says how often the model is right."


def _caveats(context: Context, summary: Summary) -> Iterator[str]:
    if not context.settings.split and (rest := len(context.dataset) - summary.samples):
        yield f"Left out, for want of a prediction: {counted(rest, context.noun)}."
    if context.pool and (folder := context.pool.labels_nearby):
        yield f'The folder "{folder}" lies near these images. If it holds their labels, give its parent as --data.'


def _figures(context: Context, summary: Summary) -> Iterator[Figure]:
    predicted, kind, noun = summary.predicted, context.dataset.kind, context.noun
    assert predicted
    yield Figure(f"{noun.capitalize()}s", summary.samples, "count", "None has labels")
    if kind.has_objects or kind is Kind.SEVERAL_CLASSES:
        each = f"{predicted.answers / summary.samples:.1f} per {noun}"
        yield Figure(f"{answer_noun(kind).capitalize()}s", predicted.answers, "count", each)
        empty = nothing_found(context) if predicted.empty else None
        yield Figure("Nothing found", predicted.empty, "count", f"{noun.capitalize()}s with no answer", selection=empty)
    elif kind.predicts_numbers:
        yield Figure("Mean prediction", predicted.mean_value, "number")
    else:
        yield Figure("Classes predicted", len(predicted.classes), "count")
    if predicted.confidence is not None:
        yield Figure("Mean confidence", predicted.confidence, "fraction", "The model's own opinion of its answers")
    if (threshold := summary.threshold) and threshold.kind != "argmax":
        value = "by class" if threshold.value is None else threshold.value
        source = "As in the baseline" if threshold.chosen_on else "The lowest score that counts"
        yield Figure("Threshold", value, "text" if threshold.value is None else "number", source)
    if summary.drift and summary.drift.drifted and (new := summary.drift.new):
        number = {key: sample for sample, key in enumerate(context.dataset.samples["key"])}
        selection = Selection("Unlike the baseline", tuple(number[key] for key in new), ranked=True)
        yield Figure("New", len(new), "count", "Unlike any of the baseline's", selection=selection)
    if summary.picked:
        yield Figure("Picked", len(summary.picked), "count", "To label next", selection=selection_of(context))
