"""Labels that the model contradicts at a confidence where it is nearly always right."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from reportgen.analysis.context import Context
from reportgen.analysis.trust.showing import evidence
from reportgen.core.columns import plain
from reportgen.core.dataset import Floats, Mask
from reportgen.core.findings import Finding
from reportgen.core.result import Result
from reportgen.core.sections import AnyBlock, Exhibit, Section, Shot
from reportgen.core.wording import counted, show
from reportgen.tasks.base import Suspect
from reportgen.tasks.evaluation import Evaluation

RELIABLE = 0.9
_LEAST_CONFIDENCE = 0.5
_PEERS = 100  # predictions of about the same confidence
_PICTURED = 12


def analyse(context: Context) -> Result:
    evaluation = context.evaluation
    assert evaluation
    suspects = context.task.suspects(evaluation.outcomes)
    if not suspects:
        return Result()
    confidence = np.array([suspect.confidence for suspect in suspects])
    reliability = _reliability(*_track_record(evaluation), confidence)
    likely = (reliability >= RELIABLE) & (confidence >= _LEAST_CONFIDENCE)
    kinds = np.array([suspect.kind for suspect in suspects])
    findings, blocks = [], list[AnyBlock]()
    for kind in sorted(set(kinds.tolist()), key=lambda kind: (-(likely & (kinds == kind)).sum(), kind)):
        rows = np.flatnonzero(kinds == kind)
        chosen = [suspects[row] for row in rows[likely[rows]]]
        shown = chosen or [suspects[row] for row in rows[: _PICTURED // 2]]
        exhibits = [Exhibit((Shot(each.sample, each.region),), each.caption) for each in shown[:_PICTURED]]
        title = f"{kind.capitalize()}: {f'{len(chosen):,} likely' if chosen else 'the strongest suspects'}"
        blocks.append(evidence(context, exhibits, title, folded=not chosen and bool(likely.any())))
        if chosen:
            findings.append(_finding(context, evaluation, chosen, float(reliability[rows[likely[rows]]].min())))
    title = f"{counted(int(likely.sum()), 'label')} {'look' if likely.sum() > 1 else 'looks'} wrong or missing"
    guide = f"The model contradicts these labels at a confidence where it is right {RELIABLE:.0%} of the time or more."
    if not likely.any():
        title = "No label stands out as wrong"
        guide = "The model contradicts these labels, but errs too often at such confidence to be believed over them."
    section = Section("label-errors", "Data", title, "Likely label errors", guide, tuple(blocks), not likely.any())
    table = _table(context, suspects, reliability, likely)
    return Result((section,), tuple(findings), tables={"label_suspects": table})


def _track_record(evaluation: Evaluation) -> tuple[Floats, Mask]:
    """The confidence of each prediction, and whether it agreed with the labels."""
    task, predictions = evaluation.task, evaluation.predictions
    if ranking := task.ranking(evaluation.outcomes):
        return ranking.scores, ranking.correct
    sureness = np.full(len(evaluation.dataset), np.nan)
    if predictions.scores is not None:
        sureness[predictions.ran] = predictions.scores.max(axis=1)
    elif "score" in predictions.rows.columns:
        np.fmax.at(sureness, predictions.rows["sample"].to_numpy(), predictions.rows["score"].to_numpy())
    known = evaluation.evaluated & np.isfinite(sureness)
    return sureness[known], task.sample_scores(evaluation.outcomes).right[known]


def _reliability(scores: Floats, correct: Mask, confidence: Floats) -> Floats:
    """The share that are right of the predictions nearest in rank to each confidence, which few peers hold down."""
    relevant = scores >= _LEAST_CONFIDENCE / 2
    order = np.argsort(scores[relevant], kind="stable")
    scores, right = scores[relevant][order], np.append(0, np.cumsum(correct[relevant][order]))
    peers = max(_PEERS, len(scores) // 20)
    start = np.clip(np.searchsorted(scores, confidence) - peers // 2, 0, max(len(scores) - peers, 0))
    start = np.searchsorted(scores, np.append(scores, np.inf)[start])  # equal scores stay together
    end = np.maximum(np.minimum(start + peers, len(scores)), np.searchsorted(scores, confidence, side="right"))
    return (right[end] - right[start]) / (end - start + 1)


def _finding(context: Context, evaluation: Evaluation, suspects: Sequence[Suspect], reliability: float) -> Finding:
    kind = suspects[0].kind
    samples = list(dict.fromkeys(suspect.sample for suspect in suspects))
    message = (
        f"{counted(len(suspects), 'likely case')} of a {kind}, in {counted(len(samples), context.noun)}: the model "
        f"contradicts the labels where at least {show(reliability)} of its equally confident predictions are right."
    )
    action = "Review them, correct the labels that are wrong, and evaluate again."
    widespread = len(suspects) >= max(0.01 * evaluation.outcomes.tables["labels"].height, 3)
    keys = context.dataset.keys(samples)
    return Finding("label-error", "medium" if widespread else "low", message, action, keys, None, kind, "label-errors")


def _table(context: Context, suspects: Sequence[Suspect], reliability: Floats, likely: Mask) -> pl.DataFrame:
    """The likely ones and the strongest of the rest, to hand to whoever reviews the labels."""
    rows = np.flatnonzero(likely | (np.arange(len(suspects)) < 200))
    kept = [suspects[row] for row in rows]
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
