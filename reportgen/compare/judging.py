"""The statistics of a comparison: a paired bootstrap overall, and one permutation test over classes and slices."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from reportgen.compare.permutation import difference, swapped_changes
from reportgen.compare.rare_classes import widened_for_rare_classes
from reportgen.compare.summary import Change, ClassChange, PartChange, Resolution, SliceChange
from reportgen.compare.verdicts import FEWEST_SAMPLES, largest_loss, overall_verdict, resolution_of, verdict_of
from reportgen.core.dataset import Floats, Indices
from reportgen.core.estimates import Metric, Verdict
from reportgen.core.outcomes import Outcomes
from reportgen.stats.permutation import adjusted_p_values
from reportgen.stats.resampling import estimates, ones
from reportgen.stats.units import Resampler
from reportgen.tasks.base import Task
from reportgen.tasks.evaluation import replicates
from reportgen.tasks.scorer import Scores
from reportgen.tasks.slice_scores import slice_replicates

FEWEST_GROUPS_TESTED = 10  # swapping fewer groups cannot reach significance among many tests


@dataclass(frozen=True)
class Slice:
    column: str
    value: str
    members: Indices


@dataclass(frozen=True, kw_only=True)
class Judgement:
    verdict: Verdict
    metric: Metric  # the one that decides
    metrics: dict[str, Change]
    classes: tuple[ClassChange, ...]
    slices: tuple[SliceChange, ...]
    samples: int
    units: int
    incomparable: frozenset[str]  # metrics that were counted under different rules

    @property
    def headline(self) -> Change:
        return self.metrics[self.metric.id]

    @property
    def parts(self) -> tuple[PartChange, ...]:
        return (*self.slices, *self.classes)

    @property
    def largest_loss(self) -> float | None:
        return largest_loss(self.metric, self.headline, samples=self.samples)

    @property
    def resolution(self) -> Resolution | None:
        """Only for a headline that is unclear."""
        unclear = self.headline.verdict == "unclear"
        return resolution_of(self.metric, self.headline, samples=self.samples) if unclear else None


@dataclass(frozen=True)
class _Test:
    part: PartChange
    swapped: Floats | None  # its deciding metric's change under each permutation; None where it is not tested


class Trial:
    """Two versions' outcomes on the same samples, classes and labels."""

    def __init__(
        self,
        task: Task,
        old: Outcomes,
        new: Outcomes,
        *,
        groups: Indices,
        metrics: Mapping[str, Metric],
        resamples: int,
    ) -> None:
        self._task, self._outcomes, self._metrics = task, new, metrics
        self._old, self._new = task.scorer(old), task.scorer(new)
        self._size = new.size
        self._resampler = Resampler(groups, resamples, sample_seed=1)
        self._by_unit = self._resampler.by_unit
        self._units = self._by_unit.unit_count
        self._exact = self._old.score(ones(self._size)), self._new.score(ones(self._size))
        self._counted = self._new.from_sums(self._new.counts.sum(axis=1)[:, None])
        self._incomparable: frozenset[str] = frozenset()
        if self._old.counts.shape != self._new.counts.shape:
            self._incomparable = frozenset((*self._counted.overall, *self._counted.by_class))
        elif old.rules.get("iou") != new.rules.get("iou"):
            traded = (metric.id for metric in task.metrics if metric.follows_threshold)
            self._incomparable = frozenset((*traded, task.decides_slices, task.decides_classes or task.decides_slices))

    @property
    def measured(self) -> tuple[str, ...]:
        """The ids of the metrics that both versions' outcomes give."""
        return tuple(metric for metric in self._metrics if all(metric in side.overall for side in self._exact))

    def judge(self, metric_id: str, slices: Sequence[Slice] = (), *, brief: bool = False) -> Judgement:
        """`brief` leaves out the intervals of slices and of minor, costly metrics. It finds the same regressions."""
        task = self._task
        brief = brief and metric_id == task.headline
        resampled = difference(
            *(replicates(side, self._by_unit.weights, brief=brief) for side in (self._old, self._new))
        )
        old, new = self._exact
        spread = widened_for_rare_classes(difference(old, new), resampled, self._new.samples_with_class)
        changes = self._changes(old.overall, new.overall, spread, units=self._units)
        metrics = {
            metric: replace(change, verdict=verdict_of(self._metrics[metric], change, samples=self._size))
            for metric, (change,) in changes.items()
        }
        chosen = metric_id != task.headline  # a team's own metric also decides classes and slices, where it can
        by_class = metric_id if chosen and metric_id in self._counted.by_class else task.decides_classes
        by_slice = metric_id if chosen and metric_id in self._counted.overall else task.decides_slices
        parts = self._decided([*self._class_tests(by_class, resampled), *self._slice_tests(by_slice, slices, brief)])
        return Judgement(
            verdict=overall_verdict(metrics[metric_id].verdict or "unclear", parts),
            metric=self._metrics[metric_id],
            metrics=metrics,
            classes=tuple(part for part in parts if isinstance(part, ClassChange)),
            slices=tuple(part for part in parts if isinstance(part, SliceChange)),
            samples=self._size,
            units=self._units,
            incomparable=self._incomparable,
        )

    def _changes(
        self,
        old: Mapping[str, Floats],
        new: Mapping[str, Floats],
        resampled: Mapping[str, Floats],
        *,
        units: int | Indices,
    ) -> dict[str, list[Change]]:
        """By metric, a change for each of the values given."""
        changes = {}
        for metric in (metric for metric in self._metrics if metric in old and metric in new):
            before, after = old[metric].ravel(), new[metric].ravel()
            delta = np.full(len(before), np.nan) if metric in self._incomparable else after - before
            spread = np.atleast_2d(resampled[metric]) if metric in resampled else np.empty((len(delta), 0))
            changes[metric] = [
                Change(_defined(was), _defined(now), found.value, found.low, found.high)
                for was, now, found in zip(before, after, estimates(delta, spread, units=units), strict=True)
            ]
        return changes

    def _testable(self, metric: str | None, samples: int) -> bool:
        return metric is not None and metric not in self._incomparable and samples >= FEWEST_SAMPLES

    def _class_tests(self, metric: str | None, resampled: Scores) -> list[_Test]:
        names, samples = self._outcomes.classes, self._new.samples_with_class
        if not names:
            return []
        members = samples_by_class(self._outcomes)
        groups = np.zeros(len(names), int)
        for label, rows in members.items():
            groups[label] = len(np.unique(self._resampler.groups[rows]))
        units = np.minimum(groups if self._units < self._size else samples, samples)
        changes = self._changes(self._exact[0].by_class, self._exact[1].by_class, resampled.by_class, units=units)
        swapped: dict[bool, Scores] = {}
        tests = []
        for index in np.flatnonzero(self._new.support).tolist():
            testable = self._testable(metric, samples[index])
            draws = self._resampler.of_slice(members[index], fewest_groups=FEWEST_GROUPS_TESTED)
            narrow = bool(testable and draws.these_groups_only)
            if testable and narrow not in swapped:  # a class's false positives may lie on any sample
                swaps = draws.whole.swaps
                swapped[narrow] = swapped_changes(self._old, self._new, np.arange(self._size), swaps)
            part = ClassChange(
                name=names[index],
                support=int(self._new.support[index]),
                samples=int(samples[index]),
                verdict="unclear",
                decided_by=metric,
                these_groups_only=narrow,
                metrics={metric_id: rows[index] for metric_id, rows in changes.items()},
            )
            tests.append(_Test(part, swapped[narrow].by_class[metric or ""][index] if testable else None))
        return tests

    def _slice_tests(self, metric: str, slices: Sequence[Slice], brief: bool) -> list[_Test]:
        if not slices:
            return []
        masks = np.zeros((self._size, len(slices)), np.uint8)
        for index, piece in enumerate(slices):
            masks[piece.members, index] = 1
        exact = [replicates(side, masks, brief=True).overall for side in (self._old, self._new)]
        return [
            self._slice_test(
                metric, piece, brief, *({name: row[index] for name, row in side.items()} for side in exact)
            )
            for index, piece in enumerate(slices)
        ]

    def _slice_test(
        self, metric: str, piece: Slice, brief: bool, old: Mapping[str, Floats], new: Mapping[str, Floats]
    ) -> _Test:
        members = piece.members
        draws = self._resampler.of_slice(members, fewest_groups=FEWEST_GROUPS_TESTED)
        sides = (slice_replicates(side, members, draws.weights, ranked=False) for side in (self._old, self._new))
        resampled = Scores() if brief else difference(*sides)
        changes = self._changes(old, new, resampled.overall, units=draws.unit_count)
        testable = self._testable(metric, len(members))
        part = SliceChange(
            column=piece.column,
            value=piece.value,
            samples=len(members),
            verdict="unclear",
            decided_by=metric,
            these_groups_only=draws.these_groups_only and testable,
            metrics={metric_id: change for metric_id, (change,) in changes.items()},
        )
        swapped = swapped_changes(self._old, self._new, members, draws.swaps).overall[metric] if testable else None
        return _Test(part, swapped)

    def _decided(self, tests: Sequence[_Test]) -> list[PartChange]:
        gains = [
            test.swapped * self._metrics[test.part.decided_by or ""].gain(1)
            for test in tests
            if test.swapped is not None
        ]
        p_values = iter(adjusted_p_values(np.array(gains)).tolist() if gains else ())
        return [test.part if test.swapped is None else self._with_verdict(test.part, next(p_values)) for test in tests]

    def _with_verdict(self, part: PartChange, p_adjusted: float) -> PartChange:
        metric = self._metrics[part.decided_by or ""]
        change = replace(part.deciding, p_adjusted=p_adjusted)
        verdict = verdict_of(metric, change, samples=part.samples)
        metrics = part.metrics | {metric.id: replace(change, verdict=verdict)}
        return replace(part, verdict=verdict, p_adjusted=p_adjusted, metrics=metrics)


def samples_by_class(outcomes: Outcomes) -> dict[int, Indices]:
    """By a class's number, the samples that are labelled with it."""
    by_label = outcomes.tables["labels"].select("label", "sample").partition_by("label", as_dict=True)
    return {label: np.unique(rows["sample"]) for (label,), rows in by_label.items()}


def _defined(value: np.floating) -> float | None:
    return float(value) if np.isfinite(value) else None
