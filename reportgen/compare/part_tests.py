"""From the swaps of classes and slices to their verdicts: the usual test, and the one for a collapse."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from reportgen.compare.group_luck import Luck
from reportgen.compare.summary import PartChange
from reportgen.compare.verdicts import loss_size, margin_of, verdict_of
from reportgen.core.dataset import Floats
from reportgen.core.estimates import Metric, Verdict
from reportgen.stats.permutation import adjusted_p_values, min_p_values, tail_shares

COLLAPSE = 0.4  # a `loss_size`: 40 points, or an error that grows by two thirds
COLLAPSE_LEVEL = 0.01  # one-sided, over every class and slice together
_FURTHER_BATCHES = 10  # of permutations, to tell 0.8% from 1%
_WITHIN_REACH = 0.6 * COLLAPSE  # a part that never moves this far in the first batch cannot collapse by chance
_ROUNDING = 1e-9


@dataclass(frozen=True)
class PartTest:
    part: PartChange
    metric: Metric
    # From the number of a batch of permutations to the old and new values under each. Column 0 swaps nothing.
    swapped: Callable[[int], tuple[Floats, Floats]]
    luck: Luck | None = None  # for a part in few groups, which is swapped by sample and must beat this as well
    recall: "PartTest | None" = None  # of a class: it can collapse, but takes no part in the usual test

    def losses(self, batch: int) -> Floats:
        return loss_size(self.metric, *self.swapped(batch))


def tested(family: Sequence[PartTest], *, families: int) -> list[PartChange]:
    """Each part with its verdict. The families, such as classes and slices, share the level equally (Bonferroni)."""
    enough = [test for test in family if not test.part.too_few]
    changes = [np.subtract(*test.swapped(0)[::-1]) for test in enough]
    by_swapping = adjusted_p_values(np.array(changes)).tolist() if enough else []
    decided = {
        test.part.id: with_verdict(test.part, test.metric, families * max(p_value, _by_luck(test, len(enough))))
        for test, p_value in zip(enough, by_swapping, strict=True)
    }
    return [decided.get(test.part.id, test.part) for test in family]


def with_verdict(part: PartChange, metric: Metric, p_adjusted: float) -> PartChange:
    change = replace(part.deciding, p_adjusted=min(p_adjusted, 1.0))
    verdict = verdict_of(metric, change, samples=part.samples)
    metrics = part.metrics | {metric.id: replace(change, verdict=verdict)}
    return replace(part, verdict=verdict, p_adjusted=change.p_adjusted, metrics=metrics)


def with_collapses(tests: Sequence[PartTest], parts: Sequence[PartChange]) -> list[PartChange]:
    """`parts` holds each test's verdict so far. A collapse makes it worse, where chance rarely gives one anywhere."""
    in_few_groups = sum(test.luck is not None for test in tests)
    owners = [*range(len(tests)), *(index for index, test in enumerate(tests) if test.recall)]
    tests = [*tests, *(test.recall for test in tests if test.recall)]
    first = [test.losses(0) for test in tests]
    suspects = {
        index
        for index, (test, owner, losses) in enumerate(zip(tests, owners, first, strict=True))
        if parts[owner].verdict != "worse"
        and _is_collapse(test, losses[0])
        and tail_shares(np.append(losses, -losses))[0] <= 3 * COLLAPSE_LEVEL
        and _by_luck(test, in_few_groups) / 2 <= COLLAPSE_LEVEL
    }
    if not suspects:
        return list(parts)
    rivals = [index for index, losses in enumerate(first) if np.abs(losses).max() >= _WITHIN_REACH]
    batches = [np.array([first[index] for index in rivals])]
    for batch in range(1, 1 + _FURTHER_BATCHES):
        batches.append(np.array([tests[index].losses(batch)[1:] for index in rivals]))
    losses = np.hstack([*batches, *(-batch for batch in batches)])  # swapping the others instead negates each loss
    p_values = dict(zip(rivals, min_p_values(losses, losses >= COLLAPSE - _ROUNDING), strict=True))
    collapsed = {owners[index] for index in suspects if p_values[index] <= COLLAPSE_LEVEL}
    return [_collapsed(part) if index in collapsed else part for index, part in enumerate(parts)]


def _by_luck(test: PartTest, tests: int) -> float:
    return test.luck.p_value * tests if test.luck else 0.0


def _is_collapse(test: PartTest, size: float) -> bool:
    change = test.part.deciding
    return size >= COLLAPSE - _ROUNDING and -test.metric.gain(change.delta or 0) > margin_of(test.metric, change.old)


def _collapsed(part: PartChange) -> PartChange:
    worse: Verdict = "worse"
    metrics = part.metrics | {part.decided_by or "": replace(part.deciding, verdict=worse)}
    return replace(part, verdict=worse, collapsed=True, too_few=False, metrics=metrics)
