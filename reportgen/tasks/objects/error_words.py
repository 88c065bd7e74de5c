"""What a page calls each kind of a detector's error."""

from collections.abc import Mapping
from typing import NamedTuple

from reportgen.tasks.objects.errors import ErrorKind


class ErrorWords(NamedTuple):
    name: str
    meaning: str
    remedy: str


Vocabulary = Mapping[ErrorKind, ErrorWords]

ERROR_WORDS: Vocabulary = {
    ErrorKind.WRONG_CLASS: ErrorWords(
        "wrong class",
        "An object found, under another name",
        "Check the most confused classes' labels, then add examples of them.",
    ),
    ErrorKind.POOR_BOX: ErrorWords(
        "poor box",
        "The right class, but too little overlap",
        "Check how tight the labels are, and try a larger input size.",
    ),
    ErrorKind.WRONG_CLASS_AND_BOX: ErrorWords(
        "wrong class and box",
        "Near an object, with the wrong class and box",
        "Look at the pictures: these are often parts of larger objects.",
    ),
    ErrorKind.DUPLICATE: ErrorWords(
        "duplicate",
        "A second detection of an object already found",
        "Lower the overlap at which NMS merges detections.",
    ),
    ErrorKind.BACKGROUND: ErrorWords(
        "background",
        "A detection where nothing is labelled",
        "Label what was overlooked, and train on the rest as background.",
    ),
    ErrorKind.MISSED: ErrorWords(
        "missed", "An object with no detection at the threshold", "Add training examples like the missed objects."
    ),
}
