"""Everything besides the model that could explain a difference. Each kind is a value that can word itself."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

from reportgen.compare.comparison import Comparison
from reportgen.compare.left_out import LeftOut
from reportgen.compare.operating_points import same_values
from reportgen.compare.phrases import threshold_text, threshold_value
from reportgen.compare.setup_changes import SettingChange, setup_changes
from reportgen.compare.summary import SampleCounts
from reportgen.core.estimates import Metric
from reportgen.core.report import SampleKind, Threshold
from reportgen.core.wording import SAMPLE_NOUNS, counted, listed


class OtherChange(Protocol):
    @property
    def sentence(self) -> str: ...


@dataclass(frozen=True)
class SamplesChanged:
    counts: SampleCounts
    sample_kind: SampleKind
    several_splits: bool

    @property
    def sentence(self) -> str:
        counts, noun = self.counts, SAMPLE_NOUNS[self.sample_kind]
        events = {
            "added": counts.added,
            "removed": counts.removed,
            "renumbered" if self.sample_kind == "row" else "renamed": counts.renamed,
            "changed in content": counts.changed,
            "moved to another split": counts.moved,
            "relabelled": counts.relabelled,
        }
        happened = [f"{counted(count, noun)} {event}" for event, count in events.items() if count]
        scope = ", counting every split" if self.several_splits else ""
        return f"The data changed{scope}: {listed(happened, most=len(events))}."


@dataclass(frozen=True)
class ExclusionsChanged:
    old: int
    new: int
    sample_kind: SampleKind

    @property
    def sentence(self) -> str:
        new = counted(self.new, SAMPLE_NOUNS[self.sample_kind])
        return f"The new report leaves out {new} with --exclude, and the old one {self.old:,}."


@dataclass(frozen=True)
class RowsPairedByNumber:
    rows: int

    @property
    def sentence(self) -> str:
        rows = counted(self.rows, "row")
        return f"The features of {rows} changed; those are paired by number, so their order matters."


@dataclass(frozen=True)
class ClassesOnOneSide:
    side: str  # one of SIDES
    classes: tuple[str, ...]

    @property
    def sentence(self) -> str:
        return f"Labelled only in the {self.side} report, and not compared: {listed(self.classes)}."


@dataclass(frozen=True)
class DatasetHashChanged:
    """With nothing else to explain it."""

    @property
    def sentence(self) -> str:
        return "The datasets differ in some other way, such as objects' areas or the labels of another split."


@dataclass(frozen=True)
class PartlyCompared:
    counts: SampleCounts
    sample_kind: SampleKind

    @property
    def sentence(self) -> str:
        counts, noun = self.counts, SAMPLE_NOUNS[self.sample_kind]
        return (
            f"Compared on the {counted(counts.compared, noun)} that both scored against the same labels, "
            f"of {counts.old:,} in the old report and {counts.new:,} in the new."
        )


@dataclass(frozen=True)
class MatchingChanged:
    incomparable: tuple[Metric, ...]

    @property
    def sentence(self) -> str:
        labels = listed([metric.label for metric in self.incomparable])
        return f"The reports match predictions to labels differently, so {labels} cannot be compared."


@dataclass(frozen=True)
class PartsLeftOut:
    parts: tuple[LeftOut, ...]
    sample_kind: SampleKind

    @property
    def sentence(self) -> str:
        noun = SAMPLE_NOUNS[self.sample_kind]
        named = [f"{part.label} ({part.scored:,} of {counted(part.samples, noun)})" for part in self.parts]
        return f"The new report scores little or nothing of {listed(named, most=3)}."


@dataclass(frozen=True)
class ThresholdChanged:
    """Between the two reports, or for the comparison."""

    reported: tuple[Threshold, Threshold]
    compared: tuple[Threshold, Threshold]

    @property
    def sentence(self) -> str:
        old, new = self.compared
        if same_values(old, new):
            compared = f"Both are compared at {threshold_value(old)}."
        elif all(map(same_values, self.reported, self.compared)):
            compared = "Each is compared at its own."
        else:
            compared = f"The old version is compared at {threshold_text(old)}, and the new at {threshold_text(new)}."
        pairs = zip(("old", "new"), self.reported, self.compared, strict=True)
        if moved := [side for side, own, used in pairs if not same_values(own, used)]:
            whose = "each report's" if len(moved) > 1 else f"the {moved[0]} report's"
            compared = f"{compared.removesuffix('.')}, so scores that depend on it differ from {whose} own."
        if same_values(*self.reported):
            return f"The reports were made with the threshold {threshold_value(self.reported[0])}. {compared}"
        was, now = map(threshold_text, self.reported)
        return f"The threshold changed from {was} to {now}. {compared}"


def other_changes(comparison: Comparison) -> Iterator[OtherChange]:
    old, new = comparison.old.summary, comparison.new.summary
    scoring, counts = comparison.scoring, comparison.counts
    if data_changes := list(_data_changes(comparison, counts)):
        yield from data_changes
    elif old.dataset.hash != new.dataset.hash:
        yield DatasetHashChanged()
    if scoring and old.split != new.split:
        yield SettingChange("run", "split", old.split, new.split)
    if scoring and not counts.compared == counts.old == counts.new:
        yield PartlyCompared(counts, new.sample_kind)
    if scoring and (gone := [part for part in scoring.left_out if part.id not in scoring.aligned.classes_removed]):
        yield PartsLeftOut(tuple(gone), new.sample_kind)
    yield from setup_changes(old, new)
    if scoring and old.threshold and new.threshold:
        before, after = scoring.thresholds
        if before and after and not all(same_values(old.threshold, each) for each in (new.threshold, before, after)):
            yield ThresholdChanged((old.threshold, new.threshold), (before, after))
    if scoring and (incomparable := scoring.judgement.incomparable):
        yield MatchingChanged(tuple(metric for metric in comparison.task.metrics if metric.id in incomparable))


def _data_changes(comparison: Comparison, counts: SampleCounts) -> Iterator[OtherChange]:
    old, new = comparison.old.summary, comparison.new.summary
    if any((counts.added, counts.removed, counts.renamed, counts.changed, counts.moved, counts.relabelled)):
        yield SamplesChanged(counts, new.sample_kind, several_splits=len(old.dataset.splits) > 1)
    was_excluded, is_excluded = (side.coverage.excluded if side.coverage else 0 for side in (old, new))
    if (was_excluded or is_excluded) and (counts.added or counts.removed):
        yield ExclusionsChanged(was_excluded, is_excluded, new.sample_kind)
    if comparison.pairing.by_number:
        yield RowsPairedByNumber(comparison.pairing.by_number)
    if scoring := comparison.scoring:
        added, removed = scoring.aligned.classes_added, scoring.aligned.classes_removed
    else:
        was, now = set(old.dataset.labels), set(new.dataset.labels)
        added, removed = tuple(sorted(now - was)), tuple(sorted(was - now))
    if added:
        yield ClassesOnOneSide("new", added)
    if removed:
        yield ClassesOnOneSide("old", removed)
