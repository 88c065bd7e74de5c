"""Follows each sample through the versions of a series, and finds its forgetting events."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from reportgen.compare.pairing import align, pair_reports
from reportgen.core.dataset import Floats, Indices
from reportgen.core.report import Report
from reportgen.tasks.base import SampleScores, Task


@dataclass(frozen=True, kw_only=True)
class Followed:
    """In the numbering of one report. A version has NaN where it lacks the sample or labels it differently."""

    values: Floats  # versions × samples
    last_errors: Floats
    forgotten: Indices  # right in some version and not in the last, largest error first
    last_right: Indices  # for each of those, the position of the version


def headline_scores(task: Task, report: Report) -> tuple[Indices, SampleScores]:
    """The samples that a report scored, and how each fared."""
    assert report.outcomes
    scored = np.flatnonzero(report.samples["headline"].to_numpy())
    return scored, task.sample_scores(report.outcomes.take(scored))


def follow_samples(task: Task, versions: Sequence[Report], numbering: Report, *, by_distance: bool) -> Followed:
    """`by_distance` is for predictions that are only nearer to the truth or further from it."""
    values, errors, right = np.stack([_scores(task, report, numbering) for report in versions], axis=1)
    last_errors, was_right = errors[-1], right == 1
    wrong = right[-1] == 0
    if by_distance and wrong.any():  # a prediction that wanders passes the truth by chance
        wrong &= last_errors > np.nanmean(last_errors)
    forgotten = np.flatnonzero(was_right.any(axis=0) & wrong)
    forgotten = forgotten[np.argsort(-last_errors[forgotten], kind="stable")]
    last_right = len(versions) - 1 - np.argmax(was_right[::-1, forgotten], axis=0)
    return Followed(values=values, last_errors=last_errors, forgotten=forgotten, last_right=last_right)


def _scores(task: Task, report: Report, numbering: Report) -> Floats:
    """Rows of values, errors and being right."""
    rows = np.full((3, numbering.samples.height), np.nan)
    pairs = pair_reports(report, numbering).pairs
    if len(pairs) and len((aligned := align(task, report, numbering, pairs)).pairs):
        scores = task.sample_scores(aligned.old)
        rows[:, aligned.pairs.new] = scores.values, scores.errors, scores.right
    return rows
