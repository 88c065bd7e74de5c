"""Every number and decision of `reportgen diff`."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from reportgen.compare.comparison import Comparison, Scoring, judged, paired
from reportgen.compare.embeddings import Neighbourhoods, SharedPoints, compare_neighbourhoods, embedded_in_both
from reportgen.compare.findings import tracked_findings
from reportgen.compare.other_changes import other_changes
from reportgen.compare.phrases import verdict_sentence
from reportgen.compare.recommendation import Recommendation, recommend
from reportgen.compare.release import Release, check_diff
from reportgen.compare.saliency import SaliencyOverlap, compare_saliency
from reportgen.compare.summary import DiffSummary, Loss, PartChange, Version
from reportgen.core.dataset import Floats
from reportgen.core.report import Report
from reportgen.core.settings import Settings
from reportgen.stats.vectors import single_threaded_blas
from reportgen.tasks.base import Flip


@dataclass(frozen=True, kw_only=True)
class SampleChanges:
    """For each sample of the new report; NaN where it was not compared."""

    quantity: str  # what `old` and `new` are
    are_fractions: bool  # scores, rather than predicted numbers
    old: Floats
    new: Floats
    worsening: Floats  # the rise in its error


@dataclass(frozen=True, kw_only=True)
class Diff:
    comparison: Comparison
    summary: DiffSummary
    recommendation: Recommendation
    flips: tuple[Flip, ...]
    sample_changes: SampleChanges | None  # None without scores that were counted alike
    embedded: SharedPoints | None
    neighbourhoods: Neighbourhoods | None  # None unless both embeddings are a model's
    saliency: SaliencyOverlap | None

    @property
    def worsening(self) -> Floats:
        if self.sample_changes:
            return self.sample_changes.worsening
        return np.full(self.comparison.new.samples.height, np.nan)


@single_threaded_blas  # throughout, as two threads that each set it and put it back would undo one another
def diff_of(old: Report, new: Report, settings: Settings) -> Diff:
    unjudged = paired(old, new)
    embedded = embedded_in_both(unjudged)
    with ThreadPoolExecutor(1) as background:
        pending = None
        if embedded and embedded.both_from_models:
            pending = background.submit(compare_neighbourhoods, unjudged, embedded)
        comparison = judged(unjudged, settings)
    neighbourhoods = pending.result() if pending else None
    summary = summarise(comparison, settings)
    flips: tuple[Flip, ...] = ()
    sample_changes = None
    if (scoring := comparison.scoring) and not scoring.judgement.incomparable:
        flips = comparison.task.flips(scoring.aligned.old, scoring.aligned.new)
        sample_changes = _sample_changes(comparison, scoring)
    summary = replace(
        summary,
        flips={flip.id: len(flip.samples) for flip in flips},
        embedding=neighbourhoods.similarity if neighbourhoods else None,
    )
    return Diff(
        comparison=comparison,
        summary=summary,
        recommendation=recommend(comparison, summary),
        flips=flips,
        sample_changes=sample_changes,
        embedded=embedded,
        neighbourhoods=neighbourhoods,
        saliency=compare_saliency(comparison),
    )


def summarise(comparison: Comparison, settings: Settings) -> DiffSummary:
    """All but the flips and the embeddings, which variants and history do without."""
    scoring = comparison.scoring
    summaries = comparison.old.summary, comparison.new.summary
    thresholds = scoring.thresholds if scoring else [side.threshold for side in summaries]
    old, new = (
        Version(name=side.name, created=side.created, split=side.split, model=side.model, threshold=threshold)
        for side, threshold in zip(summaries, thresholds, strict=True)
    )
    release = check_diff(comparison, settings)
    summary = DiffSummary(
        verdict=None,
        message=verdict_sentence(comparison),
        task=comparison.task.name,
        old=old,
        new=new,
        samples=comparison.counts,
        changes=tuple(change.sentence for change in other_changes(comparison)),
        findings=tracked_findings(comparison, release.findings),
        accepted=tuple(sorted(release.accepted)),
        waivers=release.waivers,
        gates=release.checks,
    )
    if not scoring:
        return summary
    judgement = scoring.judgement
    return replace(
        summary,
        verdict=judgement.verdict,
        metric=judgement.metric.id,
        metrics=judgement.metrics,
        largest_loss=judgement.largest_loss,
        resolution=judgement.resolution,
        resampling=scoring.resampling,
        classes=judgement.classes,
        slices=judgement.slices,
        regressions=tuple(_loss(comparison, scoring, part, release) for part in scoring.regressions),
        not_ruled_out=tuple(_loss(comparison, scoring, part, release) for part in scoring.not_ruled_out),
        searched=judgement.searched,
    )


def _loss(comparison: Comparison, scoring: Scoring, part: PartChange, release: Release) -> Loss:
    return Loss(
        id=part.id,
        name=part.label,
        source=part.source,
        metric=part.decided_by or "",
        old=part.deciding.old,
        new=part.deciding.new,
        p_adjusted=part.p_adjusted,
        collapsed=part.collapsed,
        accepted=part.id in release.accepted,
        samples=tuple(comparison.new.samples["key"].gather(scoring.worst_rows(part))),
    )


def _sample_changes(comparison: Comparison, scoring: Scoring) -> SampleChanges:
    aligned = scoring.aligned
    old, new = scoring.sample_scores

    def renumbered(values: Floats) -> Floats:
        everywhere = np.full(comparison.new.samples.height, np.nan)
        everywhere[aligned.pairs.new] = values
        return everywhere

    return SampleChanges(
        quantity=new.quantity,
        are_fractions=new.higher_is_better is not None,
        old=renumbered(old.values),
        new=renumbered(new.values),
        worsening=renumbered(scoring.worsening),
    )
