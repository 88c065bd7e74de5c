"""Tags that the model sees where there is no label, and labels that it does not see."""

import polars as pl

from reportgen.core.outcomes import Outcomes
from reportgen.tasks.classification.mistakes import with_score
from reportgen.tasks.multilabel import tags
from reportgen.tasks.suspects import Comparisons, LabelReview, Suspect, SuspectKind, log_odds

_MOST_LISTED = 20_000  # of each kind


def review_tags(outcomes: Outcomes) -> LabelReview:
    if not outcomes.rules["has_threshold"]:
        return LabelReview()
    predictions, seen = outcomes.tables["predictions"], tags.passing(outcomes, "predictions")
    present = predictions.filter(seen).with_columns(confidence="score", disputed=~pl.col("correct"))
    absent = predictions.filter(~seen).with_columns(confidence=1 - pl.col("score"), disputed="correct")
    suspects, comparisons = [], {}
    for kind, rows in ((SuspectKind.MISSING_LABEL, present), (SuspectKind.EXTRA_LABEL, absent)):
        certainty = log_odds(rows["confidence"].to_numpy())
        comparisons[kind] = Comparisons(rows["sample"].to_numpy(), certainty, rows["disputed"].to_numpy())
        disputed = rows.with_columns(certainty=certainty).filter("disputed").top_k(_MOST_LISTED, by="confidence")
        suspects += [_suspect(kind, row, outcomes.classes[row["label"]]) for row in disputed.iter_rows(named=True)]
    return LabelReview(tuple(suspects), comparisons)


def _suspect(kind: SuspectKind, row: dict[str, float], name: str) -> Suspect:
    missing = kind is SuspectKind.MISSING_LABEL
    return Suspect(
        kind=kind,
        sample=int(row["sample"]),
        caption=f"{'No label, seen as' if missing else 'Labelled, but scored only'} {with_score(name, row['score'])}",
        confidence=row["confidence"],
        certainty=row["certainty"],
        suspicion=row["confidence"],
        label=None if missing else name,
        suggested=name if missing else None,
    )
