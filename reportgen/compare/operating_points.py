"""The thresholds at which two versions are compared, so that a change of threshold is never taken for one of model."""

from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from reportgen.compare.pairing import Aligned
from reportgen.core.errors import InputError
from reportgen.core.outcomes import Outcomes
from reportgen.core.report import Report, Threshold
from reportgen.tasks.base import Task
from reportgen.tasks.scorer import precision_recall_f1
from reportgen.tasks.thresholds import Request, thresholds_of

_AFFORDABLE = 0.01  # of F1, for a version to be held at the other's threshold


@dataclass(frozen=True)
class Point:
    """A version at one threshold."""

    outcomes: Outcomes
    threshold: Threshold | None


def operating_points(
    task: Task, old: Report, new: Report, aligned: Aligned, request: Request, *, keep_targets: bool
) -> tuple[Point, Point]:
    """`keep_targets` leaves two versions that were each tuned for the same target as they are."""
    if request is not None:
        return _as_asked(task, old, aligned.old, request), _as_asked(task, new, aligned.new, request)
    before, after = Point(aligned.old, old.summary.threshold), Point(aligned.new, new.summary.threshold)
    if not before.threshold or not after.threshold or same_values(before.threshold, after.threshold):
        return before, after
    if keep_targets and same_target(before.threshold, after.threshold):
        return before, after
    by_default = _is_default(before.threshold), _is_default(after.threshold)
    if by_default == (True, False):
        after = _by_default(task, new, after)
    elif by_default == (False, True):
        before = _by_default(task, old, before)
    return _most_alike(task, before, after)


def same_values(old: Threshold, new: Threshold) -> bool:
    return (old.value, old.by_class) == (new.value, new.by_class)


def same_target(old: Threshold, new: Threshold) -> bool:
    return old.kind == "target" and old.chosen_like(new)


def _is_default(threshold: Threshold) -> bool:
    return threshold.kind in ("best_f1", "argmax", "model") and not threshold.by_class


def _by_default(task: Task, report: Report, point: Point) -> Point:
    """As if it had been evaluated with no `--threshold`, as the other version was."""
    if not (ranking := task.ranking(point.outcomes)):
        return point
    return _moved(task, point, task.choose_threshold(ranking, None, split=report.summary.split)) or point


def _most_alike(task: Task, before: Point, after: Point) -> tuple[Point, Point]:
    """One number for both where that suits both, unless their own numbers keep more nearly as many predictions.

    Builds of one model share a scale of scores, and their tuned thresholds differ by chance. Unrelated models do not.
    """
    assert before.threshold and after.threshold
    options = []
    if (held := _moved(task, after, before.threshold)) and _suits(task, held, instead_of=after):
        options.append((before, held))
    if (held := _moved(task, before, after.threshold)) and _suits(task, held, instead_of=before):
        options.append((held, after))
    options.append((before, after))
    return min(options, key=lambda pair: abs(_counts(task, pair[0])[1] - _counts(task, pair[1])[1]))


def _moved(task: Task, point: Point, threshold: Threshold) -> Point | None:
    if threshold.value is None and not set(point.outcomes.classes) <= threshold.by_class.keys():
        return None
    try:
        return Point(task.at_threshold(point.outcomes, threshold), threshold)
    except InputError:  # the report holds no score that low
        return None


def _suits(task: Task, point: Point, *, instead_of: Point) -> bool:
    f1, own_f1 = (np.nan_to_num(precision_recall_f1(*_counts(task, each))["f1"]) for each in (point, instead_of))
    return bool(f1 >= own_f1 - _AFFORDABLE)


def _counts(task: Task, point: Point) -> tuple[int, int, int]:
    """Of correct predictions, predictions and labels."""
    if not (ranking := task.ranking(point.outcomes)):
        return 0, 0, 0
    kept = ranking.scores >= thresholds_of(point.outcomes)[ranking.labels]
    return int((kept & ranking.correct).sum()), int(kept.sum()), len(ranking.wanted_labels)


def _as_asked(task: Task, report: Report, outcomes: Outcomes, request: Request) -> Point:
    own = report.summary.threshold
    assert report.outcomes
    if not (ranking := task.ranking(report.outcomes)):
        raise InputError(f"{report.summary.name} has no threshold to fix.", "Leave it out.", place="--threshold")
    threshold = task.choose_threshold(ranking, request, split=report.summary.split)
    if own and threshold.chosen_like(own) and own.kind != "given" and not threshold.by_class:
        threshold = own  # already tuned for this target, on val where there was one
    elif own and threshold.by_class and threshold.value is not None:
        threshold = replace(own, by_class=own.by_class | threshold.by_class)  # classes not named keep theirs
    return Point(task.at_threshold(outcomes, threshold), threshold)
