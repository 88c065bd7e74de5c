"""The first screen of a report: how good the model is, what to do, and what to bear in mind."""

from collections.abc import Iterator

from msgspec.structs import astuple

from reportgen.analysis.balance import FEWEST_TO_JUDGE
from reportgen.analysis.context import Context
from reportgen.analysis.operating_point import metric_figure, threshold_figure
from reportgen.analysis.performance import weakest_class_in_words
from reportgen.core.dataset import UNSPLIT
from reportgen.core.report import Summary
from reportgen.core.sections import Figure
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


def lead(context: Context, summary: Summary) -> str:
    if not context.evaluation:
        return _contents(context, summary)
    score, weakest = _score(context, summary), weakest_class_in_words(context.evaluation)
    return f"{score} {weakest}." if weakest else score


def figures(context: Context, summary: Summary) -> tuple[Figure, ...]:
    return _metric_figures(context.evaluation) if context.evaluation else _data_figures(context, summary)


def _score(context: Context, summary: Summary) -> str:
    metric = context.task.metric(context.task.headline)
    value, low, high = astuple(summary.metrics[metric.id])
    interval = f" (95% interval {show(low, metric.unit)} to {show(high, metric.unit)})" if low is not None else ""
    where = counted(summary.samples, context.noun if summary.split == UNSPLIT else f"{summary.split} {context.noun}")
    return f"{metric.label} is {show(value, metric.unit)}{interval} on {where}."


def _contents(context: Context, summary: Summary) -> str:
    dataset = summary.dataset
    classes = f" in {counted(len(dataset.labels), 'class', 'classes')}" if dataset.labels else ""
    labels = counted(sum(dataset.labels.values()) or dataset.objects, context.task.label_noun)
    return f"The dataset has {counted(dataset.samples, context.noun)} with {labels}{classes}."


def advice(context: Context, summary: Summary) -> str:
    failed = sum(not check.passed for check in summary.gates)
    sentences = [f"This fails {counted(failed, 'release check')}."] if failed else []
    if context.evaluation and summary.samples < FEWEST_TO_JUDGE:
        sentences.append(f"A model cannot be judged on {counted(summary.samples, context.noun)}.")
    return " ".join([*sentences, *_problems(context, summary)]) or "No serious problem was found."


def _problems(context: Context, summary: Summary) -> list[str]:
    """The most pressing problems, and where the model is weakest."""
    pressing = [finding for finding in summary.findings if finding.severity != "low"]
    weak = [f"{finding.headline}." for finding in pressing if finding.code == "weak-slice"]
    others = [finding for finding in pressing if finding.code != "weak-slice"]
    if not others:
        return weak[:1]
    codes = dict.fromkeys(finding.code for finding in others if finding.severity == others[0].severity)
    problems = [_PROBLEMS.get(code, code.replace("-", " ")).format(context.noun) for code in codes]
    named = listed(problems, most=3 if len(problems) == 3 else 2)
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


def caveats(context: Context, evaluation: Evaluation, summary: Summary) -> Iterator[str]:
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
