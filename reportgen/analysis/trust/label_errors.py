"""Labels that the model contradicts at a confidence where it is nearly always right."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from reportgen.analysis.context import Context
from reportgen.analysis.evidence import evidence, named
from reportgen.analysis.trust.label_confidence import suspect_reliability
from reportgen.core.columns import plain
from reportgen.core.dataset import Floats, Mask
from reportgen.core.findings import Finding, Severity
from reportgen.core.predictions import Predictions
from reportgen.core.result import Result
from reportgen.core.sections import AnyBlock, GalleryItem, Panel, Section
from reportgen.core.wording import counted, show
from reportgen.tasks.base import Suspect, SuspectKind
from reportgen.tasks.evaluation import Evaluation

_PICTURED = 12
_BEYOND_DOUBT = 0.95  # below this, many of the suspects may be the model's own errors


class _Kind(NamedTuple):
    id: str
    heading: str
    headline: str
    fault: str  # completes "3 labels may be"


_KINDS: dict[str, _Kind] = {
    SuspectKind.WRONG_CLASS: _Kind("wrong-class", "Wrong class", "The model contradicts some labels", "wrong"),
    SuspectKind.MISSING_LABEL: _Kind("missing-label", "Missing label", "The model sees what has no label", "missing"),
    SuspectKind.EXTRA_LABEL: _Kind("extra-label", "Extra label", "The model does not see what is labelled", "wrong"),
}


def analyse(context: Context) -> Result:
    evaluation = context.evaluation
    assert evaluation
    suspects = context.task.suspects(evaluation.outcomes)
    if not suspects:
        return Result(not_run=None if _has_confidences(evaluation.predictions) else "no-confidences")
    reliability, likely = suspect_reliability(context, evaluation, suspects)
    kinds = np.array([suspect.kind for suspect in suspects])
    findings, blocks, extras = [], [], []
    for kind in sorted(set(kinds.tolist()), key=lambda kind: (-(likely & (kinds == kind)).sum(), kind)):
        rows = np.flatnonzero(kinds == kind)
        chosen = [suspects[row] for row in rows[likely[rows]]]
        if chosen:
            blocks.append(_shown(context, chosen[:_PICTURED], f"{_KINDS[kind].heading}: {len(chosen):,} likely"))
            findings.append(_finding(context, evaluation, chosen, float(reliability[rows[likely[rows]]].min())))
        if doubtful := [suspects[row] for row in rows[~likely[rows]][: _PICTURED // 2]]:
            title = f"{_KINDS[kind].heading}: suspects that may be the model's own errors"
            extras.append(_shown(context, doubtful, title, folded=bool(likely.any())))
    title = f"{counted(int(likely.sum()), 'label')} {'look' if likely.sum() > 1 else 'looks'} wrong or missing"
    guide = "The model contradicts these labels at a confidence where it is nearly always right; the surest come first."
    if not likely.any():
        title = "No label stands out as wrong"
        guide = "The model contradicts these labels, but no more often or more surely than its own errors explain."
    section = Section("label-errors", "Data", title, "Likely label errors", guide, (*blocks, *extras), not likely.any())
    table = _table(context, suspects, reliability, likely)
    return Result((section,), tuple(findings), tables={"label_suspects": table})


def _has_confidences(predictions: Predictions) -> bool:
    return predictions.scores is not None or bool(predictions.rows.get_column("score", default=pl.Series()).count())


def _shown(context: Context, suspects: Sequence[Suspect], title: str, *, folded: bool = False) -> AnyBlock:
    items = [
        GalleryItem(
            (Panel(suspect.sample, suspect.region),),
            suspect.caption,
            states_outcome=suspect.kind is SuspectKind.WRONG_CLASS,
        )
        for suspect in suspects
    ]
    return evidence(context, items, title, folded=folded)


def _finding(context: Context, evaluation: Evaluation, suspects: Sequence[Suspect], reliability: float) -> Finding:
    kind = suspects[0].kind
    samples = list(dict.fromkeys(suspect.sample for suspect in suspects))
    cases = f"{counted(len(suspects), 'label')} may be {_KINDS[kind].fault}"
    where = f" in {counted(len(samples), context.noun)}" if len(samples) < len(suspects) else ""
    message = (
        f"{cases}{where}, such as {named(context, samples[0])}: “{suspects[0].caption}”. "
        f"Predictions this confident are right at least {show(reliability)} of the time."
    )
    action = "Review them, correct the labels that are wrong, and evaluate again."
    widespread = len(suspects) >= max(0.01 * evaluation.outcomes.tables["labels"].height, 3)
    severity: Severity = "medium" if widespread and reliability >= _BEYOND_DOUBT else "low"
    keys = context.dataset.keys(samples)
    return Finding(
        "label-error",
        severity,
        message,
        action,
        keys,
        None,
        kind,
        "label-errors",
        headline=_KINDS[kind].headline,
        id=f"label-error:{_KINDS[kind].id}",
    )


def _table(context: Context, suspects: Sequence[Suspect], reliability: Floats, likely: Mask) -> pl.DataFrame:
    """The likely ones and the strongest of the rest, to hand to whoever reviews the labels."""
    rows = np.flatnonzero(likely | (np.arange(len(suspects)) < 200))
    kept = [suspects[row] for row in rows.tolist()]
    regions = np.array([suspect.region or [np.nan] * 4 for suspect in kept], float)
    columns = {
        "key": context.dataset.keys([suspect.sample for suspect in kept]),
        "kind": [suspect.kind for suspect in kept],
        "evidence": [suspect.caption for suspect in kept],
        "confidence": plain([suspect.confidence for suspect in kept]),
        "reliability": plain(reliability[rows]),
        "likely": likely[rows],
    }
    box = dict(zip(("x", "y", "width", "height"), regions.T, strict=True)) if np.isfinite(regions).any() else {}
    return pl.DataFrame(columns | box, nan_to_null=True)
