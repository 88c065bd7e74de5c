"""Drift in words."""

from collections.abc import Iterator, Mapping

from reportgen.analysis.pool.drift import Drift
from reportgen.analysis.pool.measures import Amounts
from reportgen.core.unlabelled import Aspect, DriftSummary, Moved, NotComparedReason
from reportgen.core.wording import Unit, listed, quoted_class, show_together

_ASPECTS: Mapping[Aspect, str] = {
    "classes": "class mix",
    "confidence": "confidence",
    "objects": "the number of objects",
    "values": "predicted values",
    "embedding": "the embedding",
    "image": "image properties",
    "columns": "columns",
}
_REASONS: Mapping[NotComparedReason, str] = {
    "no-predictions": "one side has no predictions",
    "another-model": "the baseline is of another model; evaluate this one on the baseline's data",
    "not-stored": "the baseline does not hold what is needed; evaluate it again",
    "no-confidences": "one side has no confidence scores",
    "another-embedding": "the baseline's is of another kind or layer",
    "no-embedding": "there is none",
    "only-in-baseline": "only the baseline has slices of them",
    "only-here": "the baseline has no slices of them",
    "another-type": "they hold numbers only in the baseline",
    "dates": "dates move on by themselves",
    "too-few-samples": "too few samples have a value",
}


def unit_of(drift: Drift, moved: Moved) -> Unit:
    measure = drift.measures.get(moved.id)
    return "fraction" if moved.level else measure.unit if isinstance(measure, Amounts) else "number"


def subject_of(moved: Moved) -> str:
    """As the middle of a sentence names it."""
    if moved.aspect == "embedding":
        return _ASPECTS[moved.aspect]
    return moved.name if moved.aspect == "columns" else moved.name.lower()


def change_in_words(drift: Drift, moved: Moved) -> str:
    """Such as "site “tundra” went from 0.0% to 19.5%"."""
    if moved.aspect == "embedding":
        return "the samples lie elsewhere in the embedding"
    level = quoted_class(moved.level) if moved.aspect == "classes" else f"{moved.name} “{moved.level}”"
    unit = unit_of(drift, moved)
    figures = show_together(moved.baseline, moved.value, unit=unit)
    before, after = (
        "a few samples" if value is None else text
        for value, text in zip((moved.baseline, moved.value), figures, strict=True)
    )
    if before == after:
        return f"{subject_of(moved)} is spread differently"
    return f"{level if moved.level else f'mean {subject_of(moved)}'} went from {before} to {after}"


def verdict_of(summary: DriftSummary) -> str:
    """A sentence without its full stop."""
    if summary.drifted is None:
        return f"Nothing could be compared with the baseline, {summary.baseline}"
    if not summary.drifted:
        return f"No drift from the baseline, {summary.baseline}, was found"
    drifted = [moved for moved in summary.measures if moved.drifted]
    how = "" if any(moved.sizeable for moved in drifted) else " slightly"
    return f"The data has drifted{how} from the baseline, in {listed([subject_of(one) for one in drifted], most=3)}"


def not_compared_in_words(summary: DriftSummary, *, only_aspects: bool = False) -> Iterator[str]:
    by_reason: dict[NotComparedReason, list[str]] = {}
    for one in summary.not_compared:
        if not (only_aspects and one.column):
            by_reason.setdefault(one.reason, []).append(one.column or _ASPECTS[one.aspect])
    for reason, names in by_reason.items():
        yield f"Not compared with the baseline: {listed(names, most=8)} ({_REASONS[reason]})."
