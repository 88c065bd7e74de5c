"""The first screen of a diff: what else changed, the verdict in a sentence, and what qualifies it."""

from collections.abc import Iterator

from reportgen.analysis.phrases import amount
from reportgen.compare.comparison import SIDES, Comparison, Scoring
from reportgen.compare.phrases import change_with_interval, evidence
from reportgen.compare.setup_changes import SettingChange, setup_changes
from reportgen.compare.summary import Resolution
from reportgen.compare.verdicts import FEWEST_SAMPLES, largest_loss, resolution_of
from reportgen.core.dataset import UNSPLIT
from reportgen.core.report import Report, Threshold
from reportgen.core.sections import Figure
from reportgen.core.wording import counted, listed, show

_OPENINGS = {
    "better": "Better overall",
    "worse": "Worse overall",
    "same": "The same overall",
    "unclear": "No clear change overall",
}
_UNDERMINING = ("setup", "leakage")


def other_changes(comparison: Comparison) -> tuple[str, ...]:
    """Everything besides the model that could explain a difference."""
    return (*_data_changes(comparison), *_setup_changes(comparison))


def lead_of(comparison: Comparison) -> str:
    scoring = comparison.scoring
    if not scoring:
        shared = counted(len(comparison.pairing.pairs), comparison.noun)
        return f"Only the data is compared, because a report has no predictions: {shared} in common."
    judgement = scoring.judgement
    verdict = judgement.headline.verdict or "unclear"
    lead = f"{_OPENINGS[verdict]} ({change_with_interval(judgement.metric, judgement.headline)})"
    if worse := scoring.regressions:
        named = listed([f"{part.label} ({evidence(part, scoring.metrics, comparison.noun)})" for part in worse], most=2)
        return f"{lead}, {'most of all' if verdict == 'worse' else 'but worse'} on {named}."
    loss = largest_loss(judgement.metric, judgement.headline, samples=judgement.samples)
    if verdict == "unclear" and loss:
        return f"{lead}: a loss of up to {amount(judgement.metric, loss)} cannot be ruled out."
    tested = [
        kind
        for kind, parts in (("class", judgement.classes), ("slice", judgement.slices))
        if any(part.p_adjusted is not None for part in parts)
    ]
    return f"{lead}, and no {' or '.join(tested)} is clearly worse." if tested and verdict != "worse" else f"{lead}."


def unclear_resolution(scoring: Scoring) -> Resolution | None:
    judgement = scoring.judgement
    unclear = judgement.headline.verdict == "unclear"
    return resolution_of(judgement.metric, judgement.headline, samples=judgement.samples) if unclear else None


def caveats_of(comparison: Comparison) -> tuple[str, ...]:
    reports = dict(zip(SIDES, (comparison.old, comparison.new), strict=True))
    caveats = []
    for code in _UNDERMINING:
        if sides := [side for side, report in reports.items() if _has_high(report, code)]:
            who = "Both reports have" if len(sides) > 1 else f"The {sides[0]} report has"
            caveats.append(f"{who} a high {code} finding, so the scores may mislead.")
    return (*caveats, *(_statistical_caveats(comparison, comparison.scoring) if comparison.scoring else ()))


def figures_of(comparison: Comparison) -> tuple[Figure, ...]:
    scoring = comparison.scoring
    if not scoring:
        counts = comparison.counts
        return (
            Figure("In both", len(comparison.pairing.pairs), "count"),
            Figure("Added", counts.added, "count"),
            Figure("Removed", counts.removed, "count"),
            Figure("Changed", counts.changed, "count"),
        )
    figures = []
    for name in dict.fromkeys((scoring.judgement.metric.id, *comparison.task.featured)):
        if change := scoring.judgement.metrics.get(name):
            metric = scoring.metrics[name]
            note = f"{show(change.old, metric.unit)} to {show(change.new, metric.unit)}: {change.verdict}"
            figures.append(Figure(metric.label, change.estimate, metric.change_unit, note))
    return tuple(figures)


