"""Puts a report's page together: the summary at its head, the analyses' sections, and provenance at its foot."""

from collections.abc import Iterator, Sequence

from msgspec.structs import astuple, replace

from reportgen.analysis.balance import FEWEST_TO_JUDGE
from reportgen.analysis.context import Context
from reportgen.analysis.operating_point import metric_figure, threshold_figure
from reportgen.core.dataset import UNSPLIT
from reportgen.core.page import Page, SampleColumn, SampleTable
from reportgen.core.predictions import ModelInfo
from reportgen.core.report import Summary
from reportgen.core.result import Result
from reportgen.core.sections import Facts, Figure, Figures, Note, Section
from reportgen.core.stored_options import settings_in_words
from reportgen.core.wording import counted, listed, show
from reportgen.stats.resampling import FEWEST_GROUPS
from reportgen.tasks.evaluation import Evaluation

_PROBLEMS = {
    "setup": "the set-up",
    "leakage": "the leak between splits",
    "training": "the training run",
    "duplicate": "the repeated {}s",
    "unreadable-image": "the unreadable images",
    "invalid-annotation": "the faulty labels",
    "conflicting-labels": "the labels that contradict each other",
    "label-error": "the labels that the model contradicts",
    "class-absent": "the classes that a split lacks",
    "metadata": "the metadata that does not match",
    "shortcut": "the shortcut that gives labels away",
    "train-gap": "the gap between train and held-out scores",
    "domain-gap": "the drop on unseen domains",
    "split-shift": "the difference between splits",
    "uncovered-region": "the {}s unlike any in train",
    "fragile": "the model's sensitivity to small changes",
}


def report_page(context: Context, summary: Summary, result: Result) -> Page:
    evaluation, labels = context.evaluation, summary.dataset.labels
    columns = _apart_from_metadata(result.columns, context.metadata)
    ranks = (column.name for column in columns if column.origin == "model" and column.kind == "number")
    model = (_model(summary.model, evaluation),) if summary.model and evaluation else ()
    return Page(
        kind="report",
        title=summary.name,
        subtitle=f"{summary.task.replace('-', ' ').capitalize()} {'on' if evaluation else 'dataset'} "
        f"{summary.dataset.name if evaluation else f'({summary.dataset.layout})'} · {summary.created[:10]}",
        lead=_score(context, summary) + _weakest_class(result) if evaluation else _contents(context, summary),
        advice=_advice(context, summary),
        caveats=(*(_caveats(context, evaluation, summary) if evaluation else ()), *result.caveats),
        figures=_metric_figures(evaluation) if evaluation else _data_figures(context, summary),
        checks=summary.gates,
        findings=summary.findings,
        sections=(*result.sections, *model, _provenance(summary)),
        skipped=result.skipped,
        classes=tuple(sorted(labels, key=lambda name: -labels[name])),
        samples=SampleTable(
            tuple(context.dataset.samples["key"]), (*columns, *context.metadata), context.noun, next(ranks, "")
        ),
    )


def _apart_from_metadata(own: Sequence[SampleColumn], metadata: Sequence[SampleColumn]) -> list[SampleColumn]:
    """Links find a column by its name, so the user's "Confidence" keeps that name and the model's gives way."""
    taken = {column.name for column in metadata}
    return [replace(one, name=f"{one.name} ({one.origin})") if one.name in taken else one for one in own]


def _score(context: Context, summary: Summary) -> str:
    metric = context.task.metric(context.task.headline)
    value, low, high = astuple(summary.metrics[metric.id])
    interval = f" (95% interval {show(low, metric.unit)} to {show(high, metric.unit)})" if low is not None else ""
    where = counted(summary.samples, context.noun if summary.split == UNSPLIT else f"{summary.split} {context.noun}")
    return f"{metric.label} is {show(value, metric.unit)}{interval} on {where}."


def _weakest_class(result: Result) -> str:
    titles = (section.title for section in result.sections if section.id == "classes")
    return "".join(f" {title}." for title in titles if title.startswith("The weakest"))


def _contents(context: Context, summary: Summary) -> str:
    dataset = summary.dataset
    classes = f" in {counted(len(dataset.labels), 'class', 'classes')}" if dataset.labels else ""
    labels = counted(sum(dataset.labels.values()) or dataset.objects, context.task.label_noun)
    return f"The dataset has {counted(dataset.samples, context.noun)} with {labels}{classes}."


def _advice(context: Context, summary: Summary) -> str:
    failed = sum(not check.passed for check in summary.gates)
    sentences = [f"This fails {counted(failed, 'release check')}."] if failed else []
    if context.evaluation and summary.samples < FEWEST_TO_JUDGE:
        sentences.append(f"A model cannot be judged on {counted(summary.samples, context.noun)}.")
    return " ".join([*sentences, *_problems(context, summary)]) or "No serious problem was found."


