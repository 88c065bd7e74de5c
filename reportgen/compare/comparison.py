"""Two reports, paired and judged: the one source of the numbers in diffs, variants and history."""

from collections.abc import Mapping
from dataclasses import dataclass
from dataclasses import replace as copy_with
from functools import cached_property

import numpy as np
from msgspec.structs import replace

from reportgen.compare.judging import Judgement, Slice, Trial, samples_by_class
from reportgen.compare.pairing import Aligned, Pairing, SamplePairs, align, pair_reports, shared_groups
from reportgen.compare.summary import Change, ClassChange, PartChange, SampleCounts, SliceChange
from reportgen.compare.verdicts import worst_first
from reportgen.core.dataset import UNSPLIT, Indices
from reportgen.core.errors import InputError, closest
from reportgen.core.estimates import Metric
from reportgen.core.outcomes import Outcomes
from reportgen.core.report import Report, Resampling, Threshold
from reportgen.core.settings import Settings
from reportgen.core.slices import SliceColumn
from reportgen.core.wording import SAMPLE_NOUNS, counted, listed
from reportgen.tasks import TASKS
from reportgen.tasks.base import Task
from reportgen.tasks.thresholds import Request

SIDES = ("old", "new")
_SAME_DATA = "Evaluate both models on the same dataset and split."


class NothingInCommonError(InputError):
    """No sample can be compared."""


@dataclass(frozen=True, kw_only=True)
class Scoring:
    """The part of a comparison that needs scores in both reports."""

    aligned: Aligned
    thresholds: tuple[Threshold | None, Threshold | None]
    metrics: Mapping[str, Metric]  # with the team's margins
    slices: tuple[Slice, ...]
    judgement: Judgement
    resampling: Resampling
    refused_metric: str  # why the team's deciding metric was not used, if it was not

    @property
    def regressions(self) -> list[PartChange]:
        """The classes and slices that clearly got worse, worst first."""
        return [part for part in worst_first(self.judgement.parts, self.metrics) if part.verdict == "worse"]

    def members_of(self, part: PartChange) -> Indices:
        """The samples of a class or slice, numbered as in `aligned`."""
        if isinstance(part, SliceChange):
            return self._slice_members[part.column, part.value]
        return self._class_members[self.class_number(part)]

    def class_number(self, part: PartChange) -> int:
        assert isinstance(part, ClassChange)
        return self.aligned.new.classes.index(part.name)

    @cached_property
    def _slice_members(self) -> dict[tuple[str, str], Indices]:
        return {(piece.column, piece.value): piece.members for piece in self.slices}

    @cached_property
    def _class_members(self) -> dict[int, Indices]:
        return samples_by_class(self.aligned.new)


@dataclass(frozen=True, kw_only=True)
class Comparison:
    task: Task
    old: Report
    new: Report
    pairing: Pairing
    scoring: Scoring | None

    @property
    def noun(self) -> str:
        return SAMPLE_NOUNS[self.new.summary.sample_kind]

    @property
    def new_of_old(self) -> Indices:
        """For each sample of the old report, the new report's, or -1."""
        return self.pairing.pairs.new_of_old(self.old.samples.height)

    @property
    def tuned_on_compared(self) -> bool:
        """Whether a threshold was tuned on samples that are also compared."""
        if not self.scoring:
            return False
        sides = zip(self.scoring.thresholds, (self.old.summary.split, self.new.summary.split), strict=True)
        return any(one and one.chosen_on and split in (one.chosen_on, UNSPLIT) for one, split in sides)

    @property
    def counts(self) -> SampleCounts:
        pairs, changed = self.pairing.pairs, len(self.pairing.changed)
        moved = self.old.samples["split"].gather(pairs.old) != self.new.samples["split"].gather(pairs.new)
        old, new = (
            int(side["headline"].sum()) if self.scoring else side.height
            for side in (self.old.samples, self.new.samples)
        )
        return SampleCounts(
            old=old,
            new=new,
            compared=len(self.scoring.aligned.pairs if self.scoring else pairs),
            added=self.new.samples.height - len(pairs) - changed,
            removed=self.old.samples.height - len(pairs) - changed,
            renamed=self.pairing.renamed,
            changed=changed,
            moved=int(moved.sum()),
            relabelled=len(self.scoring.aligned.relabelled) if self.scoring else 0,
        )


def compare(old: Report, new: Report, settings: Settings, *, brief: bool = False) -> Comparison:
    scored = bool(old.outcomes and new.outcomes)
    names = f"{old.summary.name} and {new.summary.name}"
    if scored and old.summary.task != new.summary.task:
        cause = f"{names} were scored as different tasks: {old.summary.task} and {new.summary.task}."
        raise InputError(cause, "Evaluate both with the same --task.")
    task = TASKS[new.summary.task]
    pairing = pair_reports(old, new)
    if not len(pairing.pairs):
        changed = len(pairing.changed)
        detail = f": {counted(changed, 'name')} in both, each with other content" if changed else ""
        raise NothingInCommonError(f"{names} have no sample in common{detail}.", _SAME_DATA)
    scoring = _scoring(task, old, new, pairing.pairs, settings, brief=brief) if scored else None
    return Comparison(task=task, old=old, new=new, pairing=pairing, scoring=scoring)


