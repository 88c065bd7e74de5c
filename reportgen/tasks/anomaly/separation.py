"""How well the scores set defects apart from good parts: overall, and for each kind of defect."""

from collections.abc import Iterator

import numpy as np
from msgspec.structs import replace

from reportgen.core.columns import plain, significant
from reportgen.core.findings import Finding
from reportgen.core.outcomes import Outcomes
from reportgen.core.sections import Axis, Curve, Forest, Histogram, Interval, Section, Selection, Series
from reportgen.core.wording import counted, quoted_class, show
from reportgen.tasks.anomaly.parts import Parts
from reportgen.tasks.classification.curves import ROC, roc_curve
from reportgen.tasks.classification.ranks import Steps
from reportgen.tasks.scored import ScoredRun

_BINS = 30
_ENOUGH = 30  # parts, to tell a model from a guess
_GUESSING = 0.5


def roc_curves(outcomes: Outcomes) -> dict[str, Curve]:
    parts = Parts.of(outcomes)
    if parts.defect.all() or not parts.defect.any():
        return {}
    curve = roc_curve({0: Steps.of(parts.scores, parts.defect)}, ("All defects",))
    x, y = replace(curve.x, label="Good parts rejected"), replace(curve.y, label="Defects caught")
    return {ROC: replace(curve, x=x, y=y)}


def separation_section(run: ScoredRun) -> Iterator[Section]:
    if not (roc := roc_curves(run.headline.outcomes).get(ROC)):
        return
    parts = Parts.of(run.headline.outcomes)
    edges = np.histogram_bin_edges(parts.scores, _BINS)
    sides = {"good": ~parts.defect, "defective": parts.defect}
    series = tuple(Series(name, plain(np.histogram(parts.scores[rows], edges)[0])) for name, rows in sides.items())
    chance = Series("Chance", roc.series[0].x, roc.series[0].x, muted=True)
    blocks = (
        Histogram(significant(edges, digits=7), series, Axis("Score"), Axis("Parts", "count"), title="Scores"),
        replace(roc, series=(*roc.series, chance), title=ROC),
    )
    title = f"A defective part outscores a good one {show(run.headline.metrics['roc_auc'].value)} of the time"
    guide = "Where the scores of the two overlap, no threshold can tell them apart."
    yield Section("roc", "Performance", title, "Good against defective", guide, blocks)


def kinds_section(run: ScoredRun) -> Iterator[Section]:
    parts, classes = Parts.of(run.outcomes.only(run.in_headline)), run.headline.classes
    kinds = sorted(np.unique(parts.labels[parts.defect]), key=lambda label: classes[label].metrics["recall"].value or 0)
    if len(kinds) < 2:
        return
    rows, escaped = [], []
    for label in kinds:
        name, own = classes[label].name, parts.rising(parts.labels == label)
        escaped.append(int((~parts.rejected[own]).sum()))
        selection = Selection(name, tuple(parts.samples[own].tolist()), ranked=True, classes=(name,))
        rows.append(Interval(name, classes[label].metrics["recall"], counted(len(own), "image"), selection=selection))
    worst = classes[kinds[0]]
    title = "No defect of any kind escapes"
    if escaped[0]:
        title = f"The kind that escapes most is {quoted_class(worst.name)}: {escaped[0]:,} of {worst.support:,}"
    guide = "The share of each kind that is caught at the report's threshold, with its 95% interval."
    forest = Forest(tuple(rows), Axis("Recall", "fraction", domain=(0, 1)), run.headline.metrics["recall"].value)
    yield Section("defect-kinds", "Performance", title, "Recall by kind of defect", guide, (forest,))


def guessing(run: ScoredRun) -> Iterator[Finding]:
    auc = run.headline.metrics["roc_auc"]
    if auc.low is None or auc.high is None or auc.low > _GUESSING:
        return
    if auc.high < _GUESSING:
        yield Finding(
            "setup",
            "high",
            f"Good parts score higher than defective ones: ROC AUC is {show(auc.value)}, and guessing gives 50%.",
            "A higher score must mean a more unusual part. If it means a more normal one, negate it.",
            subject="scores reversed",
            section="roc",
            headline="The scores seem to run the wrong way",
            id="setup:reversed-scores",
        )
    elif len(run.headline.members) >= _ENOUGH:
        yield Finding(
            "setup",
            "high",
            f"ROC AUC is {show(auc.value)}, not clearly better than the 50% of guessing.",
            "Check that the model was made for this product and camera, and that each score has the right image.",
            subject="no better than guessing",
            section="roc",
            headline="The model is no better than guessing",
            id="setup:no-better-than-guessing",
        )