def _problems(context: Context, summary: Summary) -> list[str]:
    """The most pressing problems, and where the model is weakest."""
    pressing = [finding for finding in summary.findings if finding.severity != "low"]
    scores = f": {context.task.metric(context.task.decides_slices).label} is "  # a slice's name may hold any mark
    weak = [f"{finding.message.partition(scores)[0]}." for finding in pressing if finding.code == "weak-slice"]
    others = [finding for finding in pressing if finding.code != "weak-slice"]
    if not others:
        return weak[:1]
    codes = dict.fromkeys(finding.code for finding in others if finding.severity == others[0].severity)
    problems = [_PROBLEMS.get(code, code.replace("-", " ")).format(context.noun) for code in codes]
    named = listed(problems, most=2 + (len(problems) == 3))
    if others[0].severity == "medium":
        return [*weak[:1], f"{'Also look' if weak else 'Look'} into {named}."]
    return [f"Fix {named} before you {'trust these scores' if context.evaluation else 'train'}.", *weak[:1]]


def _metric_figures(evaluation: Evaluation) -> tuple[Figure, ...]:
    featured = [metric for metric in evaluation.task.featured if metric in evaluation.headline.metrics]
    threshold = (threshold_figure(evaluation, evaluation.threshold),) if evaluation.threshold else ()
    return (*(metric_figure(evaluation, metric) for metric in featured), *threshold)


def _data_figures(context: Context, summary: Summary) -> tuple[Figure, ...]:
    dataset = summary.dataset
    counts = {
        f"{context.noun.capitalize()}s": dataset.samples,
        f"Annotated {context.noun}s": dataset.annotated,
        f"{context.task.label_noun.capitalize()}s": sum(dataset.labels.values()) or dataset.objects,
    } | ({"Classes": len(dataset.labels)} if dataset.labels else {})
    return tuple(Figure(label, count, "count") for label, count in counts.items())


def _caveats(context: Context, evaluation: Evaluation, summary: Summary) -> Iterator[str]:
    unknown = set(evaluation.predictions.unknown_classes)
    if unpredictable := [row.name for row in summary.classes if row.name in unknown and row.support]:
        yield f"The model cannot predict {listed(unpredictable)}; those labels count as missed."
    if summary.threshold and summary.threshold.chosen_on == summary.split:
        yield f"The threshold was chosen on these same {context.noun}s, so F1 is optimistic."
    elif summary.threshold and summary.threshold.chosen_on and summary.split == UNSPLIT:
        yield f"The threshold was chosen on some of these {context.noun}s, so F1 is optimistic."
    if unscored := [split for split, scores in summary.splits.items() if not scores.samples]:
        yield f"Not evaluated, for want of predictions or labels: {listed(unscored)}."
    assert summary.resampling
    if summary.resampling.unit != summary.sample_kind:
        groups = _groups(context, summary.resampling.units)
        yield f"Intervals resample the {groups}, since their {context.noun}s are not independent."
    elif 0 < (present := _groups_in_headline(evaluation)) < min(summary.samples, FEWEST_GROUPS):
        groups = _groups(context, present)
        yield f"With only {groups}, intervals resample {context.noun}s and hold for those groups only."


def _groups(context: Context, count: int) -> str:
    column = context.settings.group
    return f"{counted(count, 'group')} by {column}" if column else counted(count, context.group_name)


def _groups_in_headline(evaluation: Evaluation) -> int:
    return evaluation.dataset.samples["group"].gather(evaluation.headline.members).drop_nulls().n_unique()


def _model(model: ModelInfo, evaluation: Evaluation) -> Section:
    notes = tuple(Note(note) for note in evaluation.predictions.notes)
    if model.family is None:
        guide = "The model was run elsewhere, so its size, precision and latency are not known."
        facts = Facts((("Predictions", model.name), ("SHA-256", model.hash), *model.setup.items()))
        title = "Scored from given predictions"
        return Section("model", "Model and provenance", title, "Model", guide, (facts, *notes), folded=not notes)
    measures = (
        Figure("File size", model.size_bytes, "bytes"),
        Figure("Parameters", model.parameters, "count"),
        Figure("Number format", model.precision, "text"),
        Figure("Latency", model.latency_ms, "ms", model.hardware or ""),
    )
    figures = Figures(tuple(figure for figure in measures if figure.value is not None))
    identity = (("Model", model.name), ("Family", model.family), ("SHA-256", model.hash))
    facts = Facts((*identity, *model.setup.items()), title="How it was run", folded=True)
    size = f"{show(model.size_bytes, 'bytes')} {model.precision or ''} " if model.size_bytes else ""
    speed = f" that takes {show(model.latency_ms, 'ms')} a sample" if model.latency_ms else ""
    guide = "Latency is the median time of the network alone, without reading the input or decoding the output."
    return Section("model", "Model and provenance", f"A {size}model{speed}", "Model", guide, (figures, facts, *notes))


def _provenance(summary: Summary) -> Section:
    facts = {"Dataset": f"{summary.dataset.name} ({summary.dataset.layout})", "Dataset SHA-256": summary.dataset.hash}
    if summary.resampling:
        facts["Intervals"] = (
            f"95%, from {summary.resampling.resamples:,} resamples by {summary.resampling.unit} "
            f"({summary.resampling.units:,} in all)"
        )
    facts |= settings_in_words(summary.options) | {"Created": summary.created[:19].replace("T", " ") + " UTC"}
    facts["Versions"] = ", ".join(f"{name} {number}" for name, number in summary.versions.items())
    title = f"Made with reportgen {summary.versions['reportgen']}"
    guide = "Two reports with the same dataset hash were made from the same samples and labels."
    blocks = (Facts(tuple(facts.items())),)
    return Section("provenance", "Model and provenance", title, "Provenance", guide, blocks, folded=True)