def _has_high(report: Report, code: str) -> bool:
    return any(finding.code == code and finding.severity == "high" for finding in report.summary.findings)


def _statistical_caveats(comparison: Comparison, scoring: Scoring) -> Iterator[str]:
    judgement, noun = scoring.judgement, comparison.noun
    if scoring.refused_metric:
        yield f"The verdict rests on {judgement.metric.label}, not on the configured metric: {scoring.refused_metric}."
    if judgement.samples < FEWEST_SAMPLES:
        yield f"Too few to judge: a verdict needs at least {counted(FEWEST_SAMPLES, noun)}."
        return
    if resolution := unclear_resolution(scoring):
        yield (
            f"These {counted(judgement.samples, noun)} can detect a change in {judgement.metric.label} of about "
            f"{amount(judgement.metric, resolution.detectable_change)}; "
            f"about {resolution.samples_needed:,} would settle this one."
        )
    if small := [part.label for part in judgement.parts if part.samples < FEWEST_SAMPLES]:
        yield f"Too small to judge, with under {counted(FEWEST_SAMPLES, noun)} each: {listed(small)}."
    if judgement.units < judgement.samples:
        unit = scoring.resampling.unit
        yield f"{noun.capitalize()}s were resampled by {unit}, in {counted(judgement.units, 'group')}."
    splits = (report.summary.split for report in (comparison.old, comparison.new))
    if any(map(_tuned_on, scoring.thresholds, splits)):
        yield f"A threshold was tuned on the {noun}s compared, so the scores that depend on it are optimistic."


def _tuned_on(threshold: Threshold | None, split: str) -> bool:
    return bool(threshold and threshold.chosen_on and split in (threshold.chosen_on, UNSPLIT))


def _data_changes(comparison: Comparison) -> Iterator[str]:
    counts, noun, scoring = comparison.counts, comparison.noun, comparison.scoring
    events = {
        "added": counts.added,
        "removed": counts.removed,
        "renumbered" if comparison.new.summary.sample_kind == "row" else "renamed": counts.renamed,
        "changed in content": counts.changed,
        "moved to another split": counts.moved,
        "relabelled": counts.relabelled,
    }
    if happened := [f"{counted(count, noun)} {event}" for event, count in events.items() if count]:
        scope = ", counting every split" if len(comparison.old.summary.dataset.splits) > 1 else ""
        yield f"The data changed{scope}: {listed(happened, most=len(events))}."
    if rows := comparison.pairing.by_number:
        yield f"The features of {counted(rows, 'row')} changed; those are paired by number, so their order matters."
    was, now = ({*report.summary.dataset.labels} for report in (comparison.old, comparison.new))
    added = scoring.aligned.classes_added if scoring else sorted(now - was)
    removed = scoring.aligned.classes_removed if scoring else sorted(was - now)
    for side, names in (("new", added), ("old", removed)):
        if names:
            yield f"Labelled only in the {side} report, and not compared: {listed(names)}."
    if (
        not (happened or added or removed or rows)
        and comparison.old.summary.dataset.hash != comparison.new.summary.dataset.hash
    ):
        yield "The datasets differ in some other way, such as objects' areas or the labels of another split."
    if not scoring:
        return
    if comparison.old.summary.split != comparison.new.summary.split:
        yield SettingChange("run", "split", comparison.old.summary.split, comparison.new.summary.split).sentence
    if not counts.compared == counts.old == counts.new:
        yield (
            f"Compared on the {counted(counts.compared, noun)} that both scored against the same labels, "
            f"of {counts.old:,} in the old report and {counts.new:,} in the new."
        )


def _setup_changes(comparison: Comparison) -> Iterator[str]:
    yield from (change.sentence for change in setup_changes(comparison.old.summary, comparison.new.summary))
    if comparison.scoring and (incomparable := comparison.scoring.judgement.incomparable):
        labels = [metric.label for metric in comparison.task.metrics if metric.id in incomparable]
        yield f"The reports match predictions to labels differently, so {listed(labels)} cannot be compared."
