"""What the model said of a sample, in a few words."""

import polars as pl

from reportgen.core.kinds import Kind
from reportgen.core.profile import Answers
from reportgen.core.wording import counted, listed, show


def answer_in_words(answers: Answers, sample: int, kind: Kind) -> str:
    rows = answers.rows.filter(sample=sample)
    if kind.predicts_numbers:
        return f"predicted {show(rows['amount'][0], 'number')}"
    if kind.has_objects:
        return counted(rows.height, "detection") if rows.height else "nothing detected"
    ordered = rows.sort(pl.col("amount", "score"), descending=True)["label", "score"]
    said = [answers.classes[label] + ("" if score is None else f" {score:.2f}") for label, score in ordered.iter_rows()]
    return f"predicted {listed(said, most=3)}" if said else "nothing predicted"


def answer_noun(kind: Kind) -> str:
    """What a class's share is a share of."""
    if kind is Kind.SEVERAL_CLASSES:
        return "tag"
    return "detection" if kind.has_objects else "pixel" if kind.has_pixel_masks else "prediction"
