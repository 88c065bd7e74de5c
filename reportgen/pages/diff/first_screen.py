"""The first screen of a diff: its main figures, and what qualifies the verdict."""

from collections.abc import Iterator

from reportgen.analysis.phrases import amount
from reportgen.compare.comparison import Comparison, Scoring
from reportgen.compare.findings import undermining_findings
from reportgen.compare.verdicts import FEWEST_SAMPLES
from reportgen.core.sections import Figure
from reportgen.core.wording import counted, listed, show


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
            note = f"{show(change.old, metric.unit)} to {show(change.new, metric.unit)}: {change.verdict}"
            figures.append(Figure(metric.label, change.estimate, metric.change_unit, note))
    return tuple(figures)


def _statistical_caveats(comparison: Comparison, scoring: Scoring) -> Iterator[str]:
    judgement, noun = scoring.judgement, comparison.noun
    if scoring.refused_metric:
        yield f"The verdict rests on {judgement.metric.label}, not on the configured metric: {scoring.refused_metric}."
    if judgement.samples < FEWEST_SAMPLES:
        yield f"Too few to judge: a verdict needs at least {counted(FEWEST_SAMPLES, noun)}."
        return
    if resolution := judgement.resolution:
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
    if comparison.tuned_on_compared:
        yield f"A threshold was tuned on the {noun}s compared, so the scores that depend on it are optimistic."
