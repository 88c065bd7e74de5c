"""How much better the model does on what it was trained on, and what it gets wrong even there."""

import numpy as np

from reportgen.analysis.context import Context
from reportgen.analysis.evidence import evidence, score_captions
from reportgen.analysis.trust.subset_scores import clearly_behind, shortfall, worst_first
from reportgen.core.findings import Finding
from reportgen.core.result import Result, merged
from reportgen.core.sections import Axis, Forest, GalleryItem, Interval, Panel, Section, Selection
from reportgen.core.wording import counted, show_together
from reportgen.tasks.evaluation import Evaluation

_WIDE = 0.1  # shortfall
_FEWEST_ON_TRAIN = 30
_MOST_UNFITTED = 0.1
_PICTURED = 8


def analyse(context: Context) -> Result:
    evaluation = context.evaluation
    assert evaluation
    if not context.task.trains_on_every_class:
        return Result(not_run="not-applicable")
    if "train" not in context.dataset.splits:
        return Result(not_run="no-train-split")
    if "train" not in evaluation.splits:
        return Result(not_run="no-train-predictions")
    if evaluation.split not in set(context.dataset.splits) - {"train"}:
        return Result(not_run="no-held-out-split")
    return merged([_gap(context, evaluation), _unfitted(context, evaluation)])


def _gap(context: Context, evaluation: Evaluation) -> Result:
    """On the metric that decides slices, because the headline may depend on the size of a split."""
    metric = context.task.metric(context.task.decides_slices)
    train, held_out = (evaluation.splits[split].metrics[metric.id] for split in ("train", evaluation.split))
    rows = tuple(
        Interval(
            split,
            scored.metrics[metric.id],
            counted(len(scored.members), context.noun),
            selection=Selection(split, tuple(evaluation.splits[split].members.tolist())),
        )
        for split, scored in evaluation.splits.items()
    )
    clear = clearly_behind(metric, held_out, train)
    on_train, on_held_out = show_together(train.value, held_out.value, unit=metric.unit)
    scores = f"{on_train} on train and {on_held_out} on {evaluation.split}"
    title = f"{metric.label} is {scores}" + ("" if clear else ": no sign of overfitting")
    guide = "A score far better on train means that the model memorised it, or that the splits differ."
    wide = clear and shortfall(metric, held_out, train) >= _WIDE
    forest = Forest(rows, Axis(metric.label, metric.unit))
    section = Section("train-gap", "Data", title, "Train against held-out data", guide, (forest,), folded=not wide)
    if not wide:
        return Result((section,))
    errors = context.task.sample_scores(evaluation.headline.outcomes)
    wrong = worst_first(evaluation, evaluation.headline.members[~errors.right], errors.errors[~errors.right])
    message = f"{title}: what the model learned does not all carry over."
    action = "Add more varied training data, augment or regularise more, and check that the splits are alike."
    finding = Finding(
        "train-gap",
        "low",
        message,
        action,
        context.dataset.keys(wrong),
        None,
        "train",
        "train-gap",
        headline="The model does far better on train",
    )
    return Result((section,), (finding,))


def _unfitted(context: Context, evaluation: Evaluation) -> Result:
    """A model that fits nearly all of train, far better than new data, fails there only where no rule can succeed."""
    train = evaluation.splits["train"]
    scores = context.task.sample_scores(train.outcomes)
    wrong, usual = ~scores.right, (~context.task.sample_scores(evaluation.headline.outcomes).right).mean()
    if len(wrong) < _FEWEST_ON_TRAIN or not 0 < wrong.mean() <= min(_MOST_UNFITTED, usual / 2):
        return Result()
    samples = worst_first(evaluation, train.members[wrong], scores.errors[wrong])
    shown = samples[:_PICTURED]
    captions = score_captions(scores, np.searchsorted(train.members, shown))
    items = [GalleryItem((Panel(sample),), text) for sample, text in zip(shown.tolist(), captions, strict=True)]
    title = f"The model fits all but {len(samples):,} of {counted(len(wrong), f'scored train {context.noun}')}"
    guide = "What a model gets wrong even after training on it is often mislabelled, or cannot be told from the input."
    action = "Check their labels. If they are right, the input may lack what decides them."
    keys = context.dataset.keys(samples)
    finding = Finding(
        "conflicting-labels",
        "low",
        f"{title}. {guide}",
        action,
        keys,
        None,
        "train",
        "train-errors",
        headline="Some errors persist on train",
    )
    block = evidence(context, items, "")
    return Result(
        (Section("train-errors", "Data", title, "Errors that persist on train", guide, (block,)),), (finding,)
    )
