"""ROC and precision–recall curves, and the threshold that would suit each class."""

from collections.abc import Callable, Mapping

import numpy as np

from reportgen.core.columns import plain
from reportgen.core.dataset import Floats
from reportgen.core.sections import Axis, Column, Curve, Section, Series, Table
from reportgen.core.wording import show
from reportgen.tasks.classification.ranks import RankedScores, Steps
from reportgen.tasks.classification.scorer import ClassScorer
from reportgen.tasks.scored import Scored, ScoredRun
from reportgen.tasks.scorer import precision_recall_f1
from reportgen.tasks.sweep import HUNDREDTHS

ROC = "ROC curve"
_MEAN = "Mean of all classes"
_DRAWN_CLASSES = 5
_FALSE_RATES = np.union1d(HUNDREDTHS, np.arange(10) / 1000)
_FEWEST = 5  # samples of a class, for a curve or a threshold of its own
_MANY_CLASSES = 20


def ranked_scores(scored: Scored) -> RankedScores | None:
    assert isinstance(scored.scorer, ClassScorer)
    return scored.scorer.ranked


def rankable(ranked: RankedScores | None) -> dict[int, Steps]:
    """The classes that have both samples of their own and others."""
    return {label: steps for label, steps in ranked.steps.items() if steps.others[0]} if ranked else {}


def roc_curve(steps: Mapping[int, Steps], classes: tuple[str, ...], *, drawn: int = 0) -> Curve:
    """Among many classes, a false positive rate of 1% is already high, so the axis is logarithmic."""
    x, rates = _share("False positive rate"), _FALSE_RATES
    if len(steps) > _MANY_CLASSES:
        x, rates = Axis(x.label, "fraction", log=True, domain=(0.001, 1)), np.geomspace(0.001, 1, 61).round(4)
    series = _series(steps, classes, lambda one: _true_rates(one, rates), rates, drawn)
    return Curve(series, x, _share("True positive rate"))


def ranking_section(evaluation: ScoredRun) -> tuple[Section, ...]:
    """With several classes; a single one's precision–recall curve stands beside the slider."""
    classes = evaluation.outcomes.classes
    if not (steps := rankable(ranked_scores(evaluation.headline))):
        return ()
    roc = roc_curve(steps, classes, drawn=_DRAWN_CLASSES)
    chance = Series("Chance", roc.series[0].x, roc.series[0].x, muted=True)
    blocks = [Curve((*roc.series, chance), roc.x, roc.y, title=ROC if len(steps) > 1 else "")]
    judged = _large_enough(steps)
    weakest = min(judged or steps, key=lambda label: steps[label].auc[0])
    lowest, mean = float(steps[weakest].auc[0]), evaluation.headline.metrics["roc_auc"].value
    guide = "The nearer a curve runs to the top, the better the scores set a class apart, at any threshold."
    if len(steps) == 1:
        title = f"A sample of “{classes[weakest]}” outscores another sample {show(lowest)} of the time"
        return (Section("roc", "Performance", title, ROC, guide, tuple(blocks)),)
    precisions = _series(steps, classes, _precisions, HUNDREDTHS, _DRAWN_CLASSES)
    blocks.append(Curve(precisions, _share("Recall"), _share("Precision"), title="Precision–recall curve"))
    title = f"ROC AUC is {show(mean)} on average"
    if judged and lowest < 1:
        title += f"; “{classes[weakest]}” is the hardest class to set apart, at {show(lowest)}"
    if judged and min(len(judged), _DRAWN_CLASSES) < len(steps):
        guide = f"{guide[:-1]}; the weakest classes with {_FEWEST} or more samples are drawn."
    return (Section("roc", "Performance", title, "Each class against the rest", guide, tuple(blocks)),)


