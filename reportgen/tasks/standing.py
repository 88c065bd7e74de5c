"""How good a model is, for a reader who knows no metric."""

from dataclasses import dataclass

from reportgen.core.report import Estimates
from reportgen.core.wording import shares_in_words

POOR = 0.5  # of the way from guessing to perfect


@dataclass(frozen=True)
class Standing:
    words: str  # what follows "On 250 images, ", with no full stop
    is_poor: bool  # nothing on the first screen may then read as approval


def retrieval_standing(metrics: Estimates, *, wanted: str, given: str) -> Standing:
    """From recall and precision. Both nouns are plural: "objects", "detections"."""
    recall, precision, f1 = (metrics[name].value for name in ("recall", "precision", "f1"))
    if recall is None:
        return Standing(f"there are no {wanted} to find", is_poor=False)
    if not recall or precision is None:
        return Standing(f"the model finds none of the {wanted}", is_poor=True)
    found, right = shares_in_words(recall, precision)
    return Standing(f"the model finds {found} the {wanted}, and {right} its {given} are right", (f1 or 0) < POOR)
