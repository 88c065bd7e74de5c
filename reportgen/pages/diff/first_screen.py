"""The first screen of a diff: its main figures, and what qualifies the verdict."""

from collections.abc import Iterator

from reportgen.analysis.phrases import amount
from reportgen.compare.comparison import Comparison, Scoring
from reportgen.compare.findings import undermining_findings
from reportgen.compare.verdicts import FEWEST_SAMPLES
from reportgen.core.sections import Figure
from reportgen.core.wording import counted, listed, show_together


def caveats_of(comparison: Comparison) -> tuple[str, ...]:
    caveats = []
    for code, sides in undermining_findings(comparison.old.summary, comparison.new.summary).items():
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
            old, new = show_together(change.old, change.new, unit=metric.unit)
            note = f"Old {old}, new {new}: {'too few' if scoring.judgement.too_few_for(change) else change.verdict}"
            figures.append(Figure(metric.label, change.estimate, metric.change_unit, note, verdict=change.verdict))
    return tuple(figures)


def _statistical_caveats(comparison: Comparison, scoring: Scoring) -> Iterator[str]:
    judgement, noun = scoring.judgement, comparison.noun
    if scoring.refused_metric:
        yield f"The verdict rests on {judgement.metric.label}, not on the configured metric: {scoring.refused_metric}."
    if judgement.samples < FEWEST_SAMPLES:
        yield f"With under {counted(FEWEST_SAMPLES, noun)}, only a collapse can be told from chance."
        return
    if resolution := judgement.resolution:
        yield (
            f"These {counted(judgement.samples, noun)} can detect a change in {judgement.metric.label} of about "
            f"{amount(judgement.metric, resolution.detectable_change)}; "
            f"about {resolution.samples_needed:,} would settle this one."
        )
    if small := [part.label for part in judgement.parts if part.too_few]:
        yield f"Too few {noun}s (under {FEWEST_SAMPLES}) to show anything but a collapse: {listed(small)}."
    unit, groups = scoring.resampling.unit, counted(judgement.units, "group")
    if scoring.groups_undeclared:
        yield (
            f"{noun.capitalize()}s that go together by {unit} change together, as a clip's frames do, "
            f"so they count as {groups}. Use --group to say otherwise."
        )
    elif judgement.units < judgement.samples:
        yield f"{noun.capitalize()}s were resampled by {unit}, in {groups}."
    elif any(part.these_groups_only for part in judgement.parts):
        yield "There are too few groups to tell how they vary, so the verdict holds for these groups only."
    if comparison.tuned_on_compared:
        yield f"A threshold was tuned on the {noun}s compared, so the scores that depend on it are optimistic."