def tuning_split(evaluation: ScoredRun) -> tuple[str, str]:
    """Its name, and the words for it."""
    split = "val" if "val" in evaluation.splits else evaluation.split
    same = "chosen on these same samples, so the gain is optimistic"
    return split, same if split == evaluation.split else f"chosen on {split} and measured on {evaluation.split}"


def class_thresholds_section(evaluation: ScoredRun) -> tuple[Section, ...]:
    split, how = tuning_split(evaluation)
    tuning, ranked = rankable(ranked_scores(evaluation.splits[split])), ranked_scores(evaluation.headline)
    labels = sorted(rankable(ranked).keys() & _large_enough(tuning))
    if not (ranked and labels):
        return ()
    thresholds = np.array([_best_threshold(tuning[label]) for label in labels])
    counts = []
    for label, threshold in zip(labels, thresholds.tolist(), strict=True):
        scores, own = ranked.column(label)
        counts.append([np.count_nonzero(rows) for rows in (scores[own] >= threshold, scores >= threshold, own)])
    tuned = precision_recall_f1(*np.transpose(counts))
    now = np.array([evaluation.headline.classes[label].metrics["f1"].value for label in labels])
    order = np.argsort(now - tuned["f1"], kind="stable")
    columns = (
        Column("Class", tuple(evaluation.outcomes.classes[labels[row]] for row in order)),
        Column("Best threshold", tuple(thresholds[order].tolist()), "number"),
        *(Column(metric.capitalize(), plain(values[order]), "fraction") for metric, values in tuned.items()),
        Column("F1 now", plain(now[order]), "fraction"),
        Column("Change, points", plain((tuned["f1"] - now)[order]), "points"),
    )
    before, after = show(float(now.mean())), show(float(tuned["f1"].mean()))
    title = f"A threshold for each class would take their mean F1 from {before} to {after}"
    title = title if tuned["f1"].mean() > now.mean() + 0.005 else "A threshold for each class would gain nothing"
    guide = f"Each class is judged alone against the rest, at the score with its best F1; {how}."
    return (Section("class-thresholds", "Performance", title, "Optimal thresholds", guide, (Table(columns),), True),)


def _best_threshold(steps: Steps) -> float:
    """Rounded down to four significant digits."""
    best = float(str(steps.thresholds[np.argmax(steps.correct / (steps.kept + steps.correct[-1]))]))
    mantissa, exponent = f"{best:.12e}".split("e")
    return float(f"{mantissa[:5]}e{exponent}")


def _large_enough(steps: Mapping[int, Steps]) -> list[int]:
    return [label for label, one in steps.items() if one.correct[-1] >= _FEWEST]


def _share(label: str) -> Axis:
    return Axis(label, "fraction", domain=(0, 1))


def _series(
    steps: Mapping[int, Steps], classes: tuple[str, ...], trace: Callable[[Steps], Floats], x: Floats, drawn: int
) -> tuple[Series, ...]:
    """The mean curve and the weakest classes' own."""
    traces = {label: trace(one) for label, one in steps.items()}
    weakest = sorted(_large_enough(steps), key=lambda label: traces[label].mean())[: drawn if len(traces) > 1 else 0]
    named = [(_MEAN if len(traces) > 1 else classes[next(iter(traces))], np.mean(list(traces.values()), axis=0))]
    named += [(classes[label], traces[label]) for label in weakest]
    return tuple(Series(name, plain(y), plain(x)) for name, y in named)


def _true_rates(steps: Steps, false_rates: Floats) -> Floats:
    earlier = steps.correct - steps.gained
    false = np.hstack([steps.above - earlier, steps.kept - steps.correct]).ravel() / steps.others
    return np.interp(false_rates, false, np.hstack([earlier, steps.correct]).ravel() / steps.correct[-1], left=0)


def _precisions(steps: Steps) -> Floats:
    envelope = np.maximum.accumulate((steps.correct / steps.kept)[::-1, 0])[::-1]
    return envelope[np.searchsorted(steps.correct[:, 0] / steps.correct[-1], HUNDREDTHS)]
