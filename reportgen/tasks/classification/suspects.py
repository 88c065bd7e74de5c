"""Labels that a classifier contradicts."""

import numpy as np
import polars as pl

from reportgen.core.outcomes import Outcomes
from reportgen.tasks.classification.mistakes import with_score
from reportgen.tasks.suspects import Comparisons, LabelReview, Suspect, SuspectKind, log_odds

_FAINTEST = 1e-30


def review_classes(outcomes: Outcomes) -> LabelReview:
    """Suspicion is the log ratio of the model's first choice to the label, among the classes that it knows."""
    rows = outcomes.tables["labels"].filter(pl.col("first_label") >= 0, pl.col("confidence").is_not_nan())
    if "rank" in rows.columns:
        rows = rows.filter(pl.col("rank") < len(outcomes.classes))
    own = pl.col("own_score") if "own_score" in rows.columns else 1 - pl.col("confidence")
    rows = rows.with_columns(
        certainty=log_odds(rows["confidence"].to_numpy()),
        suspicion=(pl.col("confidence") / own.cast(pl.Float64).clip(_FAINTEST)).log(),
        disputed=pl.col("first_label") != pl.col("label"),
    )
    # A threshold may overrule the first choice, and then the model does not stand by it.
    wrong = rows.filter("disputed", pl.col("predicted_label") == pl.col("first_label"))
    names, columns = outcomes.classes, ("sample", "label", "first_label", "confidence", "certainty", "suspicion")
    suspects = tuple(
        Suspect(
            kind=SuspectKind.WRONG_CLASS,
            sample=sample,
            caption=f"Labelled {names[label]}, seen as {with_score(names[seen], confidence)}",
            confidence=confidence,
            certainty=certainty,
            suspicion=suspicion,
            label=names[label],
            suggested=names[seen],
        )
        for sample, label, seen, confidence, certainty, suspicion in wrong.select(columns).iter_rows()
        if np.isfinite(suspicion)
    )
    compared = Comparisons(rows["sample"].to_numpy(), rows["certainty"].to_numpy(), rows["disputed"].to_numpy())
    return LabelReview(suspects, {SuspectKind.WRONG_CLASS: compared})