def _scoring(task: Task, old: Report, new: Report, pairs: SamplePairs, settings: Settings, *, brief: bool) -> Scoring:
    aligned = align(task, old, new, pairs)
    if not len(aligned.pairs) and aligned.classes_removed and aligned.classes_added:
        cause = (
            f"The old report labels {listed(aligned.classes_removed)}, and the new one {listed(aligned.classes_added)}."
        )
        raise NothingInCommonError(cause, "Give classes the same names in both, with [class_map] in reportgen.toml.")
    if not len(aligned.pairs):
        why = (
            "the labels differ on every one that both scored"
            if len(aligned.relabelled)
            else f'one scored the split "{old.summary.split}" and the other "{new.summary.split}"'
        )
        cause = f"{old.summary.name} and {new.summary.name} have no sample to compare: {why}."
        raise NothingInCommonError(cause, _SAME_DATA)
    before, old_threshold = _at_operating_point(task, old, aligned.old, settings.threshold)
    after, new_threshold = _at_operating_point(task, new, aligned.new, settings.threshold)
    aligned = copy_with(aligned, old=before, new=after)
    metrics, slices = with_margins(task, settings), _slices(old, new, aligned.pairs)
    groups = shared_groups(old, new, aligned.pairs)
    trial = Trial(task, before, after, groups=groups, metrics=metrics, resamples=settings.resamples)
    wanted = (settings.gates.metric or task.headline).lower()
    refusal = _refusal(wanted, metrics, trial.measured, old_threshold, new_threshold)
    judgement = trial.judge(task.headline if refusal else wanted, slices, brief=brief)
    return Scoring(
        aligned=aligned,
        thresholds=(old_threshold, new_threshold),
        metrics=metrics,
        slices=slices,
        judgement=copy_with(judgement, metrics=_with_reported(judgement.metrics, metrics, old, new, aligned.pairs)),
        resampling=Resampling(_unit(old, new, judgement), judgement.units, settings.resamples),
        refused_metric=refusal,
    )


def with_margins(task: Task, settings: Settings) -> dict[str, Metric]:
    metrics = {metric.id: metric for metric in task.metrics}
    for name, margin in settings.gates.margins.items():
        place = f"[gates.margins] {name}"
        if name.lower() not in metrics:
            cause = f'"{name}" is not a metric of {task.name}{closest(name, metrics)}.'
            raise InputError(cause, f"Use {', '.join(metrics)}.", place=place)
        metric = metrics[name.lower()]
        if margin >= 1 and (metric.unit == "fraction" or metric.relative_margin):
            raise InputError(f"A margin of {margin:g} would hide any change.", "Write 0.01 for 1%.", place=place)
        metrics[metric.id] = replace(metric, margin=margin)
    return metrics


def _at_operating_point(
    task: Task, report: Report, outcomes: Outcomes, request: Request
) -> tuple[Outcomes, Threshold | None]:
    own = report.summary.threshold
    if request is None:
        return outcomes, own
    assert report.outcomes
    if not (ranking := task.ranking(report.outcomes)):
        raise InputError(f"{report.summary.name} has no threshold to fix.", "Leave it out.", place="--threshold")
    threshold = task.choose_threshold(ranking, request, split=report.summary.split)
    if own and threshold.chosen_like(own) and own.kind != "given" and not threshold.by_class:
        threshold = own  # already tuned for this target, on val where there was one
    elif own and threshold.by_class and threshold.value is not None:
        threshold = replace(own, by_class=own.by_class | threshold.by_class)  # classes not named keep theirs
    return task.at_threshold(outcomes, threshold), threshold


def _refusal(
    wanted: str, metrics: Mapping[str, Metric], measured: tuple[str, ...], old: Threshold | None, new: Threshold | None
) -> str:
    if wanted not in measured:
        return f'"{wanted}" cannot be compared from these reports{closest(wanted, measured)}'
    if metrics[wanted].follows_threshold and old and new:
        same_value = (old.value, old.by_class) == (new.value, new.by_class)
        same_aim = old.chosen_like(new) and old.kind != "best_f1"
        if not (same_value or same_aim):
            return f"{metrics[wanted].label} moves with each model's tuned threshold, so it needs --threshold"
    return ""


def _with_reported(
    changes: Mapping[str, Change], metrics: Mapping[str, Metric], old: Report, new: Report, pairs: SamplePairs
) -> dict[str, Change]:
    """Adds, with no interval, the metrics that stored outcomes cannot rebuild."""
    same_samples = len(pairs) == old.summary.samples == new.summary.samples
    complete = {}
    for metric in metrics:
        if metric in changes:
            complete[metric] = changes[metric]
        elif metric in old.summary.metrics and metric in new.summary.metrics:
            before, after = old.summary.metrics[metric].value, new.summary.metrics[metric].value
            delta = after - before if same_samples and before is not None and after is not None else None
            complete[metric] = Change(before, after, delta, verdict="unclear")
    return complete


def _slices(old: Report, new: Report, pairs: SamplePairs) -> tuple[Slice, ...]:
    """From the new report's metadata, and from columns that only the old one has."""
    columns: dict[str, tuple[SliceColumn, Indices]] = {}
    for report, rows in ((new, pairs.new), (old, pairs.old)):
        for column in report.slices:
            columns.setdefault(column.name, (column, column.codes[rows]))
    slices = (
        Slice(name, level, np.flatnonzero(codes == code))
        for name, (column, codes) in columns.items()
        for code, level in enumerate(column.levels)
    )
    return tuple(one for one in slices if 0 < len(one.members) < len(pairs))


def _unit(old: Report, new: Report, judgement: Judgement) -> str:
    if judgement.units == judgement.samples:
        return new.summary.sample_kind
    stated = (report.summary.resampling for report in (new, old))
    return next((how.unit for how in stated if how and how.unit != new.summary.sample_kind), "group")
