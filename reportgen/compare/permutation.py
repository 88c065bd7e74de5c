"""The change in each metric when two models' outcomes are swapped, for the permutation test."""

from reportgen.core.dataset import Indices
from reportgen.stats.permutation import swapped_sums
from reportgen.stats.resampling import Weights
from reportgen.tasks.scorer import Scorer, Scores


def difference(old: Scores, new: Scores) -> Scores:
    """New minus old, for the metrics that both have."""
    return Scores(
        {metric: new.overall[metric] - values for metric, values in old.overall.items() if metric in new.overall},
        {metric: new.by_class[metric] - values for metric, values in old.by_class.items() if metric in new.by_class},
    )


def swapped_changes(old: Scorer, new: Scorer, members: Indices, swaps: Weights) -> Scores:
    """On those samples, under each column of `swaps`, which has a row for each of them."""
    before, after = swapped_sums(old.counts[:, members], new.counts[:, members], swaps)
    return difference(old.from_sums(before), new.from_sums(after))
