"""A slice's scores and their bootstrap intervals, for reports and diffs alike.

`ranked` adds the metrics that need ranked lists, such as AP and AUC, which cost far more than the counted ones.
"""

from reportgen.core.dataset import Indices
from reportgen.core.report import Estimates
from reportgen.stats.resampling import AnyWeights, ones
from reportgen.tasks.base import Task
from reportgen.tasks.evaluation import overall_estimates, replicates
from reportgen.tasks.scorer import Scorer, Scores


def slice_replicates(scorer: Scorer, members: Indices, weights: AnyWeights, *, ranked: bool) -> Scores:
    """`weights` has a row for each of `members`."""
    if ranked:
        return replicates(scorer, weights, members, brief=True)
    return scorer.from_sums(scorer.weighted_counts(weights, members))


def slice_estimates(
    task: Task, scorer: Scorer, members: Indices, weights: AnyWeights, *, units: int, ranked: bool
) -> Estimates:
    once = ones(len(members))
    exact = scorer.score(once, members) if ranked else slice_replicates(scorer, members, once, ranked=False)
    return overall_estimates(task, exact, slice_replicates(scorer, members, weights, ranked=ranked), units=units)
